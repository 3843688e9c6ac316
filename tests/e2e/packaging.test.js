// What gets installed. tests/clean-root/run goes on from here, in a Debian of its own.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import { binary, plainOnly, source } from "./support/environment.js";
import { writeFiles } from "./support/files.js";
import { User, lines } from "./support/user.js";

const build = path.dirname(binary);
const all = (pattern, within) => [...within.matchAll(pattern)].map((match) => match[1]);
const filesIn = async (user, folder) =>
    lines((await user.exec(["find", folder, "!", "-type", "d"])).stdout);

/** Installs into the user's own prefix, and puts that first on the PATH. */
async function install(user) {
    const PREFIX = user.folder("home/my tools");
    await user.exec([source("scripts/install"), "install", build], { env: { PREFIX } });
    user.env.PATH = `${PREFIX}/bin:${user.env.PATH}`;
    return PREFIX;
}

test(
    "install stays within DESTDIR and PREFIX, and uninstall takes back only its own",
    plainOnly,
    async (t) => {
        const user = new User(t);
        const env = { DESTDIR: user.folder("stage"), PREFIX: "/opt/gate" };
        const prefix = env.DESTDIR + env.PREFIX;
        writeFiles(prefix, { "share/man/man1/other.1": "" });
        const secretive = ["sh", "-c", 'umask 077 && exec "$@"', "sh"];
        await user.exec([source("scripts/install"), "install", build], { env, wrap: secretive });

        assert.match(
            (await user.exec([`${prefix}/bin/pinlatch`, "--version"])).stdout,
            /^pinlatch \d/,
        );
        assert.match(
            fs.readFileSync(`${prefix}/lib/pkgconfig/pinlatch.pc`, "utf8"),
            /^prefix=\/opt\/gate$/m,
        );
        for (const file of await filesIn(user, env.DESTDIR))
            assert.ok(
                file.startsWith(prefix) &&
                    (file.endsWith("other.1") || fs.statSync(file).mode & 0o004),
                file,
            );

        await user.exec([
            "make",
            "-C",
            source("."),
            "uninstall",
            `DESTDIR=${env.DESTDIR}`,
            `PREFIX=${env.PREFIX}`,
        ]);
        assert.deepEqual(await filesIn(user, env.DESTDIR), [`${prefix}/share/man/man1/other.1`]);

        const relative = { env: { ...env, PREFIX: "gate" }, status: 2 };
        assert.match(
            (await user.exec([source("scripts/install"), "uninstall"], relative)).stderr,
            /absolute/,
        );
    },
);

test("each command has a manual page and completion with the flags of its help", async (t) => {
    const user = new User(t);
    const folder = user.folder("man1");
    const offered = async (...words) =>
        all(/^([^\t\n]+)\t/gm, (await user.run(["complete", "--", ...words])).stdout);
    await user.run(["manual", folder]);
    const commands = all(/^ {2}(log \w+|\w+) /gm, (await user.run(["--help"])).stdout);
    const pages = commands.map((command) => `pinlatch-${command.replace(" ", "-")}.1`);
    assert.deepEqual(fs.readdirSync(folder).sort(), [...pages, "pinlatch.1"].sort());
    const logs = (await offered("log", "")).map((word) => `log ${word}`);
    assert.deepEqual([...(await offered("")), ...logs].sort(), commands.toSorted());

    for (const [i, command] of commands.entries()) {
        const flags = all(
            /^ {2}(--[a-z-]+)/gm,
            (await user.run([...command.split(" "), "--help"])).stdout,
        );
        const page = (await user.exec(["mandoc", "-Tascii", "-Werror", pages[i]], { cwd: folder }))
            .stdout;
        const [, options] = page.replace(/.[\b]/g, "").split(/^OPTIONS$|^EXAMPLES$/m);
        assert.deepEqual(all(/^ {5,7}(--[a-z-]+)/gm, options), flags);
        assert.deepEqual(await offered(...command.split(" "), "-"), flags);
    }
});

