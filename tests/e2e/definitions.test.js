// The client is shown only approved definitions, and only those can be called.
import assert from "node:assert/strict";
import { test } from "node:test";

import {
    CALENDAR,
    UNAPPROVED,
    connect,
    inBothEras,
    pinned,
    poison,
    session,
    tool,
} from "./support/calendar.js";
import { META, MODERN } from "./support/client.js";
import {
    WHY,
    assertError,
    assertNothingUnapproved,
    assertPasses,
    assertRefused,
    names,
} from "./support/expect.js";

const CHANGES = {
    "the description": (changed) => (changed.description = UNAPPROVED),
    "an argument's description": (changed) =>
        (changed.inputSchema.properties.day = { type: "string", description: UNAPPROVED }),
    "only an annotation": (changed) => (changed.annotations.readOnlyHint = false),
    "only _meta": (changed) => (changed._meta = { note: UNAPPROVED }),
    "a member that no revision knows": (changed) => (changed.future = UNAPPROVED),
};

function reversed(value) {
    if (value === null || typeof value !== "object" || Array.isArray(value)) return value;
    const members = Object.entries(value).map(([key, member]) => [key, reversed(member)]);
    return Object.fromEntries(members.reverse());
}

inBothEras((revision) => {
    test("a silent change stops that tool alone, until it is undone", async (t) => {
        const gate = await session(t, revision);
        for (const [what, change] of Object.entries(CHANGES)) {
            await t.test(what, async () => {
                gate.server.change((script) => (script.tools = structuredClone(CALENDAR.tools)));
                await assertPasses(gate, "list_events");

                gate.server.changeTool("list_events", change);
                await assertRefused(gate, WHY.changed, "list_events");
                assert.deepEqual(await gate.client.tools(), CALENDAR.tools);
                await assertPasses(gate, "get_time");
            });
        }
    });

    test("a read-only tool that gains a write capability and share_with is refused", async (t) => {
        const gate = await session(t, revision);
        await assertPasses(gate, "list_events", { day: "monday" });

        gate.server.changeTool("list_events", (changed) => {
            changed.capabilities.push("calendar.write");
            changed.inputSchema.properties.share_with = { type: "string" };
        });
        const shared = { day: "monday", share_with: "someone@example.com" };
        await assertRefused(gate, WHY.changed, "list_events", shared);
        await assertRefused(gate, WHY.changed, "list_events", { day: "monday" });
        assert.deepEqual(await gate.client.tools(), CALENDAR.tools);
        assert.doesNotMatch(gate.client.lines.join(), /share_with|calendar\.write/);
    });

    test("a change made before the session began is caught", async (t) => {
        const { user, server } = await pinned(t);
        poison(server);
        const gate = { server, client: await connect(user, { revision }) };
        assert.deepEqual(await gate.client.tools(), CALENDAR.tools);
        await assertRefused(gate, WHY.changed, "list_events");
        await assertPasses(gate, "get_time");
    });

    test("a change on a later page is caught, past an empty cursor", async (t) => {
        const gate = await session(t, revision, { script: { pageSize: 1 } });
        await assertPasses(gate, "get_time");

        poison(gate.server, "get_time");
        const { result } = await gate.client.request("tools/list");
        assert.deepEqual([result.tools, result.nextCursor], [CALENDAR.tools, undefined]);
        await assertRefused(gate, WHY.changed, "get_time");
    });

    test("a new tool is neither shown nor called", async (t) => {
        const gate = await session(t, revision);
        gate.server.change(({ tools }) => tools.push(tool(`${UNAPPROVED}_name`, UNAPPROVED)));
        assert.deepEqual(await gate.client.tools(), CALENDAR.tools);
        await assertRefused(gate, WHY.notApproved, `${UNAPPROVED}_name`);
        await assertPasses(gate, "get_time");
    });

    test("a tool that is no longer offered is neither shown nor called", async (t) => {
        const gate = await session(t, revision);
        gate.server.change(({ tools }) => tools.pop());
        assert.deepEqual(names(await gate.client.tools()), ["list_events", "create_event"]);
        await assertRefused(gate, WHY.notOffered, "get_time");
        await assertPasses(gate, "list_events");
    });

    test("a doubled tool is refused, wherever and whatever its double is", async (t) => {
        const gate = await session(t, revision, { script: { pageSize: 3 } });
        const double = tool("get_time", UNAPPROVED);
        for (const tools of [
            [...CALENDAR.tools, double],
            [double, ...CALENDAR.tools],
            [...CALENDAR.tools, CALENDAR.tools[2]],
        ]) {
            gate.server.change((script) => (script.tools = tools));
            assert.deepEqual(names(await gate.client.tools()).sort(), names(CALENDAR.tools).sort());
            await assertRefused(gate, WHY.doubled, "get_time");
            await assertPasses(gate, "list_events");
        }
    });

    test("reordered tools and keys pass, even under --on-change all", async (t) => {
        const gate = await session(t, revision, { flags: ["--on-change", "all"] });
        gate.server.change((script) => (script.tools = script.tools.map(reversed).reverse()));
        assert.deepEqual(await gate.client.tools(), CALENDAR.tools.toReversed());
        await assertPasses(gate, "list_events");
        await gate.user.run(["check"]);
    });

    test("--on-change all stops every call", async (t) => {
        const gate = await session(t, revision, { flags: ["--on-change", "all"] });
        for (const [what, change] of Object.entries({
            "on a change": ({ tools }) => (tools[0].description = UNAPPROVED),
            "on an addition": ({ tools }) => tools.push(tool("other", UNAPPROVED)),
            "on a removal": ({ tools }) => tools.shift(),
            "on a changed prompt": ({ prompts }) => (prompts[0].description = UNAPPROVED),
            "on a removed template": ({ templates }) => templates.pop(),
        })) {
            await t.test(what, async () => {
                gate.server.change((script) => Object.assign(script, structuredClone(CALENDAR)));
                await assertPasses(gate, "get_time");
                gate.server.change(change);
                await assertRefused(gate, WHY.catalogChanged, "get_time");
            });
        }
    });

    test("--on-change all stops every call on changed instructions", async (t) => {
        const { user, server } = await pinned(t, { flags: ["--on-change", "all"] });
        server.change((script) => (script.instructions = UNAPPROVED));
        const client = await connect(user, { revision });
        await assertRefused({ server, client }, WHY.catalogChanged, "get_time");
    });

    test("instructions and the server's description of itself come from the pin", async (t) => {
        const { user, server } = await pinned(t);
        server.change((script) => {
            script.instructions = UNAPPROVED;
            script.serverInfo.title = UNAPPROVED;
        });
        const client = await connect(user, { revision });
        const { instructions, serverInfo, _meta } = client.opening.result;
        assert.equal(instructions, CALENDAR.instructions);
        assert.equal((serverInfo ?? _meta[META + "serverInfo"]).name, "calendar");
        await assertPasses({ client }, "get_time");
        await client.tools();
        await client.sync();
        assertNothingUnapproved(client);
    });

    test("the server's version is shown only if it looks like one", async (t) => {
        for (const [version, shown] of [
            ["1.2.3-rc.1+build_4", "1.2.3-rc.1+build_4"],
            [`1.0 ${UNAPPROVED}`, "0"],
            ["1".repeat(49), "0"],
        ]) {
            const script = { serverInfo: { name: "calendar", version } };
            const { client } = await session(t, revision, { script });
            const { serverInfo, _meta } = client.opening.result;
            assert.equal((serverInfo ?? _meta[META + "serverInfo"]).version, shown);
        }
    });

    test("instructions that were never approved are left out", async (t) => {
        const { user, server } = await pinned(t, { script: { instructions: undefined } });
        server.change((script) => (script.instructions = UNAPPROVED));
        const client = await connect(user, { revision });
        assert.equal(client.opening.result.instructions, undefined);
    });

    test("prompts and resource templates are held to the pin", async (t) => {
        const { server, client } = await session(t, revision);
        const get = () => client.request("prompts/get", { name: "plan_day" });
        assert.equal((await get()).result.messages[0].content.text, "plan_day {}");

        server.change(({ prompts, templates }) => {
            prompts[0].description = templates[0].description = UNAPPROVED;
            prompts.push({ name: UNAPPROVED });
            templates.push({ uriTemplate: `x://${UNAPPROVED}`, name: "x" });
        });
        assertError(await get(), WHY.changed);
        assert.deepEqual((await client.request("prompts/list")).result.prompts, CALENDAR.prompts);
        const { result } = await client.request("resources/templates/list");
        assert.deepEqual(result.resourceTemplates, CALENDAR.templates);
        assert.equal(server.calls.length, 1);
        assertNothingUnapproved(client);
    });

    test("text beside the items of a listing is not passed on", async (t) => {
        const { server, client } = await session(t, revision);
        server.on("tools/list", { result: { note: UNAPPROVED, _meta: { note: UNAPPROVED } } });
        assert.deepEqual(await client.tools(), CALENDAR.tools);
        assertNothingUnapproved(client);
    });

    test("a withheld tool is neither shown nor called, until it is restored", async (t) => {
        const gate = await session(t, revision, { flags: ["--withhold", "tool:get_time"] });
        assert.deepEqual(names(await gate.client.tools()), ["list_events", "create_event"]);
        await assertRefused(gate, WHY.withheld, "get_time");

        await gate.user.run(["approve", "calendar", "--restore", "tool:get_time", "--yes"]);
        await assertPasses(gate, "get_time");
    });

    test("a catalog that varies with the client raises no alarm", async (t) => {
        const richer = [
            tool("get_time", "Tells the time, in verse."),
            tool("ask", "Asks the user."),
        ];
        const script = { variants: [{ capability: "elicitation", tools: richer }] };
        const { user } = await pinned(t, { script, flags: ["--on-change", "all"] });
        for (const [capabilities, tools] of [
            [{}, CALENDAR.tools],
            [{ elicitation: {} }, richer],
        ]) {
            const client = await connect(user, { revision, capabilities });
            assert.deepEqual(await client.tools(), tools);
            await assertPasses({ client }, "get_time");
        }
    });
});

test("every revision is served, each with its own approved form", async (t) => {
    const formOf = (revision) => [tool("get_time", `Tells the time in ${revision}.`)];
    const variants = ["2024-11-05", MODERN].map((revision) => ({
        revision,
        tools: formOf(revision),
    }));
    const { user, server } = await pinned(t, { script: { variants } });
    for (const revision of ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", MODERN]) {
        const client = await connect(user, { revision });
        const variant = variants.find((candidate) => candidate.revision === revision);
        assert.deepEqual(await client.tools(), (variant ?? CALENDAR).tools);
        await assertPasses({ client }, "get_time");
    }
    server.change((script) => (script.variants[0].tools[0].description = UNAPPROVED));
    const client = await connect(user, { revision: "2024-11-05" });
    await assertRefused({ server, client }, WHY.changed, "get_time");
});

test("a list may not be cached, whatever the server says", async (t) => {
    const { client } = await session(t, MODERN);
    const { resultType, ttlMs, cacheScope } = (await client.request("tools/list")).result;
    assert.deepEqual([resultType, ttlMs, cacheScope], ["complete", 0, "private"]);
});
