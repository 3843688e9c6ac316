// Plugins in the real Claude Code and Gemini CLI. PINLATCH_OFFICIAL_PLUGINS names a checkout of
// anthropics/claude-plugins-official, for the tests that need one.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { binary } from "../e2e/support/environment.js";
import { writeFiles } from "../e2e/support/files.js";
import { extensionFiles, pluginFiles, readJson } from "../e2e/support/plugins.js";
import { Repository } from "../e2e/support/repository.js";
import { OFFLINE } from "../e2e/support/user.js";
import { AgentUser } from "./support/agents.js";

const OFFICIAL = process.env.PINLATCH_OFFICIAL_PLUGINS;
const needsOfficial = { skip: !OFFICIAL && "PINLATCH_OFFICIAL_PLUGINS is not set" };
const MARKETPLACE = ".claude-plugin/marketplace.json";

const MARK = /(HOOK|COMMAND|SKILL|SERVER|CONTEXT)-\d/g;
const marks = (text) => [...new Set(text.match(MARK))].sort();

function claude(user, ...args) {
    const [program] = user.agent.command("");
    return user.exec([program, "plugin", ...args], { wrap: OFFLINE, env: user.agent.env });
}

/** The files that `init` edits, or has the client edit. */
const records = (user) =>
    ["settings.json", "plugins/installed_plugins.json", "plugins/known_marketplaces.json"].map(
        (name) => fs.readFileSync(path.join(user.home, ".claude", name), "utf8"),
    );

/** Claude Code caches a plugin from a repository, and loads one from a folder where it lies. */
for (const kind of ["repository", "folder"])
    test(`Claude Code gets nothing of an update from a ${kind} until it is approved`, async (t) => {
        const user = new AgentUser(t, "claude-code");
        const shop = user.folder("shop");
        const folder = user.folder("shop/demo");
        const source = kind === "folder" ? "./demo" : { source: "url", url: `file://${folder}` };
        const publish = async (version, servers) => {
            const manifest = { name: "demo", version: `${version}.0.0` };
            const files = pluginFiles(version, servers);
            writeFiles(folder, { ...files, ".claude-plugin/plugin.json": manifest });
            const commit = "git -c user.name=a -c user.email=a@a.example commit -qm Publish";
            await user.exec(["sh", "-c", `git init -q && git add . && ${commit}`], { cwd: folder });
        };
        const work = async () => {
            const tools = ["one", "two"].map((name) => `mcp__plugin_demo_${name}__say`);
            const calls = [user.agent.load("demo:forms"), ...tools.map((tool) => [tool, {}])];
            const flags = ["--allowedTools", tools.join()];
            const { sent, results } = await user.session(calls, { prompt: "/demo:greet", flags });
            return [marks(sent), /SERVER/.test(results[2])];
        };
        const all = (n) => [`COMMAND-${n}`, `HOOK-${n}`, `SERVER-${n}`, `SKILL-${n}`];

        const plugins = [{ name: "demo", source }];
        writeFiles(shop, { [MARKETPLACE]: { name: "shop", owner: { name: "a" }, plugins } });
        await publish("1", ["one"]);
        await claude(user, "marketplace", "add", shop);
        await claude(user, "install", "demo@shop");
        const [settings] = records(user);
        await user.init();
        assert.deepEqual(await work(), [all(1), false]);
        await user.run(["diff", "demo"]);

        await publish("2", ["one", "two"]);
        await claude(user, "update", "demo@shop");
        assert.deepEqual(await work(), [all(1), false]);
        await user.run(["approve", "demo", "--yes"]);
        assert.deepEqual(await work(), [all(2), true]);

        await user.undo();
        assert.equal(records(user)[0], settings);
        assert.doesNotMatch(records(user).join(), /pinlatch-demo/);
        assert.deepEqual(await work(), [all(2), true]);
    });

test("Claude Code loads each project's own plugin from a repository", async (t) => {
    const user = new AgentUser(t, "claude-code");
    const projects = { 1: user.project, 2: user.folder("home/second") };
    for (const [mark, cwd] of Object.entries(projects)) {
        const repository = new Repository(user.folder(`upstream-${mark}`));
        repository.commit(pluginFiles(mark, []));
        await user.exec(["git", "init", "-q"], { cwd });
        await user.run(["add", "demo", "--yes", "--plugin", `git+${repository.url}`], { cwd });
    }
    // Claude Code takes a marketplace from a project's settings only once the project is trusted.
    const trusted = Object.values(projects).map((cwd) => [cwd, { hasTrustDialogAccepted: true }]);
    writeFiles(user.home, { ".claude.json": { projects: Object.fromEntries(trusted) } });
    for (const mark of [1, 2, 1]) {
        const { sent } = await user.session([], { prompt: "/demo:greet", cwd: projects[mark] });
        assert.deepEqual(marks(sent), [`COMMAND-${mark}`, `HOOK-${mark}`]);
    }
});

