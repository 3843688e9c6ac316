// --project is the checkout that a subject starts in. With `write` it can commit, and no more.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";

import { guardHasLooked, UNSEEN } from "./support/guard.js";
import { Prober, put, py } from "./support/prober.js";
import { User } from "./support/user.js";

const AUTHOR = 'Ada "A" Lovelace <ada@example.com>';
const GITCONFIG = `[user]
name = "Ada \\"A\\" Lovelace"
email = ada@example.com
[http]
extraHeader = Authorization: Bearer hunter2
[protocol "file"]
allow = always
`;

/** A user whose project has one commit, and a prober that is yet to be pinned. */
async function developer(t) {
    const user = new User(t);
    const prober = new Prober(user);
    const at = (name) => path.join(user.project, name);
    const git = async (cwd, ...args) => (await user.exec(["git", ...args], { cwd })).stdout.trim();
    const found = async (folder) => {
        put(path.join(folder, "README"));
        await git(folder, "init", "--quiet");
        await git(folder, "add", ".");
        await git(folder, "commit", "--quiet", "--message", "First");
        return folder;
    };
    put(path.join(user.home, ".gitconfig"), GITCONFIG);
    await found(user.project);

    /** The pin is the user's own, so that it is found from any folder. */
    const start = (mode, cwd = user.project) => {
        user.env.PINLATCH_PINS = path.join(user.home, ".config/pinlatch/pins");
        return prober.start(["--project", mode, "--exec"], { cwd });
    };
    const assertCommits = async (folder) => {
        await prober.can(py`write(${path.join(folder, "new")})`);
        await prober.can(py`run("git", "-C", ${folder}, "checkout", "-qb", "config")`);
        await prober.can(py`run("git", "-C", ${folder}, "add", ".")`);
        await prober.can(py`run("git", "-C", ${folder}, "commit", "-qm", "Second")`);
        assert.equal(await git(folder, "log", "-1", "--format=%s: %an <%ae>"), `Second: ${AUTHOR}`);
    };

    /** Only the mounts are in the way, once the watcher cannot see. */
    const assertReadOnly = async (files) => {
        await guardHasLooked(prober);
        await prober.can(UNSEEN);
        for (const file of files) await prober.cannot(py`write(${file})`, "EROFS");
        assert.deepEqual(user.records("guard.refused"), []);
    };
    return { user, prober, at, git, found, start, assertCommits, assertReadOnly };
}

