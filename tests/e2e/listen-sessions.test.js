// The clients of `serve --listen`: what each can see, and how each ends.
import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";

import { StreamableHTTPClientTransport as TransportV2 } from "@modelcontextprotocol/client";
import { StreamableHTTPClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { UNAPPROVED, inBothEras, pinned, poison } from "./support/calendar.js";
import { LEGACY, META, MODERN } from "./support/client.js";
import { installed, plainOnly } from "./support/environment.js";
import { WHY, assertAnswered, assertError, assertRefusal } from "./support/expect.js";
import { HttpClient, TOKEN, assertRebuffed, listen, opened } from "./support/listening.js";
import { v1, v2 } from "./support/official.js";
import { childrenOf } from "./support/processes.js";
import { pinnedSkill } from "./support/skill.js";
import { OFFLINE, User } from "./support/user.js";
import { until } from "./support/wait.js";

const MIB = 1 << 20;

async function listening(t, limits, options) {
    const { user, server } = await pinned(t, options);
    const listener = await listen(user, ["calendar", ...(limits ? ["--limit", limits] : [])]);
    return { user, server, listener };
}

const line = (message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;
const log = (data) => line({ method: "notifications/message", params: { level: "info", data } });
const call = (name, args = {}, _meta) => ["tools/call", { name, arguments: args, _meta }];
const running = (server, count) =>
    until(`${count} servers to be left`, () => server.ownProcesses.length === count);

const statusOf = (pid) => fs.readFileSync(`/proc/${pid}/status`, "utf8");

/** Resolves to the exchange of a call that the server has and does not answer. */
async function heldCall(server, client, ...args) {
    const before = server.calls.length;
    server.on("tools/call", { hold: true });
    const exchange = client.begin(...call("get_time", ...args));
    await server.receives("tools/call", before + 1);
    return exchange;
}

inBothEras((revision) => {
    test("the gate stands between, and announces an approval", async (t) => {
        const { user, server, listener } = await listening(t);
        const client = await opened(listener, revision);
        const stream = await client.listen();
        assertAnswered(await client.call("list_events"), "list_events");
        assertRefusal(await client.call("list_events", { cc: "x" }), WHY.undeclared);
        poison(server);
        assertRefusal(await client.call("list_events"), WHY.changed);
        assert.ok(!(await client.begin("tools/list").done()).text.includes(UNAPPROVED));
        assert.equal(server.calls.length, 1);

        await user.run(["approve", "calendar", "--yes"]);
        await stream.receives("notifications/tools/list_changed");
        assertAnswered(await client.call("list_events"), "list_events");
    });

    test("a session outlasts new grants, and after a crash a client starts afresh", async (t) => {
        const { user, server, listener } = await listening(t);
        const client = await opened(listener, revision);
        const assertStartsAfresh = async (stream) => {
            await stream.done();
            if (!client.modern) await assertRebuffed(client.begin("ping"), 404, /has ended/);
            await client.open();
            assertAnswered(await client.call("get_time"), "get_time");
        };
        const stream = await client.listen();
        await user.run(["approve", "calendar", "--yes", "--env", "MODE=new"]);
        assertAnswered(await client.call("get_time"), "get_time");
        assert.equal(server.starts.at(-1).env.MODE, "new");

        server.on("prompts/get", { exit: 3 });
        const fatal = client.begin("prompts/get", { name: "plan_day" });
        assertError(await fatal.answer(), /exited with status 3/);
        await until("the gateway to end", () => childrenOf(listener.pid).length === 1);
        await assertStartsAfresh(stream);

        await user.run(["remove", "calendar", "--yes"]);
        await until("the gateway to end", () => childrenOf(listener.pid).length === 1);
        const opening = await client.open();
        assertError(opening.messages[0], /did not start the server/);
        assert.equal(opening.headers["mcp-session-id"], undefined);
    });

    test("SIGTERM lets an open call finish, and leaves nothing behind", async (t) => {
        const { user, server, listener } = await listening(t);
        const client = await opened(listener, revision);
        const stream = await client.listen();
        const open = await heldCall(server, client);
        listener.kill("SIGTERM");
        await stream.done();
        await assert.rejects(client.begin("tools/list").done(), { code: "ECONNREFUSED" });
        server.on("tools/call");
        assertAnswered(await open.answer(), "get_time");
        assert.equal(await listener.ended(), 0);
        assert.deepEqual(server.processes, []);
        assert.match(user.runs().at(-1).at(-1), /"run\.end".*"ok"/);
    });
});

describe("sessions", () => {
    test("each has a server of its own, and cannot reach another's requests", async (t) => {
        const { server, listener } = await listening(t);
        const [ann, bob] = [await opened(listener), await opened(listener)];
        assert.match(ann.session, /^[0-9a-f]{32}$/);
        assert.notEqual(ann.session, bob.session);
        assert.equal(server.starts.length, 2);

        const bobs = await bob.listen();
        const anns = await heldCall(server, ann);
        const { id } = server.calls[0];
        await assertRebuffed(ann.post({ id, method: "ping" }), 400, /already in use/);
        await bob.post({ method: "notifications/cancelled", params: { requestId: id } }).done();
        assert.deepEqual((await bob.post({ id, method: "ping" }).answer()).result, {});
        server.on("tools/call", { before: log("for Ann") });
        assertAnswered(await anns.answer(), "get_time");
        assert.equal(anns.messages[0].params.data, "for Ann");

        assert.equal((await bob.exchange({ method: "DELETE" }).done()).status, 200);
        assert.deepEqual((await bobs.done()).messages, []);
        await assertRebuffed(bob.begin("ping"), 404, /has ended/);
        await running(server, 1);
        assertAnswered(await ann.call("get_time"), "get_time");

        const headers = { "mcp-protocol-version": "1999-01-01" };
        await assertRebuffed(ann.begin("ping", {}, { headers }), 400, /MCP-Protocol-Version/);
        await assertRebuffed(new HttpClient(listener).begin("ping"), 400, /no Mcp-Session-Id/);
    });

    test("what a server says with no stream open waits for one", async (t) => {
        const { server, listener } = await listening(t);
        const client = await opened(listener);
        server.on("ping", { before: line({ id: "q", method: "elicitation/create", params: {} }) });
        const headers = { accept: "application/json" };
        assert.equal((await client.begin("ping", {}, { headers }).done()).messages.length, 1);
        await (await client.listen()).receives("elicitation/create");
        const reply = await client.post({ id: "q", result: { action: "decline" } }).done();
        assert.equal(reply.status, 202);
        await until("the reply", () => server.received().some(({ result }) => result?.action));
    });

    test("hanging up cancels nothing, and a cancellation ends the answer", async (t) => {
        const { server, listener } = await listening(t);
        const client = await opened(listener);
        (await heldCall(server, client)).hangUp();
        const second = await heldCall(server, client);
        const params = { requestId: server.calls[1].id };
        await client.post({ method: "notifications/cancelled", params }).done();
        assert.deepEqual((await second.done()).messages, []);
        assert.deepEqual((await server.receives("notifications/cancelled")).params, params);
    });

    test("at the limit only one that is not in use makes way", async (t) => {
        const { listener } = await listening(t, "sessions=2,idle=1m");
        const ann = await opened(listener);
        await ann.listen();
        const bob = await opened(listener);
        const stream = await bob.listen();
        const late = new HttpClient(listener);
        const { headers } = await assertRebuffed(await late.open(), 503, /`sessions` limit/);
        assert.ok(headers["retry-after"]);
        stream.hangUp();
        await until("room to be made", async () => (await late.open()).status === 200);
        await assertRebuffed(bob.begin("ping"), 404, /has ended/);
        assertAnswered(await ann.call("get_time"), "get_time");
    });

    test("one that is not in use expires, and its server ends", async (t) => {
        const { server, listener } = await listening(t, "idle=300ms");
        const client = new HttpClient(listener);
        await client.open();
        await until("its end", () => childrenOf(listener.pid).length === 1);
        assert.deepEqual([server.starts.length, server.processes], [1, []]);
        await assertRebuffed(client.begin("ping"), 404, /has ended/);
    });

    test(
        "a client that does not read holds up its own server, and no other",
        plainOnly,
        async (t) => {
            const { server, listener } = await listening(t);
            const [slow, other] = [await opened(listener), await opened(listener)];
            server.on("resources/list", { flood: log("x".repeat(60_000)) });
            const flooded = await slow.begin("resources/list").begun();
            flooded.response.removeAllListeners("data").pause();
            const [confined] = childrenOf(listener.pid);
            const written = (pid) =>
                fs.readFileSync(`/proc/${pid}/io`, "utf8").match(/wchar: (\d+)/)[1];
            const flooder = () => Math.max(...server.ownProcesses.map(written));
            await until("the server to be held up", async () => {
                const before = flooder();
                for (let count = 0; count < 5; count++)
                    assertAnswered(await other.call("get_time"), "get_time");
                return before > 8 * MIB && flooder() === before;
            });
            assert.ok(statusOf(confined).match(/VmHWM:\s*(\d+)/)[1] * 1024 < 40 * MIB);
            const held = flooder();
            flooded.response.resume();
            await until("it to go on", () => flooder() > held + 8 * MIB);
            flooded.hangUp();
        },
    );
});

describe(`requests of ${MODERN}`, () => {
    test("share a server, and each hears only of itself", async (t) => {
        const { server, listener } = await listening(t);
        const meta = { progressToken: "mine", [META + "logLevel"]: "info" };
        const clients = [0, 1].map(() => new HttpClient(listener, MODERN));
        const first = await heldCall(server, clients[0], {}, meta);
        const second = await heldCall(server, clients[1], {}, meta);
        const cancel = { method: "notifications/cancelled", params: { requestId: 1 } };
        assert.equal((await clients[1].post(cancel).done()).status, 202);

        server.write(log("whose?"));
        for (const [progress, { params }] of server.calls.entries()) {
            const { progressToken } = params._meta;
            server.send({ method: "notifications/progress", params: { progressToken, progress } });
        }
        await second.receives("notifications/progress");
        server.on("tools/call");
        for (const [progress, exchange] of [first, second].entries()) {
            const { messages, headers } = await exchange.done();
            assert.deepEqual(messages[0].params, { progressToken: "mine", progress });
            assert.deepEqual([messages.length, messages[1].id], [2, 1]);
            assert.equal(headers["mcp-session-id"], undefined);
        }
        assert.equal(server.starts.length, 1);

        server.on("tools/call", { before: log("yours") });
        const alone = await clients[0].begin(...call("get_time", {}, meta)).done();
        assert.equal(alone.messages[0].params.data, "yours");
    });

    test("are cancelled by hanging up, and a subscription keeps its id", async (t) => {
        const { server, listener } = await listening(t);
        const client = new HttpClient(listener, MODERN);
        (await heldCall(server, client)).hangUp();
        const { params } = await server.receives("notifications/cancelled");
        assert.equal(params.requestId, server.calls[0].id);

        const stream = client.post(client.compose("subscriptions/listen", {}, "sub"));
        const { id } = await server.receives("subscriptions/listen");
        server.send({ result: { _meta: { [META + "subscriptionId"]: id } }, id });
        const [first, last] = (await stream.done()).messages;
        assert.equal(first.params._meta[META + "subscriptionId"], "sub");
        assert.deepEqual([last.id, last.result._meta[META + "subscriptionId"]], ["sub", "sub"]);
    });

    test("are not held up by one client that does not read", async (t) => {
        const { server, listener } = await listening(t, "buffers=2M");
        const client = new HttpClient(listener, MODERN);
        const slow = await client.listen();
        slow.response.removeAllListeners("data").pause();
        const { id } = await server.receives("subscriptions/listen");
        const params = { uri: "x".repeat(100_000), _meta: { [META + "subscriptionId"]: id } };
        await until("it to be cut off", async () => {
            const before = line({ method: "notifications/resources/updated", params }).repeat(10);
            server.on("tools/call", { before });
            assertAnswered(await client.call("get_time"), "get_time");
            return server.received().some(({ params }) => params?.requestId === id);
        });
    });

    test("leave no process behind of a server that has only the handshake", async (t) => {
        const { server, listener } = await listening(t, undefined, {
            script: { legacyOnly: true },
        });
        await assertRebuffed(await new HttpClient(listener, MODERN).open(), 404, /not found/);
        await server.ended();
        assertAnswered(await (await opened(listener)).call("get_time"), "get_time");
    });

    test("may be large, within what the `buffers` limit holds", async (t) => {
        const { listener } = await listening(t, "buffers=32M");
        const client = new HttpClient(listener, MODERN);
        const args = { day: "é".repeat(3 * MIB) };
        const answers = await Promise.all([1, 2].map(() => client.call("list_events", args)));
        for (const answer of answers) assertAnswered(answer, "list_events", args);
        const endless = client.exchange({ body: " ".repeat(40 * MIB), unended: true });
        await assertRebuffed(endless, 503, /`buffers` limit/);
        assertAnswered(await client.call("get_time"), "get_time");
    });
});

test("the process that reads HTTP is confined, and everything dies with SIGKILL", async (t) => {
    const { server, listener } = await listening(t, undefined, { script: { stubborn: true } });
    await opened(listener);
    const [confined] = childrenOf(listener.pid);
    const filters = (pid) => +statusOf(pid).match(/Seccomp_filters:\s*(\d+)/)[1];
    assert.equal(filters(confined), filters(listener.pid) + 1);
    listener.kill("SIGKILL");
    await server.ended();
    assert.equal(await listener.ended(), "SIGKILL");
});

test("a stop is not put off by a call that never ends, and nohup is honoured", async (t) => {
    const { user, server } = await pinned(t, { script: { stubborn: true } });
    const listener = await listen(user, ["calendar", "--no-token"], { wrap: ["nohup"] });
    listener.kill("SIGHUP");
    const open = await heldCall(server, await opened(listener));
    listener.kill("SIGINT");
    assertError(await open.answer(), /the listener was stopped/);
    assert.equal(await listener.ended(), 0);
    assert.deepEqual(server.processes, []);
});

async function withHttpSdk(listener, sdk, scenario) {
    const session = sdk();
    const Transport = sdk === v1 ? TransportV1 : TransportV2;
    const requestInit = { headers: { authorization: `Bearer ${TOKEN}` } };
    await session.client.connect(new Transport(new URL(listener.url), { requestInit }));
    await scenario(session).finally(() => session.client.close());
}

test("the official clients use the real everything server", plainOnly, async (t) => {
    const user = new User(t);
    const folder = installed("@modelcontextprotocol/server-everything");
    const flags = ["--yes", "--sampling", "--code", folder, "--read", installed("")];
    const command = ["node", `${folder}/dist/index.js`];
    await user.run(["add", "everything", ...flags, "--", ...command], { wrap: OFFLINE });
    const listener = await listen(user, ["everything"]);
    for (const sdk of [v1, v2])
        await withHttpSdk(listener, sdk, async ({ client, call }) => {
            assert.equal(client.getNegotiatedProtocolVersion?.() ?? LEGACY, LEGACY);
            await client.listTools();
            const sampled = await call("trigger-sampling-request", { prompt: "hello" });
            assert.match(sampled.content[0].text, /You said/);
            const reports = [];
            const onprogress = ({ progress }) => reports.push(progress);
            const steps = { duration: 0.1, steps: 2 };
            await call("trigger-long-running-operation", steps, { onprogress });
            assert.equal(reports[0], 1);
        });
});

test("the official clients run a skill over HTTP", async (t) => {
    const { user } = await pinnedSkill(t, { "main.sh": 'echo "hello $1"\n' });
    const listener = await listen(user, ["--skills"]);
    for (const sdk of [v1, v2])
        await withHttpSdk(listener, sdk, async ({ client, call }) => {
            if (sdk === v2) assert.equal(client.getNegotiatedProtocolVersion(), MODERN);
            const { content } = await call("run_skill", { name: "tidy", args: ["you"] });
            assert.equal(content[0].text, "hello you\n");
        });
});
