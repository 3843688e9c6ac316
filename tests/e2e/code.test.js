// Pinning local code: its digest, its changes, and which files are taken to be it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";

import {
    add,
    assertStopped,
    flipByte,
    nodeServer,
    pythonServer,
    say,
    slow,
    stored,
} from "./support/code.js";
import { sha256 } from "./support/digest.js";
import { node } from "./support/environment.js";
import { writeFiles } from "./support/files.js";
import { User } from "./support/user.js";

const roots = (user) =>
    user.pin("tiny").code.paths.map((root) => root.path.replace("${workspace}/", ""));
const digest = (user) => user.pin("tiny").code.paths[0].digest;
const exporting = (expression) => `module.exports = ${expression};\n`;
const pythonScript = (imports, expression) => `${imports}\n${pythonServer(expression)}main()\n`;

const APP = {
    "main.js": nodeServer('require("./words")'),
    "words.js": `// Words.\n${exporting('"one"')}`,
};

function withApp(t) {
    const user = new User(t);
    const app = writeFiles(path.join(user.project, "app"), APP);
    const pin = (flags = [], options) =>
        add(user, ["node", "app/main.js"], ["--code", app, ...flags], options);
    return { user, app, pin };
}

describe("the tree", { concurrency: 2 }, () => {
    test("its digest is as specified, and junk is in neither it nor the copy", async (t) => {
        const { user, app, pin } = withApp(t);
        const files = { "a-b": "", "a/b": "#!", ...APP, 'é"\n': "é" };
        const junk = [".git/HEAD", ".venv/x", "a/__pycache__/x.pyc", ".DS_Store"];
        writeFiles(app, { ...files, ...Object.fromEntries(junk.map((name) => [name, "junk"])) });
        fs.symlinkSync("../main.js", `${app}/a/link`);
        await pin();
        const entries = Object.entries(files).map(([name, text]) => ({
            executable: text === "#!",
            path: name,
            sha256: sha256(text),
            size: Buffer.byteLength(text),
        }));
        entries.splice(2, 0, { link: "../main.js", path: "a/link" });
        const value = sha256(JSON.stringify(entries));
        assert.deepEqual(digest(user), { profile: "pinlatch-tree/1", algorithm: "sha256", value });
        assert.deepEqual(
            junk.filter((name) => fs.existsSync(stored(user, { value }, name))),
            [],
        );
    });

    test("a link that leaves it, a special file and a limit are refused by name", async (t) => {
        const { app, pin } = withApp(t);
        const refused = async (why, flags) =>
            assert.match((await pin(flags, { status: 2 })).stderr, why);
        for (const target of ["..", "/etc", "../absent", "here/.."]) {
            fs.symlinkSync(".", `${app}/here`);
            fs.symlinkSync(target, `${app}/odd`);
            await refused(/app\/odd is a link that leaves the tree/);
            for (const name of ["here", "odd"]) fs.unlinkSync(`${app}/${name}`);
        }
        execFileSync("mkfifo", [`${app}/odd`]);
        await refused(/app\/odd is a special file/);
        fs.unlinkSync(`${app}/odd`);
        await refused(/`files` limit of 1/, ["--limit", "files=1"]);
        await refused(/larger than the `tree` limit/, ["--limit", "tree=100"]);
        await pin(["--limit", "files=2"]);
    });

    test("one byte changed in the source or the store stops the launch", async (t) => {
        const { user, app, pin } = withApp(t);
        await pin();
        flipByte(`${app}/words.js`);
        await assertStopped(
            user,
            /differs from the pin: words\.js has changed.*pinlatch diff tiny/,
        );
        flipByte(`${app}/words.js`);
        assert.equal(await say(user), "one");
        flipByte(stored(user, digest(user), "words.js"));
        await assertStopped(user, /store is damaged.*words\.js has changed.*pinlatch approve tiny/);
        await user.run(["approve", "tiny", "--yes"]);
        assert.equal(await say(user), "one");
    });

    test("diff shows files, lines, modes and line endings", async (t) => {
        const { user, app, pin } = withApp(t);
        writeFiles(app, { "gone.txt": "", "notes.txt": "a\nb\n", run: "" });
        await pin();
        writeFiles(app, {
            "words.js": `// Words.\n${exporting('"two"')}`,
            "notes.txt": "a\r\nb\r\n",
            blob: "\0",
        });
        fs.unlinkSync(`${app}/gone.txt`);
        fs.chmodSync(`${app}/run`, 0o755);
        const { stdout } = await user.run(["diff", "tiny"], { status: 1 });
        assert.match(
            stdout,
            /app\/words\.js.*\n +1 +\/\/ Words\.\n +2 - .*"one";\n +2 \+ .*"two";/,
        );
        assert.match(stdout, /app\/notes\.txt\W+only its line endings differ/);
        assert.match(stdout, /app\/run\W+0 bytes; now 0 bytes, executable/);
        assert.match(stdout, /app\/blob\W+1 bytes[^]*app\/gone\.txt/);
        await user.run(["approve", "tiny", "--review", stdout.match(/--review (\w+)/)[1]]);
        assert.equal(await say(user), "two");
    });

    test("a copy is collected once it is old and nothing names it", async (t) => {
        const { user, app, pin } = withApp(t);
        const copies = () => fs.readdirSync(path.join(user.state, "store"));
        await pin();
        await user.run(["remove", "tiny"]);
        writeFiles(app, { "words.js": exporting("2") });
        await pin();
        assert.equal(copies().length, 2);
        for (const name of copies()) fs.utimesSync(path.join(user.state, "store", name), 0, 0);
        await user.run([
            "add",
            "other",
            "--yes",
            "--",
            "node",
            writeFiles(user.home, { "s.js": nodeServer("0") }) + "/s.js",
        ]);
        const named = [digest(user), user.pin("other").code.paths[0].digest];
        assert.deepEqual(copies().sort(), named.map(({ value }) => value).sort());
    });
});

