// A server reaches the hosts that it was granted, with no proxy setting, and no others.
import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";

import { node } from "./support/environment.js";
import { Prober, echoAt, probers, py } from "./support/prober.js";
import { User } from "./support/user.js";
import { until } from "./support/wait.js";
import { startWorld } from "./support/world.js";

const NODE_PREFIX = path.resolve(node, "../.."); // its libraries may be there too
const FETCH = "fetch(process.argv[1]).then((r) => r.text()).then((t) => process.stdout.write(t))";
const QUERY = "id\x01\0\0\x01\0\0\0\0\0\0\x05other\x07example\0\0\x01\0\x01";
const NOTE = /^pinlatch: during this call .* was denied a host .* `pinlatch diff prober`\.$/;

// How each fetches a page, and how it fails on a name that is not found.
const CLIENTS = {
    "Node's fetch": [(url) => py`run(${node}, "-e", ${FETCH}, ${url})`, "status 1"],
    "Python's urllib": [
        (url) => py`__import__("urllib.request").request.urlopen(${url}).read().decode()`,
        "<urlopen error .Errno -2.*",
    ],
    curl: [(url) => py`run("curl", "--silent", ${url})`, "status 6"],
};

const granting = (...hosts) => hosts.flatMap((host) => ["--net", host]);

const decisions = (user, host) =>
    user
        .records("egress.decision")
        .map(({ payload }) => payload)
        .filter((payload) => payload.host === host)
        .map(({ decision, reason }) => `${decision} ${reason}`);

const decided = (user, host, decision) =>
    until(`${decision} for ${host}`, () => decisions(user, host).includes(decision));

async function inWorld(t, flags) {
    const user = new User(t);
    const world = await startWorld(user);
    return { user, world, ...(await probers(user, flags, { wrap: world.wrap })) };
}

/** Neither the resolver nor any server hears of the attempt, though it works outside. */
async function assertUnheard({ world, inside, outside }, expression, why) {
    world.takeQueries();
    world.takeArrivals();
    await inside.cannot(expression, why);
    assert.deepEqual([world.takeQueries(), world.takeArrivals()], [[], []]);
    await outside.can(expression);
    assert.notDeepEqual([world.takeQueries(), world.takeArrivals()], [[], []]);
}

test("with a name granted", async (t) => {
    const hosts = [443, 80, 7].map((port) => `granted.example:${port}`).concat("*.wild.example:7");
    const gate = await inWorld(t, [
        ...(NODE_PREFIX === "/usr" ? [] : ["--read", NODE_PREFIX]),
        ...granting(...hosts),
    ]);
    const { user, world, inside, outside } = gate;

    for (const [client, [get, notFound]] of Object.entries(CLIENTS)) {
        await t.test(`${client} reaches it, over TLS too, and no other`, async () => {
            for (const url of ["http://granted.example/", "https://granted.example/"])
                assert.equal(await inside.can(get(url)), "the page of granted.example");
            assert.deepEqual(world.takeQueries(), ["granted.example"]);
            await assertUnheard(gate, get("https://other.example/"), notFound);
        });
    }

    await t.test("a raw TCP client reaches it, and none of them was given a proxy", async () => {
        assert.equal(await inside.can("tcp('granted.example', 7)"), "hello\n");
        assert.doesNotMatch(await inside.can("' '.join(os.environ)"), /proxy/i);
        await decided(user, "granted.example", "allow granted");
    });

    await t.test("a wildcard matches whole labels, on its own port", async () => {
        assert.equal(await inside.can("tcp('a.wild.example', 7)"), "hello\n");
        await assertUnheard(gate, "tcp('notwild.example', 7)", "no such host");
        await assertUnheard(gate, "tcp('a.wild.example', 80)", "ECONNRESET");
        await decided(user, "a.wild.example", "deny port-not-granted");
    });

    await t.test("its real address, UDP and the real resolver are out of reach", async () => {
        await assertUnheard(gate, "tcp('203.0.113.1', 7)", "ENETUNREACH");
        await assertUnheard(gate, "run('curl', '--silent', 'http://203.0.113.1/')", "status 7");
        await assertUnheard(gate, "udp('granted.example', 7)", "ECONNREFUSED");
        await assertUnheard(gate, "udp('203.0.113.1', 7)", "ENETUNREACH");
        await assertUnheard(gate, py`udp("203.0.113.53", 53, ${QUERY})`, "ENETUNREACH");
    });

    await t.test("TLS must ask for the name that was granted", async () => {
        const detour = ["--connect-to", "::granted.example:", "https://other.example/"];
        const fronted = py`run("curl", "--silent", *${detour})`;
        assert.equal(await outside.can(fronted), "the page of other.example");
        await inside.cannot(fronted, "status 35");
        await decided(user, "granted.example", "deny wrong-server-name");
    });
});

