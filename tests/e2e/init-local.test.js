// `init --local`, and what follows `init` of either kind: new servers, new skills, and undoing.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { Claude } from "./support/claude.js";
import { Developer, readConfig } from "./support/clients.js";
import { writeFiles } from "./support/files.js";
import { lines } from "./support/user.js";

const SECRET = "ghp_" + "a1B2c3D4e5".repeat(4);
const statuses = (report) =>
    Object.fromEntries(report.servers.map(({ name, status }) => [name, status]));

/** Someone in a real checkout, who does what pinlatch's messages say. */
class Teammate extends Developer {
    claude = new Claude(undefined, this);

    async git(...args) {
        const author = ["-c", "user.name=A", "-c", "user.email=a@example.com"];
        return (await this.exec(["git", ...author, ...args])).stdout;
    }

    /** `servers` is Claude Code's, and `files` is any others. */
    async commit(servers, files = {}) {
        writeFiles(this.project, { ".mcp.json": { mcpServers: servers }, ...files });
        await this.git("init", "--quiet");
        await this.git("add", "--all");
        await this.git("commit", "--quiet", "--message=Change");
    }

    async assertClean() {
        assert.equal(await this.git("status", "--porcelain"), "");
    }

    localScope() {
        return readConfig(`${this.home}/.claude.json`).projects?.[this.project]?.mcpServers;
    }

    async notice() {
        return (await this.claude.event("SessionStart", { source: "startup" }))?.systemMessage;
    }

    /** Types the first command in `message` that starts with `start`, and says yes. */
    follow(message, start, options) {
        const command = message.split("`").find((part) => part.startsWith(`pinlatch ${start}`));
        assert.ok(command, message);
        const script = ["script", "--quiet", "--return", "--command", command, "/dev/null"];
        const env = { PAGER: "cat", NO_COLOR: "1" };
        return this.exec(script, { env, answers: Array(9).fill("y"), ...options });
    }
}

test("--local guards one person, leaves git clean, and is undone to the byte", async (t) => {
    const user = new Teammate(t);
    const script = user.writeServer(`${user.project}/tools/own.cjs`);
    const own = { command: "node", args: ["tools/own.cjs", "--token", SECRET] };
    const skill = user.claude.skill("pdf");
    await user.commit({ own }, { ".claude/settings.json": "{}\n" });
    writeFiles(user.home, { ".claude.json": '{\n  "theme": "dark"\n}\n' });
    const before = user.configs();

    await user.init(["--local", "--dry-run"]);
    assert.deepEqual(user.configs(), before);
    const report = await user.init(["--local"]);
    assert.deepEqual([statuses(report), report.notes], [{ own: "wrapped" }, []]);
    assert.deepEqual(
        report.hooks.map((hook) => [hook.path, hook.status]),
        [[`${user.project}/.claude/settings.local.json`, "installed"]],
    );
    await user.assertClean();
    assert.ok(!fs.existsSync(`${user.project}/.pinlatch`) && !user.kept().includes(SECRET));
    const echoed = await user.echoed("claude-code", "user", "own", user.localScope().own);
    assert.deepEqual(echoed.args, ["--token", SECRET]);

    const again = await user.init(["--local"]);
    assert.deepEqual([statuses(again), again.hooks.length], [{ own: "unchanged" }, 1]);
    const listed = await user.json(["list"], { cwd: path.dirname(script) });
    const standing = ({ clients }) => clients.find((use) => use.client === "claude-code").standing;
    assert.deepEqual(listed.subjects.map(standing), ["enforced", "enforced"]);
    assert.equal(listed.unpinned, undefined);
    await user.run(["check"]);
    assert.equal(await user.notice(), undefined);
    assert.equal(await user.claude.loads("pdf"), "");
    const edit = { file_path: listed.subjects[0].path, content: "" };
    assert.match(await user.claude.tool("Write", edit), /a change to the pins/);

    // A worktree has the same pins, for its own files.
    await user.git("worktree", "add", "--quiet", "../side");
    writeFiles(skill, { "forms.md": "New.\n" });
    await user.run(["check", "pdf"], { cwd: `${user.home}/side` });
    await user.git("worktree", "remove", "../side");
    const denial = await user.claude.loads("pdf");
    assert.match((await user.follow(denial, "diff", { status: 1 })).stdout, /forms\.md/);
    await user.run(["approve", "pdf", "--yes"]);
    assert.equal(await user.claude.loads("pdf"), "");
    await user.git("checkout", "--", ".");
    await user.assertClean();

    await user.undo();
    const isOurs = (file) => !file.includes("/.git/") || file.endsWith("/info/exclude");
    const mine = (files) => Object.entries(files).filter(([file]) => isOurs(file));
    assert.deepEqual(mine(user.configs()), mine(before));
    fs.rmSync(user.project, { recursive: true });
    assert.equal((await user.json(["gc"], { cwd: user.home })).trees, 0);
});

