// No secret comes to rest in a pin, in the state, or in a worker that has no use for it.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";

import { connect, pinned, session, tool, unpinned } from "./support/calendar.js";
import { LEGACY } from "./support/client.js";
import { plainOnly } from "./support/environment.js";
import { WHY, assertPasses, assertRefused, assertWillNotServe } from "./support/expect.js";
import { TOKEN, listen, opened } from "./support/listening.js";
import { descendants, proc } from "./support/processes.js";
import { TooSlow, withTimeLimit } from "./support/wait.js";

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

test("secrets in arguments are masked in the log, and a known one goes no further", async (t) => {
    const gate = await session(t, LEGACY, granted);
    const token = "ghp_" + "A1b2".repeat(9);
    await assertPasses(gate, "create_event", { place: { room: token } });
    await assertRefused(gate, /the value of a secret/, "create_event", { title: `a ${SECRET} b` });
    await assertRefused(gate, WHY.undeclared, "get_time", { [SECRET]: 1, password: "open sesame" });
    await gate.client.close();
    assert.ok(
        gate.user
            .runs()
            .flat()
            .some((line) => line.includes("a [CALENDAR_TOKEN, masked by pinlatch] b")),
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
        if (/start. limit/.test(output) && !output.includes("-----")) throw new TooSlow();
        assert.match(output, /-\$\{CALENDAR/);
        assert.ok(!output.includes(SECRET.slice(0, 8)), output);
    });
});

/** Every mapping of which the process has touched a page. */
function memoryOf(pid) {
    const fd = fs.openSync(`/proc/${pid}/mem`, "r");
    const parts = [];
    for (const mapping of proc(pid, "smaps").split(/^(?=[0-9a-f]+-[0-9a-f]+ )/m)) {
        const [, start, end] = mapping.match(/^([0-9a-f]+)-([0-9a-f]+)/);
        if (!/^(Rss|Swap):\s+[1-9]/m.test(mapping) || /\[(vvar|vsyscall)/.test(mapping)) continue;
        const [from, to] = [BigInt(`0x${start}`), BigInt(`0x${end}`)];
        const part = Buffer.alloc(Number(to - from));
        const count = fs.readSync(fd, part, 0, part.length, from);
        // A file's mapping may run past the end of the file.
        assert.ok(count === part.length || / \/\S/.test(mapping), mapping);
        parts.push(part);
    }
    fs.closeSync(fd);
    return Buffer.concat(parts);
}

/** Undefined, with the test skipped, for a user from whom a worker hides its memory. */
function workerMemory(t, ancestor, role) {
    const workers = descendants(ancestor).filter(
        (pid) => proc(pid, "cmdline") === `pinlatch-${role}\0`,
    );
    assert.equal(workers.length, 1);
    try {
        return memoryOf(workers[0]);
    } catch (error) {
        if (!["EACCES", "EPERM"].includes(error.code)) throw error;
        t.skip("only root can read a worker's memory");
    }
}

const held = (memory, texts) => texts.filter((text) => memory.includes(text));
const PROXY_PASSWORD = "Made-Up-Proxy-Password";

for (const hosts of [[], ["granted.test"]]) {
    test(`egress with ${hosts.length} hosts holds no granted secret`, plainOnly, async (t) => {
        const flags = [...granted.flags, ...hosts.flatMap((host) => ["--net", host])];
        const { user, server } = await pinned(t, { ...granted, flags });
        const https_proxy = `http://me:${PROXY_PASSWORD}@127.0.0.1:1`;
        const client = await connect(user, { env: { https_proxy } });
        await assertPasses({ client }, "get_time");
        assert.equal(server.starts[0].env.CALENDAR_TOKEN, SECRET);
        const egress = workerMemory(t, client.gate.pid, "egress");
        if (!egress) return;

        // The same search finds all three in the monitor, and in egress what egress needs.
        const sought = [SECRET, PROXY_PASSWORD, ...hosts];
        assert.deepEqual(held(memoryOf(client.gate.pid), sought), sought);
        assert.deepEqual(held(egress, sought), hosts.length ? [PROXY_PASSWORD, ...hosts] : []);
    });
}

test("a gateway holds its own server's secret, and no other's", plainOnly, async (t) => {
    const other = "Made-Up-Key-Of-Another-Server";
    const { user, server } = await pinned(t, granted);
    await (await connect(user, { env: { CALENDAR_TOKEN: other } })).close();
    const [marks] = Object.keys(user.files(`${user.state}/marks`));
    fs.renameSync(marks, `${user.state}/marks/other`);
    fs.mkdirSync(`${user.state}/subjects/other`);
    const client = await connect(user, { env: { OTHER_TOKEN: other } });
    const memory = workerMemory(t, client.gate.pid, "gateway");
    if (memory) assert.deepEqual(held(memory, [SECRET, other]), [SECRET]);
    await assertRefused({ client, server }, /value of a secret/, "create_event", { title: other });
});

test("the listener holds neither a subject's secret nor its own token", plainOnly, async (t) => {
    const { user, server } = await pinned(t, granted);
    const origin = "https://app.test";
    const listener = await listen(user, ["calendar", "--allow-origin", origin]);
    const idle = workerMemory(t, listener.pid, "listen");
    if (!idle) return;
    assert.deepEqual(held(idle, [SECRET, TOKEN, origin]), [origin]);

    await opened(listener);
    assert.equal(server.starts[0].env.CALENDAR_TOKEN, SECRET);
    assert.deepEqual(held(workerMemory(t, listener.pid, "listen"), [SECRET]), []);
    assert.deepEqual(held(memoryOf(listener.pid), [SECRET]), [SECRET]);
});

test("an http worker holds its own server's key, and no other", plainOnly, async (t) => {
    const other = "Made-Up-Key-Of-Another-Server";
    const { client } = await session(t, LEGACY, {
        host: {},
        flags: ["--header", "X-Api-Key: ${CALENDAR_TOKEN}"],
        env: { CALENDAR_TOKEN: SECRET, OTHER_TOKEN: other },
    });
    await assertPasses({ client }, "get_time");
    const http = workerMemory(t, client.gate.pid, "http");
    if (!http) return;
    assert.deepEqual(held(http, [SECRET, other]), [SECRET]);
    assert.deepEqual(held(memoryOf(client.gate.pid), [SECRET, other]), [SECRET, other]);
});
