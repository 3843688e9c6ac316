// Servers that treat ids loosely, in ways that the official SDKs' clients put up with.
import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { Client } from "./support/client.js";
import { add, nodeServer, say } from "./support/code.js";
import { assertError } from "./support/expect.js";
import { writeFiles } from "./support/files.js";
import { HostedServer } from "./support/hosted.js";
import { User } from "./support/user.js";

/** `answerId` is an expression of `id`. */
async function pinned(t, answerId) {
    const user = new User(t);
    const text = nodeServer('"ok"').replace('"2.0", id,', `"2.0", id: ${answerId},`);
    writeFiles(user.project, { "server.js": text });
    await add(user, ["node", "server.js"]);
    return user;
}

describe("ids", { concurrency: 2 }, () => {
    test("a server that reads them as 32-bit integers works", async (t) => {
        assert.equal(await say(await pinned(t, "id | 0")), "ok");
    });

    test("one that echoes them as strings works, also after a restart", async (t) => {
        const user = await pinned(t, "String(id)");
        const client = new Client(user, "tiny");
        await client.open();
        assert.equal((await client.call("say")).result.content[0].text, "ok");
        await user.run(["approve", "tiny", "--yes", "--env", "MODE=new"]);
        assert.equal((await client.call("say")).result.content[0].text, "ok");
        await client.close();
        for (const { id } of client.lines.map((line) => JSON.parse(line)))
            assert.ok(id === undefined || (typeof id === "number" && id < 1000), `id ${id}`);
    });

    test("such a server is never sent 5 and '5' at once, and any other server is", async (t) => {
        for (const [answerId, opening, refusals] of [
            ["String(id)", 1, 1],
            ["String(id)", "first", 1],
            ["id", 1, 0],
        ]) {
            const client = new Client(await pinned(t, answerId), "tiny");
            const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: {} };
            client.send({ jsonrpc: "2.0", id: opening, method: "initialize", params });
            await client.response(opening);
            client.send({ jsonrpc: "2.0", method: "notifications/initialized" });
            const call = (id) => JSON.stringify({ ...client.composeCall("say"), id }) + "\n";
            client.write(call(5) + call("5"));
            const answers = [await client.response(5), await client.response("5")];
            const refused = answers.filter(({ error }) => error);
            assert.equal(refused.length, refusals);
            for (const answer of refused) assertError(answer, /already in use.* as one id/);
            client.write(call(6));
            await client.response(6);
            client.write(call("6"));
            assert.equal((await client.response("6")).result.content[0].text, "ok");
            await client.close();
        }
    });

    test("a client cannot take an id that the gate has used", async (t) => {
        const user = new User(t);
        const server = new HostedServer(user, "hosted", {
            tools: [{ name: "day", inputSchema: { type: "object" } }],
        });
        await server.ready;
        await user.run(["add", "hosted", "--yes", "--url", server.url]);
        const client = new Client(user, "hosted");
        await client.open();
        await client.call("day");
        const ours = server.sent("tools/list").at(-1).message.id;
        for (const id of [ours, String(ours)]) {
            client.send({ ...client.composeCall("day"), id });
            assertError(await client.response(id), /already in use/);
        }
        client.send({ ...client.composeCall("day"), id: ours + 1000 });
        assert.equal((await client.response(ours + 1000)).error, undefined);
        await client.close();
    });

    test("the gate does not take an id that a client's open call has", async (t) => {
        const user = new User(t);
        const server = new HostedServer(user, "hosted", {
            tools: [{ name: "day", inputSchema: { type: "object" } }],
        });
        await server.ready;
        await user.run(["add", "hosted", "--yes", "--url", server.url]);
        const client = new Client(user, "hosted");
        await client.open();
        await client.call("day");
        const ours = () => server.sent("tools/list").at(-1).message.id;
        for (const spell of [Number, String]) {
            const next = ours() + 1;
            client.send({ ...client.composeCall("day"), id: spell(next) });
            assert.ok((await client.response(spell(next))).result.content);
            assert.equal(ours(), next + 1);
        }
        await client.close();
    });

    test("a remote server may echo them as strings", async (t) => {
        const user = new User(t);
        const server = new HostedServer(user, "tiny", {});
        const results = {
            initialize: {
                protocolVersion: "2025-06-18",
                capabilities: { tools: {} },
                serverInfo: { name: "tiny", version: "1" },
            },
            "tools/list": { tools: [{ name: "say", inputSchema: { type: "object" } }] },
            "tools/call": { content: [{ type: "text", text: "ok" }] },
        };
        server.intercept = ({ message }, response) => {
            if (message?.id === undefined) return response.writeHead(message ? 202 : 405).end();
            const result = results[message.method];
            const outcome = result ? { result } : { error: { code: -32601, message: "none" } };
            return response
                .writeHead(result ? 200 : 400, { "content-type": "application/json" })
                .end(JSON.stringify({ jsonrpc: "2.0", id: String(message.id), ...outcome }));
        };
        await server.ready;
        await user.run(["add", "tiny", "--yes", "--url", server.url]);
        assert.equal(await say(user), "ok");

        const client = new Client(user, "tiny");
        await client.open();
        assert.equal((await client.request("resources/list")).error.message, "none");
        await client.close();
    });
});