test("--local uses a local scope or an ignored file, and says where there is neither", async (t) => {
    const user = new Teammate(t);
    const servers = (name) => ({ mcpServers: { [name]: user.echo([name]) } });
    await user.commit(servers("off").mcpServers, {
        ".gitignore": ".gemini\n",
        ".gemini/settings.json": servers("ignored"),
        ".cursor/mcp.json": servers("shared"),
        ".devin/mcp_config.json": servers("devin"),
        ".claude/settings.local.json": { disabledMcpjsonServers: ["off"] },
    });
    user.claude.skill("pdf");
    await user.commit(servers("off").mcpServers);
    const report = await user.init(["--local"], { status: 1 });
    const expected = { off: "skipped", shared: "left", ignored: "wrapped", devin: "wrapped" };
    assert.deepEqual(statuses(report), expected);
    const { reason } = report.servers.find(({ name }) => name === "shared");
    assert.match(reason, /^Cursor has no local scope/);
    assert.match(report.hooks[0].reason, /git tracks .*settings\.local\.json/);
    await user.assertClean();
    const { devin } = readConfig(`${user.project}/.devin/mcp_config.local.json`).mcpServers;
    assert.deepEqual((await user.echoed("windsurf", "user", "devin", devin)).args, ["devin"]);
    assert.deepEqual((await user.echoed("gemini", "project", "ignored")).args, ["ignored"]);

    const { stdout } = await user.follow(reason, "init");
    assert.match(stdout, /stop a teammate who lacks pinlatch/);
    await user.undo(["--local"]);
    assert.equal(user.entries("cursor", "project").shared.command, "pinlatch");
    assert.ok(!fs.existsSync(`${user.project}/.devin/mcp_config.local.json`));
    const { stderr } = await user.run(["init", "--local", "--pins", "x"], { status: 2 });
    assert.match(stderr, /cannot have --pins/);
});

