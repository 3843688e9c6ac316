// The hook in clients other than Claude Code. tests/clients/ runs all the real ones; this runs Codex.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { test } from "node:test";

import { AgentUser } from "../clients/support/agents.js";
import { skillText, trial } from "../clients/support/trial.js";
import { Claude } from "./support/claude.js";
import { Developer, readConfig } from "./support/clients.js";
import { binary, plainOnly } from "./support/environment.js";
import { writeFiles } from "./support/files.js";

const HOOK_FILES = {
    codex: ".codex/hooks.json",
    copilot: ".github/hooks/pinlatch.json",
    cursor: ".cursor/hooks.json",
    gemini: ".gemini/settings.json",
    opencode: ".opencode/plugins/pinlatch.js",
};
const SKILLS = ".agents/skills";

/** A developer who has every client, and one skill that all of them load. */
function withClients(t) {
    const user = new Developer(t);
    for (const folder of [".codex", ".copilot", ".cursor", ".gemini", ".config/opencode"])
        user.folder(`home/${folder}`);
    const claude = new Claude(t, user);
    return { user, claude, folder: claude.skill("pdf", SKILLS) };
}

const standings = async (user, name) =>
    Object.fromEntries(
        (await user.json(["show", name])).clients.map((c) => [c.client, c.standing]),
    );

const call = (hook_event_name) => (tool_name, tool_input) => ({
    hook_event_name,
    tool_name,
    tool_input,
});
const [claudes, geminis, cursors, opencodes] = [
    ...["PreToolUse", "BeforeTool", "preToolUse", "tool.execute.before"],
].map(call);
const patch = (line) => `*** Begin Patch\n*** ${line}\n+x\n*** End Patch\n`;

/** Resolves to the hook's JSON, or to undefined if it is silent. */
async function ask(claude, client, event) {
    const command = [binary, "hook", client];
    const input = `\ufeff${JSON.stringify({ cwd: claude.project, ...event })}`;
    const { status, stdout, stderr } = await claude.send(input, { command });
    assert.equal(status, 0, stderr);
    return stdout ? JSON.parse(stdout) : undefined;
}

test("the real Codex works under the hook, and not with a changed skill", plainOnly, (t) =>
    trial(new AgentUser(t, "codex")),
);

test("each client is refused a changed skill, in the form that it obeys", async (t) => {
    const { user, claude, folder } = withClients(t);
    await user.init();
    const file = `${folder}/SKILL.md`;
    const nested = (a) =>
        a.hookSpecificOutput.permissionDecision === "deny" &&
        a.hookSpecificOutput.permissionDecisionReason;
    const flat = (a) => a.permissionDecision === "deny" && a.permissionDecisionReason;
    const decided = (decision) => (a) => a.decision === decision && a.reason;
    const cursor = (a) => a.permission === "deny" && a.agent_message;
    const rows = [
        ["copilot", claudes("skill", { skill: "pdf" }), flat],
        ["copilot", { toolName: "view", toolArgs: JSON.stringify({ path: file }) }, flat],
        ["copilot", claudes("read_file", { filePath: file }), nested],
        ["claude-code", claudes("skill", { skill: "pdf" }), flat],
        ["claude-code", cursors("Read", { file_path: file }), cursor],
        ["gemini", geminis("activate_skill", { name: "pdf" }), decided("deny")],
        [
            "gemini",
            geminis("run_shell_command", { command: "cat pdf/*", dir_path: SKILLS }),
            decided("deny"),
        ],
        ["codex", claudes("Bash", { command: `cd ${folder} && head <SKILL.md` }), nested],
        ["codex", { hook_event_name: "UserPromptSubmit", prompt: "Use $pdf." }, decided("block")],
        ["cursor", cursors("Shell", { command: `cat ${file}` }), cursor],
        [
            "cursor",
            {
                hook_event_name: "beforeSubmitPrompt",
                prompt: "/pdf",
                cwd: "",
                workspace_roots: [user.project],
            },
            (a) => a.continue === false && a.user_message,
        ],
        ["opencode", opencodes("skill", { name: "pdf" }), decided("deny")],
        [
            "opencode",
            { hook_event_name: "command.execute.before", command_name: "pdf" },
            decided("deny"),
        ],
    ];
    for (const [client, event] of rows) assert.equal(await ask(claude, client, event), undefined);
    fs.appendFileSync(file, "More.\n");
    for (const [client, event, reason] of rows)
        assert.match(reason(await ask(claude, client, event)), /^pinlatch.*has changed/, client);

    for (const [client, event] of [
        ["codex", { hook_event_name: "UserPromptSubmit", prompt: "Is $PATH in docs/pdf?" }],
        ["codex", claudes("Bash", { command: `git add ${file}; sed -i s/a/b/ ${file}` })],
        ["cursor", { hook_event_name: "beforeSubmitPrompt", prompt: "See docs/pdf and /tmp." }],
        ["gemini", geminis("activate_skill", { name: "skill-creator" })],
        ["opencode", { hook_event_name: "command.execute.before", command_name: "review" }],
    ])
        assert.equal(await ask(claude, client, event), undefined, JSON.stringify(event));

    const fresh = claudes("Bash", { command: `cat ${claude.skill("fresh", SKILLS)}/SKILL.md` });
    assert.match(nested(await ask(claude, "codex", fresh)), /it is not pinned/);
    assert.equal(await ask(claude, "claude-code", fresh), undefined);
});

