// What hosted servers, the proxies before them and their logins do beside the specification.
import assert from "node:assert/strict";
import { test } from "node:test";

import { connect, pinned, session, unpinned } from "./support/calendar.js";
import { LEGACY } from "./support/client.js";
import { WHY, assertError, assertPasses, assertRefusal } from "./support/expect.js";
import { STREAM } from "./support/hosted.js";
import { until } from "./support/wait.js";

const host = {};
const gets = (server) => server.requests.filter(({ method }) => method === "GET");

test("a GET that is redirected to a home page takes no POST with it", async (t) => {
    const { user, server } = await pinned(t, { host });
    server.intercept = ({ method, url }, response) => {
        if (url === "/docs")
            return response.writeHead(200, { "content-type": "text/html" }).end("<p>");
        return method === "GET" && response.writeHead(302, { location: "/docs" }).end();
    };
    const client = await connect(user);
    await until("the home page's request", () => gets(server).length === 2);
    await assertPasses({ client }, "get_time");
});

test("a GET that wants a login is tried again, for when there is one", async (t) => {
    const { user, server } = await pinned(t, { host });
    server.intercept = ({ method }, response) => method === "GET" && response.writeHead(401).end();
    const client = await connect(user);
    await until("a second GET", () => gets(server).length > 1);
    await assertPasses({ client }, "get_time");
});

test("a session outlasts what a proxy answers while the server restarts", async (t) => {
    const gate = await session(t, LEGACY, { host });
    const { server, client } = gate;
    const outages = [
        [/404 Not Found/, (_, response) => response.writeHead(404).end()],
        [
            /503 Service/,
            ({ url }, response) =>
                response.writeHead(url === "/down" ? 503 : 302, { location: "/down" }).end(),
        ],
    ];
    for (const [why, intercept] of outages) {
        await assertPasses(gate, "get_time");
        server.intercept = intercept;
        server.forgetSessions();
        assert.match(assertRefusal(await client.call("get_time"), WHY.listingFailed), why);
        server.intercept = undefined;
    }
    await assertPasses(gate, "get_time");
    assert.equal(server.sent("tools/call").at(-1).url, "/mcp");
});

test("a call's own error is no lost session, though it speaks of one", async (t) => {
    const { server, client } = await session(t, LEGACY, { host });
    const error = { code: -32602, message: "session_id is required" };
    server.intercept = ({ message }, response) =>
        message?.method === "tools/call" &&
        response.writeHead(400).end(JSON.stringify({ id: message.id, error }));
    assert.deepEqual((await client.call("get_time")).error, error);
});

test("a notification that is answered with an open stream holds nothing up", async (t) => {
    const { user, server } = await pinned(t, { host });
    let stream;
    server.intercept = ({ message }, response) => {
        if (message?.method !== "notifications/initialized") return false;
        (stream = response.writeHead(200, STREAM)).flushHeaders();
        return true;
    };
    await assertPasses({ client: await connect(user) }, "get_time");
    assert.ok(stream);
    await until("the GET", () => gets(server).length);
});

test("a call whose answer has no stream left to come on is failed", async (t) => {
    const { user, server } = await pinned(t, { host });
    let listening;
    server.intercept = ({ method, message }, response) => {
        if (method === "GET") return (listening = response);
        return message?.method === "tools/call" && response.writeHead(202).end();
    };
    const client = await connect(user);
    const answer = client.call("get_time");
    await until("the call and the GET", () => listening && server.sent("tools/call").length);
    await client.sync();
    listening.writeHead(405).end();
    assertError(await answer, /405 Method Not Allowed|its answer is empty/);
});

test("a stream of a session that has gone is not resumed in the next", async (t) => {
    const { server, client } = await session(t, LEGACY, { host });
    let stream;
    server.intercept = ({ message }, response) =>
        message?.method === "tools/call" && (stream = response);
    const answer = client.call("get_time");
    await until("the call", () => stream);
    server.forgetSessions();
    await client.sync();
    stream.writeHead(200, STREAM).end("id: 1\nretry: 1\ndata:\n\n");
    assertError(await answer, /cut the stream/);
    assert.ok(!gets(server).some(({ headers }) => headers["last-event-id"]));
});

const TOKEN = "the-access-token";
const SECRET = "the-client-secret";

