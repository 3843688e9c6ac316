// `check --static`, as a pull request meets it: a clone with no state, and a branch.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { binary, plainOnly, source } from "./support/environment.js";
import { SKILL_MD } from "./support/skill.js";
import { SKILL, addSkill, founder } from "./support/team.js";

const WRAPPED = { command: "pinlatch", args: ["serve", "tiny"] };
const config = (more) => JSON.stringify({ mcpServers: { tiny: WRAPPED, ...more } }, null, 2);

async function onBranch(t, files = {}) {
    const author = await founder(t);
    await author.addServer(["--net", "*.example.com"]);
    await addSkill(author);
    author.write({ ".mcp.json": config(), ...files });
    await author.commit();
    await author.git("checkout", "--quiet", "-b", "work");
    return author;
}

/** The findings are exactly these, each as "LEVEL RULE NAME". Then the checkout is put back. */
async function assertFinds(user, expected, flags = ["--base", "main"]) {
    const status = expected.some((finding) => finding.startsWith("error")) ? 1 : 0;
    const { findings } = await user.json(["check", "--static", ...flags], { status });
    assert.deepEqual(
        findings.map(({ level, rule, name }) => `${level} ${rule} ${name}`),
        expected,
    );
    await user.git("reset", "--quiet", "--hard", "main");
    await user.git("clean", "-dfq");
    return findings;
}

test("a branch fails for a wider grant, an edited skill or an unwrapped server", async (t) => {
    const author = await onBranch(t);
    const ci = await author.cloned(t);
    const check = ["check", "--static", "--base", "origin/main"];
    assert.match(
        (await ci.run(check)).stdout,
        /^Checked 2 pins against \w{12}: 0 errors, 0 warnings/,
    );

    const trace = path.join(ci.root, "started");
    await author.approve(["--net", "other.test"]);
    author.write({
        [`${SKILL}/SKILL.md`]: `${SKILL_MD}And more.\n`,
        ".mcp.json": config({ loose: { command: "touch", args: [trace] } }),
    });
    await author.commit();
    await ci.git("pull", "--quiet");
    const { stdout } = await ci.run(check, { status: 1 });
    assert.match(
        stdout,
        /^.pinlatch\/tiny.json:\d+: error: tiny: grant net:other.test:443: new grant/m,
    );
    assert.match(stdout, /^.claude\/skills\/tidy\/SKILL.md:1: error: tidy: its code .* differs/m);
    assert.match(stdout, /^.mcp.json:10: error: loose: Claude Code would use it without the gate/m);

    const cwd = ci.at("server");
    const sarif = await ci.run([...check, "--format", "sarif"], { status: 1, cwd });
    const [{ results, tool }] = JSON.parse(sarif.stdout).runs;
    const rules = ["changed-code", "widened", "unwrapped-server"];
    assert.deepEqual(
        results.map(({ ruleId }) => ruleId),
        rules,
    );
    assert.deepEqual(
        tool.driver.rules.map(({ id }) => id),
        rules,
    );
    const { artifactLocation, region } = results[1].locations[0].physicalLocation;
    assert.equal(artifactLocation.uri, ".pinlatch/tiny.json");
    assert.match(ci.pinText("tiny").split("\n")[region.startLine - 1], /other.test/);
    assert.ok(!fs.existsSync(trace) && !fs.existsSync(ci.state));
});

test("each way to widen a pin is an error, and other changes are not", async (t) => {
    const user = await onBranch(t);
    const wider = ["error widened tiny"];
    const changed = "warning changed-pin tiny";
    for (const [edit, expected] of [
        [({ grants }) => (grants.net = ["api.example.com:443"]), [changed]],
        [({ grants }) => grants.write.push("${workspace}"), wider],
        [({ settings }) => (settings.sandbox = false), wider],
        [({ settings }) => (settings.recheck = "1h"), wider],
        [({ settings }) => settings.waive.push("x"), wider],
        [({ source }) => source.command.push("--more"), [...wider, changed]],
        [({ code }) => (code.paths = []), [...wider, changed]],
        [({ items }) => (items[0].definition.description = "Other."), [changed]],
        [({ grants }) => (grants.more = true), ["error invalid-pin tiny"]],
    ]) {
        user.editPin("tiny", edit);
        await assertFinds(user, expected);
    }
    fs.rmSync(user.pinPath("tiny"));
    await assertFinds(user, ["note removed-pin tiny", "error missing-pin tiny"]);
    user.write({ ".pinlatch/new.json": { ...user.pin("tiny"), name: "new" } });
    await assertFinds(user, ["error new-pin new"]);

    user.write({ [`${SKILL}/SKILL.md`]: `${SKILL_MD}And more.\n` });
    await user.run(["approve", "tidy", "--yes"]);
    await assertFinds(user, ["warning changed-pin tidy"]);
    user.setPolicy({ forbid: ["net:db.example.com"] });
    await assertFinds(user, ["error beyond-policy tiny"]);
});

