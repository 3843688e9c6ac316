// Each limit from both sides: what just fits passes, and one more is refused by name. All the while
// the kernel caps the gate's memory and processor time.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { Client } from "./support/client.js";
import { add } from "./support/code.js";
import { fixture, plainOnly, sanitized } from "./support/environment.js";
import { assertError, assertRefusal } from "./support/expect.js";
import { writeFiles } from "./support/files.js";
import { Index } from "./support/index.js";
import { confinedForksOf } from "./support/processes.js";
import { User } from "./support/user.js";

const MIB = 1 << 20;
const MESSAGE = 64 * MIB;

async function capped(t, buffers = 256 * MIB) {
    const user = new User(t);
    await user.run(["add", "sized", "--yes", "--", "node", fixture("sized/server.cjs")]);
    const client = new Client(user, "sized", {
        flags: ["--limit", `listing=10m,buffers=${buffers}`],
    });
    await client.open();
    // A waiting request is copied as it is sent on, so for a moment there are two of it.
    const caps = sanitized ? ["--cpu=60"] : ["--cpu=20", `--data=${2 * buffers + 8 * MIB}`];
    for (const pid of [client.gate.pid, ...confinedForksOf(client.gate.pid)])
        await user.exec(["prlimit", `--pid=${pid}`, ...caps]);
    return client;
}

function assertMade(response) {
    assert.equal(typeof response.result?.padding, "string", JSON.stringify(response).slice(0, 500));
}

/** A call whose `data` is the JSON that `fill` makes, given the length of the rest of the line. */
function callWith(client, fill) {
    const request = client.composeCall("make", { data: "HERE" });
    const line = JSON.stringify(request);
    client.write(line.replace('"HERE"', () => fill(line.length - '"HERE"'.length)) + "\n");
    return client.response(request.id);
}

const callOfSize = (client, bytes) =>
    callWith(client, (rest) => `"${"x".repeat(bytes - rest - 2)}"`);

test("message", plainOnly, async (t) => {
    const client = await capped(t);
    assertError(await callOfSize(client, MESSAGE + 1), /`message` limit of 64MiB/);
    assertMade(await callOfSize(client, MESSAGE));
    assertError(await client.call("make", { bytes: MESSAGE + 1 }), /`message` limit of 64MiB/);
    assertMade(await client.call("make", { bytes: MESSAGE }));
    assert.equal(client.lines.at(-1).length, MESSAGE);
});

test("buffers", plainOnly, async (t) => {
    const buffers = 32 * MIB; // the default would take seconds to fill
    const client = await capped(t, buffers);
    const zeros = (count) => callWith(client, () => `[${"0,".repeat(count)}0]`);
    assertError(await zeros(2 * MIB), /`buffers` limit/);
    assertMade(await zeros(MIB / 8));

    assertMade(await client.call("make", { hold: "listings" }));
    const calls = Array.from({ length: 16 }, () => callOfSize(client, buffers / 16));
    assertError(await calls.at(-1), /`buffers` limit/);
    await client.request("ping");
    const responses = await Promise.all(calls);
    responses.slice(0, 14).forEach(assertMade);
    for (const response of responses.filter(({ error }) => error))
        assertError(response, /`buffers` limit/);
});

test("nesting, items, pages and requests", async (t) => {
    const client = await capped(t);
    const nested = (depth) => callWith(client, () => "[".repeat(depth - 3) + "]".repeat(depth - 3));
    assertError(await nested(1025), /`nesting` limit/);
    assertMade(await nested(1024));
    assertError(await client.call("make", { nesting: 1025 }), /`nesting` limit/);
    assertMade(await client.call("make", { nesting: 1024 }));

    for (const [name, limit] of Object.entries({ items: 10_000, pages: 1000 })) {
        await t.test(name, async (t) => {
            const client = await capped(t);
            assertMade(await client.call("make", { [name]: limit }));
            assertMade(await client.call("make", { [name]: limit + 1 }));
            assertRefusal(await client.call("make"), RegExp(`\`${name}\` limit of ${limit}`));
        });
    }

    const hold = () => client.send(client.composeCall("make", { hold: "call" }));
    for (let open = 0; open < 1023; open++) hold();
    assertMade(await client.call("make"));
    hold();
    assertError(await client.call("make"), /`requests` limit/);
    client.vanish();
    client.gate.kill();
});

test("files and tree", async (t) => {
    const user = new User(t);
    const folder = writeFiles(path.join(user.project, "skill"), {
        "SKILL.md": "Tidies.\n",
        more: "",
    });
    fs.truncateSync(path.join(folder, "more"), MIB - "Tidies.\n".length);
    const scan = (limits, status) => user.run(["scan", "skill", "--limit", limits], { status });
    await scan(`files=2,tree=${MIB}`, 0);
    assert.match((await scan("files=1", 2)).stderr, /`files` limit of 1/);
    assert.match((await scan(`tree=${MIB - 1}`, 2)).stderr, /`tree` limit/);
});

test("install", plainOnly, async (t) => {
    const user = new User(t);
    const index = await new Index().listen();
    t.after(() => index.close());
    Object.assign(user.env, index.env);
    index.publishNpm({ name: "tiny-server", version: "1.0.0", bin: "main.js" }, { "main.js": "" });
    index.onFile = () => {};
    const flags = ["--limit", "install=300ms"];
    const { stderr } = await add(user, ["npx", "-y", "tiny-server"], flags, { status: 2 });
    assert.match(stderr, /`install` limit of 300ms/);
});
