// --hide keeps files inside a grant from a subject, and git goes on working beside them.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { Client } from "./support/client.js";
import { assertError } from "./support/expect.js";
import { Prober, needsLandlock, put, py } from "./support/prober.js";
import { NO_NAMESPACES, User } from "./support/user.js";

test("--project hides variables and keys, and git neither commits nor loses them", async (t) => {
    const user = new User(t);
    const at = (name) => path.join(user.project, name);
    const git = async (...args) => (await user.exec(["git", ...args])).stdout;
    put(path.join(user.home, ".gitconfig"), "[user]\nname = Ada\nemail = ada@example.com\n");
    for (const name of [".env.test", "fixture.pem", "web/index.js"]) put(at(name), "committed");
    await git("init", "--quiet");
    await git("add", ".");
    await git("commit", "--quiet", "--message", "First");
    const hidden = [".env", ".envrc", "web/app/.env.local", "tls [1].key"];
    const shown = [".env.example", "node_modules/a/ca.pem"];
    for (const name of [...hidden, ...shown, ".env.test"]) put(at(name), "mine");

    user.env.PINLATCH_PINS = path.join(user.home, ".config/pinlatch/pins");
    const prober = await new Prober(user).start(["--project", "write", "--exec"]);
    const { content } = (await prober.call(py`read(${at(".env")})`)).result;
    assert.match(content[1].text, /was denied a file that the user keeps from it with --hide/);
    for (const name of hidden) await prober.cannot(py`read(${at(name)})`, "EACCES");
    for (const name of shown) assert.equal(await prober.can(py`read(${at(name)})`), "mine");
    assert.equal(await prober.can(py`read(${at(".env.test")})`), "committed");
    await prober.cannot(py`write(${at(".env")})`, "EACCES|EROFS");
    for (const name of [".env", "web", "web/app"])
        await prober.cannot(py`os.rename(${at(name)}, ${at("node_modules/moved")})`, "EBUSY");
    await prober.can(py`os.rename(${at("web/index.js")}, ${at("index.js")})`);

    await prober.can(`run("git", "add", "--all")`);
    await prober.can(`run("git", "commit", "--quiet", "--all", "--message", "Second")`);
    assert.equal(await prober.can(`run("git", "status", "--short")`), "");
    assert.doesNotMatch(await git("show", "--name-only", "--format="), /\.env(?!\.example)|\.key|fixture/);
    for (const name of [...hidden, ".env.test"]) assert.equal(fs.readFileSync(at(name), "utf8"), "mine");

    // An editor saves by renaming, which ends the cover.
    const key = at("tls [1].key");
    fs.renameSync(put(at("saved"), "newer"), key);
    await prober.cannot(py`read(${key})`, "EACCES");
    fs.rmSync(key);
    put(key, "newer");
    await prober.cannot(py`read(${key})`, "EACCES");

    const { output } = await user.run(["approve", "prober", "--restore", ".env*", "--yes"]);
    assert.match(output, /files that were hidden can be read/);
    assert.equal(await prober.can(py`read(${at(".env")})`), "mine");
});

test("keys that git tracks do not count towards the limit", async (t) => {
    const user = new User(t);
    const keys = Array.from({ length: 513 }, (_, i) => put(path.join(user.project, `test/${i}.pem`), "key"));
    await user.exec(["git", "init", "--quiet"]);
    await user.exec(["git", "add", "."]);
    user.env.PINLATCH_PINS = path.join(user.home, ".config/pinlatch/pins");
    const prober = await new Prober(user).start(["--project", "read"]);
    assert.equal(await prober.can(py`read(${keys[0]})`), "key");

    await user.exec(["git", "read-tree", "--empty"]);
    assertError(await new Client(user, "prober").open(), /more than 512 files match.*--restore/);
});

test("--hide works in any grant, and at once", needsLandlock(3), async (t) => {
    const user = new User(t);
    const notes = user.folder("notes");
    const [diary, linked, open] = ["private/2026/diary", "target", "todo"].map((name) =>
        put(path.join(notes, name)),
    );
    fs.symlinkSync(linked, path.join(notes, "link.txt"));
    const prober = await new Prober(user, "prober", [py`attempt(${py`read(${diary})`}) and 1`]).start(["--read", notes]);
    assert.equal(user.pin("prober").settings.hide, undefined);
    await prober.can(py`read(${diary})`);

    await user.run(["approve", "prober", "--hide", "private/", "--hide", `${notes}/*.txt`, "--yes"]);
    const [, note] = (await prober.call(py`read(${notes + "/absent"})`)).result.content;
    assert.match(note.text, /as it started, .* with --hide.*`pinlatch show prober`/);
    assert.match((await user.run(["show", "prober"])).stdout, /hide +\S+\/\*\.txt private/);
    for (const file of [diary, linked]) await prober.cannot(py`read(${file})`, "EACCES");
    await prober.can(py`read(${open})`);
    const weak = new Client(user, "prober", { wrap: NO_NAMESPACES });
    assertError(await weak.open(), /Landlock alone cannot keep a file in a grant out of sight/);
});
