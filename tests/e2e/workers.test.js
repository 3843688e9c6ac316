// A worker is the binary executed afresh. It is named for its role, and bounded.
// tests/unit/trusted/worker/worker.c has what happens at each bound.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { connect, pinned, unpinned } from "./support/calendar.js";
import { Claude } from "./support/claude.js";
import { binary } from "./support/environment.js";
import { assertPasses } from "./support/expect.js";
import { forksOf, proc, roleOf, statusNumber } from "./support/processes.js";
import { User } from "./support/user.js";
import { until } from "./support/wait.js";

/** Resolves once the worker is confined, which is the last thing that it does to itself. */
function workerOf(parent, role) {
    const filters = (pid) => statusNumber(pid, "Seccomp_filters");
    return until(`pinlatch-${role}`, () =>
        forksOf(parent).find((pid) => roleOf(pid) === role && filters(pid) > filters(parent)),
    );
}

const limitOf = (pid, name) => proc(pid, "limits").match(RegExp(`^Max ${name} +(\\w+)`, "m"))[1];

async function assertWorker(parent, role) {
    const pid = await workerOf(parent, role);
    assert.equal(proc(pid, "comm").trim(), `pinlatch-${role}`.slice(0, 15));
    assert.match(limitOf(pid, "address space"), /^\d+$/);
    return pid;
}

test("the gateway and egress are named for their roles, and bounded in memory", async (t) => {
    const { user } = await pinned(t, { flags: ["--net", "api.test"] });
    const client = await connect(user);
    await assertPasses({ client }, "get_time");
    for (const role of ["gateway", "egress"]) await assertWorker(client.gate.pid, role);
});

test("so is the skills server", async (t) => {
    const gate = new User(t).spawn([binary, "serve", "--skills"]);
    await assertWorker(gate.pid, "skills");
    gate.stdin.end();
    assert.equal(await gate.ended(), 0);
});

test("the observer is also bounded in processor time", async (t) => {
    const { user, server } = unpinned(t);
    server.on("initialize", { hold: true });
    const add = user.spawn([binary, "add", "calendar", "--yes", "--", ...server.command]);
    const observer = await assertWorker(add.pid, "observer");
    assert.match(limitOf(observer, "cpu time"), /^\d+$/);
    add.kill("SIGTERM");
    assert.equal(await add.ended(), 2);
});

test("a worker that is killed ends the session with a reason, and its server", async (t) => {
    const { user, server } = await pinned(t);
    const client = await connect(user);
    process.kill(await workerOf(client.gate.pid, "gateway"), "SIGKILL");
    assert.equal(await client.gate.ended(), 2);
    assert.match(client.gate.errors, /pinlatch-gateway: our confined process failed/);
    assert.equal(user.records("session.failed").length, 1);
    await server.ended();
});

test("a worker starts even after the program has been replaced", async (t) => {
    const { user, server } = unpinned(t);
    const copy = path.join(user.folder("bin"), "pinlatch");
    fs.copyFileSync(binary, copy);
    server.on("initialize", { hold: true });
    const args = ["add", "calendar", "--no-sandbox", "--yes", "--", ...server.command];
    const add = user.spawn([copy, ...args]);
    await server.receives("initialize");
    fs.rmSync(copy);
    fs.writeFileSync(copy, "#!/bin/sh\nexit 9\n", { mode: 0o755 });
    server.on("initialize");
    assert.equal(await add.ended(), 0, add.errors);
    assert.ok(server.starts.length > 1, "each start has its own observer");
});

test("a library is loaded only where it is called, and a broken one is a refusal", async (t) => {
    const claude = new Claude(t);
    const { user } = claude;
    await claude.pinned("pdf");
    const folder = user.folder("broken");
    fs.writeFileSync(path.join(folder, "libnettle.so.8"), "");
    const env = { LD_LIBRARY_PATH: folder };
    const broken = /^pinlatch: cannot load a library: .*libnettle\.so\.8/;

    assert.equal(await claude.runs("echo $'\\u00e9' é >é.txt", { env }), "");
    const use = { tool_name: "Skill", tool_input: { skill: "pdf" }, cwd: user.project };
    const hook = await claude.send({ hook_event_name: "PreToolUse", ...use }, { env });
    assert.equal(hook.status, 2);
    assert.match(hook.stderr, broken);

    const args = ["run", "pdf", "scripts/go.sh"];
    assert.match((await user.run(args)).stdout, /^went/);
    assert.match((await user.run(args, { env, status: 125 })).output, broken);
});
