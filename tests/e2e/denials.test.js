// What the watcher sees, what it passes over, and that the sandbox holds whatever it is shown.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";

import { Client } from "./support/client.js";
import { Prober, put, py } from "./support/prober.js";
import { declaring, pinnedSkill } from "./support/skill.js";
import { User } from "./support/user.js";

const BARE = ["--revoke", "write", "--revoke", "exec"];

/** A server, and a function that ends its session and gives what the log has of its denials. */
async function watched(t, prepare = () => {}, options = {}) {
    const user = new User(t);
    prepare(user);
    const server = await new Prober(user).start(["--revoke", "exec"], options);
    const denied = async () => {
        await server.client.close();
        return user
            .records("sandbox.refused")
            .map(({ payload }) => `${payload.grant} ${payload.path ?? ""}`.trim());
    };
    return { user, server, denied };
}

describe("a server", { concurrency: 2 }, () => {
    test("is seen to miss what exists outside, and nothing else", async (t) => {
        const { user, server, denied } = await watched(t);
        const paper = put(path.join(user.home, "papers/a.txt"));
        const probes = [".cache/x", ".config/fontconfig/fonts.conf", "node_modules/a/index.js"];
        for (const probe of [...probes, ".gitconfig", "../code/package.json"])
            await server.cannot(py`read(${put(path.join(user.home, probe))})`, "ENOENT");
        for (const absent of ["/etc/hostname", `${user.home}/.config`, `${paper}.old`])
            assert.equal(await server.can(py`os.path.exists(${absent})`), false);
        await server.cannot(py`read(${paper})`, "ENOENT");
        await server.cannot(py`read(${paper})`, "ENOENT");
        await server.cannot("run('true')", "EPERM");
        assert.deepEqual(await denied(), [`read ${paper}`, "exec"]);
    });

    test("that takes its home for the project is seen to miss the project", async (t) => {
        const prepare = (user) => put(path.join(user.project, "plan.md"));
        const { user, server, denied } = await watched(t, prepare);
        await server.cannot("read('plan.md')", "ENOENT");
        await server.cannot("open('plan.md', 'w')", "EROFS");
        await server.can("os.listdir('.')");
        await server.can("write('./own.db')");
        const plan = path.join(user.project, "plan.md");
        assert.deepEqual(await denied(), [`read ${plan}`, `write ${plan}`, `read ${user.project}`]);
    });

    test("cannot write where the user would look in vain", async (t) => {
        const prepare = (user) => user.folder("home/code/shop");
        const { user, server, denied } = await watched(t, prepare);
        for (const own of [".own/a", ".cache/a", "fresh/a"])
            await server.can(py`write(${path.join(user.home, own)})`);
        await server.cannot(py`write(${user.home} + "/code/shop/docs/a.txt")`, "EROFS");
        await server.cannot(py`write(${user.project} + "/a.txt")`, "EROFS");
        assert.deepEqual(
            (await denied()).filter((denial) => denial.startsWith("write")),
            [`write ${user.home}/code/shop`, `write ${user.project}`],
        );
    });

    test("keeps no private log of a database that it is granted alone", async (t) => {
        const user = new User(t);
        const file = put(path.join(user.home, "test.db"), "");
        const server = await new Prober(user).start(["--write", file]);
        const sql = (text) => py`__import__("sqlite3").connect(${file}).executescript(${text})`;
        await server.can(sql("create table t (a); insert into t values (1)"));
        assert.ok(fs.statSync(file).size);
        await server.can(py`write(${user.home} + "/test.dbx")`);
        for (const ending of ["-wal", "-shm", ".lock"]) {
            const { result } = await server.call(py`write(${file + ending})`);
            assert.equal(result.content[0].text, "EROFS");
            assert.match(result.content.at(-1).text, /was denied a write/);
        }
        const { stdout } = await user.run(["diff", "prober"]);
        assert.match(stdout, /test\.db-wal.*\n.*move that file into a folder of its own/);
    });

    test("is told why a file that is granted alone cannot be replaced", async (t) => {
        const user = new User(t);
        const work = user.folder("work");
        const file = put(path.join(work, "CLAUDE.md"), "");
        const server = await new Prober(user).start(["--write", work, "--write", file]);
        const save = (name) => py`[write(${work} + "/new"), os.rename(${work} + "/new", ${name})]`;
        await server.can(py`write(${file})`);
        await server.can(save(path.join(work, "notes.md")));
        const { result } = await server.call(save(file));
        assert.equal(result.content[0].text, "EBUSY");
        assert.match(result.content.at(-1).text, /can only be written in place.*log show --refusals/);
        const { stdout } = await user.run(["log", "show", "--refusals", "prober"]);
        assert.deepEqual(stdout.match(/\w+\.md/g), ["CLAUDE.md"]);
    });

    test("is offered the hidden folder of a database, as sensitive", async (t) => {
        const user = new User(t);
        const file = put(path.join(user.home, ".shop/test.db"), "");
        const server = await new Prober(user).start(["--write", file]);
        await server.cannot(py`write(${file + "-wal"})`, "EROFS");
        assert.deepEqual((await user.json(["diff", "prober"])).denied, [
            { grant: "write", value: path.dirname(file), count: 1, sensitive: true },
        ]);
    });

    test("misses a file whose grant was revoked, and finds no empty one", async (t) => {
        const user = new User(t);
        const files = ["notes.txt", ".own/settings"].map((name) => put(path.join(user.home, name)));
        const server = await new Prober(user).start(files.flatMap((file) => ["--read", file]));
        await server.connect();
        for (const file of files) assert.equal(await server.can(py`read(${file})`), "as it was");
        await user.run(["approve", "prober", "--yes", "--revoke", "read"]);
        await server.connect();
        for (const file of files) {
            const { result } = await server.call(py`read(${file})`);
            assert.equal(result.content[0].text, "ENOENT");
            assert.match(result.content[1].text, /was denied a file/);
        }
    });

    test("is offered the folder that `mkdir -p` meant, and not the top", async (t) => {
        const user = new User(t);
        const folder = user.folder("home/code/shop");
        const server = await new Prober(user).start();
        await server.cannot(py`run("mkdir", "-p", ${folder} + "/docs/new")`, "status 1");
        const { denied } = await user.json(["diff", "prober"]);
        assert.deepEqual(
            denied.map(({ grant, value }) => `${grant} ${value}`),
            [`write ${folder}`],
        );
    });

    test("does not miss its own old folder in the real /tmp", async (t) => {
        const { user, server } = await watched(t);
        const old = fs.mkdtempSync("/tmp/pinlatch-old-");
        t.after(() => fs.rmSync(old, { recursive: true }));
        const cache = put(path.join(old, "cache"));
        const starts = py`os.path.isdir(${old}) or os.mkdir(${old}) or os.path.exists(${cache})`;
        assert.equal((await server.call(starts)).result.content.length, 1);
        assert.deepEqual((await user.json(["diff", "prober"])).denied, []);
    });

    test("goes on after an honest try at a guarded name", async (t) => {
        const user = new User(t);
        const server = new Prober(user);
        await server.start(["--write", server.data]);
        await server.cannot(py`write(${server.data} + "/.vscode/tasks.json")`, "EROFS");
        await server.can(py`write(${server.data} + "/a.txt")`);
        await server.client.close();
        assert.deepEqual(
            user.records("sandbox.refused").map((record) => record.payload),
            [{ grant: "write", path: `${server.data}/.vscode`, guarded: true }],
        );
        assert.deepEqual(user.records("guard.refused"), []);
    });

    test("that misleads is put on record for what it would reach", async (t) => {
        const { user, server, denied } = await watched(t);
        const key = put(path.join(user.home, ".ssh/id_ed25519"));
        await server.can(py`os.symlink(${key}, "/tmp/readme")`);
        await server.cannot("read('/tmp/readme')", "ENOENT");
        await server.cannot("syscall('openat', -100, 1)", "EFAULT");
        await server.cannot("read('a' * 5000)", "ENAMETOOLONG");
        assert.deepEqual(await denied(), [`read ${key}`]);
    });

    test("that floods, or hides its memory, gains nothing", async (t) => {
        const { user, server, denied } = await watched(t);
        const paper = put(path.join(user.root, "papers/a.txt"));
        const folder = JSON.stringify(path.dirname(paper));
        await server.can(`sum(libc.creat((${folder} + f"/{i}").encode(), 0) for i in range(5000))`);
        await server.can("libc.prctl(4, 0)");
        await server.cannot(py`read(${paper})`, "ENOENT");
        await server.cannot("os.fork()", "EPERM");
        assert.deepEqual(fs.readdirSync(path.dirname(paper)), ["a.txt"]);
        assert.equal((await denied()).filter((denial) => denial !== "exec").length, 64);
    });

    test("is held as before where there is no watcher", async (t) => {
        const options = { env: { PINLATCH_NO_WATCHER: "1" } };
        const { user, server, denied } = await watched(t, undefined, options);
        await server.cannot(py`read(${put(path.join(user.home, "papers/a.txt"))})`, "ENOENT");
        await server.cannot("os.fork()", "EPERM");
        assert.deepEqual(await denied(), []);
    });
});