const WORDS = { "node_modules/words/index.js": exporting('"ok"') };
const python = execFileSync("python3", ["-c", "import sys; print(sys.executable)"])
    .toString()
    .trim();

/** Returns its site-packages, with one module in them. */
function makeVenv(user, folder) {
    const venv = path.resolve(user.project, folder);
    execFileSync(python, ["-m", "venv", "--without-pip", venv]);
    const site = `lib/${fs.readdirSync(`${venv}/lib`)[0]}/site-packages`;
    writeFiles(`${venv}/${site}`, { "words.py": 'WORDS = "ok"\n' });
    return `${folder}/${site}`;
}

describe("inference", { concurrency: 2 }, () => {
    const layouts = {
        "a single script": [{ "s.js": nodeServer('"ok"'), "other.js": "" }, "s.js", ["s.js"]],
        "a project with dist/ and node_modules": [
            {
                "p/package.json": {},
                "p/dist/s.js": nodeServer('require("words")'),
                "p/node_modules/words/index.js": exporting('"ok"'),
            },
            "p/dist/s.js",
            ["p"],
        ],
        "a project that holds the pin": [
            {
                "package.json": {},
                "s.js": nodeServer('require("./a")'),
                "a.js": exporting('require("./b")'),
                "b.js": exporting('require("words")'),
                ...WORDS,
            },
            "s.js",
            ["a.js", "b.js", "node_modules", "package.json", "s.js"],
        ],
        "dist/ in a project that holds the pin": [
            {
                "package.json": {},
                "dist/s.js": nodeServer('require("../a")'),
                "a.js": exporting('require("words")'),
                ...WORDS,
            },
            "dist/s.js",
            ["a.js", "dist", "node_modules", "package.json"],
        ],
    };
    for (const [title, [files, script, expected]] of Object.entries(layouts))
        test(title, async (t) => {
            const user = new User(t);
            writeFiles(user.project, files);
            await add(user, ["node", script]);
            assert.deepEqual(roots(user), expected);
            assert.equal(await say(user), "ok");
        });

    for (const [venv, own] of [
        ["p/.venv", "p"],
        ["p/venv", "p/s.py"],
        ["envs/p", "p"],
    ])
        test(`a virtual environment in ${venv}`, slow, async (t) => {
            const user = new User(t);
            const site = makeVenv(user, venv);
            writeFiles(user.project, {
                "p/pyproject.toml": "",
                "p/s.py": pythonScript("import words", "words.WORDS"),
            });
            await add(user, [`${venv}/bin/python`, "p/s.py"]);
            assert.deepEqual(roots(user), [own, site].sort());
            assert.equal(await say(user), "ok");
        });

    test("a global npm install, under nvm's Node", slow, async (t) => {
        const user = new User(t);
        const prefix = user.folder("home/.nvm/versions/node/v0");
        writeFiles(prefix, {
            "lib/node_modules/tiny/s.js": `#!/usr/bin/env node\n${nodeServer("process.execPath")}`,
        });
        fs.cpSync(node, `${prefix}/bin/node`);
        fs.symlinkSync("../lib/node_modules/tiny/s.js", `${prefix}/bin/tiny`);
        // A Node from conda-forge finds its libraries beside itself.
        for (const [file] of execFileSync("ldd", [node])
            .toString()
            .matchAll(/\S*\/\.\.\/lib\/\S+/g))
            fs.copyFileSync(file, `${prefix}/lib/${path.basename(file)}`);
        user.env.PATH = `${prefix}/bin:${user.env.PATH}`;
        await add(user, ["tiny"]);
        assert.deepEqual(roots(user), ["~/.nvm/versions/node/v0/lib/node_modules/tiny"]);
        assert.equal(await say(user), `${prefix}/bin/node`);
    });

    test("a shim is seen through, and stays outside", slow, async (t) => {
        const user = new User(t);
        const shims = writeFiles(user.folder("home/.pyenv/shims"), {
            python: `#!/bin/sh\nexec ${python} "$@"\n`,
        });
        writeFiles(user.project, {
            "s.py": pythonScript("import os", `os.path.exists("${shims}")`),
        });
        user.env.PATH = `${shims}:${user.env.PATH}`;
        await add(user, ["python", "s.py"]);
        assert.deepEqual(roots(user), ["s.py"]);
        assert.equal(await say(user), "False");
    });

    test("a binary is pinned alone", slow, async (t) => {
        const user = new User(t);
        writeFiles(user.project, { "bin/other": "" });
        fs.copyFileSync("/usr/bin/env", `${user.project}/bin/server`);
        await add(user, ["bin/server", "python3", "-c", pythonScript("", '"ok"')]);
        assert.deepEqual(roots(user), ["bin/server"]);
        assert.equal(await say(user), "ok");
    });

    test("what cannot be held is refused, and a container pins its words only", async (t) => {
        const user = new User(t);
        for (const [command, why] of [
            ["docker run -i image", /words only, pass --no-sandbox/],
            ["uv run s.py", /chooses and fetches code at each start/],
            ["env A=1 npx tiny", /only as the command's first word/],
            ["npx github:some/repository", /only a package from a registry/],
        ])
            assert.match((await add(user, command.split(" "), [], { status: 2 })).stderr, why);
        writeFiles(user.project, {
            docker: `#!/usr/bin/env node\n${nodeServer("process.argv[2]")}`,
        });
        await add(user, ["./docker", "run"], ["--no-sandbox"]);
        assert.deepEqual(roots(user), []);
        assert.equal(await say(user), "run");
    });
});