test("opening an argument widens, however the schema spells that", async (t) => {
    const user = await onBranch(t);
    const take = (o) => (pin) =>
        (pin.items.at(-1).definition.inputSchema = { type: "object", properties: { o } });
    const closed = { type: "object", properties: { a: { type: "string" } } };
    await user.git("checkout", "--quiet", "main");
    user.editPin("tiny", take(closed));
    await user.commit();
    await user.git("checkout", "--quiet", "-B", "work");
    for (const opened of [{ type: ["object", "null"] }, { anyOf: [closed, {}] }, true]) {
        user.editPin("tiny", take(opened));
        await assertFinds(user, ["error widened tiny"]);
    }
    user.editPin("tiny", take({ ...closed, type: ["object", "null"] }));
    await assertFinds(user, ["warning changed-pin tiny"]);
});

test("a fresh signature by an allowed signer lets a widening pass", async (t) => {
    const user = await onBranch(t);
    const key = await user.makeKey();
    await user.approve(["--sampling", "--sign"]);
    await user.commit();
    await user.git("tag", "wide");
    await assertFinds(user, ["error widened tiny"]);
    user.setPolicy({ signers: [key] });
    await user.git("checkout", "wide", ".");
    await assertFinds(user, ["note widened tiny"]);
    await user.git("checkout", "wide", ".");
    user.editPin("tiny", ({ grants }) => (grants.sampling = false));
    await assertFinds(user, ["error bad-signature tiny"]);

    await user.git("checkout", "--quiet", "main");
    await user.approve(["--sign"]);
    await user.commit();
    await user.git("checkout", "wide", ".");
    await assertFinds(user, ["error widened tiny"]);
});

