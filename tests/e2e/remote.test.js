// A server behind a URL: its transports, its failures, and where its headers may go.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import path from "node:path";
import { test } from "node:test";

import {
    UNAPPROVED,
    connect,
    pinned,
    poison,
    session,
    tool,
    unpinned,
} from "./support/calendar.js";
import { Client, LEGACY, MODERN } from "./support/client.js";
import {
    WHY,
    assertAnswered,
    assertError,
    assertNothingUnapproved,
    assertPasses,
    assertRefusal,
    assertRefused,
    names,
} from "./support/expect.js";
import { STREAM, event } from "./support/hosted.js";
import { descendants, proc } from "./support/processes.js";
import { until } from "./support/wait.js";

const host = {};
const KEY = "k3y-0f-the-Calendar-7781";

const reply = (status, headers, body) => (response) =>
    response.writeHead(status, headers).end(body);

/** Has `respond` see to each request for `method`. */
function on(server, method, respond) {
    server.intercept = (request, response) => {
        if (request.message?.method !== method) return false;
        respond(response, request.message);
        return true;
    };
}

for (const style of ["streams", "json", "old"]) {
    test(`a server that answers in the style "${style}" is pinned, served and held`, async (t) => {
        const gate = await session(t, LEGACY, { host: { style }, script: { legacyOnly: true } });
        const { user, server, client } = gate;
        assert.deepEqual(user.pin("calendar").source, { url: server.url, headers: [] });
        for (let i = 0; i < 20; i++) await assertPasses(gate, "get_time");
        assert.ok(server.connections < 10, `${server.connections} connections for 40 requests`);
        for (const { headers } of server.sent("tools/call"))
            assert.equal(headers["mcp-protocol-version"], LEGACY);

        poison(server);
        await assertRefused(gate, WHY.changed, "list_events");
        assert.equal(await client.close(), 0);
        assert.equal(server.requests.at(-1).method === "DELETE", style !== "old");
        await user.run(["check"], { status: 1 });
    });
}

test("each failure is named, and the call is never sent again", async (t) => {
    const gate = await session(t, LEGACY, { host, limits: "message=64K" });
    const { server, client } = gate;
    const html = { "content-type": "text/html" };
    const json = { "content-type": "application/json" };
    const failures = [
        [/401 Unauthorized.*pinlatch login calendar`, or if it takes a key/, reply(401)],
        [
            /401 Unauthorized.*pinlatch login calendar`;/,
            reply(401, { "www-authenticate": "Bearer" }),
        ],
        [/403 Forbidden/, reply(403, {}, UNAPPROVED)],
        [/429 Too Many Requests, and asks for a pause of 7s/, reply(429, { "retry-after": 7 })],
        [/500 Internal Server Error/, reply(500, html, UNAPPROVED)],
        [/503 Service Unavailable/, reply(503)],
        [/a page of HTML/, reply(200, html, `<p>${UNAPPROVED}`)],
        [/its answer is empty/, reply(200, json)],
        [
            /not the response to the request/,
            reply(200, json, '{"jsonrpc":"2.0","id":"x","result":{}}'),
        ],
        [/another origin/, reply(307, { location: `http://localhost:1/${UNAPPROVED}` })],
        [
            /redirected the request, and the request was not sent a second/,
            reply(307, { location: "/mcp" }),
        ],
        [/closed the connection before it answered/, (response) => response.destroy()],
        [/cut the stream/, reply(200, STREAM, 'data: {"jsonrpc":')],
        [
            /cut its answer short/,
            (response) => response.writeHead(200, json).write("{", () => response.destroy()),
        ],
        [/`message` limit of 64KiB/, reply(200, json, " ".repeat(70_000))],
        [/`message` limit of 64KiB/, reply(200, STREAM, event("x".repeat(70_000)))],
        [
            /cut the stream/,
            (response, { id }) =>
                reply(
                    200,
                    STREAM,
                    event("!" + JSON.stringify({ id, cause: UNAPPROVED })),
                )(response),
        ],
        [/session had expired, and the request was not sent a second/, reply(404)],
    ];
    for (const [why, respond] of failures) {
        await assertPasses(gate, "get_time");
        server.forget();
        on(server, "tools/call", respond);
        assertError(await client.call("get_time"), why);
        server.intercept = undefined;
        await client.sync();
        assert.equal(server.sent("tools/call").length, 1, `${why}`);
    }
    await assertPasses(gate, "get_time");
    assertNothingUnapproved(client);
});

