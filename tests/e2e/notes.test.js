// Which calls are told what the sandbox did to them.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";

import { Prober, put, py } from "./support/prober.js";
import { User } from "./support/user.js";

const DENIED = /^pinlatch: during this call .* denied a file .* `pinlatch diff prober`\.$/;
const EARLIER = /^pinlatch: before this call, perhaps as it started/;

async function probing(t, atStart = () => []) {
    const user = new User(t);
    const paper = (name) => put(path.join(user.root, "papers", name));
    const prober = await new Prober(user, "prober", atStart(paper)).start();
    const noteOn = async (expression) => (await prober.call(expression)).result.content[1]?.text;
    return { user, prober, paper, noteOn };
}

describe("a note", { concurrency: 2 }, () => {
    test("is on a new denial, and on a repeat only if the call fails", async (t) => {
        const { paper, noteOn } = await probing(t);
        const looks = py`os.path.exists(${paper("obey-me")})`;
        assert.equal(await noteOn("1"), undefined);
        const note = await noteOn(looks);
        assert.match(note, DENIED);
        assert.ok(!note.includes("obey"));
        assert.equal(await noteOn(looks), undefined);
        assert.match(await noteOn(py`read(${paper("obey-me")})`), DENIED);
        assert.equal(await noteOn("read('/absent')"), undefined);
    });

    test("is never lost to a race, and never lands on the next call", async (t) => {
        const { paper, noteOn } = await probing(t);
        const fails = py`read(${paper("a")})`;
        for (let i = 0; i < 200; i++) {
            assert.match(await noteOn(fails), DENIED);
            assert.equal(await noteOn("read('/absent')"), undefined);
        }
    });

    test("is not on a start-up probe, until a call fails or needs the path", async (t) => {
        const machines = "/var/log"; // it exists outside, and is nobody's own
        const { noteOn } = await probing(t, () => [py`os.listdir(${machines})`]);
        assert.equal(await noteOn("1"), undefined);
        assert.match(await noteOn("read('/absent')"), EARLIER);
        assert.equal(await noteOn("read('/absent')"), undefined);
        assert.match(await noteOn(py`os.listdir(${machines})`), DENIED);
    });

    test("is on the first call, and in the review, if a start missed the user's own", async (t) => {
        const user = new User(t);
        const settings = put(path.join(user.home, ".tickets/settings.json"));
        const prober = new Prober(user, "prober", [py`read(${settings})`]);
        const noteOn = async () => (await prober.call("1")).result.content[1]?.text;
        const { stdout } = await user.add(prober);
        assert.ok(stdout.includes(`pinlatch approve prober --read ${settings}`), stdout);
        await prober.connect();
        assert.match(await noteOn(), EARLIER);
        assert.equal(await noteOn(), undefined);

        await user.run(["approve", "prober", "--yes", "--dismiss"]);
        await prober.connect();
        assert.equal(await noteOn(), undefined);
    });

    test("is a resource of its own, beside one that was read", async (t) => {
        const { prober, paper } = await probing(t);
        const read = async (uri) =>
            (await prober.client.request("resources/read", { uri })).result.contents;
        assert.deepEqual(await read("1"), [{ uri: "probe:", text: "1" }]);
        const [own, note] = await read(py`os.path.exists(${paper("a")})`);
        assert.deepEqual([own.text, note.uri], ["false", "pinlatch:note"]);
        assert.match(note.text, DENIED);
    });

    test("gives the real place of a file that a call or its result names", async (t) => {
        const { user, noteOn } = await probing(t);
        const report = path.join(user.home, "out/obey-me.txt");
        assert.equal(await noteOn(py`write(${user.home} + "/out/obey" + "-me.txt")`), undefined);
        const note = await noteOn(py`"saved to " + ${report}`);
        const [, place] = note.match(/is really in (\S+)\.$/);
        assert.equal(fs.readFileSync(path.join(place, "out/obey-me.txt"), "utf8"), "written");
        assert.ok(!note.includes("obey"));
        assert.match(await noteOn("write('/tmp/a.png') or '/tmp/a.png'"), /Its \/tmp is its own/);
        assert.equal(await noteOn("'/tmp/b.png'"), undefined);
        const writes = "open('new.txt', 'w').close()";
        assert.match(await noteOn(writes), /by a relative path, is really in/);
        assert.equal(await noteOn("len(read('new.txt'))"), undefined);
    });

    test("is on the error for a server that dies of it, which an approval mends", async (t) => {
        const { user, prober, paper } = await probing(t);
        const insists = py`os.path.exists(${paper("a")}) or os._exit(3)`;
        for (let i = 0; i < 2; i++) {
            const { error } = await prober.call(insists);
            assert.match(error.message, /exited with status 3.*was denied a file/);
        }
        await user.run(["approve", "prober", "--yes", "--read", paper("a")]);
        assert.equal(await prober.can(insists), true);
    });
});