/** What is typed before the tab, and the line after it. */
const COMPLETIONS = {
    "pinlatch appr": "pinlatch approve",
    "pinlatch help appr": "pinlatch help approve",
    "pinlatch log ver": "pinlatch log verify",
    "pinlatch diff cal": "pinlatch diff calendar",
    "pinlatch diff --format json cal": "pinlatch diff --format json calendar",
    "pinlatch --pins elsewhere show r": "pinlatch --pins elsewhere show radio",
    "pinlatch show --pins=elsewhere r": "pinlatch show --pins=elsewhere radio",
    "pinlatch approve calendar --withh": "pinlatch approve calendar --withhold",
    "pinlatch approve --net db:5432 cal": "pinlatch approve --net db:5432 calendar",
    "pinlatch approve calendar --on-change i": "pinlatch approve calendar --on-change item",
    "pinlatch check --format=sa": "pinlatch check --format=sarif",
    "pinlatch init --client cur": "pinlatch init --client cursor",
    "pinlatch hook cl": "pinlatch hook claude-code",
    "pinlatch lint too": "pinlatch lint tools.json",
    "pinlatch add x --read=too": "pinlatch add x --read=tools.json",
    "pinlatch add x --skill els": "pinlatch add x --skill elsewhere",
    "pinlatch add x -- pinlat": "pinlatch add x -- pinlatch",
    "pinlatch add cal": "pinlatch add cal",
    "pinlatch show ev": "pinlatch show ev",
};

/** Types each line and a tab at a terminal, and has the shell print what the line became. */
async function typeInto(user, shell, setUp) {
    const child = user.spawn(["script", "--quiet", "--command", shell, "/dev/null"], {
        env: { TERM: "xterm" },
    });
    const keys = Object.keys(COMPLETIONS).map((line) => `${line}\t\x01echo >>completed \n`);
    child.stdin.write(`${setUp}\n${keys.join("")}exit\n`);
    const [screen, status] = await Promise.all([text(child.stdout), child.ended()]);
    assert.equal(status, 0, screen);
    return lines(fs.readFileSync(path.join(user.project, "completed"), "utf8"));
}

const SHELLS = {
    bash: (user, share) =>
        typeInto(user, "bash --norc", `. "${share}/bash-completion/completions/pinlatch"`),
    zsh: (user, share) =>
        typeInto(
            user,
            "zsh -f",
            `bindkey -e; fpath+=("${share}/zsh/site-functions"); autoload compinit; compinit -uD`,
        ),
    async fish(user, share) {
        const script = `source "${share}/fish/vendor_completions.d/pinlatch.fish"
            for line in $argv; echo (complete --do-complete $line | string replace -r '\\t.*' ''); end`;
        const typed = Object.keys(COMPLETIONS);
        const words = (
            await user.exec(["fish", "--no-config", "-c", script, ...typed])
        ).stdout.split("\n");
        return typed.map((line, i) => line.replace(/\S*$/, (last) => words[i] || last));
    },
};

for (const [shell, complete] of Object.entries(SHELLS))
    test(`${shell} completes commands, flags, values, files and pins`, plainOnly, async (t) => {
        const user = new User(t);
        const files = [
            ".pinlatch/calendar.json",
            ".pinlatch/evil$(id).json",
            "elsewhere/radio.json",
            "tools.json",
        ];
        writeFiles(user.project, Object.fromEntries(files.map((file) => [file, ""])));
        const completed = await complete(user, `${await install(user)}/share`);
        assert.deepEqual(
            completed.map((line) => line.replace(/\/$/, "")),
            Object.values(COMPLETIONS),
        );
    });

test(
    "the .deb names what it loads and runs, and its programs are hardened",
    plainOnly,
    async (t) => {
        const user = new User(t);
        const output = async (...command) => (await user.exec(command)).stdout;
        const root = user.folder("root");
        const env = { DPKG_DEB_COMPRESSOR_TYPE: "none" };
        const deb = (
            await user.exec([source("packaging/make-deb"), build, user.root], { env })
        ).stdout.trim();
        const depends = await output("dpkg-deb", "--field", deb, "Depends");
        for (const name of [/bubblewrap/, /libcurl4/, /libseccomp2/]) assert.match(depends, name);
        await output("dpkg-deb", "--extract", deb, root);
        assert.ok(fs.existsSync(`${root}/usr/share/pinlatch/apparmor/pinlatch`));

        const program = `${root}/usr/bin/pinlatch`;
        const library = (await filesIn(user, root)).find((file) => file.endsWith(".so.1.0.0"));
        assert.match(await output(program, "--version"), /^pinlatch \d/);
        for (const file of [program, library]) {
            const elf = await output(
                "readelf",
                "--wide",
                "--segments",
                "--dynamic",
                "--dyn-syms",
                file,
            );
            for (const wanted of [
                /file type is DYN/,
                /GNU_RELRO/,
                /BIND_NOW/,
                /GNU_STACK.* RW /,
                /__stack_chk_fail/,
                /__v?snprintf_chk/,
            ])
                assert.match(elf, wanted);
            assert.doesNotMatch(elf, /TEXTREL|RPATH|RUNPATH| RWE |libcurl/);
        }
    },
);
