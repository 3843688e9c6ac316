// A remote server that forgets its session, as each restart makes it.
import assert from "node:assert/strict";
import { test } from "node:test";

import { UNAPPROVED, connect, pinned, poison, session } from "./support/calendar.js";
import { LEGACY } from "./support/client.js";
import { WHY, assertPasses, assertRefusal, assertRefused } from "./support/expect.js";
import { event } from "./support/hosted.js";
import { until } from "./support/wait.js";

const JSON_TYPE = { "content-type": "application/json" };

for (const style of ["streams", "old"]) {
    test(`a forgotten session is opened again, and checked again (${style})`, async (t) => {
        const gate = await session(t, LEGACY, { host: { style }, flags: ["--on-change", "all"] });
        const { server, client } = gate;
        await assertPasses(gate, "get_time");
        server.forgetSessions();
        await assertPasses(gate, "get_time");
        const [first, second] = server.sent("initialize");
        assert.deepEqual(second.message.params, first.message.params);
        assert.equal(server.sent("notifications/initialized").length, 2);
        assert.equal(server.calls.length, 2);

        server.change((script) => (script.instructions = UNAPPROVED));
        server.forgetSessions();
        await assertRefused(gate, WHY.catalogChanged, "get_time");
        assert.equal(client.messages.filter(({ result }) => result?.serverInfo).length, 1);
    });
}

for (const [status, body] of [
    [400, "Bad Request: No valid session ID provided"],
    [400, "Bad Request: Server not initialized"],
    [401, "Unauthorized: Session not found"],
])
    test(`a session is opened again after ${status} ${body}`, async (t) => {
        const gate = await session(t, LEGACY, { host: {} });
        const { server } = gate;
        await assertPasses(gate, "get_time");
        const id = server.sent("tools/call")[0].headers["mcp-session-id"];
        server.intercept = ({ headers }, response) =>
            headers["mcp-session-id"] === id && response.writeHead(status).end(body);
        await assertPasses(gate, "get_time");
        assert.equal(server.sent("initialize").length, 2);
    });

test("a listing whose event stream is cut starts over in a new session", async (t) => {
    const gate = await session(t, LEGACY, { host: { style: "old" } });
    const { server } = gate;
    await assertPasses(gate, "get_time");
    server.intercept = ({ message }) => {
        if (message?.method !== "tools/list") return false;
        server.intercept = undefined;
        server.forgetSessions();
        return true;
    };
    await assertPasses(gate, "get_time");
    assert.equal(server.sent("notifications/initialized").length, 2);
});

test("a login whose own session has expired is told to log in", async (t) => {
    const { server, client } = await session(t, LEGACY, { host: {} });
    const challenge = { "www-authenticate": 'Bearer error="invalid_token"' };
    const refuse = (response) => response.writeHead(401, challenge).end("Your session has expired");
    server.intercept = ({ message }, response) =>
        message?.method === "tools/call" && refuse(response);
    assert.match(JSON.stringify(await client.call("get_time")), /pinlatch login calendar/);
    server.intercept = ({ message }, response) => message && refuse(response);
    assert.match(JSON.stringify(await client.call("get_time")), /pinlatch login calendar/);
});

test("a server that forgets every session is not asked for ever", async (t) => {
    const gate = await session(t, LEGACY, { host: {} });
    gate.server.intercept = ({ message }, response) =>
        message?.method === "tools/list" && response.writeHead(404).end();
    await assertRefused(gate, WHY.listingFailed, "get_time");
    gate.server.intercept = undefined;
    await assertPasses(gate, "get_time");
});

for (const flags of [[], ["--recheck", "1h"]])
    test(`a late listing of the last session lets no call into the next ${flags}`, async (t) => {
        const { server, client } = await session(t, LEGACY, { host: { style: "json" }, flags });
        const result = { tools: structuredClone(server.script.tools) };
        let answerLate;
        server.intercept = ({ message }, response) => {
            if (message?.method !== "tools/list" || answerLate) return false;
            const body = JSON.stringify({ jsonrpc: "2.0", id: message.id, result });
            return (answerLate = () => response.writeHead(200, JSON_TYPE).end(body));
        };
        const call = client.call("get_time");
        await until("the listing", () => answerLate);
        server.forgetSessions();
        poison(server, "get_time");
        await client.request("ping");
        answerLate();
        assertRefusal(await call, WHY.changed);
        assertRefusal(await client.call("get_time"), WHY.changed);
        assert.deepEqual(server.sent("tools/call"), []);
    });

test("a call is not sent if the session ends right after its listing", async (t) => {
    const { user, server } = await pinned(t, { host: { style: "old" } });
    let stream;
    server.intercept = ({ method }, response) => void (method === "GET" && (stream = response));
    const client = await connect(user);
    await assertPasses({ client }, "get_time");
    server.forget();
    server.intercept = ({ message }, response) => {
        if (message?.method !== "tools/list") return false;
        const result = { tools: structuredClone(server.script.tools) };
        server.intercept = undefined;
        poison(server, "get_time");
        response.writeHead(202).end();
        return stream.end(event({ jsonrpc: "2.0", id: message.id, result }));
    };
    const response = await client.call("get_time");
    // Only if the bridge hears of the end late does the call go out, and then to the old session.
    const sessions = server.sent("initialize").length;
    assert.ok(!sessions || !server.sent("tools/call").length, JSON.stringify(response));
    await assertRefused({ server, client }, WHY.changed, "get_time");
});

test("what the last session asked is withdrawn, and its id is free again", async (t) => {
    const gate = await session(t, LEGACY, { host: {}, capabilities: { elicitation: {} } });
    const { server, client } = gate;
    const question = (message) => ({ id: 0, method: "elicitation/create", params: { message } });
    await assertPasses(gate, "get_time");
    server.send(question("old"));
    await client.receives("elicitation/create");
    server.forgetSessions();
    await assertPasses(gate, "get_time");
    assert.deepEqual((await client.receives("notifications/cancelled")).params, { requestId: 0 });
    server.send(question("new"));
    await client.next(({ id, params }) => id === 0 && /\bnew\W*$/.test(params?.message));
});

test("the client's answer to a question outlives a redirect", async (t) => {
    const gate = await session(t, LEGACY, { host: {}, capabilities: { elicitation: {} } });
    const { server, client } = gate;
    await assertPasses(gate, "get_time");
    server.intercept = ({ url, message }, response) =>
        url === "/mcp" && message?.result && response.writeHead(307, { location: "/mcp/" }).end();
    const answer = server.ask(0, "elicitation/create", { message: "Sure?" });
    await client.receives("elicitation/create");
    client.send({ id: 0, result: { action: "accept" } });
    assert.deepEqual((await answer).result, { action: "accept" });
});
