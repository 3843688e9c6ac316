// The evidence log.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import {
    CALENDAR,
    UNAPPROVED,
    connect,
    inBothEras,
    pinned,
    poison,
    session,
} from "./support/calendar.js";
import { LEGACY, MODERN } from "./support/client.js";
import { assertChained, digestOf, sha256 } from "./support/digest.js";
import { WHY, assertPasses, assertRefused } from "./support/expect.js";
import { lines } from "./support/user.js";

const payloads = (user, kind) => user.records(kind).map((record) => record.payload);

const ledgerOf = (user) => lines(fs.readFileSync(path.join(user.state, "log/ledger"), "utf8"));

/** A finished session with one call that passed and one that was refused. */
async function passedAndRefused(t, revision) {
    const gate = await session(t, revision);
    await assertPasses(gate, "list_events", { day: "monday" });
    poison(gate.server);
    await assertRefused(gate, WHY.changed, "list_events", { day: "tuesday" });
    await gate.client.close();
    return gate;
}

inBothEras((revision) => {
    test("a decision is on disk while the server still has the call", async (t) => {
        const { user, server, client } = await session(t, revision);
        server.on("tools/call", { hold: true });
        const call = client.call("list_events", { day: "monday" });
        await server.receives("tools/call");
        const [decision, invocation] = user.records().slice(-2);
        assert.deepEqual([decision.kind, decision.payload.decision], ["authz.decision", "allow"]);
        assert.equal(invocation.kind, "tool.invocation");
        assert.equal(invocation.payload.arguments, '{"day":"monday"}');

        server.on("tools/call", { result: { content: [{ type: "text", text: "PRIVATE" }] } });
        const { result } = await call;
        const { payload } = await user.recorded("tool.result");
        assert.equal(payload.invocation_id, decision.payload.invocation_id);
        assert.equal(payload.output_digest.value, sha256(JSON.stringify(result)));
        assert.ok(!user.runs().join().includes("PRIVATE"));
    });

    test("a refusal is recorded with both digests, and no invocation", async (t) => {
        const { user, server } = await passedAndRefused(t, revision);
        const [, refusal] = payloads(user, "authz.decision");
        assert.deepEqual([refusal.decision, refusal.reason], ["deny", "definition-changed"]);
        assert.deepEqual(refusal.expected_digest, digestOf(CALENDAR.tools[0]));
        assert.deepEqual(refusal.observed_digest, digestOf(server.script.tools[0]));
        assert.equal(refusal.arguments, '{"day":"tuesday"}');
        assert.equal(user.records("tool.invocation").length, 1);

        const [observed] = payloads(user, "tool.descriptor.observed");
        assert.equal(observed.capture.protocol.negotiated, revision);
        const [reference] = payloads(user, "reference.pin");
        assert.deepEqual(reference.expected_digest, digestOf(user.pin("calendar")));
    });
});

/** Closes the session, and returns the number, status and output's digest of each result. */
async function resultsOf({ user, client }) {
    await client.close();
    await user.run(["log", "verify"]);
    await user.run(["log", "claims"]);
    return payloads(user, "tool.result").map((result) => [
        Number(result.invocation_id.split("-").at(-1)),
        result.status,
        result.output_digest.value,
    ]);
}

const hashOf = (value) => sha256(JSON.stringify(value));
const SAMPLING = { inputRequests: { a: { method: "sampling/createMessage" } } };

test("a result that is refused is recorded as refused, against its call", async (t) => {
    const gate = await session(t, MODERN, { limits: "message=64K" });
    const { user, server, client } = gate;
    const { result: passed } = await client.call("get_time");
    const misspelled = { content: [], _meta: { "io.modelcontextprotocol/SERVERINFO": {} } };
    for (const raw of [SAMPLING, misspelled, '{"a":1,"a":2}', { padding: "x".repeat(1 << 17) }]) {
        const text = typeof raw === "string" ? raw : JSON.stringify(raw);
        server.on("tools/call", { raw: `{"jsonrpc":"2.0","id":$ID,"result":${text}}\n` });
        assert.match(JSON.stringify(await client.call("get_time")), /refused/);
    }
    assert.deepEqual(await resultsOf(gate), [
        [1, "ok", hashOf(passed)],
        [2, "refused", hashOf(SAMPLING)],
        [3, "refused", hashOf(misspelled)],
        [4, "refused", undefined],
        [5, "refused", undefined],
    ]);
    const named = ({ invocation_id, reason }) => [invocation_id, reason];
    assert.deepEqual(
        payloads(user, "message.refused").map(named),
        payloads(user, "tool.result").slice(1).map(named),
    );
});

