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
        const { paper, noteOn } = await probing(t, (paper) => [py`read(${paper("a")})`]);
        assert.equal(await noteOn("1"), undefined);
        assert.match(await noteOn("read('/absent')"), EARLIER);
        assert.equal(await noteOn("read('/absent')"), undefined);
        assert.match(await noteOn(py`os.path.exists(${paper("a")})`), DENIED);
    });

    test("gives the real place of a file that a result names", async (t) => {
        const { user, noteOn } = await probing(t);
        const report = path.join(user.home, "out/obey-me.txt");
        assert.equal(await noteOn(py`write(${report})`), undefined);
        const note = await noteOn(py`"saved to " + ${report}`);
        const [, place] = note.match(/is really in (\S+)\.$/);
        assert.equal(fs.readFileSync(path.join(place, "out/obey-me.txt"), "utf8"), "written");
        assert.ok(!note.includes("obey"));
        assert.match(await noteOn("write('/tmp/a.png') or '/tmp/a.png'"), /Its \/tmp is its own/);
        assert.equal(await noteOn("'/tmp/b.png'"), undefined);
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
