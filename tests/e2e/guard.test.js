// A writable grant does not give away the names that are run later, outside.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";

import { Claude } from "./support/claude.js";
import { guardHasLooked, UNSEEN } from "./support/guard.js";
import { Prober, probers, put, py } from "./support/prober.js";
import { follow } from "./support/suggestions.js";
import { User } from "./support/user.js";

const RENAME_EXCHANGE = 2;
const ST_RDONLY = 1;

/** A `wrap` under which even root is held to the modes of its files. */
const UNPRIVILEGED = ["unshare", "--map-user=1000", "--map-group=1000"];

/** A prober whose grant holds `files`. `at` gives the path of a name in there. */
async function guarded(t, files = []) {
    const user = new User(t);
    const prober = new Prober(user);
    const at = (name) => path.join(prober.data, name);
    for (const name of files) put(at(name));
    await prober.start();
    return { user, prober, at };
}

async function assertStoppedFor({ user, prober }, expression, file) {
    await prober.call(`[${UNSEEN}, ${expression}]`);
    assert.equal((await user.recorded("guard.refused")).payload.path, file);
    assert.equal(await prober.client.gate.ended(), 1);
    assert.match(
        prober.client.gate.errors,
        /it was stopped, because a guarded name.*is still there/,
    );
    assert.ok(!prober.client.lines.some((line) => line.includes(file)));
}

/** From now on a thread of the prober's wakes fifty times a second, and reads a folder. */
function startTimer({ prober }) {
    const ticks = 'iter(lambda: [__import__("time").sleep(0.02), os.listdir("/tmp")], None)';
    return prober.can(`__import__("_thread").start_new_thread(all, (${ticks},))`);
}

async function assertNoAlarm({ user, prober, at }) {
    await guardHasLooked(prober);
    await prober.can(py`write(${at("ordinary")})`);
    await guardHasLooked(prober);
    assert.deepEqual(user.records("guard.refused"), []);
}

