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
const read = (name) => fs.readFileSync(source(name), "utf8");

/** Installs what is built under a DESTDIR, and puts that first on the PATH. */
async function install(user, options) {
    const stage = user.folder("my stage");
    const command = ["meson", "install", "-C", build, "--no-rebuild", "--destdir", stage];
    await user.exec(command, options);
    const files = await filesIn(user, stage);
    const find = (end) => files.find((file) => file.endsWith(end));
    const prefix = path.dirname(path.dirname(find("/bin/pinlatch")));
    user.env.PATH = `${prefix}/bin:${user.env.PATH}`;
    return { stage, files, prefix, libdir: path.dirname(find("/libpinlatch.so")) };
}

test("Meson installs every part, and uninstall takes back only those", plainOnly, async (t) => {
    const user = new User(t);
    const wrap = ["sh", "-c", 'umask 077 && exec "$@"', "sh"];
    const { stage, files, prefix, libdir } = await install(user, { wrap });
    assert.match((await user.exec([`${prefix}/bin/pinlatch`, "--version"])).stdout, /^pinlatch \d/);
    for (const file of [
        "include/pinlatch.h",
        "share/man/man1/pinlatch.1",
        "share/man/man1/pinlatch-log-verify.1",
        "share/pinlatch/apparmor/pinlatch",
        "share/systemd/user/pinlatch-export.timer",
        "share/doc/pinlatch/docs/install.md",
        "share/doc/pinlatch/schemas/pin.schema.json",
    ])
        assert.ok(files.includes(`${prefix}/${file}`), file);
    for (const file of files) assert.ok(fs.statSync(file).mode & 0o004, file);
    const unit = fs.readFileSync(`${prefix}/share/systemd/user/pinlatch-export.service`, "utf8");
    assert.ok(unit.includes(`ExecStart="${prefix.slice(stage.length)}/bin/pinlatch" log export\n`));

    writeFiles(prefix, { "share/man/man1/other.1": "" });
    const uninstall = ["make", "-C", source("."), "uninstall", `DESTDIR=${stage}`];
    const [PREFIX, LIBDIR] = [prefix, libdir].map((folder) => folder.slice(stage.length));
    await user.exec([...uninstall, `PREFIX=${PREFIX}`, `LIBDIR=${LIBDIR}`]);
    assert.deepEqual(await filesIn(user, stage), [`${prefix}/share/man/man1/other.1`]);

    const { stderr } = await user.exec([...uninstall, "PREFIX=gate"], { status: 2 });
    assert.match(stderr, /absolute/);
});

/** Our Makefile, over a project that has the same targets and takes no time to build. */
function standIn(user) {
    return writeFiles(user.folder("checkout"), {
        Makefile: read("Makefile"),
        "scripts/setup": "#!/bin/sh\n",
        source: "",
        "meson.build": `project('stand-in')
            foreach name, folder : {'pinlatch': 'bindir', 'libpinlatch.so.1.0.0': 'libdir', 'man1': 'mandir'}
              custom_target(name, input: 'source', output: name, command: ['cp', '@INPUT@', '@OUTPUT@'],
                install: true, install_dir: get_option(folder))
            endforeach`,
    });
}

test("make install takes any prefix, and as root builds nothing", plainOnly, async (t) => {
    const user = new User(t);
    const cwd = standIn(user);
    const make = (uid, words, status) =>
        user.exec(["unshare", `--map-user=${uid}`, `--map-group=${uid}`, "make", ...words], {
            cwd,
            status,
        });
    const staged = ["install", "DESTDIR=stage", "PREFIX=/opt/my gate", "LIBDIR=/opt/my gate/lib64"];

    assert.match((await make(0, staged, 2)).stderr, /does not compile as root/);
    assert.ok(!fs.existsSync(`${cwd}/build`));
    await make(1000, ["install", "PREFIX=~/.local"]);
    assert.ok(fs.existsSync(`${user.home}/.local/lib/libpinlatch.so.1.0.0`));
    await make(0, staged);
    assert.ok(fs.existsSync(`${cwd}/stage/opt/my gate/lib64/libpinlatch.so.1.0.0`));

    writeFiles(cwd, { source: "changed" });
    assert.match((await make(0, staged, 2)).stderr, /does not compile as root/);
    assert.equal(fs.readFileSync(`${cwd}/build/pinlatch`, "utf8"), "");
    await make(0, ["all", ...staged]);
    assert.equal(fs.readFileSync(`${cwd}/stage/opt/my gate/bin/pinlatch`, "utf8"), "changed");
});

const asRoot = { skip: plainOnly.skip || (process.getuid() !== 0 && "it takes root") };

test("sudo make install leaves nothing of root's in the checkout", asRoot, async (t) => {
    const user = new User(t);
    const cwd = standIn(user);
    fs.chmodSync(user.root, 0o755);
    await user.exec(["chown", "-R", "nobody", cwd]);
    await user.exec(["setpriv", "--reuid=nobody", "make"], { cwd });
    await user.exec(["make", "install", `PREFIX=${user.root}/gate`], { cwd });
    assert.ok(fs.existsSync(`${user.root}/gate/bin/pinlatch`));
    assert.equal((await user.exec(["find", cwd, "-user", "root"])).stdout, "");
});

test("without the grammars, meson setup says how to get them", plainOnly, async (t) => {
    const user = new User(t);
    const files = ["meson.build", "meson_options.txt", "grammars/meson.build"];
    const cwd = writeFiles(
        user.project,
        Object.fromEntries(files.map((file) => [file, read(file)])),
    );
    const { output } = await user.exec(["meson", "setup", "build"], { cwd, status: 1 });
    assert.match(output, /grammars are not in .*scripts\/setup grammars/);
});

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
        const completed = await complete(user, `${(await install(user)).prefix}/share`);
        assert.deepEqual(
            completed.map((line) => line.replace(/\/$/, "")),
            Object.values(COMPLETIONS),
        );
    });

test("debian/ has our version, and names all that is built with, loaded and run", () => {
    const [version] = all(/^ {2}version: '(.*)'/gm, read("meson.build"));
    assert.ok(read("debian/changelog").startsWith(`pinlatch (${version}) `));
    const libraries = all(/^((?!libc6).*-dev)$/gm, read("scripts/packages/build"));
    const named = all(/^ ([a-z][\w.+-]*)/gm, read("debian/control"));
    for (const name of [...libraries, "bubblewrap", "libcurl4", "libyaml-0-2"])
        assert.ok(named.includes(name), name);
});

test("the installed program and library are hardened", plainOnly, async (t) => {
    const user = new User(t);
    const { prefix, libdir } = await install(user);
    for (const file of [`${prefix}/bin/pinlatch`, `${libdir}/libpinlatch.so`]) {
        const readelf = ["readelf", "--wide", "--segments", "--dynamic", "--dyn-syms", file];
        const { stdout: elf } = await user.exec(readelf);
        assert.doesNotMatch(elf, /TEXTREL|RPATH|RUNPATH| RWE |libcurl/);
        // A call that src/libraries.c lacks would bring its library into every start.
        if (file.endsWith("/pinlatch"))
            assert.doesNotMatch(elf, /lib(nettle|pcre2|utf8proc|yaml|http_parser)/);
        for (const wanted of [
            /file type is DYN/,
            /GNU_RELRO/,
            /BIND_NOW/,
            /GNU_STACK.* RW /,
            /__stack_chk_fail/,
            /__v?snprintf_chk/,
        ])
            assert.match(elf, wanted);
    }
});
