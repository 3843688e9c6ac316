// Pinning local code: its digest and its changes.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";

import {
    add,
    assertStopped,
    exporting,
    flipByte,
    nodeServer,
    say,
    stored,
} from "./support/code.js";
import { sha256 } from "./support/digest.js";
import { writeFiles } from "./support/files.js";
import { User } from "./support/user.js";

const digest = (user) => user.pin("tiny").code.paths[0].digest;

const APP = {
    "main.js": nodeServer('require("./words")'),
    "words.js": `// Words.\n${exporting('"one"')}`,
};

function withApp(t) {
    const user = new User(t);
    const app = writeFiles(path.join(user.project, "app"), APP);
    const pin = (flags = [], options) =>
        add(user, ["node", "app/main.js"], ["--code", app, ...flags], options);
    return { user, app, pin };
}

describe("the tree", { concurrency: 2 }, () => {
    test("its digest is as specified, and junk is in neither it nor the copy", async (t) => {
        const { user, app, pin } = withApp(t);
        const files = { "a-b": "", "a/b": "#!", ...APP, 'é"\n': "é" };
        const junk = [".git/HEAD", ".venv/x", "a/__pycache__/x.pyc", ".DS_Store"];
        writeFiles(app, { ...files, ...Object.fromEntries(junk.map((name) => [name, "junk"])) });
        fs.symlinkSync("../main.js", `${app}/a/link`);
        await pin();
        const entries = Object.entries(files).map(([name, text]) => ({
            executable: text === "#!",
            path: name,
            sha256: sha256(text),
            size: Buffer.byteLength(text),
        }));
        entries.splice(2, 0, { link: "../main.js", path: "a/link" });
        const value = sha256(JSON.stringify(entries));
        assert.deepEqual(digest(user), { profile: "pinlatch-tree/1", algorithm: "sha256", value });
        assert.deepEqual(
            junk.filter((name) => fs.existsSync(stored(user, { value }, name))),
            [],
        );
    });

    test("a link that leaves it, a special file and a limit are refused by name", async (t) => {
        const { app, pin } = withApp(t);
        const refused = async (why, flags) =>
            assert.match((await pin(flags, { status: 2 })).stderr, why);
        for (const target of ["..", "/etc", "../absent", "here/.."]) {
            fs.symlinkSync(".", `${app}/here`);
            fs.symlinkSync(target, `${app}/odd`);
            await refused(/app\/odd is a link that leaves the tree/);
            for (const name of ["here", "odd"]) fs.unlinkSync(`${app}/${name}`);
        }
        execFileSync("mkfifo", [`${app}/odd`]);
        await refused(/app\/odd is a special file/);
        fs.unlinkSync(`${app}/odd`);
        await refused(/`files` limit of 1/, ["--limit", "files=1"]);
        await refused(/larger than the `tree` limit/, ["--limit", "tree=100"]);
        await pin(["--limit", "files=2"]);
    });

    test("one byte changed in the source or the store stops the launch", async (t) => {
        const { user, app, pin } = withApp(t);
        await pin();
        flipByte(`${app}/words.js`);
        await assertStopped(
            user,
            /differs from the pin: words\.js has changed.*pinlatch diff tiny/,
        );
        flipByte(`${app}/words.js`);
        assert.equal(await say(user), "one");
        flipByte(stored(user, digest(user), "words.js"));
        await assertStopped(user, /store is damaged.*words\.js has changed.*pinlatch approve tiny/);
        await user.run(["approve", "tiny", "--yes"]);
        assert.equal(await say(user), "one");
    });

    test("diff shows files, lines, modes and line endings", async (t) => {
        const { user, app, pin } = withApp(t);
        writeFiles(app, { "gone.txt": "", "notes.txt": "a\nb\n", run: "" });
        await pin();
        writeFiles(app, {
            "words.js": `// Words.\n${exporting('"two"')}`,
            "notes.txt": "a\r\nb\r\n",
            blob: "\0",
        });
        fs.unlinkSync(`${app}/gone.txt`);
        fs.chmodSync(`${app}/run`, 0o755);
        const { stdout } = await user.run(["diff", "tiny", "--full"], { status: 1 });
        assert.match(
            stdout,
            /app\/words\.js.*\n +1 +\/\/ Words\.\n +2 - .*"one";\n +2 \+ .*"two";/,
        );
        assert.match(stdout, /app\/notes\.txt\W+only its line endings differ/);
        assert.match(stdout, /app\/run\W+0 bytes; now 0 bytes, executable/);
        assert.match(stdout, /app\/blob\W+1 bytes[^]*app\/gone\.txt/);
        await user.run(["approve", "tiny", "--review", stdout.match(/--review (\w+)/)[1]]);
        assert.equal(await say(user), "two");
    });

    test("a copy is collected once it is old and nothing names it", async (t) => {
        const { user, app, pin } = withApp(t);
        const copies = () => fs.readdirSync(path.join(user.state, "store"));
        await pin();
        await user.run(["remove", "tiny"]);
        writeFiles(app, { "words.js": exporting("2") });
        await pin();
        assert.equal(copies().length, 2);
        for (const name of copies()) fs.utimesSync(path.join(user.state, "store", name), 0, 0);
        await user.run([
            "add",
            "other",
            "--yes",
            "--",
            "node",
            writeFiles(user.home, { "s.js": nodeServer("0") }) + "/s.js",
        ]);
        const named = [digest(user), user.pin("other").code.paths[0].digest];
        assert.deepEqual(copies().sort(), named.map(({ value }) => value).sort());
    });

    test("a pinlatch whose file an upgrade has replaced still makes its sandbox", async (t) => {
        const user = new User(t);
        writeFiles(user.project, { "s.js": nodeServer("0") });
        const unnamed = 'cp "$0" ~/old && exec 3<~/old && rm ~/old && exec /proc/self/fd/3 "$@"';
        await add(user, ["node", "s.js"], [], { wrap: ["sh", "-c", unnamed] });
        const starts = user.records("process.start").map(({ payload }) => payload.sandbox);
        assert.deepEqual([...new Set(starts)], ["namespaces"]);
    });
});