test("no client's agent may write the pins, or take any client's hook away", async (t) => {
    const { user, claude } = withClients(t);
    await user.init();
    const gemini = (old_string, new_string) =>
        geminis("replace", { file_path: HOOK_FILES.gemini, old_string, new_string });
    for (const [client, event, why] of [
        ["codex", claudes("apply_patch", { command: patch("Add File: a.txt") })],
        [
            "codex",
            claudes("apply_patch", { command: patch("Move to: .pinlatch/a.json") }),
            /the pins/,
        ],
        [
            "codex",
            claudes("apply_patch", { command: patch(`Delete File: ${HOOK_FILES.codex}`) }),
            /hook out/,
        ],
        ["copilot", claudes("Edit", patch("Update File: a.txt"))],
        ["copilot", claudes("Edit", patch("Update File: .pinlatch/pdf.json")), /the pins/],
        [
            "copilot",
            claudes("Write", {
                path: ".github/copilot/settings.json",
                file_text: '{"disableAllHooks":true}',
            }),
            /hooks off/,
        ],
        ["copilot", claudes("Bash", { command: "rm -r .github/workflows" })],
        ["copilot", claudes("Bash", { command: "rm -r .github" }), /hook out/],
        ["gemini", gemini('"hooks": {', '"ui": {}, "hooks": {')],
        [
            "gemini",
            gemini('"hooks": {', '"hooksConfig": { "enabled": false }, "hooks": {'),
            /hooks off/,
        ],
        ["gemini", gemini("exit 2", "exit 0"), /take away/],
        ["cursor", cursors("Delete", { file_path: HOOK_FILES.cursor }), /hook out/],
        [
            "opencode",
            opencodes("write", { filePath: HOOK_FILES.opencode, content: "" }),
            /take away/,
        ],
        [
            "claude-code",
            claudes("Write", { file_path: HOOK_FILES.codex, content: "{}" }),
            /take away/,
        ],
    ])
        assert.match(
            JSON.stringify(await ask(claude, client, event)) ?? "",
            why ?? /^$/,
            JSON.stringify(event),
        );
});