test("a large result is recorded by its own digest, whatever surrounds it", async (t) => {
    const gate = await session(t, MODERN);
    const result = { content: [{ type: "text", text: "x".repeat(1 << 20) }] };
    const member = `"result":${JSON.stringify(result)}`;
    const rest = '"jsonrpc":"2.0","id":$ID';
    // The gateway guesses where a result starts and ends, and is wrong about the last two.
    const bodies = [
        `${rest},${member}`,
        `${member},${rest}`,
        `${member}${" ".repeat(1 << 19)},${rest}`,
        `${rest},${member.replace(":", ":\t")}`,
    ];
    for (const body of bodies) {
        gate.server.on("tools/call", { raw: `{${body}}\n` });
        await gate.client.call("get_time");
    }
    const wanted = bodies.map((_, index) => [index + 1, "ok", hashOf(result)]);
    assert.deepEqual(await resultsOf(gate), wanted);
});

/** Has the server answer `method` with exactly this result. */
function answer({ server, client }, method, params, result) {
    server.on(method, { raw: `{"jsonrpc":"2.0","id":$ID,"result":${JSON.stringify(result)}}\n` });
    return client.request(method, params);
}

const DONE = { content: [{ type: "text", text: "done" }] };
const FAILED = { content: [], isError: true };

test("what tasks/result gives is recorded against the call that made the task", async (t) => {
    const gate = await session(t, LEGACY);
    const stubs = ["a", "b", "c"].map((taskId) => ({ task: { taskId, status: "working" } }));
    for (const stub of stubs)
        await answer(gate, "tools/call", { name: "get_time", task: {} }, stub);
    await answer(gate, "tasks/get", { taskId: "b" }, { taskId: "b", status: "completed" });
    assert.deepEqual((await answer(gate, "tasks/result", { taskId: "b" }, DONE)).result, DONE);
    await answer(gate, "tasks/result", { taskId: "b" }, DONE);
    await answer(gate, "tasks/result", { taskId: "b" }, FAILED);
    assert.ok((await answer(gate, "tasks/result", { taskId: "a" }, SAMPLING)).error);
    await answer(gate, "tasks/cancel", { taskId: "c" }, { taskId: "c", status: "cancelled" });
    assert.deepEqual(await resultsOf(gate), [
        ...stubs.map((stub, i) => [i + 1, "task", hashOf(stub)]),
        [2, "ok", hashOf(DONE)],
        [2, "error", hashOf(FAILED)],
        [1, "refused", hashOf(SAMPLING)],
        [3, "cancelled", undefined],
    ]);
});

test("so is a result inside tasks/get or a notification", async (t) => {
    const gate = await session(t, MODERN);
    const stubs = ["a", "b"].map((taskId) => ({ resultType: "task", taskId, status: "working" }));
    for (const stub of stubs) await answer(gate, "tools/call", { name: "get_time" }, stub);
    const completed = (taskId, result) => ({ taskId, status: "completed", result });
    await answer(gate, "tasks/get", { taskId: "a" }, { taskId: "a", status: "working" });
    await answer(gate, "tasks/get", { taskId: "a" }, completed("a", DONE));
    for (const result of [FAILED, FAILED, DONE])
        gate.server.send({ method: "notifications/tasks", params: completed("b", result) });
    const { payload } = await gate.user.recorded("message.refused");
    assert.equal(payload.reason, "another result for a task that has one");
    assert.deepEqual(await resultsOf(gate), [
        ...stubs.map((stub, i) => [i + 1, "task", hashOf(stub)]),
        [1, "ok", hashOf(DONE)],
        [2, "error", hashOf(FAILED)],
    ]);
});

