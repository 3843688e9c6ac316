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
