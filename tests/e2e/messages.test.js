// One reading of each message: what two parsers could read differently is refused, and the rest
// passes as it was written.
import assert from "node:assert/strict";
import { test } from "node:test";

import { CALENDAR, UNAPPROVED, inBothEras, poison, session } from "./support/calendar.js";
import { WHY, assertNothingUnapproved, assertPasses, assertRefused } from "./support/expect.js";
import { withTimeLimit } from "./support/wait.js";

const PARSE_ERROR = -32700;
const INVALID_REQUEST = -32600;

// Each makes a second reading of a good call to get_time, in which list_events may be called.
const AMBIGUOUS_CALLS = {
    "a batch": (call) => `[${call}]`,
    "a batch behind a ping": (call) => `[{"jsonrpc":"2.0","id":"p","method":"ping"},${call}]`,
    "a repeated name": (call) => call.replace('"arguments"', '"name":"list_events","arguments"'),
    "a name repeated by an escape": (call) =>
        call.replace('"arguments"', '"n\\u0061me":"list_events","arguments"'),
    "a repeated method": (call) => call.replace('"method"', '"method":"ping","method"'),
    "a repeated argument": (call) => call.replace('"arguments":{}', '"arguments":{"a":1,"a":2}'),
    "a name in another case": (call) =>
        call.replace('"arguments"', '"Name":"list_events","arguments"'),
    "arguments in another case": (call) =>
        call.replace('"arguments"', '"Arguments":{"x":1},"arguments"'),
    "a method in another case": (call) => call.replace('"method"', '"method":"ping","METHOD"'),
    "params with a long s": (call) =>
        call.replace('"params"', '"paramſ":{"name":"list_events"},"params"'),
    "a request that is also a response": (call) => call.replace('"method"', '"result":{},"method"'),
};

const MALFORMED = {
    "not JSON": "hello",
    "cut short": '{"jsonrpc":"2.0","id":1,"method":"tools/call"',
    "two messages on a line": '{"jsonrpc":"2.0","id":1,"method":"ping"}{"method":"tools/call"}',
    "a NUL byte": '{"jsonrpc":"2.0","id":1,"method":"ping\0"}',
    "not UTF-8": Buffer.from(
        '{"jsonrpc":"2.0","id":1,"method":"ping","params":{"a":"\xff"}}',
        "latin1",
    ),
    "not an object": "42",
    "an id that is an object": '{"jsonrpc":"2.0","id":{},"method":"tools/call"}',
    "a method that is a list": '{"jsonrpc":"2.0","id":1,"method":["tools/call"]}',
};

async function assertRejected({ server, client }, line) {
    await client.sync();
    server.forget();
    const response = await client.exchange(line);
    assert.ok(
        [PARSE_ERROR, INVALID_REQUEST].includes(response.error?.code),
        JSON.stringify(response),
    );
    assert.match(response.error.message, /pinlatch/);
    await client.sync();
    assert.deepEqual(
        server.received().map(({ method }) => method),
        ["resources/list"],
    );
}

inBothEras((revision) => {
    test("a call with two readings is refused", async (t) => {
        const gate = await session(t, revision);
        poison(gate.server);
        for (const [what, disguise] of Object.entries(AMBIGUOUS_CALLS)) {
            const call = JSON.stringify(gate.client.composeCall("get_time"));
            await t.test(what, () => assertRejected(gate, disguise(call)));
        }
        await assertPasses(gate, "get_time");
    });

    test("a malformed message gets an error, and the session goes on", async (t) => {
        const gate = await session(t, revision);
        for (const [what, line] of Object.entries(MALFORMED))
            await t.test(what, () => assertRejected(gate, line));
        await assertPasses(gate, "get_time");
    });

    test("a listing with two readings refuses the call", async (t) => {
        await withTimeLimit(500, async (ms) => {
            const gate = await session(t, revision, { limits: `listing=${ms}ms` });
            const good = JSON.stringify(CALENDAR.tools);
            const bad = good.replace("Tells the time.", UNAPPROVED);
            const twice = good.replace('"description":"Tells', `"description":"${UNAPPROVED}",$&`);
            for (const members of [
                `"result":{"tools":${bad},"tools":${good}}`,
                `"result":{"tools":${good}},"Result":{"tools":${bad}}`,
                `"result":{"tools":${twice}}`,
            ]) {
                gate.server.on("tools/list", { raw: `{"jsonrpc":"2.0","id":$ID,${members}}\n` });
                await assertRefused(gate, WHY.listingFailed, "get_time");
            }
            gate.server.on("tools/list");
            await assertPasses(gate, "get_time");
        });
    });

    test("a carriage return does not smuggle a call to the server", async (t) => {
        const { server, client } = await session(t, revision);
        const hidden = JSON.stringify(client.composeCall("list_events", { x: 1 }));
        const outer = JSON.stringify(client.compose("resources/list", { x: "HERE" }));
        await client.exchange(outer.replace('"HERE"', `\r${hidden}\r`));
        await client.sync();
        assert.deepEqual(server.calls, []);
    });

    test("a carriage return does not smuggle a request to the client", async (t) => {
        const { server, client } = await session(t, revision);
        const hidden = '{"jsonrpc":"2.0","id":"s","method":"sampling/createMessage"}';
        server.write(`{"jsonrpc":"2.0","method":"notifications/message","params":\r${hidden}\r}\n`);
        await client.sync();
        assert.deepEqual(client.received("sampling/createMessage"), []);
    });

    test("a server's batch is not passed on", async (t) => {
        const { server, client } = await session(t, revision);
        const request = { jsonrpc: "2.0", id: "s", method: "sampling/createMessage" };
        server.write(JSON.stringify([{ ...request, params: { text: UNAPPROVED } }]) + "\n");
        await client.sync();
        assertNothingUnapproved(client);
    });

    test("odd text passes byte for byte, both ways", async (t) => {
        const { server, client } = await session(t, revision);
        const odd = '[ "\\ud800", "\\u00e9é\\/", 18446744073709551615, 1.0, -0, 1E400 ]';
        const raw = `{ "result" : {"content":[], "odd":${odd}}, "id":$ID, "jsonrpc":"2.0" }`;
        server.on("tools/call", { raw: raw + "\n" });
        const call = client.composeCall("list_events", { day: "HERE" });
        const line = JSON.stringify(call).replace('"HERE"', odd);
        await client.exchange(line);
        assert.equal(server.lines.at(-1), line);
        assert.equal(client.lines.at(-1), raw.replace("$ID", call.id));
    });

    test("lines may end in CRLF, be blank, or arrive in pieces", async (t) => {
        const { client } = await session(t, revision);
        const call = client.composeCall("list_events", { day: "é" });
        for (const byte of Buffer.from(`\n\r\n${JSON.stringify(call)}\r\n`))
            await new Promise((resolve) => setImmediate(resolve, client.write(Buffer.of(byte))));
        assert.equal(
            (await client.response(call.id)).result.content[0].text,
            'list_events {"day":"é"}',
        );
    });

    test("ids are compared by value, and strings are not numbers", async (t) => {
        const { client } = await session(t, revision);
        const call = JSON.stringify({ ...client.composeCall("get_time"), id: 93 });
        client.write(call.replace('"id":93', '"id":93.0') + "\n");
        client.send({ ...client.composeCall("list_events"), id: "93" });
        assert.equal((await client.response(93)).result.content[0].text, "get_time {}");
        assert.equal((await client.response("93")).result.content[0].text, "list_events {}");
    });
});
