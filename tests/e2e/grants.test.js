// Giving grants, taking them back, and what happens when one cannot be honoured.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { connect, pinned, session, unpinned } from "./support/calendar.js";
import { MODERN } from "./support/client.js";
import { assertAnswered, assertPasses, assertWillNotServe } from "./support/expect.js";
import { Prober, echoAt, needsLandlock, put, py, withLandlock } from "./support/prober.js";
import { NO_NAMESPACES, User } from "./support/user.js";

const capabilities = { roots: {} };
const rootOf = (folder) => ({ uri: pathToFileURL(folder).href, name: path.basename(folder) });

test("a server that asks for roots gets its grants, the writable ones first", async (t) => {
    const { user, server } = unpinned(t);
    const books = user.folder("all my books");
    await user.add(server, ["--read", books, "--read", put(path.join(user.home, "a-file"))]);
    const client = await connect(user, { capabilities });
    const { result } = await server.ask("roots", "roots/list");
    assert.deepEqual(result, { roots: [rootOf(server.data), rootOf(books)] });
    await client.sync();
    assert.deepEqual(client.received("roots/list"), []);
});

for (const [how, flags, extra] of [
    ["", [], {}],
    [", even as an argument is stripped", ["--unknown-args", "strip"], { undeclared: 1 }],
]) {
    test(`the roots in a retried call become its grants${how}`, async (t) => {
        const { server, client } = await session(t, MODERN, { capabilities, flags });
        const response = await client.request("tools/call", {
            name: "list_events",
            inputResponses: { where: { roots: [rootOf("/elsewhere")] } },
            arguments: { day: "today", ...extra },
        });
        assertAnswered(response, "list_events", { day: "today" });
        const [{ params }] = server.calls;
        assert.deepEqual(params.inputResponses, { where: { roots: [rootOf(server.data)] } });
        assert.doesNotMatch(server.lines.join(), /undeclared|elsewhere/);
    });
}