/** A server that is its own authorization server. Each of `quirks` replaces something of it. */
async function guarded(t, quirks) {
    const { user, server } = unpinned(t, {}, host);
    await server.ready;
    const { origin } = server;
    const { metadata, registered, refuse, issued = 200 } = quirks;
    user.env.BROWSER = "curl --silent --location";
    server.intercept = ({ url, headers, body, message }, response) => {
        const json = (status, value) => response.writeHead(status).end(JSON.stringify(value));
        const { pathname, searchParams } = new URL(url, origin);
        const form = new URLSearchParams(body);
        switch (pathname) {
            case quirks.resourceAt:
                return json(200, { resource: server.url, authorization_servers: [origin] });
            case "/.well-known/oauth-authorization-server":
                return json(200, {
                    issuer: origin,
                    authorization_endpoint: `${origin}/authorize`,
                    token_endpoint: `${origin}/token`,
                    registration_endpoint: `${origin}/register`,
                    code_challenge_methods_supported: ["S256"],
                    ...metadata,
                });
            case "/register":
                return json(201, {
                    ...message,
                    client_id: "id",
                    client_secret: SECRET,
                    ...registered,
                });
            case "/authorize": {
                const location = `${searchParams.get("redirect_uri")}?code=c&state=${searchParams.get("state")}`;
                return response.writeHead(302, { location }).end();
            }
            case "/token":
                return form.get("client_id") === "id" &&
                    (!quirks.wantsSecret || form.get("client_secret") === SECRET)
                    ? json(issued, { access_token: TOKEN })
                    : json(401, { error: "invalid_client" });
            case "/mcp":
                if (headers.authorization === `Bearer ${TOKEN}`) return false;
                return refuse ? refuse(response) : json(401, {});
            default:
                return json(404, {});
        }
    };
    return {
        user,
        server,
        login: (flags, options) =>
            user.run(["login", "calendar", "--url", server.url, ...flags], options),
    };
}

const naming = (address) => (response) =>
    response.writeHead(401, { "www-authenticate": `Bearer resource_metadata="${address}"` }).end();

const LOGINS = {
    "names its metadata by a path": { refuse: naming("/about"), resourceAt: "/about" },
    "names its metadata as it is known behind a proxy": {
        refuse: naming("http://calendar.invalid/about"),
        resourceAt: "/.well-known/oauth-protected-resource/mcp",
    },
    "offers Basic, and reads the client's id only from the form": {
        metadata: {
            token_endpoint_auth_methods_supported: ["client_secret_basic", "client_secret_post"],
        },
    },
    "gives a secret, and does not say how to send it": {
        registered: { token_endpoint_auth_method: undefined },
        wantsSecret: true,
    },
    "issues tokens with 201": { issued: 201 },
    "lists more than a mebibyte for strangers": {
        refuse: (response) => response.end(" ".repeat(2 << 20)),
    },
};

for (const [what, quirks] of Object.entries(LOGINS))
    test(`a login completes where the server ${what}`, async (t) => {
        const { user, server, login } = await guarded(t, quirks);
        await login([]);
        await user.add(server);
    });

test("metadata that is only at an address with no TLS is not fetched", async (t) => {
    const { login } = await guarded(t, { refuse: naming("http://calendar.invalid/about") });
    assert.match((await login([], { status: 2 })).stderr, /calendar\.invalid.*loopback only/);
});

test("a challenge that comes with 403 asks for a login too", async (t) => {
    const refuse = (response) =>
        response.writeHead(403, { "www-authenticate": 'Bearer error="invalid_token"' }).end();
    const { user, server } = await guarded(t, { refuse });
    assert.match(
        (await user.add(server, [], { status: 2 })).stderr,
        /403 Forbidden, and wants a login/,
    );
    await user.run(["login", "calendar"]);
    await user.add(server);
});

test("metadata that names another issuer is taken only if the user names it too", async (t) => {
    const issuer = "https://login.calendar.invalid";
    const { user, server, login } = await guarded(t, { metadata: { issuer } });
    for (const flags of [[], ["--issuer", `${issuer}/other`]])
        assert.match(
            (await login(flags, { status: 1 })).stderr,
            /another issuer.*trust \S+\/token .*--issuer/,
        );
    assert.ok(!server.requests.some(({ url }) => url === "/register"));
    await login(["--issuer", issuer]);
    await user.add(server);
});
