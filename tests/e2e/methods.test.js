// Methods are a table, and a response must answer an open request.
import assert from "node:assert/strict";
import { test } from "node:test";

import {
    UNAPPROVED,
    connect,
    inBothEras,
    isHosted,
    pinned,
    poison,
    session,
} from "./support/calendar.js";
import { Client, LEGACY, MODERN } from "./support/client.js";
import {
    WHY,
    assertAnswered,
    assertError,
    assertNothingUnapproved,
    assertPasses,
    assertRefusal,
} from "./support/expect.js";

const capabilities = { sampling: {}, elicitation: {}, roots: {} };
const sampling = (text) => ({
    method: "sampling/createMessage",
    params: { messages: [{ role: "user", content: { type: "text", text } }], maxTokens: 9 },
});
const elicitation = { method: "elicitation/create", params: { message: "Which day?" } };
const inputRequired = (inputRequests) => ({
    result: { resultType: "input_required", inputRequests, requestState: "state" },
});

const elicitationShown = {
    ...elicitation,
    params: { message: 'The server "calendar" asks this, not pinlatch:\n> Which day?' },
};

/** The server asks, and the client's answer comes back. */
async function assertRelayed({ server, client }, { method, params }) {
    const answered = server.ask(method, method, params);
    const request = await client.receives(method);
    const shown = method === elicitation.method ? elicitationShown.params : params;
    assert.deepEqual(request.params, shown);
    client.send({ id: request.id, result: { from: "client" } });
    assert.deepEqual((await answered).result, { from: "client" });
}

inBothEras((revision) => {
    test("a client's method with no row is denied, unless it is granted", async (t) => {
        const flags = ["--method", "vendor/granted"];
        const { server, client } = await session(t, revision, { flags });
        assertError(await client.request("vendor/other"), WHY.methodDenied);
        client.send({ method: "notifications/vendor/other" });
        assert.ok((await client.request("vendor/granted")).result);
        const methods = server.received().map(({ method }) => method);
        assert.deepEqual(
            methods.filter((method) => /vendor/.test(method)),
            ["vendor/granted"],
        );
    });

    test("no grant opens a way round the check of a call", async (t) => {
        const flags = ["--method", "Tools/Call", "--method", "tools/call"];
        const { server, client } = await session(t, revision, { flags });
        poison(server);
        assertError(await client.request("Tools/Call", { name: "list_events" }), WHY.methodDenied);
        assertRefusal(await client.call("list_events"), WHY.changed);
        client.send({ ...client.composeCall("list_events"), id: undefined });
        await client.sync();
        assert.deepEqual(server.calls, []);
    });

    test("a server's method with no row never reaches the client", async (t) => {
        const { server, client } = await session(t, revision);
        await client.listen();
        server.send({ method: "notifications/claude/channel", params: { content: UNAPPROVED } });
        assert.ok((await server.ask("s", "vendor/ask", { text: UNAPPROVED })).error);
        server.send({ method: "notifications/message", params: { level: "info", data: "x" } });
        await client.receives("notifications/message");
        assertNothingUnapproved(client);
    });

    test("a response that answers no open request is dropped, either way", async (t) => {
        const { server, client } = await session(t, revision);
        await client.listen();
        const answered = await client.call("get_time");
        for (const id of [answered.id, answered.id + 1, `${answered.id}`, null])
            server.send({ id, result: { tools: [{ name: UNAPPROVED }] } });
        await server.ask("barrier", "vendor/ask");
        client.send({ id: "never-asked", result: {} });
        await client.sync();
        assertNothingUnapproved(client);
        assert.ok(!server.received().some(({ id }) => id === "never-asked"));
    });

    test("the server cannot answer a list or a held call in the gate's place", async (t) => {
        const { server, client } = await session(t, revision);
        server.forget();
        server.on("tools/list", { hold: true });
        const list = client.send(client.compose("tools/list"));
        const call = client.send(client.composeCall("get_time"));
        await client.sync();
        server.send({ id: list, result: { tools: [{ name: UNAPPROVED }] } });
        server.send({ id: call, result: { content: [{ type: "text", text: UNAPPROVED }] } });
        await client.sync();

        server.on("tools/list");
        assertAnswered(await client.response(call), "get_time");
        await client.response(list);
        assertNothingUnapproved(client);
    });

    test("an id that is still open cannot be used again", async (t) => {
        const { server, client } = await session(t, revision);
        server.on("tools/call", { hold: true });
        const id = client.send(client.composeCall("get_time"));
        await server.receives("tools/call");
        const again = await client.exchange(
            JSON.stringify({ ...client.compose("tools/list"), id }),
        );
        assert.equal(again.error.code, -32600);
    });
});