test("Gemini CLI gets nothing of an extension's update until it is approved", async (t) => {
    const user = new AgentUser(t, "gemini");
    const folder = path.join(user.home, ".gemini/extensions/demo");
    const work = async () => {
        const calls = [user.agent.load("forms"), ["mcp_one_say", {}], ["mcp_two_say", {}]];
        const { sent, results } = await user.session(calls);
        return [marks(sent), /SERVER/.test(results[2])];
    };
    const all = (n) => [`CONTEXT-${n}`, `HOOK-${n}`, `SERVER-${n}`, `SKILL-${n}`];
    writeFiles(folder, extensionFiles("1"));
    await user.init();
    writeFiles(folder, extensionFiles("2", ["one", "two"]));
    assert.deepEqual(await work(), [all(1), false]);
    await user.run(["approve", "demo", "--yes"]);
    assert.deepEqual(await work(), [all(2), true]);
});

/** Claude Code keeps the official name for the official address, so the copy gets another. */
function officialShop(user) {
    const shop = user.folder("shop");
    fs.cpSync(OFFICIAL, shop, { recursive: true });
    const listing = readJson(path.join(shop, MARKETPLACE));
    const plugins = listing.plugins.filter(({ source }) => typeof source === "string");
    writeFiles(shop, { [MARKETPLACE]: { name: "shop", owner: listing.owner, plugins } });
    return { shop, plugins };
}

// For each plugin, words that reach the model only if a part of it has worked.
const SIGNS = {
    "explanatory-output-style": "You are in 'explanatory' output style mode",
    "learning-output-style": "You are in 'learning' output style mode",
    hookify: "PreToolUse:Bash",
    "ralph-loop": "RALPH-GOES-ON",
    "frontend-design": "skills/frontend-design",
    playground: "skills/playground",
    "skill-creator": "skills/skill-creator",
    "claude-md-management": "skills/claude-md-improver",
    "commit-commands": "create a single git commit",
    "feature-dev": "feature-dev:code-architect",
    "code-simplifier": "You are an expert code simplification specialist",
};

test("eleven official plugins work after `init`, which can be undone", needsOfficial, async (t) => {
    const user = new AgentUser(t, "claude-code");
    const rule = "name: r\nenabled: true\nevent: bash\npattern: forbidden\naction: block";
    const loop = "iteration: 1\nmax_iterations: 2\ncompletion_promise: null";
    writeFiles(path.join(user.project, ".claude"), {
        "hookify.r.local.md": `---\n${rule}\n---\nNot that.\n`,
        "ralph-loop.local.md": `---\n${loop}\n---\nRALPH-GOES-ON\n`,
    });
    const commit = "git -c user.name=a -c user.email=a@a.example commit -qm One --allow-empty";
    await user.exec(["sh", "-c", `git init -q && ${commit}`]);
    await claude(user, "marketplace", "add", officialShop(user).shop);
    for (const name in SIGNS) await claude(user, "install", `${name}@shop`);
    const before = records(user);

    const { plugins } = await user.init([], { wrap: OFFLINE });
    assert.deepEqual(
        plugins.map(({ name, status }) => [name, status]),
        Object.keys(SIGNS).map((name) => [name, "pinned"]),
    );
    fs.rmSync(path.join(user.root, "shop/plugins"), { recursive: true });
    const agent = { subagent_type: "code-simplifier:code-simplifier", description: "d", prompt: "p" };
    const { sent, results } = await user.session([
        user.agent.run("echo forbidden"),
        ...["frontend-design", "playground", "skill-creator"].map((n) => user.agent.load(`${n}:${n}`)),
        user.agent.load("claude-md-management:claude-md-improver"),
        user.agent.load("commit-commands:commit"),
        ["Agent", agent],
    ]);
    assert.doesNotMatch(results[0], /^"?forbidden/);
    const idle = Object.keys(SIGNS).filter((name) => !sent.includes(SIGNS[name]));
    assert.deepEqual(idle, [], results.join("\n"));

    await user.undo();
    assert.deepEqual(records(user), before);
});

test("each official plugin is pinned, or left with a reason", needsOfficial, async (t) => {
    const user = new AgentUser(t, "claude-code");
    const { shop, plugins } = officialShop(user);
    const installs = plugins.map(({ name, source }) => [
        `${name}@shop`,
        [{ scope: "user", installPath: path.join(shop, source) }],
    ]);
    writeFiles(path.join(user.home, ".claude/plugins"), {
        "installed_plugins.json": { version: 2, plugins: Object.fromEntries(installs) },
        "known_marketplaces.json": { shop: { source: { source: "git" }, installLocation: shop } },
    });
    const [wrap, ...args] = [...OFFLINE, binary, "init", "--yes", "--format", "json"];
    const options = { cwd: user.project, env: user.env, maxBuffer: Infinity };
    const done = JSON.parse(spawnSync(wrap, args, options).stdout);
    assert.equal(done.plugins.length, plugins.length);
    for (const { name, status, reason, note } of done.plugins) {
        assert.ok(status === "pinned" || (status === "left" && reason), name);
        t.diagnostic(`${name}: ${status}: ${reason ?? note ?? ""}`);
    }
});
