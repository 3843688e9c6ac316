// A remote server's pin, shared by a team.
import assert from "node:assert/strict";
import { test } from "node:test";

import { CALENDAR, connect, poison } from "./support/calendar.js";
import { plainOnly } from "./support/environment.js";
import { assertPasses } from "./support/expect.js";
import { HostedServer } from "./support/hosted.js";
import { founder } from "./support/team.js";

async function hosted(t, flags) {
    const author = await founder(t);
    const server = new HostedServer(author, "calendar", CALENDAR);
    author.env.TEAM = "blue";
    await author.add(server, flags);
    await author.commit();
    server.forget();
    return { author, server };
}

test("install accepts a pin that needs a variable or a login, and says so", async (t) => {
    const { author, server } = await hosted(t, ["--header", "X-Team: ${TEAM}"]);
    const mate = await author.cloned(t);
    await mate.run(["install", "--dry-run"], { env: { TEAM: "red" } });
    assert.match((await mate.run(["install", "--yes"])).stdout, /installed\n.*the variable TEAM/);
    assert.deepEqual(server.requests, []);

    mate.env.TEAM = "red";
    server.intercept = (_, response) =>
        response.writeHead(401, { "www-authenticate": "Bearer" }).end();
    assert.match((await mate.run(["install"])).stdout, /a login: run `pinlatch login calendar`/);
    const asked = await mate.atTerminal(["approve", "calendar"], {
        answers: ["n"],
        status: [1, 2],
    });
    assert.match(asked, /calendar wants a login. Log in now\?[^]*pinlatch login calendar/);

    server.intercept = undefined;
    assert.equal((await mate.run(["install"])).stdout, "calendar: ready\n");
    await assertPasses({ client: await connect(mate) }, "get_time");
});

test(
    "check exits 1 for a changed server, and 2 for one that cannot be reached",
    plainOnly,
    async (t) => {
        const { author, server } = await hosted(t);
        await author.run(["check"]);
        poison(server);
        await author.assertFails(["check"], /list_events/, 1);
        await server.stop();
        await author.assertFails(["check"], /calendar: the server failed/, 2);
        assert.match((await author.run(["install"])).stdout, /It needs its server to answer/);
    },
);

test("another URL or header widens, and the policy holds URLs", async (t) => {
    const { author, server } = await hosted(t, ["--header", "X-Team: ${TEAM}"]);
    for (const edit of [
        (source) => (source.url += "/other"),
        (source) => source.headers.push("X-More: ${HOME}"),
        (source) => source.headers.pop(),
    ]) {
        author.editPin("calendar", ({ source }) => edit(source));
        await author.assertFails(
            ["check", "--static", "--base", "HEAD"],
            /now has the URL .*\[widened\]\n.* 1 error,/,
        );
        await author.git("checkout", ".");
    }
    author.setPolicy({ sources: ["https://*"] });
    await author.assertFails(
        ["add", "other", "--yes", "--url", server.url],
        /not allow the source/,
    );
    await author.assertFails(["check"], /does not allow the source `url:http:\/\/127/);
    assert.deepEqual(server.requests, []);
    author.setPolicy({ sources: [server.origin] });
    await author.run(["check"]);
});