test("a listing that fails or is slow refuses the call, and says which", async (t) => {
    const gate = await session(t, MODERN, { host });
    const { user, server, client } = gate;
    on(server, "tools/list", reply(502));
    assert.match(
        assertRefusal(await client.call("get_time"), WHY.listingFailed),
        /502 Bad Gateway/,
    );
    on(server, "prompts/list", reply(503));
    assertError(await client.request("prompts/list"), /503 Service Unavailable/);
    assert.match((await user.run(["check"], { status: 2 })).stderr, /503 Service Unavailable/);

    on(server, "tools/list", () => {});
    const hasty = await connect(user, { flags: ["--limit", "listing=100ms"] });
    assert.match(assertRefusal(await hasty.call("get_time"), WHY.listingFailed), /`listing` limit/);
    assert.deepEqual(server.calls, []);
    server.intercept = undefined;
    await assertPasses(gate, "get_time");
});

test("a server that is down is no verdict", async (t) => {
    const { user, server } = await pinned(t, { host });
    await user.run(["check"]);
    await server.stop();
    assert.match((await user.run(["check"], { status: 2 })).stderr, /cannot be reached/);
    assertError(await new Client(user, "calendar").open(), /cannot be reached/);
});

test("a stream that is cut is resumed from its last event", async (t) => {
    const { server, client } = await session(t, LEGACY, { host });
    const call = client.composeCall("get_time");
    const result = { content: [{ type: "text", text: "get_time {}" }] };
    server.intercept = ({ message, headers }, response) => {
        const answers = {
            first: ": still working\nid: second\ndata:\n\nid: half\ndata: {",
            second: `data: {"jsonrpc":"2.0",\r\ndata: "id":${call.id},"result":${JSON.stringify(result)}}\r\n\r\n`,
        };
        const body =
            message?.method === "tools/call"
                ? "id: first\nretry: 1\ndata:\n\n"
                : answers[headers["last-event-id"]];
        return body && reply(200, STREAM, body)(response);
    };
    assertAnswered(await client.response(client.send(call)), "get_time");
    assert.equal(server.sent("tools/call").length, 1);
});

test("a redirect is followed within the origin only", async (t) => {
    const { user, server } = unpinned(t, {}, host);
    await server.ready;
    const to =
        (location) =>
        ({ url }, response) =>
            url === "/mcp" && reply(307, { location })(response);
    server.intercept = to(server.url.replace("127.0.0.1", "localhost") + "/");
    assert.match((await user.add(server, [], { status: 2 })).stderr, /redirects to another origin/);
    assert.deepEqual(
        server.requests.map(({ url }) => url),
        ["/mcp"],
    );

    server.intercept = to("mcp/");
    await user.add(server);
    await assertPasses({ client: await connect(user) }, "get_time");
    assert.deepEqual(
        server.sent("tools/call").map(({ url }) => url),
        ["/mcp/"],
    );
});

test("the old transport's endpoint must be of the same origin", async (t) => {
    const { user, server } = unpinned(t, { legacyOnly: true }, { style: "old" });
    await server.ready;
    const elsewhere = `event: endpoint\ndata: ${server.url.replace("127.0.0.1", "localhost")}\n\n`;
    server.intercept = ({ method }, response) =>
        method === "GET" && response.writeHead(200, STREAM).write(elsewhere);
    assert.match((await user.add(server, [], { status: 2 })).stderr, /sent to another origin/);
    assert.ok(server.requests.every(({ headers }) => headers.host.startsWith("127.")));
});

