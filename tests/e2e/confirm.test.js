// --confirm: a call waits for a person, whose yes is for that one call.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

import { connect, pinned, poison, session } from "./support/calendar.js";
import { LEGACY, MODERN } from "./support/client.js";
import { WHY, assertAnswered, assertPasses, assertRefusal, assertRefused, names } from "./support/expect.js";
import { throughGate, v1, v2, withSdk } from "./support/official.js";
import { put } from "./support/prober.js";
import { follow } from "./support/suggestions.js";

const flags = ["--confirm", "create_*", "--unknown-args", "strip"];
const ASKS = { flags, capabilities: { elicitation: {} } };
const YES = { action: "accept", content: { allow: true } };
const LUNCH = { title: "Lunch\u202e", place: { room: "4" } };

/** Returns the id of the call's ticket. */
function assertWaits(response) {
    assert.equal(response.result?.isError, true, JSON.stringify(response));
    const [{ text }] = response.result.content;
    assert.match(text, /it needs the user's confirmation.*`pinlatch allow \w+`/);
    return text.match(/allow (\w+)`/)[1];
}

test("without elicitation, `allow` admits that same call, once", async (t) => {
    const { user, server, client } = await session(t, LEGACY, { flags });
    await assertPasses({ client }, "get_time");
    const refused = await client.call("create_event", LUNCH);
    const id = assertWaits(refused);
    const { output } = await user.run(["allow", id], { status: 1 });
    assert.match(output, /tool +create_event[^]*"title": "Lunch\\u202e"[^]*no terminal/);
    await user.atTerminal(["allow", id], { answers: ["n"], status: 1 });
    assertWaits(await client.call("create_event", LUNCH));
    assert.match(await follow(user, refused.result.content[0].text, "allowed"), /Allowed once/);
    assert.notEqual(assertWaits(await client.call("create_event", { title: "Other" })), id);
    assert.equal(server.calls.length, 1);

    const reordered = { place: LUNCH.place, title: LUNCH.title };
    const clients = [client, await connect(user, { revision: MODERN }), client];
    const responses = await Promise.all(clients.map((c) => c.call("create_event", reordered)));
    assert.equal(responses.filter(({ result }) => !result.isError).length, 1);
    assert.equal(server.calls.length, 2);
    assert.ok(user.records().some(({ payload }) => payload.detail === "confirmed with allow"));

    await user.run(["allow", id, "--yes"]);
    fs.utimesSync(path.join(user.state, "calls/allowed", id), 0, Date.now() / 1000 - 15 * 60);
    assertWaits(await client.call("create_event", LUNCH));
    assert.match((await user.run(["allow", "0".repeat(16)], { status: 1 })).stderr, /no call waits/);
    assert.match((await user.run(["allow", "../x"], { status: 2 })).stderr, /16 hexadecimal/);
});

test("with a handshake, the client is asked, and the call is checked again", async (t) => {
    const { user, server, client } = await session(t, LEGACY, ASKS);
    async function asked(args) {
        const from = client.messages.length;
        const id = client.send(client.composeCall("create_event", args));
        const question = await client.next(({ method }) => method === "elicitation/create", from);
        const answer = (result) => (client.send({ id: question.id, result }), client.response(id));
        return { id, question, answer };
    }
    const [first, second] = [await asked({ title: "A", extra: 1 }), await asked({ title: "B" })];
    assert.match(first.question.params.message, /^pinlatch asks: .*"create_event"[^]*"title": "A"/);
    await assertPasses({ client }, "get_time");
    const id = assertWaits(await second.answer({ action: "accept", content: {} }));
    assertAnswered(await first.answer(YES), "create_event", { title: "A" });
    await user.run(["allow", id, "--yes"]);
    await assertPasses({ client }, "create_event", { title: "B" });
    assertWaits(await client.call("create_event", { title: "too long to show ".repeat(200) }));

    const cancelled = await asked({ title: "C" });
    client.send({ method: "notifications/cancelled", params: { requestId: cancelled.id } });
    assert.equal((await client.receives("notifications/cancelled")).params.requestId, cancelled.question.id);
    client.send({ id: cancelled.question.id, result: YES });

    const late = await asked({ title: "D" });
    const unanswered = await asked({ title: "E" });
    poison(server, "create_event");
    assertRefusal(await late.answer(YES), WHY.changed);
    assert.equal(await client.close(), 0);
    assert.equal((await client.response(unanswered.id)).result.isError, true);
    assert.equal(server.calls.length, 3);
    assert.ok(!server.lines.some((line) => line.includes("pinlatch-confirm")));
});

test("in 2026-07-28 a yes is for one retry of the same call", async (t) => {
    const { server, client } = await session(t, MODERN, ASKS);
    const call = (args, more) =>
        client.request("tools/call", { name: "create_event", arguments: args, ...more });
    const assertAsks = ({ result }) => assert.match(result.requestState, /^pinlatch-confirm-/);
    async function answer(response) {
        const { requestState } = (await call(LUNCH)).result;
        return { requestState, inputResponses: { [requestState]: response } };
    }
    assertWaits(await call(LUNCH, await answer({ action: "decline" })));
    assertAsks(await call({ title: "Other" }, await answer(YES)));
    assert.deepEqual(server.calls, []);
    const yes = await answer(YES);
    assertAnswered(await call(LUNCH, yes), "create_event", LUNCH);
    assertAsks(await call(LUNCH, yes));
    assert.ok(!server.lines.some((line) => line.includes("pinlatch-confirm")));

    // The server's own request for input goes on under the same yes.
    server.on("tools/call", { result: { resultType: "input_required", requestState: "own" } });
    assert.equal((await call(LUNCH, await answer(YES))).result.requestState, "own");
    server.on("tools/call");
    assertAnswered(await call(LUNCH, { requestState: "own" }), "create_event", LUNCH);
    assertAsks(await call(LUNCH, { requestState: "own" }));
});

test("the official clients can answer", async (t) => {
    const { user, server } = await pinned(t, { flags });
    for (const [sdk, method] of [
        [v1(), ElicitRequestSchema],
        [v2(), "elicitation/create"],
    ]) {
        sdk.client.setRequestHandler(method, ({ params }) =>
            params.message.includes("Yes") ? YES : { action: "decline" },
        );
        const scenario = async ({ call }) => {
            const [no, yes] = await Promise.all(
                ["No", "Yes"].map((title) => call("create_event", { title })),
            );
            assertWaits({ result: no });
            assertAnswered({ result: yes }, "create_event", { title: "Yes" });
        };
        await withSdk(user, sdk, throughGate(server), scenario, []);
    }
});

test("dropping it is a widening, and the policy can ask for it or withhold", async (t) => {
    const gate = await session(t, LEGACY, { flags });
    const { user, client } = gate;
    const typo = await user.run(["approve", "calendar", "--confirm", "craete", "--yes"], { status: 2 });
    assert.match(typo.stderr, /the server offers no such tool/);
    const { output } = await user.run(["approve", "calendar", "--restore", "create_*", "--yes"]);
    assert.match(output, /no longer wait for a person/);
    await assertPasses(gate, "create_event", LUNCH);

    const policy = (rules) =>
        put(path.join(user.home, ".config/pinlatch/policy.json"), JSON.stringify({ format: 1, ...rules }));
    policy({ confirm: ["cal*/create_*", "other/get_time"], withhold: ["list_*"] });
    assertWaits(await client.call("create_event", LUNCH));
    await assertPasses(gate, "get_time");
    await assertRefused(gate, /withheld it \(by the policy\)/, "list_events");
    assert.deepEqual(names(await client.tools()), ["create_event", "get_time"]);
    await client.receives("notifications/tools/list_changed");
    policy({ confirm: ["calendar/"] });
    assert.match((await user.run(["check"], { status: 2 })).output, /TOOL or SERVER\/TOOL/);
});
