// How a gate starts and ends, and that the server ends with it.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { connect, inBothEras, pinned, session, unpinned } from "./support/calendar.js";
import { Client } from "./support/client.js";
import { assertAnswered, assertError, assertPasses, assertWillNotServe } from "./support/expect.js";
import { descendants, proc } from "./support/processes.js";
import { NO_NAMESPACES } from "./support/user.js";
import { until } from "./support/wait.js";

inBothEras((revision) => {
    test("with no pin, the first request gets the reason", async (t) => {
        await assertWillNotServe(unpinned(t), /there is no pin of that name/, {
            revision,
            status: 2,
        });
    });

    test("a server that dies as it starts is reported to the client", async (t) => {
        const { user, server } = await pinned(t);
        for (const method of ["initialize", "server/discover"]) server.on(method, { exit: 3 });
        const client = new Client(user, "calendar", { revision });
        assertError(await client.open(), /calendar.*status 3/);
        assert.equal(await client.gate.ended(), 2);
    });

    test("a server that dies in a call leaves no request unanswered", async (t) => {
        const { server, client } = await session(t, revision);
        server.on("resources/read", { hold: true });
        server.on("tools/call", { exit: 3 });
        const open = [client.request("resources/read", { uri: "x:" }), client.call("get_time")];
        for (const response of await Promise.all(open)) assertError(response, /calendar.*status 3/);
        assert.equal(await client.gate.ended(), 2);
    });

    test("calls sent just before the end of input are answered", async (t) => {
        const { server, client } = await session(t, revision);
        const last = client.call("get_time");
        assert.equal(await client.close(), 0);
        assertAnswered(await last, "get_time");
        await server.ended();
    });
});

test("a program that has gone is reported to the client", async (t) => {
    const { user, server } = unpinned(t);
    const program = path.join(user.folder("bin"), "node");
    fs.symlinkSync(process.execPath, program);
    await user.add({ ...server, command: server.command.with(0, program) });
    fs.rmSync(program);
    await assertWillNotServe({ user, server }, /bin\/node.*No such file/, { status: 2 });
});

/** A zombie has ended: it may have been left to an init that reaps nothing. */
const hasEnded = (pid) => !/^State:\s+[^Z\s]/m.test(proc(pid, "status"));

const ENDINGS = {
    "the end of input": (gate) => gate.stdin.end(),
    SIGTERM: (gate) => gate.kill("SIGTERM"),
    SIGKILL: (gate) => gate.kill("SIGKILL"),
};

for (const [where, { flags, wrap }] of Object.entries({
    "among namespaces": { flags: ["--net", "calendar.example"] },
    "under Landlock alone": { wrap: NO_NAMESPACES },
    "with no sandbox": { flags: ["--no-sandbox"] },
})) {
    test(`${where}, no process outlives the gate, not even a stubborn child`, async (t) => {
        const { user, server } = await pinned(t, { flags });
        server.change((script) => (script.stubborn = true));
        for (const [how, end] of Object.entries(ENDINGS)) {
            await t.test(`on ${how}`, async () => {
                const client = await connect(user, { wrap });
                await assertPasses({ client }, "get_time");
                await until("the server's child", () => server.ownProcesses.length === 2);
                const all = descendants(client.gate.pid);
                assert.ok(server.processes.every((pid) => all.includes(pid)));

                end(client.gate);
                await until("every process to end", () => all.every(hasEnded));
            });
        }
    });
}

test("the process that reads messages is confined", async (t) => {
    const { server, client } = await session(t);
    await assertPasses({ client }, "get_time");
    const filters = (pid) => Number(proc(pid, "status").match(/^Seccomp_filters:\s+(\d+)/m)[1]);
    const monitor = client.gate.pid;
    const children = proc(monitor, `task/${monitor}/children`).trim().split(" ");
    const ours = children.filter((pid) => !server.processes.includes(pid));
    assert.ok(ours.some((pid) => filters(pid) > filters(monitor)));
});