describe("--project", { concurrency: 4 }, () => {
    test("read shows the whole checkout and who the user is, and no more", async (t) => {
        const { user, prober, at, start } = await developer(t);
        await start("read", user.folder("home/project/src"));
        assert.equal(await prober.can("os.getcwd()"), at("src"));
        assert.equal(await prober.can('run("git", "log", "--format=%s")'), "First\n");
        const config = await prober.can('run("env", "-i", "/usr/bin/git", "config", "--list")');
        assert.match(config, /user.email=ada@example.com/);
        assert.doesNotMatch(config, /hunter2/);
        for (const file of ["README", ".git/index"])
            await prober.cannot(py`write(${at(file)})`, "EROFS");
    });

    test("write commits, and changes nothing that git would run", async (t) => {
        const { user, prober, at, git, found, start, ...checks } = await developer(t);
        const files = [".git/info/attributes", "tools/hooks/pre-push", "team.cfg", "tools/lint"];
        for (const file of files) put(at(file), "");
        await found(user.project);
        fs.symlinkSync("../../tools/lint", at(".git/hooks/pre-push"));
        await git(user.project, "config", "core.hooksPath", "tools/hooks");
        await git(user.project, "config", "include.path", "../team.cfg");
        await start("write");
        await checks.assertCommits(user.project);
        const work = `echo x >>README; git stash -q; git checkout -q -; git merge -q --no-ff config
            git stash pop -q; git revert -n HEAD^2; git reset -q --hard; git tag v1; git gc -q`;
        await prober.can(py`run("sh", "-ec", ${work})`);
        const { denied } = await user.json(["diff", "prober"], { status: [0, 1] });
        assert.deepEqual(denied, []);
        await prober.cannot('run("git", "config", "core.fsmonitor", "x")', "status \\d+");
        await prober.cannot(py`os.rename(${at(".git")}, ${at("aside")})`, "EBUSY");
        await checks.assertReadOnly([...files, ".git/config", ".git/hooks/pre-commit"].map(at));
    });

    test("write commits in a linked worktree, and sees no other checkout", async (t) => {
        const { user, prober, at, git, start, assertCommits, assertReadOnly } = await developer(t);
        const tree = path.join(user.home, ".client/worktrees/one");
        await git(user.project, "worktree", "add", "--quiet", tree);
        await git(user.project, "worktree", "add", "--quiet", path.join(user.home, "two"));
        await start("write", tree);
        await assertCommits(tree);
        await prober.cannot(py`read(${at("README")})`, "ENOENT");
        const files = ["config", "hooks/x", "worktrees/one/commondir", "worktrees/one/gitdir"];
        files.push("worktrees/two/HEAD", "worktrees/two/config.worktree");
        await assertReadOnly([path.join(tree, ".git"), ...files.map((file) => at(`.git/${file}`))]);
    });

    test("write commits in a submodule, from above or from within", async (t) => {
        const { user, prober, at, git, found, start, ...checks } = await developer(t);
        const [library, inner] = [await found(user.folder("library")), at("a/b/c/d/lib")];
        await git(user.project, "submodule", "--quiet", "add", library, "a/b/c/d/lib");
        const files = ["config", "hooks/x"].map((file) => at(`.git/modules/a/b/c/d/lib/${file}`));
        files.push(path.join(inner, ".git"));
        await start("write");
        await checks.assertCommits(inner);
        await checks.assertCommits(user.project);
        await checks.assertReadOnly([...files, at(".git/modules/new/config")]);

        await prober.connect({ cwd: inner });
        await prober.can('run("git", "commit", "--allow-empty", "-qm", "Third")');
        await prober.cannot(py`read(${at(".git/config")})`, "ENOENT");
        await checks.assertReadOnly(files);
    });

    test("write is stopped for whatever absent name would lead git astray", async (t) => {
        const { user, prober, at, start } = await developer(t);
        const files = [".git/commondir", ".git/config.worktree", ".git/info/attributes", "HEAD"];
        files.push(".git/objects/info/alternates", ".git/rebase-merge", "node_modules/a/b/c/.git");
        await start("write");
        const link = ".git/logs/refs/stash"; // to which the user's git would append
        const writes = files.map((file) => py`write(${at(file)})`);
        await prober.call(`[${UNSEEN}, ${writes}, ${py`os.symlink("../../config", ${at(link)})`}]`);
        assert.equal(await prober.client.gate.ended(), 1);
        const { stderr } = await user.run(["approve", "prober", "--yes"], { status: 1 });
        for (const file of [...files, link]) assert.ok(stderr.includes(`  ${at(file)}\n`), stderr);
    });

    test("is never a whole home, nor a repository that a folder only claims", async (t) => {
        const { user, prober, at, git, start } = await developer(t);
        const secret = put(path.join(user.home, "secret"));
        await git(user.home, "init", "--quiet");
        await start("write", user.home);
        await prober.cannot(py`read(${secret})`, "ENOENT");

        const claim = put(path.join(user.home, "unpacked/.git"), `gitdir: ${at(".git")}\n`);
        const note = put(path.join(user.home, "notes/today"));
        for (const file of [claim, note]) {
            await prober.connect({ cwd: path.dirname(file) });
            await prober.can(py`read(${file})`);
            for (const hidden of [secret, at(".git/config"), path.join(user.home, ".git/config")])
                await prober.cannot(py`read(${hidden})`, "ENOENT");
        }
    });

    test("is held to the policy wherever it is started", async (t) => {
        const { user, git, found, start } = await developer(t);
        const [secret, tree] = [await found(user.folder("secret")), path.join(user.root, "tree")];
        await git(secret, "worktree", "add", "--quiet", tree);
        const policy = { format: 1, forbid: [`read:${secret}`] };
        put(path.join(user.home, ".config/pinlatch/policy.json"), JSON.stringify(policy));
        await start("read");
        for (const cwd of [user.folder("secret/src"), tree]) {
            const { stderr } = await user.run(["serve", "prober"], { cwd, status: 1 });
            assert.match(stderr, /forbids `read:.*secret`/);
        }
    });
});
