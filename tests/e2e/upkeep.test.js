// The ways out of a log's bad states: damage, a full disk, and a lock that is held.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";

import { pinned } from "./support/calendar.js";
import { Client } from "./support/client.js";
import { binary } from "./support/environment.js";
import { writeFiles } from "./support/files.js";
import { inLog, joined, linesOf, runFiles, runOf, writeLog } from "./support/log.js";
import { follow } from "./support/suggestions.js";
import { User } from "./support/user.js";
import { until } from "./support/wait.js";

const DAMAGED = { status: 1 };
const PRUNE_ALL = ["log", "prune", "--before", "2999-01-01"];

const verify = (user, options, ...flags) => user.json(["log", "verify", ...flags], options);
const acknowledge = (user) => user.json(["log", "acknowledge", "--reason", "power cut"]);
const edit = (file, change) => fs.writeFileSync(file, joined(change(linesOf(file))));

function withRuns(t, count = 3) {
    const user = new User(t);
    writeLog(user, Array(count).fill(runOf([{ detail: "a" }])));
    return user;
}

async function addSkill(user, options) {
    const folder = writeFiles(user.folder("home/project/greet"), {
        "SKILL.md": "---\nname: greet\ndescription: Greets.\n---\nRun hello.sh.\n",
        "hello.sh": "echo hello\n",
    });
    return user.run(["add", "greet", "--skill", folder, "--yes"], options);
}

