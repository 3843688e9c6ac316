// Arguments that the approved schema does not declare do not reach the server.
import assert from "node:assert/strict";
import { test } from "node:test";

import { UNAPPROVED, inBothEras, object, session } from "./support/calendar.js";
import { WHY, assertAnswered, assertError, assertPasses, assertRefused } from "./support/expect.js";

const any = {};
const room = object({ room: any });
const tree = object({ name: any, child: { $ref: "#/$defs/tree" } });

// The schema, arguments that pass, and arguments that do not.
const CASES = {
    root: [room, { room: 1 }, { room: 1, [UNAPPROVED]: 1 }],
    root_with_no_properties: [{ type: "object" }, {}, { x: 1 }],
    other_case: [room, { room: 1 }, { Room: 1 }],
    nested: [object({ a: object({ b: room }) }), { a: { b: { room: 1 } } }, { a: { b: { x: 1 } } }],
    in_an_array: [
        object({ a: { type: "array", items: room } }),
        { a: [{ room: 1 }, { room: 2 }] },
        { a: [{ room: 1 }, { x: 1 }] },
    ],
    recursive_ref: [
        { ...tree, $defs: { tree } },
        { child: { child: { child: { name: 1 } } } },
        { child: { child: { child: { x: 1 } } } },
    ],
    any_of: [
        object({ a: { anyOf: [room, object({ url: any }), { type: "null" }] } }),
        { a: { url: 1 } },
        { a: { x: 1 } },
    ],
    all_of: [
        { type: "object", allOf: [room, object({ url: any })] },
        { room: 1, url: 1 },
        { x: 1 },
    ],
    explicitly_open: [
        object({ a: { ...room, additionalProperties: true } }),
        { a: { x: 1 } },
        { x: 1 },
    ],
    open_with_a_shape: [
        object({}, { additionalProperties: room }),
        { x: { room: 1 } },
        { x: { x: 1 } },
    ],
    shapeless_below_the_root: [object({ a: { type: "object" } }), { a: { x: { y: 1 } } }, { x: 1 }],
    pattern: [object({}, { patternProperties: { "^x-": any } }), { "x-a": 1 }, { "y-a": 1 }],
    wrong_type_and_range: [object({ n: { type: "integer", maximum: 1 } }), { n: "9" }, { m: 1 }],
};

inBothEras((revision) => {
    test("an undeclared argument is refused, at any depth", async (t) => {
        const tools = Object.entries(CASES).map(([name, [inputSchema]]) => ({ name, inputSchema }));
        const gate = await session(t, revision, { script: { tools } });
        for (const [name, [, declared, undeclared]] of Object.entries(CASES)) {
            await t.test(name, async () => {
                await assertPasses(gate, name, declared);
                await assertRefused(gate, WHY.undeclared, name, undeclared);
            });
        }
    });

    test("arguments may be absent, but are otherwise an object", async (t) => {
        const gate = await session(t, revision);
        assertAnswered(await gate.client.request("tools/call", { name: "get_time" }), "get_time");
        await assertRefused(gate, WHY.uncheckable, "get_time", [{ x: 1 }]);
        await assertRefused(gate, WHY.uncheckable, "get_time", '{"x":1}');
    });

    test("a prompt's arguments are checked too", async (t) => {
        const { server, client } = await session(t, revision);
        const get = (args) => client.request("prompts/get", { name: "plan_day", arguments: args });
        assertError(await get({ day: "monday", cc: "x" }), WHY.undeclared);
        assert.ok((await get({ day: "monday" })).result);
        assert.deepEqual(
            server.calls.map((call) => call.params.arguments),
            [{ day: "monday" }],
        );
    });

    test("--unknown-args strip forwards the declared arguments alone", async (t) => {
        const { client } = await session(t, revision, { flags: ["--unknown-args", "strip"] });
        const sent = {
            x: 1,
            title: "t",
            place: { y: 1, room: "r" },
            guests: [{ name: "n", z: 1 }],
        };
        const kept = { title: "t", place: { room: "r" }, guests: [{ name: "n" }] };
        assertAnswered(await client.call("create_event", sent), "create_event", kept);
    });
});
