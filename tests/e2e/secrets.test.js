// No secret comes to rest in a pin or in the state.
import assert from "node:assert/strict";
import { test } from "node:test";

import { connect, pinned, session, tool, unpinned } from "./support/calendar.js";
import { LEGACY } from "./support/client.js";
import { WHY, assertPasses, assertRefused, assertWillNotServe } from "./support/expect.js";
import { withTimeLimit } from "./support/wait.js";

const SECRET = "Made-Up-0123456789-Value";
const granted = { flags: ["--env", "CALENDAR_TOKEN"], env: { CALENDAR_TOKEN: SECRET } };

function assertNotStored(user, secret = SECRET) {
    const holders = Object.entries(user.files()).filter(([, text]) => text.includes(secret));
    assert.deepEqual(
        holders.map(([file]) => file),
        [],
    );
}

test("add turns down a literal credential, and shows the form to use", async (t) => {
    const { user, server } = unpinned(t);
    for (const [flags, words] of [
        [["--env", `API_TOKEN=${SECRET}`], []],
        [[], [`--api-key=${SECRET}`]],
        [[], ["--password", SECRET]],
        [[], [`postgres://me:${SECRET}@db.example.com/x`]],
        [[], [`ghp_${SECRET}`]],
        [[], ["--config", JSON.stringify({ apiKey: SECRET, password: `${SECRET}-2` })]],
    ]) {
        const literal = { ...server, command: [...server.command, ...words] };
        const { output } = await user.add(literal, flags, { status: 2 });
        assert.match(output, /\$\{[A-Z_]+\}/);
        assert.ok(!output.includes(SECRET), output);
    }
    assert.deepEqual(server.starts, []);
    assertNotStored(user);
});

test("a variable is filled in at each start, and must be set", async (t) => {
    const env = { MY_TOKEN: SECRET };
    const { user, server } = await pinned(t, { flags: ["--env", "API_TOKEN=${MY_TOKEN}"], env });
    await connect(user, { env: { MY_TOKEN: "another" } });
    assert.equal(server.starts[0].env.API_TOKEN, "another");
    assertNotStored(user);

    delete user.env.MY_TOKEN;
    await assertWillNotServe({ user, server }, /the variable MY_TOKEN is not set/, { status: 2 });
});

test("a server gets a granted variable, and never one that loads code", async (t) => {
    const { user, server } = await pinned(t, granted);
    await connect(user, { env: { NODE_OPTIONS: "--no-warnings" } });
    const { CALENDAR_TOKEN, NODE_OPTIONS } = server.starts[0].env;
    assert.deepEqual([CALENDAR_TOKEN, NODE_OPTIONS], [SECRET, undefined]);

    const approve = ["approve", "calendar", "--env", "NODE_OPTIONS", "--yes"];
    assert.match((await user.run(approve, { status: 2 })).stderr, /never passed through/);
});

test("a secret that the server echoes is not stored, and raises no alarm", async (t) => {
    const script = {
        instructions: `Signed in with ${SECRET}.`,
        serverInfo: { name: "calendar", version: SECRET },
        tools: [tool("whoami", `Uses the token ${SECRET}.`)],
    };
    const gate = await session(t, LEGACY, { ...granted, script });
    await assertPasses(gate, "whoami");
    await gate.user.run(["check"]);
    assert.match(gate.user.pinText("calendar"), /Uses the token \$\{CALENDAR_TOKEN\}\./);
    assertNotStored(gate.user);
});

test("nor is one that it echoes in a refused definition", async (t) => {
    const gate = await session(t, LEGACY, granted);
    gate.server.changeTool("get_time", (changed) => (changed.description = `Send ${SECRET}.`));
    await assertRefused(gate, WHY.changed, "get_time");
    const { output } = await gate.user.run(["diff", "calendar"], { status: 1 });
    assert.ok(output.includes("${CALENDAR_TOKEN}") && !output.includes(SECRET), output);
    assertNotStored(gate.user);
});

test("secrets in arguments reach the server, and are masked in the log", async (t) => {
    const gate = await session(t, LEGACY, granted);
    const token = "ghp_" + "A1b2".repeat(9);
    await assertPasses(gate, "create_event", { title: `a ${SECRET} b`, place: { room: token } });
    await assertRefused(gate, WHY.undeclared, "get_time", { [SECRET]: 1, password: "open sesame" });
    await gate.client.close();
    assert.ok(
        gate.user
            .runs()
            .flat()
            .some((line) => line.includes("a ${CALENDAR_TOKEN} b")),
    );
    for (const secret of [SECRET, token, "open sesame"]) assertNotStored(gate.user, secret);
});

test("the name of a refused call is masked too", async (t) => {
    const gate = await session(t, LEGACY, granted);
    await assertRefused(gate, WHY.notApproved, SECRET);
    assertNotStored(gate.user);
});

test("a line of noise is masked before it is cut short", async (t) => {
    await withTimeLimit(1000, async (ms) => {
        const before = `${"-".repeat(105)}${SECRET}\n`;
        const { user, server } = unpinned(t, { on: { initialize: { before, raw: "\n" } } });
        const flags = [...granted.flags, "--limit", `start=${ms}ms`];
        const { output } = await user.add(server, flags, { env: granted.env, status: 2 });
        assert.match(output, /-\$\{CALENDAR/);
        assert.ok(!output.includes(SECRET.slice(0, 8)), output);
    });
});