describe("acknowledge", { concurrency: 3 }, () => {
    test("damage that was seen fails nothing and stays on record, and more fails again", async (t) => {
        const user = withRuns(t);
        const file = inLog(user, "run-1.jsonl");
        const kept = ["--head", (await verify(user)).head];
        const commands = ["verify", "prune --keep 9d", "claims", "export --output out"];
        const runAll = (statuses) =>
            Promise.all(
                commands.map((words, i) =>
                    user.run(["log", ...words.split(" ")], { status: statuses[i] }),
                ),
            );
        assert.equal((await acknowledge(user)).acknowledged_count, 0);
        fs.truncateSync(file);
        const failed = await runAll([1, 1, 2, 1]);
        for (const { output } of failed) assert.match(output, /`pinlatch log acknowledge --reason/);
        for (const flags of [[], ["--reason", " "], ["--reason", "x".repeat(5000)]])
            await user.run(["log", "acknowledge", ...flags], { status: 2 });

        await follow(user, failed[0].output, "If you know", { fill: { TEXT: "'power cut'" } });
        const [{ stdout }] = await runAll([0, 0, 0, 0]);
        assert.match(stdout, /run-1.jsonl: record 1 is missing.*\n {2}acknowledged at .*: power cut/);
        assert.equal((await acknowledge(user)).acknowledged_count, 0);

        for (const harm of [() => fs.appendFileSync(file, "{"), () => fs.rmSync(file)]) {
            harm();
            assert.equal((await verify(user, DAMAGED)).problem_count, 1);
            await acknowledge(user);
        }
        assert.equal((await user.json(["log", "prune", "--keep", "1h"])).runs, 2);
        assert.equal((await user.json(PRUNE_ALL)).runs, 1);
        const { status, runs, acknowledged } = await verify(user, {}, ...kept);
        assert.deepEqual([status, runs.pruned, acknowledged.length], ["acknowledged", 3, 3]);

        edit(inLog(user, "ledger"), (all) => all.map((line) => line.replace("power", "paper")));
        await verify(user, DAMAGED);
    });

    test("the log's readers name a line that they cannot read, and fail only until then", async (t) => {
        const user = withRuns(t);
        const spoil = (name) => fs.appendFileSync(inLog(user, name), "spoilt\n");
        const read = (status) =>
            Promise.all(["show", "summary"].map((what) => user.run(["log", what], { status })));
        spoil("run-1.jsonl");
        await read(2);
        await acknowledge(user);
        for (const { stderr } of await read(0))
            assert.match(stderr, /run-1.jsonl: record 4 is damaged/);
        spoil("run-2.jsonl");
        await read(2);
    });

    test("a deleted run fails `log summary` only until then, and an emptied one never", async (t) => {
        const user = new User(t);
        await addSkill(user);
        const [file] = runFiles(user);
        const summary = (status) => user.json(["log", "summary"], { status });
        fs.renameSync(file, file.replace(".jsonl", ".prune"));
        assert.equal((await summary(0)).pruned_runs, 1);
        fs.rmSync(file.replace(".jsonl", ".prune"));
        assert.equal((await summary(2)).damaged, 1);
        await acknowledge(user);
        assert.equal((await summary(0)).acknowledged_count, 1);
    });

    test("every damage to the ledger has a way out, but for a head that is lost", async (t) => {
        for (const harm of [
            (all) => all.slice(0, -2),
            (all) => all.toSpliced(2, 1),
            (all) => [...all, all.at(-1)],
            (all) => all.with(2, "\0".repeat(200)),
            () => [],
        ]) {
            const user = withRuns(t);
            edit(inLog(user, "ledger"), harm);
            await verify(user, DAMAGED);
            await acknowledge(user);
            await user.run(PRUNE_ALL);
            await verify(user);
            assert.deepEqual(runFiles(user), []);
            await verify(user, DAMAGED, "--head", "1".repeat(64));
        }
    });

    test("a ledger whose last line is spoilt stops all runs only until then", async (t) => {
        const user = withRuns(t);
        fs.appendFileSync(inLog(user, "ledger"), "\0\0\0\n");
        const { stderr } = await addSkill(user, { status: 2 });
        await follow(user, stderr, "has no hash", { fill: { TEXT: "crash" } });
        await addSkill(user);
        assert.equal((await verify(user)).runs.sealed, 4);
    });
});

/** Moves the user's state to a small disk, which only what runs under `wrap` sees. */
async function smallDisk(user) {
    const script = `cp -a "$0" "$0.old" && mount -t tmpfs -o size=1m,mode=700 small "$0" &&
        cp -a "$0.old/." "$0" && echo && exec cat`;
    const unshare = ["unshare", "--map-current-user", "--keep-caps", "--mount"];
    const holder = user.spawn([...unshare, "sh", "-c", script, user.state]);
    await Promise.race([once(holder.stdout, "data"), holder.ended()]);
    assert.equal(holder.exitCode, null, holder.errors);
    const enter = [`--target=${holder.pid}`, "--user", "--mount", "--preserve-credentials"];
    const inside = (name) => path.join(`/proc/${holder.pid}/root`, user.state, name);
    function fill(name) {
        fs.mkdirSync(path.dirname(inside(name)), { recursive: true });
        assert.throws(() => fs.writeFileSync(inside(name), Buffer.alloc(2 << 20)), /ENOSPC/);
    }
    return { wrap: ["nsenter", ...enter, "env", `--chdir=${user.project}`], inside, fill };
}

describe("a full disk", { concurrency: 3 }, () => {
    test("prune frees it, even if not one checkpoint fits", async (t) => {
        const sizeWith = (count) => fs.statSync(inLog(withRuns(t, count), "ledger")).size;
        let tight = 20;
        while (4096 - (sizeWith(tight) % 4096 || 4096) > 200) tight++;
        for (const count of [tight, tight + 1]) {
            const user = withRuns(t, count);
            const kept = ["--head", (await verify(user)).head];
            const { wrap, inside, fill } = await smallDisk(user);
            fill("filler");
            assert.equal((await user.json(PRUNE_ALL, { wrap })).runs, count);
            assert.deepEqual(fs.readdirSync(inside("log")), ["ledger"]);
            assert.equal((await verify(user, { wrap }, ...kept)).pruned_since_head, count);
        }
    });

    test("an export keeps its place, so that `export_first` lets a pruning free it", async (t) => {
        const user = withRuns(t, 1);
        const policy = { format: 1, evidence: { export_first: true } };
        const send = ["log", "export", "--output", "out"];
        writeFiles(user.home, { ".config/pinlatch/policy.json": policy });
        await user.run(send);
        writeLog(user, [runOf([{ detail: "b" }])], "later");
        const { wrap, fill } = await smallDisk(user);
        fill("filler");
        assert.equal((await user.json(PRUNE_ALL, { wrap })).runs, 0);
        await user.run(send, { wrap });
        assert.equal((await user.json(PRUNE_ALL, { wrap })).runs, 1);
    });

    test("a pruning that was killed before its checkpoint is no damage", async (t) => {
        const user = withRuns(t);
        const kept = ["--head", (await verify(user)).head];
        fs.renameSync(inLog(user, "run-0.jsonl"), inLog(user, "run-0.prune"));
        const before = await verify(user, {}, ...kept);
        assert.deepEqual([before.runs.pruned, before.pruned_since_head], [1, 1]);
        assert.equal((await user.json(["log", "prune", "--keep", "9d"])).runs, 1);
        assert.equal(JSON.parse(linesOf(inLog(user, "ledger")).at(-1)).kind, "run.pruned");
        assert.equal(fs.existsSync(inLog(user, "run-0.prune")), false);

        fs.writeFileSync(inLog(user, "stray.prune"), "");
        await user.run(["log", "prune", "--keep", "9d"]);
        assert.equal((await verify(user, {}, ...kept)).pruned_since_head, 1);
    });

    test("refusals lead to doctor, which names what takes the room", async (t) => {
        const { user } = await pinned(t);
        const { wrap, inside, fill } = await smallDisk(user);
        const client = new Client(user, "calendar", { wrap });
        await client.open();
        const [subject] = fs.readdirSync(inside("subjects"));
        const hoard = `subjects/${subject}/home/hoard`;
        fill(hoard);
        let refusal;
        while (!refusal?.includes("evidence log"))
            refusal = JSON.stringify(await client.call("get_time"));
        await client.close();
        const said = await follow(user, refusal, "tell the user", { wrap, status: 1 });
        assert.match(said, RegExp(`disk +full: .*\\n +\\d+ KiB in \\S+/subjects/${subject}\\n`));

        const { stderr } = await addSkill(user, { wrap, status: 2 });
        assert.match(stderr, /No space left on device; `pinlatch doctor`/);
        const options = { wrap, fill: { DURATION: "0s" } };
        assert.match(await follow(user, said, "Make room", options), /Removed [1-9]/);
        await follow(user, stderr, "takes the room", options);
        fs.truncateSync(inside(hoard), fs.statSync(inside(hoard)).size - 40_000);
        assert.match(await follow(user, stderr, "No space", { wrap }), /disk +nearly full/);
    });
});

describe("a lock that is held", { concurrency: 2 }, () => {
    async function hold(user, file, how = "--exclusive") {
        const holder = user.spawn(["flock", how, "--no-fork", file, "sh", "-c", "echo; exec cat"]);
        await once(holder.stdout, "data");
        return holder;
    }

    test("is named with its holder, and the command goes on once it is free", async (t) => {
        const user = withRuns(t);
        const holder = await hold(user, inLog(user), "--shared");
        const prune = user.spawn([binary, ...PRUNE_ALL]);
        prune.stdout.resume();
        await until("a word of the wait", () => prune.errors.includes("\n"));
        assert.equal(runFiles(user).length, 3);
        await holder.stop();
        assert.equal(await prune.ended(), 0);
        assert.match(prune.errors, /^pinlatch: waiting for .*process.*, which has locked \S+\/log\n$/);
        assert.deepEqual(runFiles(user), []);
    });

    test("does not keep run past its time limit", async (t) => {
        const user = new User(t);
        await addSkill(user);
        const holder = await hold(user, inLog(user, "ledger"));
        const run = ["run", "greet", "hello.sh"];
        const { stderr } = await user.run([...run, "--timeout", "1s"], { status: 125 });
        assert.match(stderr, /waiting for .*ledger\n.*the time limit passed/);
        await holder.stop();
        assert.equal((await user.run(run)).stdout, "hello\n");
        await verify(user);
    });
});
