// --arg rules hold real calls to the values that the user allows.
import assert from "node:assert/strict";
import { test } from "node:test";

import { connect, object, pinned, tool } from "./support/calendar.js";
import { assertPasses, assertRefused } from "./support/expect.js";

const NOT_ALLOWED = /a value that the user's rule does not allow/;
const string = { type: "string" };
const script = {
    tools: [
        tool("files.send", "Sends a file.", {
            url: string,
            path: string,
            mode: string,
            to: { type: "array", items: object({ id: string }) },
        }),
    ],
};
const approve = (...rules) => [
    "approve",
    "calendar",
    "--yes",
    ...rules.flatMap((rule) => ["--arg", rule]),
];

test("a call outside a rule never reaches the server", async (t) => {
    const { user, server } = await pinned(t, { script });
    const out = user.folder("home/project/out");
    const gate = { server, client: await connect(user) };
    await user.run(
        approve(
            "files.send.url=host:*.example.com",
            "files.send.path=folder:out",
            "files.send.mode=list:view,edit",
            "files.send.to[].id=pattern:[A-Z]+-[0-9]+",
        ),
    );
    assert.ok(
        user.pin("calendar").settings.args.includes("files.send.path=folder:${workspace}/out"),
    );
    const good = {
        url: "https://a.example.com/x",
        path: `${out}/a`,
        mode: "view",
        to: [{ id: "A-1" }],
    };
    await assertPasses(gate, "files.send", good);
    await assertPasses(gate, "files.send", {});
    for (const bad of [
        { url: "https://example.org/" },
        { path: `${out}/../secret` },
        { mode: "own" },
        { to: [{ id: "A-1" }, { id: "A-1\n" }] },
    ])
        await assertRefused(gate, NOT_ALLOWED, "files.send", { ...good, ...bad });
    const { payload } = user.records("authz.decision").at(-1);
    assert.deepEqual(
        [payload.reason, payload.detail],
        ["value-not-allowed", "files.send.to[].id=pattern:[A-Z]+-[0-9]+"],
    );

    const { changes } = await user.json(approve("files.send.mode="));
    assert.match(changes[0].widens[0], /a rule for an argument is gone/);
    await assertPasses(gate, "files.send", { mode: "own" });
});

test("a rule that could protect nothing is turned down", async (t) => {
    const { user } = await pinned(t, { script });
    const before = user.pinText("calendar");
    for (const [rule, why] of [
        ["files.sent.url=host:example.com", /no such tool/],
        ["files.send.uri=host:example.com", /no such argument/],
        ["files.send.url=colour:red", /host, folder, list or pattern/],
        ["files.send.url=pattern:(", /the pattern is faulty/],
        ["files.send.path=folder:absent", /cannot find absent/],
    ])
        assert.match((await user.run(approve(rule), { status: 2 })).stderr, why);
    assert.equal(user.pinText("calendar"), before);
});

test("an upgrade that takes a rule's argument away waits until the rule is settled", async (t) => {
    const { user, server } = await pinned(t, { script });
    await user.run(approve("files.send.url=host:example.com"));
    const before = user.pinText("calendar");
    server.change((script) => (script.tools[0].inputSchema = object({ link: string })));
    assert.match(
        (await user.run(approve(), { status: 1 })).stderr,
        /rule for files.send.url would do nothing/,
    );
    assert.equal(user.pinText("calendar"), before);
    await user.run(approve("files.send.url=", "files.send.link=host:example.com"));
    const gate = { server, client: await connect(user) };
    await assertPasses(gate, "files.send", { link: "https://example.com/" });
    await assertRefused(gate, NOT_ALLOWED, "files.send", { link: "https://example.org/" });
});