test("a grant that cannot be given is an error, and the old pin still serves", async (t) => {
    const { user, server } = await pinned(t);
    const before = user.pinText("calendar");
    const link = path.join(user.root, "link");
    fs.symlinkSync(user.state, link);
    for (const [grant, why] of [
        [["--read", path.join(user.root, "absent")], /absent.*No such file/],
        [["--read", user.home], /pinlatch's own state/],
        [["--write", path.join(user.state, "log")], /pinlatch's own state/],
        [["--read", link], /pinlatch's own state/],
        [["--read", "/proc/sys"], /one of the sandbox's own folders/],
        [["--write", server.command[1]], /its pinned code, which cannot be written/],
        [["--net", "https://calendar.example/"], /--net https:/],
        [["--revoke", "net:calendar.example"], /no such grant/],
    ]) {
        const approve = ["approve", "calendar", ...grant, "--yes"];
        assert.match((await user.run(approve, { status: 2 })).stderr, why);
    }
    assert.equal(user.pinText("calendar"), before);
    await assertPasses({ client: await connect(user) }, "get_time");
});

test("a grant that has gone, or become a link, stops the launch until it is revoked", async (t) => {
    const { user, server } = unpinned(t);
    const books = user.folder("shelf/books");
    await user.add(server, ["--read", books]);
    const other = user.folder("other/books");

    fs.rmdirSync(books);
    await assertWillNotServe({ user, server }, /books.*No such file.*--revoke/, { status: 2 });
    for (const [target, link] of [
        [other, books],
        [path.dirname(other), path.dirname(books)],
    ]) {
        fs.rmSync(link, { recursive: true, force: true });
        fs.symlinkSync(target, link);
        await assertWillNotServe({ user, server }, /books now leads through a link/);
    }
    await user.run(["approve", "calendar", "--revoke", `read:${books}`, "--yes"]);
    await assertPasses({ client: await connect(user) }, "get_time");
});

test("--revoke takes back one grant or a whole kind, also from the running server", async (t) => {
    const user = new User(t);
    const [one, two] = ["one", "two"].map((name) => put(path.join(user.home, name)));
    const prober = await new Prober(user).start(["--read", one, "--read", two]);
    await prober.can(py`read(${one})`);

    await user.run(["approve", "prober", "--revoke", `read:${one}`, "--yes"]);
    assert.notDeepEqual(await prober.attempt(py`read(${one})`), { value: "as it was" });
    assert.equal(await prober.can(py`read(${two})`), "as it was");

    await user.run(["approve", "prober", "--revoke", "read", "--yes"]);
    await prober.connect();
    assert.notDeepEqual(await prober.attempt(py`read(${two})`), { value: "as it was" });
});

test("--local grants on this machine alone, and --shared goes back", async (t) => {
    const user = new User(t);
    const book = put(path.join(user.root, "book"));
    const prober = await new Prober(user).start();
    const shared = user.pinText("prober");
    for (const flags of [["--read", book], ["--no-sandbox"]]) {
        await user.run(["approve", "prober", "--local", ...flags, "--yes"]);
        await (await prober.connect()).can(py`read(${book})`);
        assert.equal(user.pinText("prober"), shared);

        await user.run(["approve", "prober", "--shared", "--yes"]);
        await (await prober.connect()).cannot(py`read(${book})`, "ENOENT");
    }
});

for (const sandbox of [[], ["--no-sandbox"]]) {
    const pin = sandbox.length ? "with no sandbox" : "in the sandbox";
    test(`new code of a pin ${pin} is previewed with no network, writes or secrets`, async (t) => {
        const user = new User(t);
        const { port } = await echoAt(t, 0, "127.0.0.1");
        const mark = path.join(user.folder("data"), "mark");
        const prober = new Prober(user, "prober", [
            py`tcp("localhost", ${port}).strip()`,
            py`write(${mark})`,
            "os.environ['NOTES_TOKEN'].startswith('Made-Up')",
        ]);
        user.env.NOTES_TOKEN = "Made-Up-0123456789-Value";
        await user.add(prober, [...sandbox, "--net", `localhost:${port}`, "--env", "NOTES_TOKEN"]);
        assert.ok(user.pinText("prober").includes(String.raw`\"hello\" null true`));

        fs.rmSync(mark);
        fs.appendFileSync(prober.script, "# A new version.\n");
        const review = await user.json(["diff", "prober"], { status: 1 });
        assert.match(JSON.stringify(review), /ECONNREFUSED EROFS false/);
        assert.ok(!fs.existsSync(mark));
    });
}

test("a server with a --net grant starts though freed memory is overwritten", async (t) => {
    const { user, server } = unpinned(t);
    user.env.MALLOC_PERTURB_ = "165";
    await user.add(server, ["--net", "calendar.example"]);
    await assertPasses({ client: await connect(user) }, "get_time");
});

const WAY_OUT = /no user namespaces here.*pinlatch doctor.*--local --no-sandbox/;

test("without namespaces, what Landlock cannot enforce is refused", needsLandlock(3), async (t) => {
    const { user, server } = await pinned(t);
    const wrap = NO_NAMESPACES;

    async function assertServes() {
        const client = await connect(user, { wrap });
        await assertPasses({ client }, "get_time");
        await client.close();
    }

    async function assertRefuses(why, inner = []) {
        await assertWillNotServe({ user, server }, why, { wrap: [...wrap, ...inner] });
        assert.match(JSON.stringify(user.records("launch.refused").at(-1)), WAY_OUT);
    }

    await assertServes();
    await assertRefuses(/takes Landlock ABI 3, where this kernel has 2/, withLandlock(2));
    await assertRefuses(/takes Landlock ABI 3, where this kernel has 0/, withLandlock(0));

    const repository = user.folder("data/calendar/.git");
    await assertRefuses(/cannot keep \S+\.git read-only/);
    fs.rmdirSync(repository);

    await user.run(["approve", "calendar", "--net", "calendar.example", "--yes"]);
    await assertRefuses(/cannot hold it to the hosts/);
    await user.run(["approve", "calendar", "--local", "--no-sandbox", "--yes"], { wrap });
    await assertServes();
});

test("without namespaces, an absent name is still guarded", needsLandlock(3), async (t) => {
    const user = new User(t);
    const prober = await new Prober(user).start([], { wrap: NO_NAMESPACES });
    const file = path.join(prober.data, ".mcp.json");
    await prober.call(py`write(${file})`);
    assert.equal((await user.recorded("guard.refused")).payload.path, file);
    assert.equal(await prober.client.gate.ended(), 1);
});