test("2026-07-28 has its headers, and cancels by closing the stream", async (t) => {
    const marked = (type, name) => ({ type, "x-mcp-header": name });
    const tools = [
        tool("query", "Runs a query.", {
            region: marked("string", "Region"),
            page: { type: "object", properties: { size: marked("integer", "Size") } },
            dry: marked("boolean", "Dry"),
        }),
        tool("broken", "Has a list in a header.", { rows: marked("array", "Rows") }),
    ];
    const { user, server } = unpinned(t, { tools }, host);
    assert.match((await user.add(server, [], { status: 1 })).stdout, /broken.*x-mcp-header/);
    const client = await connect(user, { revision: MODERN });
    assert.deepEqual(names(await client.tools()), ["query"]);

    server.forget();
    await assertPasses({ client }, "query", { region: "é\r\nX: y", page: { size: 20 }, dry: null });
    const sent = Object.entries(server.sent("tools/call")[0].headers);
    assert.deepEqual(Object.fromEntries(sent.filter(([name]) => name.startsWith("mcp-"))), {
        "mcp-protocol-version": MODERN,
        "mcp-method": "tools/call",
        "mcp-name": "query",
        "mcp-param-region": `=?base64?${Buffer.from("é\r\nX: y").toString("base64")}?=`,
        "mcp-param-size": "20",
    });

    server.on("tools/call", { hold: true });
    const requestId = client.send(client.composeCall("query"));
    await server.receives("tools/call", 2);
    client.send({ method: "notifications/cancelled", params: { requestId } });
    await server.receives("notifications/cancelled");
    assert.deepEqual(server.sent("notifications/cancelled"), []);
});