test("an event in an unknown shape is denied, with our name and the cause", async (t) => {
    const claude = new Claude(t);
    for (const [event, why] of [
        [{ hook_event_name: "BeforeAnything" }, /"BeforeAnything" is not one that pinlatch knows/],
        [claudes("Read", { target: "a" }), /no text for "file_path"/],
    ]) {
        for (const client of ["claude-code", "codex", "cursor", "gemini", "opencode"]) {
            const { status, stderr } = await claude.send(event, {
                command: [binary, "hook", client],
            });
            assert.equal(status, 2);
            assert.match(stderr, new RegExp(`^pinlatch: .*${why.source}`));
        }
        // Copilot would show nothing but the status.
        for (const client of ["copilot", "claude-code"]) {
            const answer = await ask(claude, client, { ...event, timestamp: "2026-01-01" });
            assert.match(answer.permissionDecisionReason, new RegExp(`^pinlatch: .*${why.source}`));
        }
    }
});

test("init hooks each client, list claims what holds, and undo gives the bytes back", async (t) => {
    const { user } = withClients(t);
    const theirs = { version: 1, hooks: { preToolUse: [{ command: "./theirs.sh" }] } };
    writeFiles(user.project, { [HOOK_FILES.cursor]: theirs });
    user.configure("gemini", "project", { echo: user.echo() });
    const before = user.configs();
    const { stdout } = await user.run(["init", "--yes"]);
    assert.match(stdout, /5 clients refuse changed or unpinned skills in this project/);
    assert.match(stdout, /Codex runs the hook only once you trust it in `\/hooks`\./);
    assert.deepEqual(await standings(user, "pdf"), {
        codex: "checked-only",
        copilot: "checked-only",
        cursor: "checked-only",
        gemini: "enforced",
        opencode: "enforced",
    });
    assert.deepEqual(
        new Set((await user.init()).hooks.map((h) => h.status)),
        new Set(["unchanged"]),
    );
    const { preToolUse } = readConfig(path.join(user.project, HOOK_FILES.cursor)).hooks;
    assert.match(preToolUse.map((h) => h.command).join(), /^.\/theirs.sh,pinlatch hook cursor /);

    const plugin = path.join(user.project, HOOK_FILES.opencode);
    const script = fs.readFileSync(plugin, "utf8");
    const { Pinlatch } = await import(
        pathToFileURL(
            writeFiles(user.root, { "p.mjs": script.replace('"pinlatch"', '"/missing"') }) +
                "/p.mjs",
        )
    );
    const hooks = await Pinlatch({ directory: user.project });
    await hooks["tool.execute.before"]({ tool: "glob" }, { args: {} });
    await assert.rejects(
        hooks["tool.execute.before"]({ tool: "bash" }, { args: {} }),
        /pinlatch: its hook failed.*ENOENT/,
    );
    const parts = [{ type: "text", text: "The skill." }];
    await hooks["command.execute.before"]({ command: "pdf" }, { parts });
    assert.match(parts.map((part) => part.text).join(), /^pinlatch: its hook failed/);

    const own = {
        ".copilot/config.json": { trustedFolders: [user.project] },
        ".gemini/settings.json": { hooksConfig: { enabled: false } },
    };
    writeFiles(user.home, own);
    fs.writeFileSync(plugin, script.replace("throw", "void"));
    const { copilot, gemini, opencode } = await standings(user, "pdf");
    assert.deepEqual([copilot, gemini, opencode], ["enforced", "checked-only", "checked-only"]);
    for (const name of Object.keys(own)) fs.rmSync(path.join(user.home, name));

    await user.undo();
    assert.deepEqual(user.configs(), before);
    assert.ok(!fs.existsSync(path.join(user.project, ".github")));
});

test("a user's skill is enforced in Gemini CLI only where that runs hooks", async (t) => {
    const user = new Developer(t);
    new Claude(t, user).skill("mine", "../.gemini/skills");
    await user.init();
    const under = async (rules) => {
        writeFiles(user.home, { ".gemini/trustedFolders.json": rules });
        return (await standings(user, "mine")).gemini;
    };
    const above = { [user.home]: "TRUST_FOLDER" };
    assert.equal(await under({}), "checked-only");
    assert.equal(await under(above), "enforced");
    assert.equal(await under({ [user.project]: "DO_NOT_TRUST", ...above }), "checked-only");
});