for (const flags of [[], ["--local"]]) {
    const init = ["init", ...flags].join(" ");

    test(`after ${init}, a new server or skill is one printed command from guarded`, async (t) => {
        const user = new Teammate(t);
        const servers = { first: user.echo(), odd: { url: "ws://localhost/", type: "ws" } };
        await user.commit(servers);
        await user.init(flags, { status: 1 });
        assert.equal(await user.notice(), undefined, "what init has left is not named again");

        const now = readConfig(`${user.project}/.mcp.json`).mcpServers;
        await user.commit({ ...now, "it's new": user.echo(["new"]) });
        const notice = await user.notice();
        assert.match(notice, /servers that are new, and run unguarded until .*: it's new$/);
        await user.follow(notice, init);
        assert.equal(await user.notice(), undefined);
        const entry = (flags.length ? user.localScope() : user.entries("claude-code", "project"))[
            "it's new"
        ];
        assert.deepEqual((await user.echoed("claude-code", "user", "", entry)).args, ["new"]);

        const skill = user.claude.skill("mine");
        await user.follow(await user.claude.typed("mine"), `${init} mine`);
        assert.equal(await user.claude.typed("mine"), "");
        writeFiles(skill, { "forms.md": "Second draft.\n" });
        await user.follow(await user.claude.loads("mine"), "approve mine --dev");
        writeFiles(skill, { "forms.md": "Third draft.\n" });
        assert.equal(await user.claude.loads("mine"), "");
        user.claude.skill("other");
        await user.follow(await user.claude.loads("other"), "add");
        assert.equal(await user.claude.loads("other"), "");
        assert.equal(fs.existsSync(`${user.project}/.pinlatch`), !flags.length);
    });
}

test("a copy follows the project's entry once the user has reviewed the change", async (t) => {
    const user = new Teammate(t);
    const args = async () =>
        (await user.echoed("claude-code", "user", "", user.localScope().a)).args;
    await user.commit({ a: { ...user.echo(["one"]), env: { OLD: "1" } } });
    await user.init(["--local"]);
    await user.run(["approve", "a", "--yes", "--net", "example.com"]);
    assert.equal(fs.statSync(`${user.home}/.claude.json`).mode & 0o777, 0o600);
    await user.commit({ a: { ...user.echo(["two"]), env: { NEW: "2" } } });
    const notice = await user.notice();
    assert.match(notice, /the project has changed.*: a$/);
    assert.deepEqual(await args(), ["one"]);
    await user.follow(notice, "init --local a");
    assert.deepEqual([await args(), await user.notice()], [["two"], undefined]);

    const { subjects } = await user.json(["list"]);
    const { name, grants } = JSON.parse(fs.readFileSync(subjects[0].path, "utf8"));
    assert.deepEqual([subjects.length, name, grants.net], [1, "a", ["example.com:443"]]);
    assert.match(grants.env.join(), /^NEW(=2)?$/);

    await user.run(["approve", "a", "--yes", "--", "node", user.script, "three"]);
    await user.undo();
    assert.deepEqual(user.localScope().a.args, user.echo(["three"]).args);
    await user.assertClean();
});

test("--undo keeps an approved change of command, and names other projects", async (t) => {
    const user = new Teammate(t);
    const other = path.dirname(user.folder("home/other/.git"));
    writeFiles(other, { ".cursor/mcp.json": { mcpServers: { far: user.echo() } } });
    await user.init([], { cwd: other });
    const entry = (name, ...rest) => user.echo([name, "--token", SECRET, "$HOME", ...rest]);
    const names = ["typed", "edited", "pulled", "same"];
    user.configure("gemini", "project", Object.fromEntries(names.map((n) => [n, entry(n)])));
    await user.init();
    const command = user.pin("typed").source.command;
    await user.run(["approve", "typed", "--yes", "--", ...command, "--more"]);
    for (const name of ["edited", "pulled"])
        user.editPin(name, (pin) => pin.source.command.push("--more"));
    await user.run(["approve", "edited", "--yes"], { env: { EDITED_TOKEN: SECRET } });

    const report = await user.undo();
    assert.deepEqual(user.entries("gemini", "project"), {
        typed: entry("typed", "--more"),
        edited: entry("edited", "--more"),
        pulled: entry("pulled"),
        same: entry("same"),
    });
    assert.match(report.servers[2].note, /not approved/);
    assert.ok(!JSON.stringify(report).includes(SECRET));
    assert.ok(report.notes[0].endsWith(` in ${other}`), report.notes[0]);
    await user.follow(report.notes[0], "init --undo", { cwd: other });
    assert.deepEqual((await user.undo()).notes, []);
});

test("list fits 100 columns, and cuts nothing", async (t) => {
    const user = new Teammate(t);
    const hosts = Array.from({ length: 9 }, (_, n) => `host-number-${n}.example.com`);
    const flags = hosts.flatMap((host) => ["--net", host]);
    await user.claude.pinned("a-skill-with-a-rather-long-name", undefined, flags);
    user.configure("cursor", "project", { gone: { command: "pinlatch", args: ["serve", "g"] } });
    user.configure("zed", "project", "{");
    const piped = (await user.run(["list"])).stdout;
    for (const text of [piped, await user.atTerminal(["list"], { env: { NO_COLOR: "1" } })]) {
        for (const line of lines(text)) assert.ok(line.length <= 100, line);
        for (const part of [...hosts, "`pinlatch add g -- COMMAND`"]) assert.ok(text.includes(part), text);
    }
});
