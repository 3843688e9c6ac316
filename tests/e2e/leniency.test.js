// What an official SDK's client can use, `add` can pin.
import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { CALENDAR, connect, object, pinned, session, unpinned } from "./support/calendar.js";
import { LEGACY } from "./support/client.js";
import { WHY, assertPasses, assertRefused } from "./support/expect.js";
import { TooSlow, withTimeLimit } from "./support/wait.js";

const script = { legacyOnly: true };
const names = ({ result }) => result.tools.map(({ name }) => name);

describe("a server", { concurrency: 2 }, () => {
    test("whose last page has a cursor is listed whole, and once", async (t) => {
        const on = { "tools/list": { result: { nextCursor: "8" } } };
        const paged = { ...script, pageSize: CALENDAR.tools.length, on };
        const gate = await session(t, LEGACY, { script: paged });
        const { tools } = CALENDAR;
        const lastPages = [
            { nextCursor: "8" }, // and then empty pages, with the same cursor
            { nextCursor: "8", tools },
            { nextCursor: "", tools },
        ];
        for (const result of lastPages) {
            gate.server.on("tools/list", { result });
            const listed = await gate.client.request("tools/list");
            assert.deepEqual(names(listed), names({ result: CALENDAR }));
            await assertPasses(gate, "get_time");
        }
        gate.server.on("tools/list", { cursor: "loop" });
        await assertRefused(gate, WHY.listingFailed, "get_time");
    });

    test("that answers a revision with an error is pinned by one that it has", async (t) => {
        const on = { initialize: { error: { code: -32602, message: "Unsupported version" } } };
        const variants = [{ revision: "2025-03-26", on: {} }];
        const { user } = await pinned(t, { script: { ...script, on, variants } });
        const revisions = user.pin("calendar").captures.map(({ protocol }) => protocol.negotiated);
        assert.deepEqual(revisions, ["2025-03-26", "2025-03-26"]);
        await assertPasses({ client: await connect(user, { revision: "2025-03-26" }) }, "get_time");

        const never = unpinned(t, { ...script, on });
        const { stderr } = await never.user.add(never.server, [], { status: 2 });
        assert.match(stderr, /answered initialize with error -32602.*Unsupported version/);
    });

    test("that quits over a capability is pinned as other clients see it", async (t) => {
        const variants = [{ capability: "tasks", on: { initialize: { exit: 1 } } }];
        const gate = await session(t, LEGACY, { script: { ...script, variants } });
        await assertPasses(gate, "get_time");
    });

    test("that never answers for templates, or chokes on a capability, is pinned", async (t) => {
        const on = { "resources/templates/list": { raw: "\n" } };
        const nonsense = { raw: '{"id":$ID,"error":1}\n' };
        const variants = [{ capability: "tasks", on: { initialize: nonsense } }];
        await withTimeLimit(1000, async (ms) => {
            const { user, server } = unpinned(t, { ...script, on, variants });
            const limit = ["--limit", `listing=${ms}ms`];
            const { stderr } = await user.add(server, limit, { status: [0, 2] });
            if (stderr.includes("`listing` limit")) throw new TooSlow(stderr);
            await assertPasses({ client: await connect(user) }, "get_time");
        });
    });

    test("gets its cookies back, within one session of ours", async (t) => {
        const { user, server } = unpinned(t, script, {});
        const atHandshake = [];
        server.intercept = ({ message, headers }, response) => {
            if (message?.method !== "initialize")
                return headers.cookie !== "node=a" && response.writeHead(400).end();
            atHandshake.push(headers.cookie);
            response.setHeader("set-cookie", ["node=a", "other=b; Domain=example.com"]);
            return false;
        };
        await server.ready;
        await user.add(server);
        await assertPasses({ client: await connect(user) }, "get_time");
        assert.deepEqual([...new Set(atHandshake)], [undefined]);
    });

    test("whose schema omits an argument is given that one by --allow-arg", async (t) => {
        const inputSchema = object({ place: object({ room: {} }) });
        const tools = ["cards.get", "other"].map((name) => ({ name, inputSchema }));
        tools.push({ name: "blank", inputSchema: { $schema: "draft-07" } });
        const gate = await session(t, LEGACY, { script: { ...script, tools } });
        const { user } = gate;
        const approve = (flags, status) =>
            user.json(["approve", "calendar", "--yes", ...flags], { status });
        const before = user.pinText("calendar");
        await assertRefused(gate, WHY.undeclared, "cards.get", { id: 7 });
        const { result } = await gate.client.call("blank", { id: 7 });
        assert.match(result.content[0].text, /schema is blank.*--allow-arg TOOL\.ARGUMENT/);

        for (const [wrong, why] of [
            ["absent.id", /offers no tool `absent`/],
            ["cards.get.*", /must be TOOL\.NAME/],
        ]) {
            const command = ["approve", "calendar", "--yes", "--allow-arg", wrong];
            assert.match((await user.run(command, { status: 2 })).stderr, why);
        }
        const flags = ["--arg", "cards.get.id=list:7", "--allow-arg", "cards.get.id"];
        const { changes } = await approve(flags);
        assert.match(JSON.stringify(changes[0]), /allow_args.*schema does not declare/);
        await assertPasses(gate, "cards.get", { id: 7 });
        await assertRefused(gate, /user's rule/, "cards.get", { id: 8 });
        await assertRefused(gate, WHY.undeclared, "cards.get", { id: 7, cc: 1 });
        await assertRefused(gate, WHY.undeclared, "cards.get", { place: { id: 7 } });
        await assertRefused(gate, WHY.undeclared, "other", { id: 7 });

        await approve(["--restore", "cards.get.id", "--arg", "cards.get.id="]);
        assert.equal(user.pinText("calendar"), before);
        await assertRefused(gate, WHY.undeclared, "cards.get", { id: 7 });
    });
});
