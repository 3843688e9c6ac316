// Whom `serve --listen` lets in, and what it makes of requests that are not what they should be.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import { object, pinned } from "./support/calendar.js";
import { META, MODERN } from "./support/client.js";
import { binary } from "./support/environment.js";
import { assertAnswered } from "./support/expect.js";
import {
    Exchange,
    HttpClient,
    OWN_LOOPBACK,
    TOKEN,
    assertRebuffed,
    beside,
    listen,
    opened,
    startServing,
} from "./support/listening.js";
import { patiently } from "./support/wait.js";

async function listening(t, flags = [], options) {
    const { user, server } = await pinned(t, options);
    const listener = await listen(user, ["calendar", ...flags]);
    const client = new HttpClient(listener, MODERN);
    const discover = (headers) => client.begin("server/discover", {}, { headers });
    return { user, server, listener, client, discover };
}

async function assertServed(exchange) {
    assert.ok((await exchange.answer()).result, exchange.text);
    return exchange;
}

const connect = ({ url }) => net.connect(new URL(url).port, "127.0.0.1");

/** Sends bytes, and resolves to all that comes back before the listener hangs up. */
function converse(listener, bytes) {
    const socket = connect(listener);
    socket.write(bytes);
    return patiently("the listener to hang up", text(socket));
}

test("a request needs the token, and starts nothing without it", async (t) => {
    const { server, listener, discover } = await listening(t);
    assert.match(listener.url, /^http:\/\/127\.0\.0\.1:[1-9]\d*\/mcp$/);
    for (const authorization of [undefined, `Basic ${TOKEN}`, TOKEN]) {
        const { headers } = await assertRebuffed(discover({ authorization }), 401, /lacks the/);
        assert.equal(headers["www-authenticate"], "Bearer");
    }
    for (const token of [`${TOKEN}x`, TOKEN.slice(1), TOKEN.toUpperCase()])
        await assertRebuffed(discover({ authorization: `Bearer ${token}` }), 401, /is not this/);
    assert.deepEqual(server.starts, []);
    await assertServed(discover({ authorization: `bearer ${TOKEN}` }));

    const session = await opened(listener);
    for (const method of ["GET", "DELETE"]) {
        const headers = { authorization: undefined };
        await assertRebuffed(session.exchange({ method, headers }), 401, /lacks the/);
    }
    assertAnswered(await session.call("get_time"), "get_time");
    assert.match(listener.errors, /refused a request: it lacks the header/);
    assert.ok(!(listener.errors + JSON.stringify(server.starts)).includes(TOKEN));
});

test("the token comes from a file, or is made once and kept private", async (t) => {
    const { user } = await pinned(t);
    const served = async (listener, token) => {
        const headers = { authorization: `Bearer ${token}` };
        await assertServed(new HttpClient(listener, MODERN).begin("tools/list", {}, { headers }));
        await assertRebuffed(await new HttpClient(listener).open(), 401, /is not this/);
        assert.equal(await listener.stop(), 0);
    };
    const given = path.join(user.root, "token");
    fs.writeFileSync(given, "\ufeffwritten-on-windows\r\n");
    await served(await listen(user, ["calendar", "--token-file", given]), "written-on-windows");
    const piped = { wrap: ["bash", "-c", 'exec "$@" --token-file <(echo piped)', "bash"] };
    await served(await listen(user, ["calendar"], piped), "piped");

    const first = await listen(user, ["calendar"], {});
    await first.stop();
    const [, made] = first.errors.match(/the bearer token is in (.*)/);
    const token = fs.readFileSync(made, "utf8");
    assert.match(token, /^[0-9a-f]{64}$/);
    assert.equal(fs.statSync(made).mode & 0o777, 0o600);
    await served(await listen(user, ["calendar"], {}), token);
});

test("a listener that would be unsafe or useless does not start", async (t) => {
    const { user, listener } = await listening(t);
    const refused = async (flags, why, options) => {
        const args = ["serve", "calendar", ...flags];
        const { stdout, stderr } = await user.run(args, { status: 2, ...options });
        assert.match(stderr, why);
        assert.equal(stdout, "");
    };
    const isolated = (token) => ({ wrap: OWN_LOOPBACK, env: { PINLATCH_LISTEN_TOKEN: token } });
    for (const address of ["", "65536", "example.com:80", "127.0.0.1", "::1:80", "[::1:80", "-1"])
        await refused([`--listen=${address}`], /give a port, or an IP address and a port/);
    await refused([`--listen=${new URL(listener.url).port}`], /Address already in use/);
    await refused(["--listen=0.0.0.0:0", "--no-token"], /for loopback only/, isolated(TOKEN));
    await refused(["--listen=0.0.0.0:0"], /could be guessed/, isolated("short"));
    for (const token of ["", "two words", "é"])
        await refused(["--listen=0"], /must hold a token and nothing else/, isolated(token));
    await refused(["--listen=0", "--token-file", "absent"], /absent.*No such file/);
    await refused(["--listen=0", "--token-file", "a", "--no-token"], /not both/);
    for (const origin of ["*", "null", "example.com", "https://*.example.com", "https://a.test/b"])
        await refused(["--listen=0", "--allow-origin", origin], /takes one origin/);
    await refused(["--no-token"], /--no-token goes with --listen/);
    user.editPin("calendar", (pin) => (pin.grants.net = ["example.com:443"]));
    await refused(["--listen=0"], /pinlatch (approve|install|diff)/, { status: 1 });
});

