// What `add` makes of a local command: its code, its folder and the paths that it names.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";

import {
    add,
    assertStopped,
    exporting,
    nodeServer,
    pythonServer,
    roots,
    say,
    slow,
} from "./support/code.js";
import { node } from "./support/environment.js";
import { writeFiles } from "./support/files.js";
import { NO_NAMESPACES, User } from "./support/user.js";

const pythonScript = (imports, expression) => `${imports}\n${pythonServer(expression)}main()\n`;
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
            ["a.js", "b.js", "node_modules", "s.js"],
        ],
        "dist/ in a project that holds the pin": [
            {
                "package.json": {},
                "dist/s.js": nodeServer('require("../a")'),
                "a.js": exporting('require("words")'),
                ...WORDS,
            },
            "dist/s.js",
            ["a.js", "dist", "node_modules"],
        ],
        "a package.json that makes its scripts modules": [
            {
                "package.json": { type: "module" },
                "s.js": 'import "./a.cjs";',
                "a.cjs": nodeServer('"ok"'),
            },
            "s.js",
            ["a.cjs", "package.json", "s.js"],
        ],
        "a script that an installed runner is given": [
            {
                "node_modules/tsx/cli.js": "require(process.argv[2]);",
                "mcp/s.js": nodeServer('require("../src/a.js")'),
                "src/a.js": exporting('"ok"'),
            },
            "node_modules/tsx/cli.js mcp/s.js",
            ["mcp", "node_modules", "src/a.js"],
        ],
        "a file of settings that any other package is given": [
            {
                "node_modules/other/cli.js": "require(process.argv[2]);",
                "app/package.json": {},
                "app/other.config.js": nodeServer('"ok"'),
            },
            "node_modules/other/cli.js app/other.config.js",
            ["app/other.config.js", "node_modules"],
        ],
        "a package that is preloaded, which Node looks for from where it starts": [
            { "mcp/s.js": nodeServer("words"), "node_modules/words/index.js": 'words = "ok";' },
            "-r words mcp/s.js",
            ["mcp/s.js", "node_modules"],
        ],
    };
    for (const [title, [files, script, expected]] of Object.entries(layouts))
        test(title, async (t) => {
            const user = new User(t);
            writeFiles(user.project, files);
            await add(user, ["node", ...script.split(" ")]);
            assert.deepEqual(roots(user), expected);
            assert.equal(await say(user), "ok");
        });

    test("what Python finds by its search path, and a module, from any folder", slow, async (t) => {
        const user = new User(t);
        const extend = 'import sys; sys.path.insert(0, __file__.rsplit("/", 2)[0])';
        writeFiles(user.project, {
            "mcp/s.py": pythonScript(`${extend}\nfrom app.words import WORDS`, "WORDS"),
            "app/words.py": 'WORDS = "ok"\n',
            "app/__main__.py": pythonScript("", '"module"'),
        });
        const { stdout } = await add(user, [python, "mcp/s.py", "."]);
        assert.deepEqual(roots(user), ["app", "mcp"]);
        assert.match(stdout, /unpinned +any other code that it loads from \$\{workspace\}/);

        await user.run(["remove", "tiny"]);
        assert.doesNotMatch((await add(user, [python, "-m", "app"])).stdout, /unpinned/);
        assert.deepEqual(roots(user), ["app"]);
        assert.equal(await say(user, { cwd: user.folder("home/project/docs") }), "module");
    });

    test("--cwd is part of what is approved", async (t) => {
        const user = new User(t);
        writeFiles(user.project, { "app/s.js": nodeServer("process.cwd()") });
        await add(user, ["node", "app/s.js"]);
        assert.equal(await say(user), user.home);
        const { stdout } = await user.run(["approve", "tiny", "--cwd", "app", "--yes"]);
        assert.match(stdout, /cd '\$\{workspace\}\/app' &&/);
        assert.equal(await say(user), path.join(user.project, "app"));
        await user.run(["approve", "tiny", "--cwd", "", "--yes"]);
        assert.equal(await say(user), user.home);
        user.editPin("tiny", ({ source }) => (source.cwd = "${workspace}"));
        await assertStopped(user, /has changed since it was accepted/);
        assert.match(
            (await user.run(["diff", "tiny"], { status: 1 })).stdout,
            /cd '\$\{workspace\}' &&/,
        );
    });

    test("a file of variables is granted and not pinned, and a diff never shows it", async (t) => {
        const user = new User(t);
        const read = 'require("fs").readFileSync(__dirname + "/.env", "utf8")';
        const files = { "package.json": {}, "s.js": nodeServer(read), ".env": "KEY=first" };
        const app = writeFiles(path.join(user.project, "app"), { ...files, ".env.example": "" });
        await add(user, ["node", "app/s.js"]);
        assert.deepEqual(roots(user), ["app/.env.example", "app/package.json", "app/s.js"]);
        writeFiles(app, { ".env": "KEY=second" });
        assert.equal(await say(user), "KEY=second");

        await user.run(["approve", "tiny", "--code", "app", "--yes"]);
        writeFiles(app, { ".env": "KEY=third" });
        const { stdout } = await user.run(["diff", "tiny"], { status: 1 });
        assert.match(stdout, /\.env/);
        assert.doesNotMatch(stdout, /KEY=/);
    });

    test("a write beside its script fails, until `approve` takes that file out of the code", async (t) => {
        const user = new User(t);
        const write = (file) =>
            `(() => { try { require("fs").writeFileSync(${file}, "new"); return "ok" } catch ({ code }) { return code } })()`;
        const files = [
            '__dirname + "/data/list.json"',
            '__dirname + "/../out"',
            '__dirname + "/../../kept"',
        ];
        const app = writeFiles(path.join(user.project, "app"), {
            "package.json": {},
            "s.js": nodeServer(`[${files.map(write)}].join()`),
            "data/list.json": "[]",
            "data/schema.json": "{}",
        });
        await add(user, ["node", "app/s.js"]);
        assert.equal(await say(user), "EROFS,EROFS,ok");

        const approve = (file, status) =>
            user.run(["approve", "tiny", "--yes", "--write", file], { status });
        assert.match((await approve("app/s.js", 2)).stderr, /its pinned code/);
        assert.match((await approve("app", 2)).stderr, /its pinned code/);
        writeFiles(app, { "new.js": "" });
        assert.match((await approve("app/data/list.json", 2)).stderr, /code that has changed/);
        fs.rmSync(`${app}/new.js`);
        fs.symlinkSync(user.home, `${app}/notes`);
        assert.match((await approve("app/data/list.json", 2)).stderr, /leaves the tree/);
        fs.rmSync(`${app}/notes`);
        await approve("app/data/list.json");
        assert.deepEqual(roots(user), ["app/data/schema.json", "app/package.json", "app/s.js"]);
        assert.equal(await say(user), "ok,EROFS,ok");
        assert.equal(fs.readFileSync(`${app}/data/list.json`, "utf8"), "new");

        await t.test(
            "`remove` keeps what it wrote at home, out of the next pin's sight",
            async () => {
                const { kept_home } = await user.json(["remove", "tiny"]);
                assert.equal(fs.readFileSync(`${kept_home}/kept`, "utf8"), "new");
                writeFiles(app, {
                    "s.js": nodeServer('require("fs").existsSync(__dirname + "/../../kept")'),
                });
                await add(user, ["node", "app/s.js"]);
                assert.equal(await say(user), "false");
                assert.equal((await user.json(["remove", "tiny"])).kept_home, undefined);
            },
        );
    });

    test("an editable install of the project, and of no other folder", slow, async (t) => {
        const user = new User(t);
        const site = makeVenv(user, ".venv");
        writeFiles(user.project, {
            "src/weather.py": pythonScript("", '"ok"'),
            [`${site}/_weather.pth`]: `${user.project}/src\n${user.folder("home/papers")}\n`,
        });
        await add(user, [".venv/bin/python", "-m", "weather"]);
        assert.deepEqual(roots(user), [site, "src"]);
        assert.equal(await say(user), "ok");
    });

    test("a folder stays whole around its .env where parts would not do", async (t) => {
        for (const [flags, wrap] of [[["--no-sandbox"]], [[], NO_NAMESPACES]]) {
            const user = new User(t);
            writeFiles(user.project, {
                "app/package.json": {},
                "app/s.js": nodeServer("0"),
                "app/.env": "",
            });
            await add(user, ["node", "app/s.js"], flags, { wrap });
            assert.deepEqual(roots(user), ["app"]);
        }
    });

    test("Node's --env-file gives variables, and loads no code", async (t) => {
        const user = new User(t);
        writeFiles(user.project, {
            "s.js": nodeServer("[process.env.KEY, typeof loaded].join()"),
            ".env": "KEY=one\nNODE_OPTIONS=--import=data:text/javascript,globalThis.loaded=1\n",
        });
        await add(user, ["node", "--env-file=.env", "s.js"]);
        assert.equal(await say(user), "one,undefined");
    });

    test("what a script names beyond its checkout is neither pinned nor granted", async (t) => {
        const user = new User(t);
        const project = user.folder("home/src/clone");
        user.folder("home/src/clone/.git");
        writeFiles(path.dirname(project), { ".env": "", "billing/index.js": "" });
        writeFiles(project, {
            "s.js": `// dotenv require("../billing")\n${nodeServer("0")}`,
            "s.py": pythonScript("# sys.path. import billing dotenv", "0"),
        });
        for (const command of [
            ["node", "s.js"],
            [python, "s.py"],
        ]) {
            await add(user, command, [], { cwd: project });
            const { code, grants } = JSON.parse(fs.readFileSync(`${project}/.pinlatch/tiny.json`));
            assert.deepEqual([code.paths.length, grants.read], [1, []]);
            await user.run(["remove", "tiny"], { cwd: project });
        }
    });

    test("a link that leads to something else is neither pinned nor granted", async (t) => {
        const user = new User(t);
        const script = `// dotenv, notes.txt, more.txt\n${nodeServer("0")}`;
        writeFiles(user.home, { key: "secret" });
        writeFiles(user.project, { "s.js": script, "docs/more": "" });
        for (const name of ["notes.txt", ".env"])
            fs.symlinkSync(path.join(user.home, "key"), path.join(user.project, name));
        fs.symlinkSync("docs/more", path.join(user.project, "more.txt"));
        await add(user, ["node", "s.js"]);
        assert.deepEqual(roots(user), ["more.txt", "s.js"]);
        assert.deepEqual(user.pin("tiny").grants.read, []);
    });

    test("a database is granted its folder, and a path that is not granted is named", async (t) => {
        const user = new User(t);
        writeFiles(user.project, { "s.js": nodeServer("0") });
        user.folder("home/project/data");
        const words = [
            "--db=data/new.db",
            "--table=main.db",
            `${user.home}/new.db`,
            `${user.home}/later`,
            "/api/v1",
        ];
        const { stdout } = await add(user, ["node", "s.js", ...words]);
        assert.deepEqual(user.pin("tiny").grants.write, ["${workspace}/data"]);
        assert.deepEqual(stdout.match(/(?<=absent +)\S+/g), ["~/new.db", "~/later"]);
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
            ["docker exec -i box server", /words only, pass --no-sandbox/],
            ["poetry run s.py", /chooses and fetches code at each start/],
            ["env A=1 npx tiny", /only as the command's first word/],
            ["npx ./folder.tgz", /only a package from a registry/],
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