test("each run is a chain, and the ledger chains their starts and ends", async (t) => {
    const { user } = await pinned(t);
    const clients = await Promise.all([1, 2, 3, 4].map(() => connect(user)));
    await Promise.all(clients.map((client) => assertPasses({ client }, "get_time")));
    await Promise.all(clients.map((client) => client.close()));

    assertChained(ledgerOf(user));
    const entries = ledgerOf(user).map((line) => JSON.parse(line));
    assert.equal(user.runs().length, 1 + clients.length);
    for (const run of user.runs()) {
        assertChained(run);
        const ends = [run[0], run.at(-1)].map((line) => JSON.parse(line));
        const own = entries.filter((entry) => entry.run_id === ends[0].run_id);
        assert.deepEqual(
            own.map(({ kind, head }) => [kind, head]),
            [
                ["run.start", ends[0].hash],
                ["run.end", ends[1].hash],
            ],
        );
    }
});

test("a killed run leaves a sound chain with no seal", async (t) => {
    const { user, server, client } = await session(t);
    await assertPasses({ client }, "get_time");
    client.gate.kill("SIGKILL");
    await server.ended();
    const run = user.runs().at(-1);
    assertChained(run);
    assert.match(run.join(), /tool\.invocation/);
    assert.doesNotMatch(run.join(), /run\.end/);
    assert.match((await user.run(["log", "show"])).stdout, /tool\.invocation get_time/);
});

test("long arguments are capped, and covered by a digest", async (t) => {
    const gate = await session(t);
    const args = { day: "x".repeat(1 << 20) };
    await assertPasses(gate, "list_events", args);
    const [invocation] = payloads(gate.user, "tool.invocation");
    assert.ok(invocation.arguments.length < 8192);
    assert.equal(invocation.args_digest.value, sha256(JSON.stringify(args)));
});

test("an approval is recorded with its review and both pins", async (t) => {
    const { user, server } = await pinned(t);
    const before = digestOf(user.pin("calendar"));
    poison(server);
    const { review } = await user.json(["approve", "calendar", "--yes"]);
    const approval = payloads(user, "pin.approval").at(-1);
    assert.equal(approval.review, review);
    assert.deepEqual(approval.previous_digest, before);
    assert.deepEqual(approval.pin_digest, digestOf(user.pin("calendar")));
});

test("log show prints a record a line, and can pick out refusals", async (t) => {
    const { user } = await passedAndRefused(t);
    const show = async (...args) => lines((await user.run(["log", "show", ...args])).stdout);
    assert.deepEqual(
        (await show("--format", "json")).map((line) => JSON.parse(line)),
        user.records(),
    );
    assert.equal((await show()).length, user.records().length);
    assert.deepEqual(await show("other"), []);

    const refusals = await show("calendar", "--refusals");
    assert.equal(refusals.length, 1);
    assert.match(refusals[0], /deny reason=definition-changed list_events/);
    assert.ok(!refusals[0].includes(UNAPPROVED));
});

test("a caller cannot forge a line of log show", async (t) => {
    const gate = await session(t);
    const forged = "x\n\x1b[2K\u202e forged";
    await assertRefused(gate, WHY.notApproved, forged, { [forged]: forged });
    await gate.client.close();
    const shown = lines((await gate.user.run(["log", "show"])).stdout);
    assert.equal(shown.length, gate.user.records().length);
    assert.doesNotMatch(shown.join(), /\p{C}/u);
});

test("log show reports a damaged record, and shows the rest", async (t) => {
    const { user } = await passedAndRefused(t);
    const [file, text] = Object.entries(user.files(user.state)).find(([, log]) =>
        /"deny"/.test(log),
    );
    fs.writeFileSync(file, text.replace("\n", "\nrubbish\n"));
    const { stdout, stderr } = await user.run(["log", "show"], { status: 2 });
    assert.match(stderr, /record 2 is damaged/);
    assert.match(stdout, /deny/);
});
