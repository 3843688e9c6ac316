// Peers that send too much, too little or the wrong thing.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { UNAPPROVED, inBothEras, pinned, session, tool, unpinned } from "./support/calendar.js";
import { Client, LEGACY } from "./support/client.js";
import {
    WHY,
    assertError,
    assertNothingUnapproved,
    assertPasses,
    assertRefused,
} from "./support/expect.js";
import { until, withTimeLimit } from "./support/wait.js";

const KIB = 1024;
const MIB = 1024 * KIB;
const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);
const log = { level: "info", data: "x".repeat(8 * KIB) };
const notice =
    JSON.stringify({ jsonrpc: "2.0", method: "notifications/message", params: log }) + "\n";
const manyTools = Array.from({ length: 50 }, (_, i) => tool(`tool_${i}`, "One of many."));

// How a listing can go wrong, and what the error must name.
const LIMITS = "pages=20,items=30,message=64KiB";
const BAD_LISTINGS = {
    "loops its cursor": [{ cursor: "loop" }, /cursor/],
    "never ends": [{ cursor: "endless" }, /`pages`/],
    "has too many items": [{ result: { tools: manyTools } }, /`items`/],
    "is too large": [{ result: { padding: "x".repeat(64 * KIB) } }, /`message`/],
    "is nested too deeply": [
        { raw: `{"jsonrpc":"2.0","id":$ID,"result":{"tools":${nested(2000)}}}\n` },
        /nest/,
    ],
};

inBothEras((revision) => {
    test("an oversized request gets an error, and the session goes on", async (t) => {
        const gate = await session(t, revision, { limits: "message=64KiB" });
        const large = gate.client.composeCall("list_events", { day: "x".repeat(300 * KIB) });
        assertError(await gate.client.exchange(JSON.stringify(large)), /`message`/);
        await assertPasses(gate, "list_events", { day: "x".repeat(60 * KIB) });
        assert.equal(gate.server.calls.length, 1);
    });

    test("a request nested too deeply gets an error, and the session goes on", async (t) => {
        const gate = await session(t, revision);
        const call = JSON.stringify(gate.client.composeCall("list_events", { day: "HERE" }));
        assertError(await gate.client.exchange(call.replace('"HERE"', nested(100000))), /nest/);
        await assertPasses(gate, "list_events", { day: JSON.parse(nested(1000)) });
        assert.equal(gate.server.calls.length, 1);
    });

    test("a result that cannot be passed on becomes an error for its call", async (t) => {
        const gate = await session(t, revision, { limits: "message=64KiB" });
        for (const [result, why] of [
            [`"${"x".repeat(300 * KIB)}"`, /`message`/],
            [nested(2000), /nest/],
        ]) {
            gate.server.on("tools/call", {
                raw: `{"jsonrpc":"2.0","id":$ID,"result":{"x":${result}}}\n`,
            });
            assertError(await gate.client.call("get_time"), why);
        }
        gate.server.on("tools/call");
        await assertPasses(gate, "get_time");
    });

    test("noise on the server's stdout is kept from the client", async (t) => {
        const before = `\x1b[2J${UNAPPROVED} is ready\n\n{"log":"${UNAPPROVED}"}\n[1]\n`;
        const on = { initialize: { before }, "tools/list": { before }, "tools/call": { before } };
        const gate = await session(t, revision, { script: { on } });
        await assertPasses(gate, "get_time");
        assertNothingUnapproved(gate.client);
        await gate.client.close();
        assert.match(gate.client.gate.errors, /pinlatch.*calendar/);
        assert.ok(!gate.client.gate.errors.includes("\x1b"));
    });

    test("neither a logged request nor a broken response is answered", async (t) => {
        const gate = await session(t, revision);
        gate.server.forget();
        gate.server.write('received {"jsonrpc":"2.0","id":"logged","method":"tools/call"}\n');
        gate.server.write('{"id":"logged","method":"GET"}\n');
        gate.server.write('{"jsonrpc":"2.0","id":"broken","method":7}\n');
        gate.client.write('{"jsonrpc":"2.0","error":7}\n');
        await assertPasses(gate, "get_time");
        const errors = (messages) => messages.filter(({ error }) => error).map(({ id }) => id);
        assert.deepEqual(errors(gate.server.received()), ["broken"]);
        assert.deepEqual(errors(gate.client.messages), []);
    });

    test("a listing that hangs refuses the call, and the session goes on", async (t) => {
        await withTimeLimit(500, async (ms) => {
            const gate = await session(t, revision, { limits: `listing=${ms}ms` });
            gate.server.on("tools/list", { hold: true });
            assert.match(await assertRefused(gate, WHY.listingFailed, "get_time"), /`listing`/);
            gate.server.on("tools/list");
            await assertPasses(gate, "get_time");
        });
    });

    test("a bad listing refuses the call, and the session goes on", async (t) => {
        const gate = await session(t, revision, { limits: LIMITS });
        for (const [what, [behaviour, why]] of Object.entries(BAD_LISTINGS)) {
            await t.test(`one that ${what}`, async () => {
                gate.server.on("tools/list", behaviour);
                assert.match(await assertRefused(gate, WHY.listingFailed, "get_time"), why);
                gate.server.on("tools/list");
                await assertPasses(gate, "get_time");
            });
        }
    });

    test("requests beyond the limit get an error", async (t) => {
        const { server, client } = await session(t, revision, { limits: "requests=4" });
        server.on("tools/call", { hold: true });
        const open = Array.from({ length: 4 }, () => client.call("get_time"));
        await server.receives("tools/call", 4);
        assertError(await client.call("get_time"), /`requests`/);
        server.on("tools/call");
        await Promise.all(open);
        await assertPasses({ client }, "get_time");
    });
});