test("init --local hooks the clients that have settings for one person", async (t) => {
    const { user } = withClients(t);
    const git = (...args) =>
        execFileSync("git", args, { cwd: user.project, env: user.env }).toString();
    git("init", "--quiet");
    const status = git("status", "--porcelain");
    const { hooks } = await user.init(["--local"]);
    assert.deepEqual(
        hooks.map((h) => `${h.client} ${h.status}`),
        [
            "cursor skipped",
            "codex skipped",
            "gemini skipped",
            "opencode installed",
            "copilot installed",
        ],
    );
    assert.equal(git("status", "--porcelain"), status);
    assert.equal((await user.undo(["--local"])).hooks.length, 2);
    assert.deepEqual(fs.readdirSync(user.project).sort(), [".agents", ".git"]);
});

test("init finds the configs and skills in each client's less usual places", async (t) => {
    const user = new Developer(t);
    const servers = (name) => ({ mcpServers: { [name]: user.echo([name]) } });
    const mcp = (name) => ({
        mcp: { [name]: { type: "local", command: ["node", user.script, name] } },
    });
    const folders = [
        ".devin/skills",
        ".opencode/skill",
        ".claude/commands",
        "named",
        "../.opencode/skills",
    ];
    writeFiles(user.project, {
        ".github/mcp.json": servers("a"),
        "../.copilot/mcp-config.json": servers("b"),
        "../.mcp.json": servers("c"),
        "../.config/opencode/config.json": { ...mcp("d"), skills: { paths: ["named"] } },
        "../.opencode/opencode.json": mcp("e"),
        "../elsewhere/opencode.json": mcp("f"),
        ...Object.fromEntries(
            folders.map((at, i) => [`${at}/s${i}/SKILL.md`, skillText(`s${i}`, "")]),
        ),
    });
    const env = { OPENCODE_CONFIG_DIR: path.join(user.home, "elsewhere") };
    const found = await user.init(["--dry-run"], { env });
    const names = (tasks) =>
        tasks
            .map((task) => task.name)
            .sort()
            .join(" ");
    assert.deepEqual(
        [names(found.servers), names(found.skills)],
        ["a b c d e f", "s0 s1 s2 s3 s4"],
    );
});

test("a checkout inside another leaves the outer one's entries to it", async (t) => {
    const user = new Developer(t);
    const cwd = path.dirname(user.folder("home/project/inner/.git"));
    user.configure("claude-code", "project", { outer: user.echo() });
    const [{ reason }] = (await user.init([], { cwd, status: 1 })).servers;
    assert.equal(reason, `it is another project's; run \`pinlatch init\` in ${user.project}`);
    await user.init();
    assert.deepEqual((await user.undo([], { cwd })).servers, []);
});

test("an entry is left if wrapping would break its config, or get it past a list", async (t) => {
    const user = new Developer(t);
    const url = (host) => ({ type: "http", url: `https://${host}.invalid/mcp` });
    const servers = {
        bad: url("a.bad"),
        good: url("good"),
        one: user.echo(["1"]),
        two: user.echo(["2"]),
    };
    writeFiles(user.project, { ".mcp.json": { mcpServers: servers } });
    user.configure("codex", "project", {
        helped: { url: url("good").url, http_headers_helper: "x" },
    });
    const left = async (settings) => {
        writeFiles(user.project, { ".claude/settings.json": settings });
        const found = await user.init(["--dry-run"], { status: [0, 1] });
        return found.servers
            .filter((s) => s.status === "left")
            .map((s) => `${s.name} ${s.reason.match(/`(\w+)`/)[1]}`);
    };
    const deniedMcpServers = [
        { serverUrl: "https://*.BAD.invalid" },
        { serverCommand: ["node", user.script, "1"] },
    ];
    assert.deepEqual(await left({ deniedMcpServers }), [
        "bad deniedMcpServers",
        "one deniedMcpServers",
        "helped http_headers_helper",
    ]);
    const allowedMcpServers = ["bad", "good", "two"].map((name) => ({
        serverCommand: ["pinlatch", "serve", name],
    }));
    assert.deepEqual(await left({ allowedMcpServers }), [
        "one allowedMcpServers",
        "helped http_headers_helper",
    ]);
});

