// Each of our processes that reads a peer's bytes is confined before it does, or does not run.
// The unit tests of confine.c have what each confinement denies.
import assert from "node:assert/strict";
import { test } from "node:test";

import { CALENDAR, connect, pinned, unpinned } from "./support/calendar.js";
import { fixture } from "./support/environment.js";
import { assertPasses } from "./support/expect.js";
import { writeFiles } from "./support/files.js";
import { HostedServer } from "./support/hosted.js";
import { TOKEN } from "./support/listening.js";
import { confinedForksOf, forksOf } from "./support/processes.js";
import { User } from "./support/user.js";

const NO_SECCOMP = ["python3", fixture("old-kernel/seccomp.py")];

async function assertNeedsSeccomp(user, args, options) {
    const { output } = await user.run(args, { wrap: NO_SECCOMP, status: 2, ...options });
    assert.match(output, /cannot confine/);
}

test("in a session, only the monitor and the reaper are not confined", async (t) => {
    const { user } = await pinned(t, { flags: ["--net", "api.test"] });
    const client = await connect(user);
    await assertPasses({ client }, "get_time");
    assert.equal(confinedForksOf(client.gate.pid).length, 2, "the gateway and egress");
    assert.equal(forksOf(client.gate.pid).length, 3);
});

test("a remote server is heard only by confined processes", async (t) => {
    const user = new User(t);
    const server = new HostedServer(user, "calendar", CALENDAR);
    await server.ready;
    const add = ["add", "calendar", "--url", server.url, "--yes"];
    await assertNeedsSeccomp(user, add);
    assert.equal(server.connections, 0);

    await user.run(add);
    const client = await connect(user);
    await assertPasses({ client }, "get_time");
    assert.equal(confinedForksOf(client.gate.pid).length, 2, "the gateway and http");
});

test("without seccomp there is no observer, gateway or listener, even with --no-sandbox", async (t) => {
    const { user, server } = unpinned(t);
    const add = ["add", "calendar", "--no-sandbox", "--yes", "--", ...server.command];
    await assertNeedsSeccomp(user, add);
    assert.deepEqual(server.lines, []);
    await user.run(add);
    await assertNeedsSeccomp(user, ["serve", "calendar"]);
    const env = { PINLATCH_LISTEN_TOKEN: TOKEN };
    await assertNeedsSeccomp(user, ["serve", "calendar", "--listen=0"], { env });
});

test("without seccomp there is no reader or skills server", async (t) => {
    const user = new User(t);
    writeFiles(user.project, { "tidy/SKILL.md": "Tidies.\n" });
    for (const args of [
        ["scan", "tidy"],
        ["serve", "--skills"],
    ]) {
        await user.run(args);
        await assertNeedsSeccomp(user, args);
    }
});
