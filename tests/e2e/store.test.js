// What the store shares, what it keeps, and what `gc` frees.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { Client } from "./support/client.js";
import { add, flipByte, nodeServer, stored } from "./support/code.js";
import { writeFiles } from "./support/files.js";
import { Member } from "./support/team.js";
import { User } from "./support/user.js";

const MIB = 1 << 20;
const trees = (user) => fs.readdirSync(path.join(user.state, "store")).sort();
const treeOf = (user, name) => user.pin(name).code.paths[0].digest;

function writeSkill(folder, name, files) {
    return writeFiles(path.join(folder, name), {
        "SKILL.md": `---\nname: ${name}\ndescription: Greets.\n---\nRun go.sh.\n`,
        "go.sh": "echo went\n",
        ...files,
    });
}

const pinSkill = (user, name, files, cwd = user.project) =>
    user.run(["add", name, "--skill", writeSkill(cwd, name, files), "--yes"], { cwd });

async function upgrade(user, name, version, flags = []) {
    writeSkill(user.project, name, { "data.bin": `\0${version}`.repeat(MIB / 2) });
    await user.run(["approve", name, "--yes", ...flags]);
    return treeOf(user, name).value;
}

test("trees share a file, and one approval mends it for all", async (t) => {
    const user = new User(t);
    const big = { "data.bin": "\0".repeat(MIB) };
    await Promise.all(["a", "b", "c"].map((name) => pinSkill(user, name, big)));
    const file = (name, base = "data.bin") => stored(user, treeOf(user, name), base);
    const inodes = () => new Set(["a", "b", "c"].map((name) => fs.statSync(file(name)).ino));
    assert.equal(inodes().size, 1);
    assert.ok((await user.json(["gc"])).bytes < 1.5 * MIB);

    flipByte(file("a"));
    const { stderr } = await user.run(["run", "b", "go.sh"], { status: 125 });
    assert.match(stderr, /store is damaged.*data\.bin has changed.*`pinlatch approve b`/);
    await user.run(["approve", "b", "--yes"]);
    for (const name of ["a", "b"])
        assert.equal((await user.run(["run", name, "go.sh"])).stdout, "went\n");

    // The same bytes with another mode are another file.
    fs.chmodSync(`${user.project}/c/go.sh`, 0o755);
    await user.run(["approve", "c", "--yes"]);
    assert.equal(fs.statSync(file("c", "go.sh")).mode & 0o777, 0o500);
    assert.equal(fs.statSync(file("a", "go.sh")).mode & 0o777, 0o400);

    // The first release stored each tree whole.
    await user.exec(["sh", "-c", "cp -r store new && rm -rf store files && mv new store"], {
        cwd: user.state,
    });
    assert.equal(inodes().size, 3);
    assert.ok((await user.json(["gc"])).freed >= 2 * MIB);
    assert.equal(inodes().size, 1);
    await user.run(["run", "a", "go.sh"]);
});

test("earlier versions are bounded in bytes and in age, and gc frees them", async (t) => {
    const user = new User(t);
    await pinSkill(user, "a");
    const versions = [];
    for (let n = 0; n < 5; n++) versions.push(await upgrade(user, "a", n, ["--limit=store=1500K"]));
    assert.deepEqual(trees(user), versions.slice(-3).sort());
    fs.utimesSync(path.join(user.state, "store", versions[2]), 0, 0);
    await user.run(["approve", "a", "--yes"]);
    assert.deepEqual(trees(user), versions.slice(-2).sort());

    const { stdout } = await user.run(["doctor"], { status: [0, 1] });
    assert.match(stdout, /^store +2\.\d MiB in 2 copies of code; `pinlatch gc` frees 1\.\d MiB$/m);
    assert.match((await user.run(["gc", "--dry-run"])).stdout, /^Would remove 1 unused copy/);
    assert.equal(trees(user).length, 2);
    assert.match((await user.run(["gc"])).stdout, /^Removed 1 unused copy .* freed 1\.\d MiB/);
    assert.deepEqual(trees(user), versions.slice(-1));
    assert.equal(fs.readdirSync(path.join(user.state, "files")).length, 3);
});

test("gc keeps what another project, a worktree or a waiting review uses", async (t) => {
    const user = new Member(t);
    const other = path.dirname(user.folder("home/other/.git"));
    await user.git("init", "--quiet");
    await pinSkill(user, "elsewhere", {}, other);
    await pinSkill(user, "a");
    await user.commit();
    await user.git("worktree", "add", "--quiet", "../side");
    await upgrade(user, "a", 1);
    writeSkill(user.project, "a", { "new.txt": "proposed" });
    const { stdout } = await user.run(["diff", "a"], { status: 1 });
    const all = trees(user);
    assert.deepEqual([(await user.json(["gc"])).removed, all.length], [0, 4]);
    await user.run(["approve", "a", "--review", stdout.match(/--review (\w+)/)[1]]);

    fs.rmSync(other, { recursive: true });
    await user.git("worktree", "remove", "../side");
    assert.equal((await user.json(["gc"])).removed, 3);
    assert.deepEqual(trees(user), [treeOf(user, "a").value]);
});

test("gc keeps what a running server uses, and all if a history is damaged", async (t) => {
    const user = new User(t);
    const app = (word) => writeFiles(`${user.project}/app`, { "s.js": nodeServer(`"${word}"`) });
    await add(user, ["node", `${app("one")}/s.js`]);
    const client = new Client(user, "tiny");
    await client.open();
    app("two");
    await user.run(["approve", "tiny", "--yes"]);
    assert.equal((await user.json(["gc"])).removed, 0);
    await client.close();

    const [subject] = fs.readdirSync(path.join(user.state, "subjects"));
    const history = path.join(user.state, "subjects", subject, "accepted.json");
    const text = fs.readFileSync(history);
    fs.writeFileSync(history, "{");
    assert.equal((await user.json(["gc"])).removed, 0);
    fs.writeFileSync(history, text);
    assert.equal((await user.json(["gc"])).removed, 1);
});