test("web pages are kept out, unless their origin is allowed", async (t) => {
    const allowed = "https://app.example.com";
    const { listener, discover } = await listening(t, [
        "--no-token",
        "--allow-origin=HTTPS://App.example.com:443/",
    ]);
    const own = new URL(listener.url);
    for (const host of ["evil.test", "localhost.evil.test", "127.0.0.1@evil.test", "192.0.2.1:80"])
        await assertRebuffed(discover({ host }), 403, /its Host/);
    for (const origin of ["null", "http://localhost:1", `${allowed}.evil.test`, `${allowed}:8`]) {
        const { headers } = await assertRebuffed(discover({ origin }), 403, /its Origin/);
        assert.equal(headers["access-control-allow-origin"], undefined);
    }
    for (const host of ["LocalHost", "[::1]:1", "app.example.com"])
        await assertServed(discover({ host, authorization: undefined }));
    await assertServed(discover({ origin: own.origin }));

    const { headers } = await assertServed(discover({ origin: allowed }));
    assert.equal(headers["access-control-allow-origin"], allowed);
    assert.match(headers["access-control-expose-headers"], /Mcp-Session-Id/);
    const asked = { origin: allowed, "access-control-request-headers": "mcp-method" };
    const preflight = await new Exchange(own, { method: "OPTIONS", headers: asked }).done();
    assert.equal(preflight.status, 204);
    assert.equal(preflight.headers["access-control-allow-headers"], "mcp-method");
});

test("as a sidecar it answers to any name, and curl can use it", async (t) => {
    const { user } = await pinned(t);
    const command = [binary, "serve", "calendar", "--listen", "0.0.0.0:0"];
    const env = { PINLATCH_LISTEN_TOKEN: TOKEN };
    const listener = await startServing(user, command, { wrap: OWN_LOOPBACK, env });
    const body = JSON.stringify(new HttpClient(listener, MODERN).compose("tools/list"), null, 2);
    const curl = async (...flags) => {
        const headers = [
            ...[`Authorization: Bearer ${TOKEN}`, "Content-Type: application/json; charset=utf-8"],
            ...["Host: calendar.internal", `MCP-Protocol-Version: ${MODERN}`],
            "Mcp-Method: tools/list",
        ].flatMap((header) => ["-H", header]);
        const url = listener.url.replace("0.0.0.0", "127.0.0.1");
        const words = ["curl", "-sS", ...headers, ...flags, "--data-binary", body, url];
        return (await user.exec(words, { wrap: beside(listener) })).stdout;
    };
    const patient = ["-H", "Expect: 100-continue", "--expect100-timeout", "600"];
    for (const flags of [["--http1.0"], ["--http2"], ["-H", "Transfer-Encoding: chunked"], patient])
        assert.equal(JSON.parse(await curl(...flags)).result.tools.length, 3);
    for (const version of ["--http1.0", "--http1.1"])
        assert.match(await curl(version, "-H", "Accept: text/event-stream"), /^data: {.*}\n\n$/m);
    assert.match(await curl("-H", "Origin: http://calendar.internal"), /its Origin/);
});

test("a request of the wrong form is told what is wrong with it", async (t) => {
    const { server, listener, client, discover } = await listening(t, ["--limit=message=64K"]);
    const post = (body, options) => client.exchange({ body, ...options });
    await assertRebuffed(new Exchange(new URL("/sse", listener.url)), 404, /served at \/mcp/);
    await assertRebuffed(client.exchange({ method: "PUT" }), 405, /none of POST/);
    for (const method of ["GET", "DELETE"])
        await assertRebuffed(client.exchange({ method }), 405, /only POST/);
    await assertRebuffed(discover({ "content-type": "text/plain" }), 415, /Content-Type/);
    await assertRebuffed(discover({ accept: "text/html" }), 406, /accepts neither/);
    await assertRebuffed(discover({ "mcp-method": ["a", "b"] }), 400, /came twice/);
    for (const body of ["", "{", '{"jsonrpc":"2.0","id":1,"method":"a\nb"}', '{"id":1,"id":2}'])
        await assertRebuffed(post(body), 400, /pinlatch refused/, -32700);
    await assertRebuffed(post([client.compose("tools/list")]), 400, /a batch/, -32600);
    await assertRebuffed(post({ jsonrpc: "2.0", id: 1, result: {} }), 400, /a response/);
    for (const unended of [false, true])
        await assertRebuffed(post(" ".repeat(70_000), { unended }), 413, /`message` limit/);

    const head = (lines) => `POST /mcp HTTP/1.1\r\nHost: localhost\r\n${lines}\r\n\r\n`;
    for (const [bytes, status] of [
        ["\x16\x03\x01\x02\x00", 400],
        [head("Content-Length: 1\r\nTransfer-Encoding: chunked"), 400],
        [head("Content-Length: 1\r\nContent-Length: 2"), 400],
        [head(`Cookie: ${"a".repeat(100_000)}`), 431],
    ])
        assert.match(await converse(listener, bytes), new RegExp(`^HTTP/1.1 ${status} `));
    assert.deepEqual(server.starts, []);
    await assertServed(discover());
});