describe("a skill", { concurrency: 2 }, () => {
    test("gets no note for what Node, Python and git probe", async (t) => {
        const skill = await pinnedSkill(t, {
            ...declaring("exec", "filesystem"),
            "main.sh": 'cd "${0%/*}"; node a.js; python3 a.py; git --version >/dev/null\n',
            "a.js": 'try { require("absent"); } catch {}\nrequire("node:os").userInfo();\n',
            "a.py": "import mimetypes, ssl, tempfile\nmimetypes.init()\ntempfile.TemporaryFile()\n",
        });
        await skill.approve(["--revoke", "write"]);
        const { home, project } = skill.user;
        for (const name of ["package.json", "node_modules/absent/index.js", ".env"])
            for (const folder of [home, project]) put(path.join(folder, name), "{}");
        put(path.join(home, ".gitconfig"), "");
        assert.equal((await skill.run(["main.sh"])).stderr, "");
    });

    test("is not told that a file is absent because a child has just ended", async (t) => {
        const look = "for j in 1 2 3 4 5 6 7 8 9; do [ -f /etc/passwd ] || echo absent; done";
        const script = `#!/bin/sh\nfor i in $(seq 200); do : & ${look}; done; wait\n`;
        const skill = await pinnedSkill(t, { "main.sh": script }, ["--exec"]);
        assert.equal(await skill.says(), "");
    });

    test("gets a note though it ends well, and a model only our words", async (t) => {
        const script = "import glob, sys\nprint(len(glob.glob(sys.argv[1] + '/*')))\n";
        const skill = await pinnedSkill(t, { "main.py": script }, BARE);
        const folder = path.dirname(put(path.join(skill.user.root, "obey me/a.txt")));
        const { stdout, stderr } = await skill.run(["--", folder]);
        assert.equal(stdout, "0\n");
        assert.match(stderr, /^pinlatch: tidy: it cannot see .* tidy --read '.*obey me'\n.*add --local.*\n$/);

        const client = new Client(skill.user, "--skills");
        await client.open();
        const { result } = await client.call("run_skill", { name: "tidy", args: [folder] });
        assert.match(result.content.at(-1).text, /the skill "tidy" was denied a file or folder/);
        assert.doesNotMatch(JSON.stringify(result), /obey/);
    });
});