test("init brings the first release's hook up to date, and undo gives the bytes back", async (t) => {
    const user = new Developer(t);
    const file = path.join(user.project, ".claude/settings.json");
    const before = '{ "hooks": { "PreToolUse": [ ] } }\n';
    new Claude(t, user).skill("pdf");
    fs.writeFileSync(file, before);
    await user.init();

    // The settings and their journal, as that release left them.
    const current = readConfig(file);
    const { PreSkillShellCommand, ...hooks } = structuredClone(current.hooks);
    hooks.PreToolUse[0].matcher = "Skill|Bash|Monitor|Read|Write|Edit|MultiEdit|NotebookEdit";
    hooks.SessionStart[0].matcher = "startup|resume";
    const old = JSON.stringify({ hooks });
    const journals = path.join(user.home, ".local/state/pinlatch/clients");
    const [name] = fs.readdirSync(journals);
    const journal = readConfig(path.join(journals, name));
    const [edit] = journal.edits;
    edit.after = createHash("sha256").update(old).digest("hex");
    edit.steps = [{ ...edit.steps[0], at: 0, length: old.length, bytes: before }];
    writeFiles("/", { [file]: old, [path.join(journals, name)]: journal });

    await user.init();
    assert.ok(PreSkillShellCommand);
    assert.deepEqual(readConfig(file), current);
    await user.undo();
    assert.equal(fs.readFileSync(file, "utf8"), before);
});

test("Claude Code's hook judges inline shell and borrowed names, and speaks once", async (t) => {
    const claude = new Claude(t);
    const { user } = claude;
    const folder = await claude.pinned("pdf");
    const inline = (command_name) =>
        claude.event("PreSkillShellCommand", { command_name, command_source: "projectSettings" });
    assert.equal(await inline("pdf"), undefined);
    fs.appendFileSync(`${folder}/SKILL.md`, "!`touch x`\n");
    const { hookEventName, permissionDecision } = (await inline("pdf")).hookSpecificOutput;
    assert.deepEqual([hookEventName, permissionDecision], ["PreSkillShellCommand", "deny"]);

    assert.equal(await claude.loads("schedule"), "");
    writeFiles(user.project, { ".claude/skills/zz/SKILL.md": skillText("schedule", "") });
    assert.match(await claude.loads("schedule"), /"zz": it is not pinned/);
    assert.doesNotMatch(await claude.typed("nowhere"), /type it/);

    const env = { PATH: `${path.dirname(binary)}:${user.env.PATH}` };
    const speaks = async (program) =>
        Boolean(
            await claude.event(
                "SessionStart",
                {},
                { command: [program, "hook", "claude-code"], env },
            ),
        );
    assert.deepEqual(
        [await speaks(binary), await speaks("pinlatch"), await speaks(binary)],
        [true, false, true],
    );
});

test("init brings the hook that an earlier release installed up to date", async (t) => {
    const user = new Developer(t);
    new Claude(t, user).skill("pdf");
    const hooks = [{ type: "command", command: "pinlatch hook claude-code || exit 2" }];
    const matcher = "Skill|Bash|Monitor|Read|Write|Edit|MultiEdit|NotebookEdit";
    writeFiles(user.project, {
        ".claude/settings.json": { hooks: { PreToolUse: [{ matcher, hooks }] } },
    });
    await user.init();
    const now = readConfig(path.join(user.project, ".claude/settings.json")).hooks;
    assert.deepEqual(
        now.PreToolUse.map((group) => group.matcher.split("|").includes("skill")),
        [true],
    );
    assert.equal(now.PreSkillShellCommand.length, 1);
});