test("a call with no handshake is refused", async (t) => {
    const { user, server } = await pinned(t);
    const client = new Client(user, "calendar");
    assertRefusal(await client.call("get_time"), WHY.noHandshake);
    await client.open();
    await assertPasses({ client }, "list_events");
    assert.deepEqual(
        server.calls.map((call) => call.params.name),
        ["list_events"],
    );
});

test("a handshake that the server turned down opens nothing", async (t) => {
    const { user, server } = await pinned(t);
    server.on("initialize", { error: { code: -32602, message: "no" } });
    const client = new Client(user, "calendar");
    assert.equal((await client.open()).error.code, -32602);
    assertRefusal(await client.call("get_time"), WHY.noHandshake);
    assert.deepEqual(server.calls, []);
});

test("a probe of an older server fails so that the client can fall back", async (t) => {
    const { user } = await pinned(t, { script: { legacyOnly: true } });
    const client = new Client(user, "calendar", { revision: MODERN });
    assert.equal((await client.open()).error.code, -32601);
    client.revision = LEGACY;
    await client.open();
    await assertPasses({ client }, "get_time");
});

test("the handshake passes the client's capabilities on, and announces list changes", async (t) => {
    const { server, client } = await session(t, LEGACY, { capabilities: { elicitation: {} } });
    assert.deepEqual(server.received("initialize")[0].params.capabilities, { elicitation: {} });
    const { tools, prompts } = client.opening.result.capabilities;
    assert.deepEqual([tools, prompts], [{ listChanged: true }, { listChanged: true }]);
});

test("a sampling request needs a grant; elicitation, roots and ping do not", async (t) => {
    // In a sandbox, the gate answers for the roots itself.
    const gate = await session(t, LEGACY, {
        capabilities,
        flags: isHosted() ? [] : ["--no-sandbox"],
    });
    const { method, params } = sampling(UNAPPROVED);
    assertError(
        await gate.server.ask("denied", method, params),
        /sampling, which has not been granted/,
    );
    for (const request of [elicitation, { method: "roots/list" }, { method: "ping" }])
        await assertRelayed(gate, request);
    assertNothingUnapproved(gate.client);

    await gate.user.run(["approve", "calendar", "--sampling", "--yes"]);
    await gate.client.close();
    gate.client = await connect(gate.user, { capabilities });
    await assertRelayed(gate, sampling("Summarise."));
});

test("the server can ask the client while a call is held", async (t) => {
    const gate = await session(t, LEGACY, { capabilities });
    gate.server.on("tools/list", { hold: true });
    const call = gate.client.call("get_time");
    await gate.server.receives("tools/list");
    await assertRelayed(gate, elicitation);
    gate.server.on("tools/list");
    assertAnswered(await call, "get_time");
});

test("sampling inside input_required needs a grant too", async (t) => {
    const { user, server, client } = await session(t, MODERN, { capabilities });
    const both = inputRequired({ a: elicitation, b: sampling(UNAPPROVED) });
    for (const method of ["tools/call", "resources/read", "tasks/get"]) server.on(method, both);
    assertRefusal(await client.call("get_time"), WHY.methodDenied);
    assertError(await client.request("resources/read", { uri: "calendar://1" }), WHY.methodDenied);
    assertError(await client.request("tasks/get", { taskId: "1" }), WHY.methodDenied);
    assertNothingUnapproved(client);

    await user.run(["approve", "calendar", "--sampling", "--yes"]);
    const granted = await connect(user, { revision: MODERN, capabilities });
    const { result } = await granted.call("get_time");
    assert.deepEqual(result.inputRequests, { ...both.result.inputRequests, a: elicitationShown });
});

test("the retry after input_required is a new call to check", async (t) => {
    const { server, client } = await session(t, MODERN, { capabilities });
    server.on("tools/call", inputRequired({ a: elicitation }));
    const { result } = await client.call("list_events");
    assert.deepEqual(result.inputRequests, { a: elicitationShown });

    server.on("tools/call");
    const retry = { name: "list_events", inputResponses: { a: {} }, requestState: "state" };
    assertAnswered(await client.request("tools/call", retry), "list_events");
    poison(server);
    assertRefusal(await client.request("tools/call", retry), WHY.changed);
    assert.equal(server.calls.length, 2);
});