test("a flood in place of a listing does not put off its deadline", async (t) => {
    for (const [what, flood] of Object.entries({ "one endless line": "x", noise: "noise\n" })) {
        await t.test(what, async (t) => {
            const { server, client } = await session(t, LEGACY, {
                limits: `${LIMITS},listing=500ms`,
            });
            server.on("tools/list", { flood });
            assert.match((await client.call("get_time")).result.content[0].text, WHY.listingFailed);
            assert.deepEqual(server.calls, []);
            await client.close();
            assert.ok(client.gate.errors.length < 64 * KIB, "the flood was copied to stderr");
        });
    }
});

test("a burst of notifications reaches the client whole", async (t) => {
    const { server, client } = await session(t);
    server.on("tools/call", { before: notice.repeat(1000) });
    await assertPasses({ client }, "get_time");
    assert.equal(client.received("notifications/message").length, 1000);
});

test("a flood towards a client that reads nothing comes to a stop", async (t) => {
    const { server, client } = await session(t);
    const [pid] = server.ownProcesses;
    const written = () =>
        Number(fs.readFileSync(`/proc/${pid}/io`, "utf8").match(/wchar: (\d+)/)[1]);
    client.stopReading();
    server.on("tools/call", { flood: notice });
    client.send(client.composeCall("get_time"));
    await until("the server to be held up", async () => {
        const before = written();
        await sleep(200);
        return before > MIB && written() === before;
    });
    assert.ok(written() < 32 * MIB);
    client.vanish();
    await server.ended();
});

test("add pins nothing from a server that misbehaves", async (t) => {
    for (const [what, method, behaviour, why, limits = LIMITS] of [
        ["hangs as it starts", "initialize", { hold: true }, /`start`/, "start=500ms"],
        ["floods", "initialize", { flood: "noise\n" }, /`start`/, "start=500ms"],
        ["its listing hangs", "tools/list", { hold: true }, /`listing`/, "listing=500ms"],
        ["dies", "tools/list", { exit: 3 }, /status 3/],
        ...Object.entries(BAD_LISTINGS).map(([what, row]) => [
            `its listing ${what}`,
            "tools/list",
            ...row,
        ]),
    ]) {
        await t.test(what, async (t) => {
            const { user, server } = unpinned(t, { legacyOnly: true, on: { [method]: behaviour } });
            assert.match((await user.add(server, ["--limit", limits], { status: 2 })).stderr, why);
            assert.throws(() => user.pin("calendar"), { code: "ENOENT" });
            await server.ended();
        });
    }
});

test("check gives no verdict on a server that it cannot list", async (t) => {
    const { user, server } = await pinned(t);
    const before = user.pinText("calendar");
    server.on("tools/list", { cursor: "loop" });
    for (const command of [["check"], ["diff", "calendar"], ["approve", "calendar", "--yes"]])
        assert.match((await user.run(command, { status: 2 })).output, /cursor/);
    assert.equal(user.pinText("calendar"), before);
});

test("limits can be set in the environment, and a wrong one is an error", async (t) => {
    const { user } = await pinned(t);
    const check = (limits) => user.run(["check"], { env: { PINLATCH_LIMITS: limits }, status: 2 });
    assert.match((await check("items=2")).output, /`items`/);
    assert.match((await check("items=0")).output, /takes a value above 0/);
    const client = new Client(user, "calendar", { flags: ["--limit", "nothing=1"] });
    assertError(await client.open(), /there is no limit `nothing`/);
});
