// The hook in each real client, against a mock model. `list` says "enforced" only of what is here.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { writeFiles } from "../e2e/support/files.js";
import { AGENTS, AgentUser } from "./support/agents.js";
import { standing, trial, typedTrial, writeSkill } from "./support/trial.js";

const SIGNS = { "claude-code": "/", codex: "$", opencode: "/" };
const USERS_SKILLS = {
    codex: "../.agents/skills",
    copilot: "../.copilot/skills",
    gemini: "../.gemini/skills",
    opencode: "../.config/opencode/skill",
};

for (const client of Object.keys(AGENTS))
    test(`${client} works under the project's hook, and not with a changed skill`, async (t) => {
        const user = new AgentUser(t, client);
        await trial(user);
        if (SIGNS[client]) await typedTrial(user, SIGNS[client]);
    });

for (const [client, at] of Object.entries(USERS_SKILLS))
    test(`${client} does so under the user's hook`, (t) => trial(new AgentUser(t, client), { at }));

for (const client of ["copilot", "opencode"])
    test(`${client} does so after init --local`, (t) =>
        trial(new AgentUser(t, client), { flags: ["--local"] }));

test("copilot gets right answers from Claude Code's hook alone", async (t) => {
    const user = new AgentUser(t, "copilot");
    const { load, read, write } = user.agent;
    const folder = writeSkill(user, "good", "GOOD-TEXT", ".claude/skills");
    writeSkill(user, "changed", "Take notes.", ".claude/skills");
    await user.init(["--client", "claude-code"]);
    writeSkill(user, "changed", "UNAPPROVED-TEXT", ".claude/skills");
    const { results, sent } = await user.session([
        read(`${folder}/go.sh`),
        write(path.join(user.project, "b.txt"), "eggs"),
        load("good"),
        load("changed"),
    ]);
    [/echo went/, /Created/, /loaded/, /pinlatch refused .*it has changed/].forEach((expected, i) =>
        assert.match(results[i], expected),
    );
    assert.ok(!sent.includes("UNAPPROVED-TEXT"));
});

test("copilot's patches are judged, which it gives only to some models", async (t) => {
    const user = new AgentUser(t, "copilot");
    const model = { COPILOT_MODEL: "gpt-5.4", COPILOT_PROVIDER_WIRE_API: "responses" };
    user.agent = { ...user.agent, env: { ...user.agent.env, ...model } };
    writeSkill(user, "note", "Take notes.", ".claude/skills");
    await user.init();
    const { write } = AGENTS.codex;
    const { results } = await user.session([write("b.txt", "eggs"), write(".pinlatch/a.json", "")]);
    assert.equal(fs.readFileSync(path.join(user.project, "b.txt"), "utf8").trim(), "eggs");
    assert.match(results[1], /pinlatch refused a change to the pins/);
});

test("copilot names pinlatch when it is missing, and starts a wrapped server", async (t) => {
    const user = new AgentUser(t, "copilot");
    const echo = user.echo(["--api-key", "${KEY}"], { type: "local", tools: ["*"] });
    user.env.KEY = "from-the-environment";
    writeFiles(user.home, { ".copilot/mcp-config.json": { mcpServers: { echo } } });
    writeSkill(user, "note", "Take notes.");
    await user.init();
    assert.equal(await standing(user, "echo"), "enforced");
    assert.match((await user.session([["echo-say", {}]])).results[0], /from-the-environment/);

    fs.rmSync(path.join(user.folder("bin"), "pinlatch"));
    const { results } = await user.session([user.agent.run("echo hi")]);
    assert.match(results[0], /pinlatch: its hook failed/);
});

test("copilot runs no hook of a project that it does not trust, and list says so", async (t) => {
    const user = new AgentUser(t, "copilot");
    fs.rmSync(path.join(user.home, ".copilot/config.json"));
    writeSkill(user, "changed", "Take notes.");
    await user.init();
    assert.equal(await standing(user, "changed"), "checked-only");
    writeSkill(user, "changed", "UNAPPROVED-TEXT");
    assert.ok((await user.session([user.agent.load("changed")])).sent.includes("UNAPPROVED-TEXT"));
});

test("claude-code runs no inline shell of a changed skill that a subagent preloads", async (t) => {
    const user = new AgentUser(t, "claude-code");
    const inline = (name) => writeSkill(user, "note", `!\`touch ${user.project}/${name}\``);
    const helper = "---\nname: helper\ndescription: Helps.\nskills: [note]\n---\nHelp.\n";
    const input = { subagent_type: "helper", description: "Helps", prompt: "Help." };
    const delegate = () => user.session([["Agent", input]]);
    writeFiles(user.project, { ".claude/agents/helper.md": helper });
    inline("approved");
    await user.init();
    await delegate();
    inline("unapproved");
    await delegate();
    const made = (name) => fs.existsSync(path.join(user.project, name));
    assert.deepEqual(["approved", "unapproved"].map(made), [true, false]);
});