test("ways past the gate are errors, unless the base has them too", async (t) => {
    const old = { command: "docker", args: ["run", "old"] };
    const hooks = {
        PreToolUse: [{ hooks: [{ type: "command", command: "pinlatch hook claude-code" }] }],
    };
    const user = await onBranch(t, {
        ".mcp.json": config({ old }),
        ".agents/skills/legacy/SKILL.md": SKILL_MD,
        ".gitignore": ".zed\nown.env\n",
        ".claude/settings.json": { hooks },
        "own.env": "PATH=bin\n",
        ".zed/settings.json": { context_servers: { mine: old } },
    });
    const known = ["warning unwrapped-server old", "warning unpinned-skill legacy"];
    const errors = known.map((finding) => finding.replace("warning", "error"));
    const servers = (more) => ({ ".mcp.json": config({ old, ...more }) });
    const unwrapped = ["error unwrapped-server tiny", ...known];
    const unhooked = [...known, "error weakened-hook claude-code"];
    const withFile = (envFile) => servers({ tiny: { ...WRAPPED, envFile } });
    await assertFinds(user, known);
    await assertFinds(user, errors, []);
    for (const [files, expected] of [
        [servers({ old: { ...old, env: { A: "b" } } }), [errors[0], known[1]]],
        [{ ".agents/skills/legacy/x.sh": "" }, [known[0], errors[1]]],
        [servers({ tiny: { url: "https://mcp.example.com/" } }), unwrapped],
        [servers({ tiny: { ...WRAPPED, command: "./bin/pinlatch" } }), unwrapped],
        [servers({ tiny: { ...WRAPPED, args: ["serve", "tiny", "--state", "s"] } }), unwrapped],
        [servers({ tiny: { ...WRAPPED, args: ["serve", "tiny", "--pins", "p"] } }), unwrapped],
        [servers({ tiny: { ...WRAPPED, env: { PINLATCH_STATE: "s" } } }), unwrapped],
        [
            servers({
                tiny: { command: { path: "pinlatch", args: WRAPPED.args, env: { HOME: "h" } } },
            }),
            unwrapped,
        ],
        [{ ...withFile("ci.env"), "ci.env": "export PINLATCH_STATE=s\n" }, unwrapped],
        [withFile("own.env"), known],
        [servers({ tiny: { ...WRAPPED, env: { PATH: "./bin:${PATH}" } } }), unwrapped],
        [{ ".claude/settings.json": { hooks, env: { DEBUG: "1", PATH: "/usr/bin" } } }, known],
        [
            { ".claude/settings.json": { hooks, env: { PINLATCH_STATE: "s", PATH: "./bin" } } },
            [...known, "error steered-gate PINLATCH_STATE", "error steered-gate PATH"],
        ],
        [
            { ".claude/settings.local.json": '{"env":{},"env":{"HOME":"."}}' },
            [...known, "error unreadable-config claude-code"],
        ],
        [
            { ".gemini/settings.json": config({}), ".env": "A=b\nXDG_STATE_HOME: /tmp\n" },
            [known[0], "error steered-gate XDG_STATE_HOME", known[1]],
        ],
        [{ ".claude/settings.json": {} }, unhooked],
        [{ ".claude/settings.local.json": { disableAllHooks: true } }, unhooked],
        [
            { "app/.codex/config.toml": '[mcp_servers.deep]\ncommand = "x"\n' },
            [...known, "error unwrapped-server deep"],
        ],
        [{ ".cursor/mcp.json": "{" }, ["error unreadable-config cursor", ...known]],
    ]) {
        user.write(files);
        await assertFinds(user, expected);
    }
    fs.rmSync(user.pinPath("tidy"));
    await assertFinds(user, [
        "note removed-pin tidy",
        known[0],
        "error unpinned-skill tidy",
        known[1],
    ]);
});

test(
    "a branch answers for its own changes, and a base that is not there is no verdict",
    plainOnly,
    async (t) => {
        const user = await onBranch(t);
        await user.git("checkout", "--quiet", "main");
        await user.approve(["--revoke", "net"]);
        await user.commit();
        await user.git("checkout", "--quiet", "work");
        await user.run(["check", "--static", "--base", "main"]);
        for (const ref of ["absent", "", "-x"])
            await user.assertFails(["check", "--static", `--base=${ref}`], /there is no commit/, 2);
        await user.assertFails(["check", "--base", "main"], /--base goes with --static/, 2);
    },
);

test("the example hook stops a commit, also in a worktree", plainOnly, async (t) => {
    const user = await onBranch(t);
    user.env.PATH = `${path.dirname(binary)}:${user.env.PATH}`;
    fs.cpSync(source("examples/ci/pre-commit"), user.at(".git/hooks/pre-commit"));
    await user.git("worktree", "add", "--quiet", "../other");
    user.project = path.join(user.home, "other");
    await user.approve(["--sampling"]);
    await user.commit();
    user.write({ [`${SKILL}/main.sh`]: "echo other\n" });
    await assert.rejects(user.commit(), /tidy: its code .* differs from the pin/);
});

const SETTINGS = ".claude/settings.json";
const hooked = (...commands) => ({
    hooks: { Stop: [{ hooks: commands.map((command) => ({ type: "command", command })) }] },
});
const agent = (keys) => `---\nname: a\ndescription: Helps.\n${keys}\n---\nHelp.\n`;

