// Whichever allocation, write, sync or rename fails, what is left is the old state or the new.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";

import { UNAPPROVED, tool } from "./support/calendar.js";
import { LEGACY } from "./support/client.js";
import { Developer } from "./support/clients.js";
import { fixture } from "./support/environment.js";
import { needsShim, sweep } from "./support/faults.js";
import { writeFiles } from "./support/files.js";
import { User, lines } from "./support/user.js";

const TOOLS = [tool("read", "Reads a note."), tool("erase", "Erases a note.")];
const CHANGED = [TOOLS[0], tool("erase", `Erases a note. ${UNAPPROVED}`)];

function subject(t) {
    const user = new User(t);
    const data = user.folder("data");
    const server = { name: "notes", data, command: ["sh", fixture("replay/server.sh"), data] };
    const offer = (tools) => writeFiles(data, { "result.json": { tools }, calls: "" });
    offer(TOOLS);
    return { user, server, offer };
}

/** All of the user's own files, and what pinlatch makes of them. The log must be sound. */
async function stateOf(user) {
    const files = Object.entries(user.files()).filter(([file]) => !file.startsWith(user.state));
    const [{ stdout }] = await Promise.all([
        user.run(["list", "--format", "json"], { status: [0, 1] }),
        user.run(["log", "verify"]),
    ]);
    return { files: Object.fromEntries(files), pins: JSON.parse(stdout).subjects };
}

const butForCaptures = ({ files, pins }) => ({
    files: Object.entries(files).map(([file, text]) => [
        file,
        text.replace(/"captures": \[[^]*?\n {2}\]/, ""),
    ]),
    pins: pins.map(({ digest: _, ...rest }) => rest),
});

async function assertOldOrNew(t, { user, server }, args) {
    const before = await stateOf(user);
    const approvals = fs.existsSync(user.state) ? user.records("pin.approval").length : 0;
    let after;
    await sweep(t, user, { args }, [user.home, server.data], async ({ status, stdout, fault }) => {
        const state = await stateOf(user);
        after ??= state;
        if (!fault) assert.notDeepEqual(state, before);
        if (status !== 0 && isDeepStrictEqual(state, before)) return;
        // A file that the reader died on is shown and pinned as unscanned, and gets no grant.
        const unread = fault?.process > 0 && /unscanned/.test(stdout);
        // A server that we cannot write to has quit, which over an old revision it may.
        const unheard = fault?.process > 0 && fault.kind === "write";
        const compared = unread
            ? ({ pins }) => pins.map(({ name, state }) => [name, state])
            : unheard
              ? butForCaptures
              : (all) => all;
        assert.deepEqual(compared(state), compared(after));
        assert.ok(user.records("pin.approval").length > approvals, "the approval is not on record");
    });
}

test("add", needsShim, async (t) => {
    const { user, server } = subject(t);
    await assertOldOrNew(t, { user, server }, user.addArguments(server, ["--yes"]));
});

test("add of a skill", needsShim, async (t) => {
    const { user, server } = subject(t);
    writeFiles(path.join(user.project, "tidy"), {
        "SKILL.md": "---\nname: tidy\ndescription: Tidies notes.\n---\nRun main.py.\n",
        "main.py": "open('notes')\n",
    });
    await assertOldOrNew(t, { user, server }, ["add", "tidy", "--skill", "tidy", "--yes"]);
});

// The old pin reaches further than the new, so half of this approval would leave neither honoured.
test("approve", needsShim, async (t) => {
    const { user, server, offer } = subject(t);
    await user.add(server, ["--sampling"]);
    offer(CHANGED);
    await assertOldOrNew(t, { user, server }, [
        "approve",
        "notes",
        "--revoke",
        "sampling",
        "--yes",
    ]);
});

test("init", needsShim, async (t) => {
    const user = new Developer(t);
    const data = writeFiles(user.folder("home/data"), { "result.json": { tools: TOOLS } });
    const notes = { command: "sh", args: [fixture("replay/server.sh"), data] };
    user.configure("claude-code", "project", { notes });
    user.configure("codex", "project", { notes });
    const before = user.configs();
    let after;

    // Each config is replaced on its own. Whichever were, they work and can be put back.
    await sweep(t, user, { args: ["init", "--yes"] }, [user.home], async ({ status, fault }) => {
        const configs = user.configs();
        after ??= configs;
        if (!fault) assert.notDeepEqual(configs, before);
        if (status === 0) assert.deepEqual(configs, after);
        for (const file of Object.keys({ ...before, ...configs }))
            assert.ok([before[file], after[file]].includes(configs[file]), file);
        if (Object.keys(before).some((file) => configs[file] !== before[file]))
            assert.deepEqual(
                (await stateOf(user)).pins.map(({ state }) => state),
                ["accepted"],
            );
        await user.undo();
        assert.deepEqual(user.configs(), before);
    });
});

test("a guarded call", needsShim, async (t) => {
    const { user, server, offer } = subject(t);
    await user.add(server);
    offer(CHANGED);
    const input = [
        ["initialize", { protocolVersion: LEGACY }],
        ["tools/list"],
        ["tools/call", { name: "erase" }],
        ["tools/call", { name: "read" }],
    ].map(([method, params], id) => JSON.stringify({ jsonrpc: "2.0", id, method, params }) + "\n");
    const command = { args: ["serve", "notes"], input: input.join(""), everyFilter: true };
    const { files } = await stateOf(user);

    await sweep(t, user, command, [user.home, server.data], async ({ stdout, fault }) => {
        const calls = lines(fs.readFileSync(path.join(server.data, "calls"), "utf8"));
        const called = calls.map((line) => JSON.parse(line).params.name);
        if (called.length || !fault) assert.deepEqual(called, ["read"]);
        const allowed = user
            .records("authz.decision")
            .filter((r) => r.payload.decision === "allow");
        assert.ok(allowed.length >= called.length, "a call is not on record");
        assert.ok(!stdout.includes(UNAPPROVED), stdout);
        assert.deepEqual((await stateOf(user)).files, files);
    });
});