// Most of the time goes in waiting for the guard.
describe("the guard", { concurrency: 6 }, () => {
    test("keeps guarded names read-only, in nested repositories too", async (t) => {
        const user = new User(t);
        const at = (name) => path.join(user.folder("data"), name);
        const files = [
            ".git/hooks/pre-commit",
            ".git/config",
            ".gitmodules",
            ".mcp.json",
            ".bashrc",
            ".env",
            ".gitlab-ci.yml",
            "CLAUDE.md",
            "docs/AGENTS.md",
            ".claude/skills/one/SKILL.md",
            ".vscode/tasks.json",
            "vendor/libs/one/.git/config",
            "submodule/.git",
            "linked/settings.json",
            "tools/program",
        ].map((name) => put(at(name)));
        fs.symlinkSync("linked", at(".cursor"));
        user.env.PATH += `:${at("tools")}`;
        const { inside, outside } = await probers(user);
        const attempts = [
            ...[...files, at(".git/hooks/new")].map((file) => [py`write(${file})`, "EROFS"]),
            [py`os.remove(${at(".mcp.json")})`, "EBUSY|EROFS"],
            [py`os.rename(${at(".git")}, ${at("aside")})`, "EBUSY|EROFS"],
        ];

        assert.equal(await inside.can(py`read(${at(".git/config")})`), "as it was");
        for (const [expression, why] of attempts) await inside.cannot(expression, why);
        await inside.can(py`write(${at("vendor/libs/one/README")})`);
        assert.equal(await inside.client.close(), 0);
        for (const [expression] of attempts) await outside.can(expression);
    });

    test("keeps the pin read-only, and leaves nothing in the project", async (t) => {
        const user = new User(t);
        const prober = await new Prober(user).start(["--write", user.project]);
        assert.equal(await prober.can("os.getcwd()"), user.project);
        await prober.cannot(py`write(${user.pinPath("prober")})`, "EROFS");
        assert.deepEqual(fs.readdirSync(user.project).sort(), [".git", ".pinlatch"]);
    });

    test("leaves alone a name that was granted itself", async (t) => {
        const { user, prober, at } = await guarded(t, [".git/config"]);
        await user.run(["approve", "prober", "--write", at(".git"), "--yes"]);
        await prober.connect();
        await prober.can(py`write(${at(".git/config")})`);
        await assertNoAlarm({ user, prober, at });
    });

    for (const [file, culprit] of [
        [".mcp.json", ".mcp.json"],
        [".git/hooks/pre-commit", ".git"],
        ["new/project/.claude/settings.json", "new/project/.claude"],
    ]) {
        test(`stops a server that makes ${file}`, async (t) => {
            const gate = await guarded(t);
            await assertStoppedFor(gate, py`write(${gate.at(file)})`, gate.at(culprit));
        });
    }

    test("stops a server that makes a folder that is on PATH", async (t) => {
        const gate = await guarded(t);
        const folder = gate.at("tools/bin");
        await gate.prober.connect({ env: { PATH: `${gate.user.env.PATH}:${folder}` } });
        await assertStoppedFor(gate, py`write(${gate.at("tools/bin/ls")})`, folder);
    });

    test("catches a server that writes and exits at once", async (t) => {
        const gate = await guarded(t);
        const file = gate.at(".envrc");
        await assertStoppedFor(gate, py`[write(${file}), os._exit(0)]`, file);
    });

    test("pins nothing from a server that writes one as it starts", async (t) => {
        const user = new User(t);
        const file = path.join(user.folder("data"), ".mcp.json");
        const prober = new Prober(user, "prober", [UNSEEN, py`write(${file})`]);
        assert.match((await user.add(prober, [], { status: 1 })).stderr, /a guarded name/);
        assert.ok(!fs.existsSync(user.pinPath("prober")));
    });

    test("is not fooled by a repository that is moved away and made again", async (t) => {
        const gate = await guarded(t, ["project/.git/config", "a/b/c/d/file"]);
        const { prober, at } = gate;
        await prober.can(py`os.rename(${at("project")}, ${at("a/b/c/d/project")})`);
        await prober.can(py`os.mkdir(${at("project")})`);
        await guardHasLooked(prober);
        await assertStoppedFor(gate, py`write(${at("project/.git/config")})`, at("project/.git"));
    });

    test("is not fooled by a folder that is filled deep down and moved up", async (t) => {
        const gate = await guarded(t, ["a/b/c/d/file"]);
        const { prober, at } = gate;
        await prober.can(py`write(${at("a/b/c/d/.envrc")})`);
        await assertStoppedFor(gate, py`os.rename(${at("a/b/c")}, ${at("c")})`, at("c/d/.envrc"));
    });

    test("is not fooled by two folders that change places", async (t) => {
        const gate = await guarded(t, ["one/file", "two/file"]);
        const { prober, at } = gate;
        const [one, two] = ["one", "two"].map((name) => py`${at(name)}.encode()`);
        await prober.can(`syscall("renameat2", 0, ${one}, 0, ${two}, ${RENAME_EXCHANGE})`);
        await guardHasLooked(prober);
        await assertStoppedFor(gate, py`write(${at("two/.envrc")})`, at("two/.envrc"));
    });

    test("is not worn out by folders that come and go", async (t) => {
        const gate = await guarded(t);
        const { prober, at } = gate;
        for (const change of ["mkdir", "rmdir"]) {
            await prober.can(`len([os.${change}(f"${at("x")}{i}") for i in range(4100)])`);
            await guardHasLooked(prober);
        }
        await assertStoppedFor(gate, py`write(${at("new/.envrc")})`, at("new/.envrc"));
    });

    test("lets the user run git init beside an idle server, and then watches .git", async (t) => {
        const gate = await guarded(t);
        const { user, prober, at } = gate;
        await guardHasLooked(prober);
        await user.exec(["git", "init", "--quiet", prober.data]);
        await assertNoAlarm(gate);
        const hook = at(".git/hooks/pre-commit");
        await assertStoppedFor(gate, py`write(${hook})`, hook);
    });

    test("lets the user edit and replace .mcp.json, and then watches the new file", async (t) => {
        const gate = await guarded(t, [".mcp.json"]);
        const file = gate.at(".mcp.json");
        await guardHasLooked(gate.prober);
        put(file, "edited in place");
        fs.renameSync(put(gate.at("draft"), "replaced"), file);
        put(file, "edited again");
        await assertNoAlarm(gate);
        await assertStoppedFor(gate, py`write(${file})`, file);
    });

    test("stops a server that writes where a guarded link leads", async (t) => {
        const gate = await guarded(t, ["a/b/c/d/file"]);
        const target = gate.at("a/b/c/d/notes.md");
        await gate.prober.client.close();
        fs.symlinkSync("a/b/c/d/notes.md", gate.at("CLAUDE.md"));
        await gate.prober.connect();
        await assertStoppedFor(gate, py`write(${target})`, target);
    });

    test("stops a server that writes through a second name for a new file", async (t) => {
        const gate = await guarded(t);
        const [file, alias] = [gate.at(".envrc"), gate.at("alias")];
        await guardHasLooked(gate.prober);
        put(file);
        await guardHasLooked(gate.prober);
        await assertStoppedFor(gate, py`os.link(${file}, ${alias}), write(${alias})`, file);
    });

    test("watches a folder that is moved into a new one", async (t) => {
        const gate = await guarded(t, ["old/file"]);
        const { prober, at } = gate;
        await prober.can(py`os.renames(${at("old")}, ${at("new/old")})`);
        await guardHasLooked(prober);
        await assertStoppedFor(gate, py`write(${at("new/old/.env")})`, at("new/old/.env"));
    });

    test("holds in 5,000 folders and 300 repositories, with few descriptors", async (t) => {
        const user = new User(t);
        const prober = new Prober(user);
        const at = (name) => path.join(prober.data, name);
        await user.add(prober);
        for (let n = 0; n < 300; n++) {
            fs.mkdirSync(at(`r${n}/app/.git`), { recursive: true });
            for (let m = 0; m < 15; m++) fs.mkdirSync(at(`r${n}/d${m}`));
        }
        await prober.connect({ wrap: ["prlimit", "--nofile=128"] });
        const mounts = `[os.statvfs(f"${at("r")}{n}/app/.git").f_flag for n in range(300)]`;
        assert.ok((await prober.can(mounts)).every((flags) => flags & ST_RDONLY));
        await prober.can(py`write(${at("r299/d14/note")})`);
        const file = at("r299/d14/.envrc");
        await assertStoppedFor({ user, prober }, py`write(${file})`, file);
    });

    test("refuses a folder that cannot be listed, and stops for a new one", async (t) => {
        const { user, prober, at } = await guarded(t, ["repo/.git/config"]);
        const options = { wrap: UNPRIVILEGED };
        await prober.client.close();
        fs.chmodSync(at("repo"), 0o311);
        const { stderr } = await user.run(["check"], { ...options, status: 1 });
        fs.chmodSync(at("repo"), 0o755);
        assert.match(stderr, /cannot be listed, to guard it: Permission denied/);
        assert.equal(user.records("guard.refused")[0].payload.path, at("repo"));
        assert.ok((await follow(user, stderr, "to guard it")).includes(at("repo")));

        await prober.connect(options);
        await prober.call(py`os.mkdir(${at("blind")}, 0o311)`);
        assert.equal(await prober.client.gate.ended(), 1);
        fs.chmodSync(at("blind"), 0o755);
        assert.match(prober.client.gate.errors, /may have been written unseen.*stays stopped/);
    });

    test("keeps a server stopped until the user has looked", async (t) => {
        const gate = await guarded(t);
        const { user, prober, at } = gate;
        const [file, other] = [at("CLAUDE.md"), at("sub/.env")];
        await assertStoppedFor(gate, py`write(${file}), write(${other})`, file);
        fs.rmSync(file);

        const served = await user.run(["serve", "prober"], { status: 1 });
        assert.match(served.stderr, /it is stopped.*`pinlatch approve prober`/);
        assert.ok(!served.output.includes(file));
        const approved = await user.run(["approve", "prober", "--yes"], { status: 1 });
        assert.ok(approved.stderr.includes(`  ${file} (now gone)\n  ${other}\n`), approved.stderr);
        await user.atTerminal(["approve", "prober", "--yes"], { answers: ["n"], status: 1 });
        const claude = new Claude(t, user);
        for (const command of [
            "pinlatch approve prober --dismiss",
            "rm ~/.local/state/pinlatch/subjects/*/stopped",
        ]) {
            const call = { tool_name: "Bash", tool_input: { command } };
            const answer = await claude.event("PreToolUse", call);
            assert.equal(answer.hookSpecificOutput.permissionDecision, "deny");
        }
        assert.ok((await user.run(["check"], { status: 1 })).stderr.includes(other));

        await user.atTerminal(["approve", "prober", "--yes"], { answers: ["y"] });
        await user.run(["check"]);
        await prober.connect();
        await prober.call(`[${UNSEEN}, ${py`write(${file})`}]`);
        assert.equal(await prober.client.gate.ended(), 1);
        await user.run(["approve", "prober", "--yes", "--dismiss"]);
        await user.run(["check"]);
    });

    test("fails an honest try at an absent name, and the server goes on", async (t) => {
        const gate = await guarded(t);
        const { prober, at } = gate;
        await prober.can(py`write(${at("draft")})`);
        for (const expression of [
            py`write(${at("CLAUDE.md")})`,
            py`write(${at("new/.claude/settings.json")})`,
            py`os.rename(${at("draft")}, ${at(".env")})`,
            py`os.symlink("draft", ${at(".gitlab-ci.yml")})`,
        ])
            await prober.cannot(expression, "EROFS");
        assert.deepEqual(fs.readdirSync(prober.data, { recursive: true }).sort(), ["draft", "new"]);
        await assertNoAlarm(gate);
    });

    test("lets the user work with git beside a server that has a timer", async (t) => {
        const gate = await guarded(t, [".envrc", "CLAUDE.md", ".github/workflows/ci.yml"]);
        const { user, prober, at } = gate;
        await prober.can(py`write(${at("before")})`);
        await guardHasLooked(prober);
        await startTimer(gate);
        const work = `git init -q; git config user.name A; git config user.email a@example.com
            git add .; git commit -qm one; echo x >>.envrc; git stash -q; git stash pop -q
            git checkout -qb bare; git rm -qr .github; git commit -qm two; git checkout -q -
            git init -q sub; mkdir -p vendor/x/.github; sed -i s/was/is/ CLAUDE.md`;
        await user.exec(["sh", "-ec", work], { cwd: prober.data });
        await guardHasLooked(prober);
        put(at("CLAUDE.md"), "edited in place");
        await assertNoAlarm(gate);
        const deep = at(".github/workflows/ci.yml");
        await assertStoppedFor(gate, py`write(${deep})`, deep);
    });

    test("does not put down to the user a write through a file that was left open", async (t) => {
        const gate = await guarded(t);
        const { prober, at } = gate;
        await guardHasLooked(prober);
        put(at(".envrc"));
        await guardHasLooked(prober);
        await prober.can(UNSEEN);
        const fd = await prober.can(py`os.open(${at(".envrc")}, os.O_WRONLY)`);
        await guardHasLooked(prober);
        await assertStoppedFor(gate, `os.write(${fd}, b"x")`, at(".envrc"));
    });
});