test("what else a client would run is an error when the branch brings it", async (t) => {
    const own = "pinlatch hook claude-code || { echo 'It failed.' >&2; exit 2; }";
    const old = [own, 'sh "$CLAUDE_PROJECT_DIR"/h.sh'];
    const user = await onBranch(t, {
        [SETTINGS]: hooked(...old),
        "h.sh": "true\n",
        ".claude/commands/old.md": "Say hello.\n",
    });
    const known = "note unpinned-hook Stop";
    const withSettings = (more) => ({ [SETTINGS]: { ...hooked(...old), ...more } });
    await assertFinds(user, ["warning unpinned-hook Stop", "note unpinned-prompt old"], []);
    await assertFinds(user, [known]);
    user.write({ "h.sh": "false\n" });
    await assertFinds(user, ["error unpinned-hook Stop"]);

    for (const [files, ...expected] of [
        [
            { [SETTINGS]: hooked(...old, `${own}; sh x`, "./pinlatch hook claude-code") },
            ...Array(2).fill("error unpinned-hook Stop"),
        ],
        [
            withSettings({
                statusLine: { type: "command", command: "date" },
                enabledPlugins: { "on@m": true, "off@m": false },
                extraKnownMarketplaces: { m: { source: { source: "github", repo: "a/b" } } },
                permissions: { defaultMode: "bypassPermissions", allow: ["Bash(ls:*)", "Bash(sh:*)"] },
            }),
            "error unpinned-hook statusLine",
            "error unpinned-plugin on@m",
            "error unpinned-plugin m",
            "error loose-permission permissions/defaultMode",
            "error loose-permission permissions/allow",
        ],
        [withSettings({ permissions: { defaultMode: "plan", allow: ["Bash(npm test)"] } })],
        [{ ".claude/commands/old.md": "Say more.\n" }, "warning unpinned-prompt old"],
        [
            {
                ".claude/commands/deep/c.md": "On !`git\nbranch`\n",
                ".claude/agents/a.md": agent("mcpServers:\n  - x: {command: node}"),
            },
            "warning unpinned-prompt c",
            "error unpinned-hook c",
            "warning unpinned-prompt a",
            "error unwrapped-server a",
        ],
        [
            {
                ".github/hooks/x.json": { hooks: { sessionStart: [{ bash: "x" }] } },
                ".cursor/cli.json": '{"permissions":{},"permissions":{}}',
                ".codex/config.toml": 'approval_policy = "never"\n',
                ".gemini/commands/g.toml": 'prompt = "See !{ls {{args}}}"\n',
                "web/.opencode/plugins/p.ts": "",
            },
            "error unpinned-hook sessionStart",
            "error unreadable-config cursor",
            "error loose-permission approval_policy",
            "warning unpinned-prompt g",
            "error unpinned-hook prompt",
            "error unpinned-plugin p",
        ],
    ]) {
        user.write(files);
        await assertFinds(user, [known, ...expected]);
    }

    const viaPin = { [SETTINGS]: hooked(...old, "pinlatch run tidy main.sh") };
    user.write(viaPin);
    await assertFinds(user, [known, "error unpinned-hook Stop"]);
    user.setPolicy({ signers: [await user.makeKey()] });
    await user.run(["approve", "tidy", "--yes", "--sign"]);
    user.write(viaPin);
    await assertFinds(user, [known, known]);
});

test("a skill's new autorun widens, whatever its pin says of that", async (t) => {
    const user = await onBranch(t);
    user.write({ [`${SKILL}/SKILL.md`]: `${SKILL_MD}On !\`git branch\`\n` });
    await user.run(["approve", "tidy", "--yes"]);
    user.editPin("tidy", ({ skill }) => (skill.survey.observed = []));
    await assertFinds(user, ["error widened tidy", "warning changed-pin tidy"]);
});

test("the hooks that init installs are no finding, and taking one out is", async (t) => {
    const user = await onBranch(t, {
        ".agents/skills/other/SKILL.md": SKILL_MD.replace("tidy", "other"),
        ".github/mcp.json": { mcpServers: {} },
        ".cursor/mcp.json": { mcpServers: {} },
        ".gemini/settings.json": {},
        ".codex/config.toml": "",
        "opencode.json": {},
    });
    user.env.PATH = `${path.dirname(binary)}:${user.env.PATH}`;
    await user.run(["init", "--yes"]);
    await user.commit();
    await user.git("branch", "--force", "main");
    await assertFinds(user, [], []);
    for (const [file, client] of [
        [".github/hooks/pinlatch.json", "copilot"],
        [".cursor/hooks.json", "cursor"],
        [".codex/hooks.json", "codex"],
        [".opencode/plugins/pinlatch.js", "opencode"],
    ]) {
        fs.rmSync(user.at(file));
        await assertFinds(user, [`error weakened-hook ${client}`]);
    }
});