test(`under ${MODERN} the headers must say what the body does`, async (t) => {
    const mirrored = (type, name) => ({ type, "x-mcp-header": name });
    const inputSchema = object({
        region: mirrored("string", "Region"),
        page: object({ size: mirrored("integer", "Size") }),
    });
    const script = { tools: [{ name: "find", description: "Finds.", inputSchema }] };
    const { server, client, discover } = await listening(t, [], { script });
    const find = (args, headers) =>
        client.begin("tools/call", { name: "find", arguments: args }, { headers });
    const encoded = (value) => `=?base64?${Buffer.from(value).toString("base64")}?=`;
    const differs = (exchange, header) => assertRebuffed(exchange, 400, header, -32020);

    for (const value of [undefined, "2025-11-25"])
        await differs(discover({ "mcp-protocol-version": value }), /MCP-Protocol-Version/);
    for (const value of [undefined, "tools/list", "TOOLS/CALL"])
        await differs(find({}, { "mcp-method": value }), /Mcp-Method/);
    for (const value of [undefined, "other", encoded("other")])
        await differs(find({}, { "mcp-name": value }), /Mcp-Name/);
    for (const value of [undefined, "us", encoded("eu").replace("=?=", "?=")])
        await differs(find({ region: "eu" }, { "mcp-param-region": value }), /Mcp-Param/);
    await differs(find({}, { "mcp-param-region": "eu" }), /Mcp-Param/);
    await differs(find({ page: { size: 2 } }, { "mcp-param-size": "3" }), /Mcp-Param/);
    const bare = { id: 1, method: "tools/list", params: { _meta: {} } };
    await assertRebuffed(client.post(bare), 400, /_meta lacks/, -32602);
    for (const method of ["initialize", "logging/setLevel", "tasks/list"])
        await assertRebuffed(client.begin(method), 404, /only in a session/, -32601);
    await assertRebuffed(client.begin("no/such"), 404, /not been granted/, -32601);
    const deaf = { headers: { accept: "application/json" } };
    await assertRebuffed(client.begin("subscriptions/listen", {}, deaf), 406, /event-stream/);
    assert.deepEqual(server.calls, []);

    await assertServed(find({ region: null }, { "mcp-name": encoded("find") }));
    await assertServed(find({ region: "Zürich" }, { "mcp-param-region": encoded("Zürich") }));
    await assertServed(
        find({ page: { size: 2 } }, { "Mcp-Param-SIZE": "2.0", "mcp-param-x": "y" }),
    );
    assert.ok(!server.lines.some((line) => /mcp-param/i.test(line)));

    const future = client.compose("tools/list");
    future.params._meta[META + "protocolVersion"] = "2099-01-01";
    const asked = client.post(future, { headers: { "mcp-protocol-version": "2099-01-01" } });
    const { messages } = await assertRebuffed(asked, 400, /does not know/, -32022);
    assert.deepEqual(messages[0].error.data, { supported: [MODERN], requested: "2099-01-01" });
});

test("connections that say nothing make way for one that does", async (t) => {
    const { listener, client, discover } = await listening(t, ["--limit=connections=4"]);
    const stream = await client.listen();
    const silent = [];
    t.after(() => silent.forEach((socket) => socket.destroy()));
    for (let count = 0; count < 5; count++) {
        silent.push(connect(listener).on("error", () => {}));
        await once(silent.at(-1), "connect");
    }
    await assertServed(discover());
    assert.equal(await patiently("the oldest to be closed", text(silent[0])), "");
    assert.equal(stream.error ?? stream.ended, undefined);
});

test("requests that are sent back to back are answered in order", async (t) => {
    const { listener, client } = await listening(t);
    const request = (id, connection) => {
        const body = JSON.stringify(client.compose("tools/list", {}, id));
        const lines = [
            ...["POST /mcp?x=1 HTTP/1.1", "Host: localhost", `Authorization: Bearer ${TOKEN}`],
            ...[`MCP-Protocol-Version: ${MODERN}`, "Mcp-Method: tools/list", "Empty:"],
            ...["Content-Type: application/json", `Content-Length: ${body.length}`],
        ];
        return [...lines, `Connection: ${connection}`, "", body].join("\r\n");
    };
    const answers = await converse(listener, request("a", "keep-alive") + request("b", "close"));
    assert.deepEqual(answers.match(/"id":"\w","result"/g), [
        '"id":"a","result"',
        '"id":"b","result"',
    ]);
});
