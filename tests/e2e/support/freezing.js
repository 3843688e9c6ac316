// What holds for npx and for uvx alike. A `kind` has:
//
//   command                     that runs the package "tiny-server"
//   publish(index, version)     publishes it; its tool says "VERSION with WORDS"
//   publishWords(index, version)   publishes its dependency "tiny-words", whose WORDS is that version
//   ownFile, wordsFile          where each one's code is in the frozen tree
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { add, assertStopped, flipByte, say, share, slow, stored } from "./code.js";
import { binary } from "./environment.js";
import { Index } from "./index.js";
import { NO_NAMESPACES, User } from "./user.js";
import { patiently } from "./wait.js";

/** A user whose index has version 1.0.0 of both packages. */
export async function withIndex(t, kind) {
    const user = new User(t);
    const index = await new Index().listen();
    t.after(() => index.close());
    Object.assign(user.env, index.env);
    kind.publishWords(index, "1.0.0");
    kind.publish(index, "1.0.0");
    return { user, index };
}

export const versions = (user) =>
    Object.entries(user.pin("tiny").code.frozen.packages).map(
        ([key, { version }]) => `${path.basename(key)} ${version}`,
    );

export function testFreezing(kind, { skip, rare = slow } = {}) {
    const always = { skip };
    const sometimes = { skip: skip || slow.skip };
    // These try code that both kinds share.
    const rarely = { skip: skip || rare.skip };

    test("the whole tree is frozen, and runs with no index", always, async (t) => {
        const { user, index } = await withIndex(t, kind);
        await add(user, kind.command);
        assert.deepEqual(versions(user), ["tiny-server 1.0.0", "tiny-words 1.0.0"]);
        for (const { integrity } of Object.values(user.pin("tiny").code.frozen.packages))
            assert.match(String(integrity), /^sha(256:|512-)/);
        assert.doesNotMatch(user.pinText("tiny"), /127\.0\.0\.1|https?:/);
        assert.ok(!user.pinText("tiny").includes(user.root));

        kind.publishWords(index, "1.1.0");
        index.requests.length = 0;
        assert.equal(await say(user), "1.0.0 with 1.0.0");
        await user.run(["check"]);
        assert.deepEqual(index.requests, []);

        await t.test("a damaged store is named, and mended with the same packages", async () => {
            const pin = user.pinText("tiny");
            flipByte(stored(user, user.pin("tiny").code.frozen.digest, kind.wordsFile));
            await assertStopped(user, RegExp(`damaged.*${kind.wordsFile} has changed.*approve`));
            await user.run(["approve", "tiny", "--yes"]);
            assert.equal(user.pinText("tiny"), pin);
            assert.equal(await say(user), "1.0.0 with 1.0.0");
        });
    });

    test("--update shows packages and lines, and --review pins just that", always, async (t) => {
        const { user, index } = await withIndex(t, kind);
        await add(user, kind.command);
        kind.publishWords(index, "1.1.0");
        kind.publish(index, "2.0.0");
        const { stdout } = await user.run(["diff", "tiny", "--update", "--full"], { status: 1 });
        assert.match(stdout, /tiny-words[^]*1\.1\.0/);
        assert.match(
            stdout,
            RegExp(`${kind.ownFile}[^]* - .*1\\.0\\.0 with.*\n.* \\+ .*2\\.0\\.0 with`),
        );
        assert.equal(await say(user), "1.0.0 with 1.0.0");

        kind.publish(index, "3.0.0");
        await user.run(["approve", "tiny", "--review", stdout.match(/--review (\w+)/)[1]]);
        assert.equal(await say(user), "2.0.0 with 1.1.0");
    });

    test("--update=VERSION goes to that version, in the command too", rarely, async (t) => {
        const { user, index } = await withIndex(t, kind);
        kind.publish(index, "2.0.0");
        kind.publish(index, "3.0.0");
        await add(user, [...kind.command.slice(0, -1), "tiny-server@1.0.0"]);
        await user.run(["approve", "tiny", "--update=2.0.0", "--yes"]);
        assert.equal(await say(user), "2.0.0 with 1.0.0");
        assert.match(user.pinText("tiny"), /"tiny-server(@|==)2\.0\.0"/);
        await user.run(["diff", "tiny", "--update=2.0.0"]);
        const { stderr } = await user.run(["diff", "tiny", "--update=9.0.0"], { status: 2 });
        assert.match(stderr, /resolving tiny-server with \w+ failed[^]*9\.0\.0/);
    });

    test("a teammate gets the same bytes, or none", sometimes, async (t) => {
        const { user } = await withIndex(t, kind);
        await add(user, kind.command);
        const { user: teammate, index: mirror } = await withIndex(t, kind);
        share(user, teammate);
        await assertStopped(teammate, /approve/);
        kind.publishWords(mirror, "1.1.0");

        const [[name, bytes]] = mirror.files;
        mirror.files.set(name, [...mirror.files.values()].at(-1));
        const { stderr } = await teammate.run(["approve", "tiny", "--yes"], { status: 2 });
        assert.match(stderr, /EINTEGRITY|Hash mismatch/);

        mirror.files.set(name, bytes);
        await teammate.run(["approve", "tiny", "--yes"]);
        assert.equal(teammate.pinText("tiny"), user.pinText("tiny"));
        assert.equal(await say(teammate), "1.0.0 with 1.0.0");
    });

    test("an install that fails or is killed leaves the old pin working", rarely, async (t) => {
        const { user, index } = await withIndex(t, kind);
        const update = ["approve", "tiny", "--update", "--yes"];
        await add(user, kind.command);
        const pin = user.pinText("tiny");
        kind.publish(index, "2.0.0");

        index.onFile = (response) => response.writeHead(404).end();
        assert.match((await user.run(update, { status: 2 })).stderr, /with \w+ failed[^]*404/);

        const downloading = new Promise((resolve) => (index.onFile = resolve));
        const child = user.spawn([binary, ...update]);
        await patiently("a download", downloading);
        child.kill("SIGKILL");
        await child.ended();
        assert.equal(user.pinText("tiny"), pin);
        assert.equal(await say(user), "1.0.0 with 1.0.0");

        const leftovers = () => fs.readdirSync(path.join(user.state, "tmp"));
        assert.equal(leftovers().length, 1);
        await user.run(["approve", "tiny", "--yes"]);
        assert.deepEqual(leftovers(), []);
    });

    test("without user namespaces it installs the same tree", rarely, async (t) => {
        const { user } = await withIndex(t, kind);
        await add(user, kind.command, [], { wrap: NO_NAMESPACES });
        const modes = new Set(
            user.records("process.start").map((record) => record.payload.sandbox),
        );
        assert.deepEqual([...modes], ["landlock"]);
        assert.equal(await say(user, { wrap: NO_NAMESPACES }), "1.0.0 with 1.0.0");
        await user.run(["diff", "tiny", "--update"]);
    });
}