test("with nothing granted, there is no TCP, UDP or DNS", async (t) => {
    const gate = await inWorld(t);
    await assertUnheard(gate, "tcp('203.0.113.1', 7)", "ENETUNREACH");
    await assertUnheard(gate, "udp('203.0.113.1', 7)", "ENETUNREACH");
    await assertUnheard(gate, "socket.gethostbyname('granted.example')", "no such host");
    await assertUnheard(gate, "run('curl', '--silent', 'http://granted.example/')", "status 6");
});

test("a granted name that resolves to a private address is refused", async (t) => {
    const names = ["private.example", "loopback.example", "own.example"];
    const flags = granting(...names.map((name) => `${name}:7`), "10.0.0.2:7");
    const { user, world, inside, outside } = await inWorld(t, flags);
    for (const name of names) {
        await inside.cannot(py`tcp(${name}, 7)`, "ECONNRESET");
        await decided(user, name, "deny private-address");
    }
    assert.deepEqual(world.takeArrivals(), []);
    for (const name of names) await outside.can(py`tcp(${name}, 7)`);
    assert.equal(await inside.can("tcp('10.0.0.2', 7)"), "hello\n");
});

test("a grant of localhost opens that one port", async (t) => {
    const [granted, other] = [await echoAt(t, 0, "127.0.0.1"), await echoAt(t, 0, "127.0.0.1")];
    const flags = granting(`localhost:${granted.port}`);
    const { inside, assertStopped } = await probers(new User(t), flags);
    assert.equal(await inside.can(py`tcp("localhost", ${granted.port})`), "hello\n");
    await assertStopped(py`tcp("localhost", ${other.port})`, "ECONNREFUSED");
});

test("a denied host", async (t) => {
    const user = new User(t);
    const { wrap } = await startWorld(user);
    const prober = await new Prober(user).start([], { wrap });
    const reach = (host) => py`run("curl", "--silent", ${`https://${host}/`})`;
    const notes = async (expression) => (await prober.call(expression)).result.content.slice(1);
    const offered = async () => (await user.json(["diff", "prober"], { wrap })).denied_hosts;

    await t.test("adds a note to the call that failed, and to no other", async () => {
        for (const host of ["granted.example", "other.example"]) {
            const [{ text }] = await notes(reach(host));
            assert.match(text, NOTE);
            assert.ok(!text.includes(host));
        }
        assert.deepEqual(await notes(py`attempt(${reach("granted.example")})`), []);
        assert.deepEqual(await notes("read('/absent')"), []);
    });

    await t.test("is in the log once, and in the diff", async () => {
        assert.deepEqual(decisions(user, "granted.example"), ["deny name-not-granted"]);
        const log = await user.run(["log", "show", "prober", "--refusals"]);
        assert.match(log.stdout, /granted\.example/);
        const diff = await user.run(["diff", "prober"], { wrap });
        assert.match(diff.stdout, /pinlatch approve prober --net granted\.example:443/);
    });

    await t.test("is not granted by --yes", async () => {
        await user.run(["approve", "prober", "--yes"], { wrap });
        assert.doesNotMatch(user.pinText("prober"), /\.example/);
        assert.deepEqual(await offered(), ["granted.example:443", "other.example:443"]);
    });

    await t.test("is granted or dropped at the prompt", async () => {
        const answers = ["y", "n", "y", "y"];
        const screen = await user.atTerminal(["approve", "prober"], { wrap, answers });
        assert.match(screen, /prober tried to reach granted\.example:443\. Grant it\?/);
        assert.deepEqual(await offered(), []);
        await prober.connect({ wrap });
        await prober.can(reach("granted.example"));
        await prober.cannot(reach("other.example"), "status 6");
    });

    await t.test("is dropped by --dismiss", async () => {
        assert.deepEqual(await offered(), ["other.example:443"]);
        await user.run(["approve", "prober", "--dismiss", "--yes"], { wrap });
        assert.deepEqual(await offered(), []);
    });
});

test("a secret in a denied name is not stored, whatever its case", async (t) => {
    const user = new User(t);
    Object.assign(user.env, { LOWER_TOKEN: "0123456789abcdef", MIXED_TOKEN: "Made-Up-0123-Value" });
    const prober = await new Prober(user).start(["--env", "LOWER_TOKEN", "--env", "MIXED_TOKEN"]);
    for (const name of ["LOWER_TOKEN", "MIXED_TOKEN"]) {
        await prober.cannot(py`tcp(os.environ[${name}] + ".example", 7)`, "no such host");
        await decided(user, `\${${name}}.example`, "deny name-not-granted");
    }
    await prober.client.close();
    assert.doesNotMatch(JSON.stringify(user.files()), /0123456789abcdef\.|made-up-0123/i);
});