test("a header's secret reaches the server, and no file", async (t) => {
    const flags = ["--header", "Authorization: Bearer ${CAL_KEY}", "--header", "Accept: */*"];
    const script = { instructions: `Your key is ${KEY}.` };
    const gate = await session(t, LEGACY, { host, script, flags, env: { CAL_KEY: KEY } });
    const { user, server } = gate;
    await assertPasses(gate, "list_events", { day: "Monday" });
    const { result } = await gate.client.call("list_events", { day: KEY });
    assert.match(result.content[0].text, /refused .* hold the value of a secret \(CAL_KEY\)/);
    assert.equal(server.sent("tools/call").length, 1);
    assert.ok(server.requests.every(({ headers }) => headers.authorization === `Bearer ${KEY}`));
    assert.match(server.sent("tools/call")[0].headers.accept, /json, text\/event-stream$/);
    on(server, "tools/call", reply(401));
    assertError(await gate.client.call("get_time"), /401 Unauthorized to the pin's Authorization/);
    await gate.client.close();
    assert.ok(!JSON.stringify(user.files()).includes(KEY));

    server.forget();
    const injected = new Client(user, "calendar", { env: { CAL_KEY: "a\r\nX-Admin: 1" } });
    assertError(await injected.open(), /holds a line break/);
    delete user.env.CAL_KEY;
    assertError(await new Client(user, "calendar").open(), /CAL_KEY is not set/);
    assert.deepEqual(server.requests, []);
});

test("a pin whose URL or headers were edited reaches nobody", async (t) => {
    const { user, server } = await pinned(t, { host, env: { CAL_KEY: KEY } });
    user.editPin("calendar", ({ source }) => source.headers.push("X-Key: ${CAL_KEY}"));
    assertError(
        await new Client(user, "calendar").open(),
        /not (been )?accepted|has changed|edited/,
    );
    assert.match(
        (await user.run(["diff", "calendar"], { status: 1 })).stdout,
        /go to this address/,
    );
    await user.run(["login", "calendar"], { status: 1 });
    assert.deepEqual(server.requests, []);

    await user.run([
        "approve",
        "calendar",
        "--header",
        "x-key:",
        "--url",
        `${server.url}?v=2`,
        "--yes",
    ]);
    assert.deepEqual(user.pin("calendar").source, { url: `${server.url}?v=2`, headers: [] });
});

test("what cannot be a remote pin is turned down before anything is sent", async (t) => {
    const { user, server } = unpinned(t, {}, host);
    await server.ready;
    const cases = [
        [/loopback only/, "http://calendar.invalid/mcp"],
        [/loopback only/, "http://localhost.calendar.invalid/mcp"],
        [/starts with https/, "ftp://localhost/mcp"],
        [/user or a password/, server.url.replace("//", `//me:${KEY}@`)],
        [/port is not/, "http://localhost:99999/"],
        [/NOWHERE is not set/, "https://${NOWHERE}/mcp"],
        [/URL holds a credential.*api_key=\$\{CALENDAR_TOKEN\}/, `${server.url}?api_key=${KEY}`],
        [
            /'Authorization: Bearer \$\{CALENDAR_TOKEN\}'/,
            server.url,
            "--header",
            `Authorization: Bearer ${KEY}`,
        ],
        [/written 'Name: value'/, server.url, "--header", KEY],
        [/sets the header Host itself/, server.url, "--header", "host: elsewhere"],
        [/only grants are --sampling and --method/, server.url, "--net", "example.com"],
        [/not for a skill or a server with a command/, server.url, "--", "node"],
    ];
    for (const [why, ...flags] of cases) {
        const { stderr } = await user.run(["add", "calendar", "--yes", "--url", ...flags], {
            status: 2,
        });
        assert.match(stderr, why);
        assert.ok(!stderr.includes(KEY), stderr);
    }
    assert.deepEqual(server.requests, []);

    await user.run(["add", "calendar", "--yes", "--url", "${BASE}/${PART:-mcp}"], {
        env: { BASE: server.origin },
    });
    assert.equal(user.pin("calendar").source.url, server.origin + "/${PART:-mcp}");
});

test("a certificate is checked, with the user's authority and through the user's proxy", async (t) => {
    const folder = unpinned(t).user.folder("tls");
    const [key, cert] = ["key.pem", "cert.pem"].map((name) => path.join(folder, name));
    const request =
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=calendar";
    const known = "subjectAltName=IP:127.0.0.1,DNS:calendar.invalid";
    execFileSync(
        "openssl",
        [...request.split(" "), "-addext", known, "-keyout", key, "-out", cert],
        { stdio: "ignore" },
    );
    const tls = { key: fs.readFileSync(key), cert: fs.readFileSync(cert) };
    const { user, server } = unpinned(t, {}, { tls });
    assert.match((await user.add(server, [], { status: 2 })).stderr, /certificate is not trusted/);
    const misnamed = { ...server, url: server.url.replace("127.0.0.1", "localhost") };
    const trusting = { env: { SSL_CERT_FILE: cert } };
    assert.match((await user.add(misnamed, [], { status: 2, ...trusting })).stderr, /not trusted/);
    assert.deepEqual(server.requests, []);
    await user.add(server, [], trusting);

    const tunnels = [];
    const proxy = http.createServer().on("connect", ({ url }, near) => {
        tunnels.push(url);
        const far = net.connect(server.http.address().port, "127.0.0.1");
        near.write("HTTP/1.1 200 OK\r\n\r\n");
        near.on("error", () => {})
            .pipe(far.on("error", () => {}))
            .pipe(near);
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    t.after(() => proxy.close());
    const env = {
        NODE_EXTRA_CA_CERTS: cert,
        HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}`,
    };
    await assertPasses({ client: await connect(user, { env }) }, "get_time");
    assert.deepEqual(tunnels, []);
    await user.run(["approve", "calendar", "--url", "https://calendar.invalid/mcp", "--yes"], {
        env,
    });
    await assertPasses({ client: await connect(user, { env }) }, "get_time");
    assert.deepEqual([...new Set(tunnels)], ["calendar.invalid:443"]);
});

test(
    "only the http process of a remote server has libcurl",
    { skip: process.getuid() !== 0 && "confined processes hide their maps" },
    async (t) => {
        const withCurl = ({ client }) =>
            [client.gate.pid, ...descendants(client.gate.pid)].filter((pid) =>
                /libcurl/.test(proc(pid, "maps")),
            );
        assert.deepEqual(withCurl(await session(t, LEGACY)), []);
        const remote = await session(t, LEGACY, { host });
        const [bridge, ...others] = withCurl(remote);
        assert.deepEqual(others, []);
        assert.match(fs.readFileSync(`/proc/${bridge}/status`, "utf8"), /^Seccomp:\s+2$/m);
        remote.client.gate.kill("SIGKILL");
        await until("the http process to end", () => !fs.existsSync(`/proc/${bridge}`));
    },
);
