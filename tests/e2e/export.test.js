// `log export` against collectors that refuse things, and `log verify` on the receiver's side.
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { describe, test } from "node:test";

import { session } from "./support/calendar.js";
import { binary } from "./support/environment.js";
import { assertPasses } from "./support/expect.js";
import { chained, inLog, joined, linesOf, runOf, writeLog } from "./support/log.js";
import { decodeStrictly, startCollector } from "./support/otlp.js";
import { follow } from "./support/suggestions.js";
import { Member } from "./support/team.js";

const details = (...words) => words.map((detail) => ({ detail }));
const bodies = (logs) => logs.filter(({ record }) => record.hash).map(({ body }) => body);
const notices = (logs) => logs.map(({ record }) => record).filter(({ hash }) => !hash);

async function withCollector(t, runs) {
    const user = new Member(t);
    const collector = await startCollector(t);
    const args = ["log", "export", "--endpoint", collector.url];
    async function send(status = 0) {
        const { stdout, stderr } = await user.run([...args, "--format", "json"], { status });
        return { ...JSON.parse(stdout), stderr };
    }
    writeLog(user, runs);
    return { user, collector, send };
}

async function exported(user, name, options) {
    const file = path.join(user.root, name);
    const { stderr } = await user.run(["log", "export", "--output", file], options);
    return { file, stderr, text: fs.readFileSync(file, "utf8") };
}

describe("export", { concurrency: 4 }, () => {
    test("a real session decodes strictly, and names its user, host and resource", async (t) => {
        const gate = await session(t);
        const { user } = gate;
        await assertPasses(gate, "list_events", { day: "m\u00f6ndag \u202e" });
        await gate.client.close();
        const OTEL_RESOURCE_ATTRIBUTES = " team = a%2Cb%3D%C3%A9+ ,service.name=x,k%3D=1,k%3D=2,";
        const env = { OTEL_RESOURCE_ATTRIBUTES, OTEL_SERVICE_NAME: "gate" };
        const { text, file } = await exported(user, "out", { env });
        const logs = decodeStrictly(text);
        assert.deepEqual(bodies(logs), user.runs().flat());
        const { "service.version": version, ...resource } = logs[0].resource;
        assert.match(version, /^\d/);
        assert.deepEqual(resource, {
            "service.name": "gate",
            "host.name": os.hostname(),
            "user.name": os.userInfo().username,
            team: "a,b=\u00e9+",
            "k=": "2",
        });
        assert.equal((await user.json(["log", "verify", file])).records, logs.length);
        assert.throws(() => decodeStrictly(text.replace("eventName", "event")), /no field named/);
    });

    test("odd text and times decode strictly, and a wrong resource is left out whole", async (t) => {
        const user = new Member(t);
        const run = runOf([{ tool_name: "half \ud800", bytes_sent: 2 ** 40, host: "a\0b" }]);
        run[0].event_time = "9999-01-01T00:00:00.000000Z";
        writeLog(user, [run]);
        for (const [i, wrong] of ["b", "=c", "b=%2", "b=%zz", "b=%ff", "b=%00"].entries()) {
            const env = { OTEL_RESOURCE_ATTRIBUTES: `a=1,${wrong}` };
            const { text, stderr } = await exported(user, `out${i}`, { env, status: 1 });
            assert.match(stderr, /OTEL_RESOURCE_ATTRIBUTES is left out/);
            assert.doesNotMatch(text, /"key":"a"/);
        }
        const { text, file } = await exported(user, "out");
        assert.equal(decodeStrictly(text)[1].attributes["pinlatch.bytes_sent"], 2 ** 40);
        await user.run(["log", "verify", file]);
    });

    test("requests stay under 1 MB, and are halved for a smaller limit", async (t) => {
        const big = runOf(details(...Array(30).fill("x".repeat(40_000))));
        const { user, collector, send } = await withCollector(t, [big]);
        collector.answer = (text) => (text.length > 300_000 ? [413] : undefined);
        assert.equal((await send()).exported, 32);
        assert.deepEqual(bodies(collector.logs()), user.runs().flat());
        assert.ok(collector.seen[0].length > 900_000);
        assert.ok(collector.seen.every((text) => text.length <= 1e6));
        assert.equal(collector.seen.length - collector.taken.length, 2);
    });

    test("a record that is refused for good holds back nothing, and is not exported", async (t) => {
        for (const status of [400, 403, 413, 500]) {
            const runs = [runOf(details("a", "poison", "b")), runOf(details("c"))];
            const { user, collector, send } = await withCollector(t, runs);
            collector.answer = (text) => (text.includes("poison") ? [status, "no"] : undefined);
            const result = await send(1);
            assert.deepEqual([result.exported, result.rejected], [7, 1]);
            assert.match(result.stderr, /run-0.jsonl: record 3 is not exported.* answered \d+: no/);
            assert.deepEqual(bodies(collector.logs()), user.runs().flat().toSpliced(2, 1));
            assert.deepEqual(
                notices(collector.logs()).map(({ kind, payload }) => [kind, payload.record]),
                [["export.refused", 3]],
            );
            const requests = collector.seen.length;
            await send();
            assert.equal(collector.seen.length, requests);
        }
    });

    test("a wrong token or address loses nothing", async (t) => {
        const { user, collector, send } = await withCollector(t, [runOf(details("a", "b"))]);
        const later = [429, {}, { "retry-after": "3600" }];
        for (const [answer, why, requests] of [
            [[401], /answered 401/, 1],
            [[404], /answered 404/, 1],
            [[302], /answered 302/, 1],
            [[202, "<html>Sign in"], /a web page/, 1],
            [later, /pause of 3600 s/, 1],
            [[400], /answered 400/, 4],
            [[403], /answered 403/, 4],
            [[413], /answered 413/, 3],
        ]) {
            collector.answer = () => answer;
            assert.match((await send(2)).error, why);
            assert.equal(collector.seen.splice(0).length, requests, `${answer}`);
        }
        collector.queue([400], undefined, [401]);
        await send(2);
        collector.queue([0], [503, {}, { "retry-after": "1" }]);
        assert.match((await send()).stderr, /answered 503.*trying again in 1 s/);
        assert.deepEqual(bodies(collector.logs()), user.runs().flat());
    });

    test("the policy keeps what is young or not wholly exported", async (t) => {
        const runs = [runOf([], 40), runOf([], 1)];
        const { user, collector, send } = await withCollector(t, runs);
        const prune = ["log", "prune", "--keep", "0s"];
        const counts = async (...flags) => {
            const result = await user.json([...prune, ...flags]);
            return [result.runs, result.kept_too_young, result.kept_unexported];
        };
        assert.deepEqual(await counts("--dry-run"), [2, 0, 0]);
        user.setPolicy({ evidence: { keep: "soon" } });
        await user.run(prune, { status: 2 });
        user.setPolicy({ evidence: { keep: "30d", export_first: true } });
        assert.deepEqual(await counts(), [0, 1, 1]);
        const { stdout } = await user.run(prune);
        assert.match(stdout, /Kept 1 run: the policy \S+policy.json keeps evidence for at least 30d/);

        collector.queue([200, { partialSuccess: { rejectedLogRecords: "1" } }]);
        const env = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url };
        await follow(user, stdout, "exported first", { env, status: 1 });
        assert.equal((await send()).exported, 0);
        assert.deepEqual(await counts(), [0, 1, 1]);
        fs.symlinkSync("/dev/null", `${user.project}/void`);
        for (const [file, why] of [
            ["/dev/null", /is a device/],
            ["void", /is a device/],
            [inLog(user, "saved.jsonl"), /in the log's own folder/],
        ])
            assert.match((await user.run(["log", "export", "--output", file], { status: 2 })).stderr, why);
        const kept = (await user.run(prune)).stdout;
        await follow(user, kept, "did not take", { fill: { FILE: "saved" } });
        assert.deepEqual(await counts(), [1, 1, 0]);
        assert.deepEqual(user.runs().length, 1);
    });

    test("a damaged run is marked, once, and so is its acknowledgement", async (t) => {
        const runs = [runOf(details("a")), runOf(details("b")), runOf([])];
        const { user, collector, send } = await withCollector(t, runs);
        const file = inLog(user, "run-1.jsonl");
        fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace('"b"', '"c"'));
        fs.rmSync(inLog(user, "run-2.jsonl"));
        const result = await send(1);
        assert.equal(result.damaged, 2);
        assert.match(result.stderr, /record 2 was edited[^]*log acknowledge --reason/);
        await send(1);
        await user.run(["log", "acknowledge", "--reason", "a test"]);
        user.setPolicy({ evidence: { export_first: true } });
        const prune = ["log", "prune", "--before", "2999-01-01", "--dry-run"];
        assert.equal((await user.json(prune)).kept_unexported, 2);
        await send();
        assert.equal((await user.json(prune)).runs, 3);
        assert.deepEqual(
            decodeStrictly(collector.taken.join("")).map(({ record, attributes }) =>
                [record.run_id, record.kind, attributes["pinlatch.damaged"]].join(" ").trim(),
            ),
            [
                ...["run.start", "message.refused", "run.end"].map((kind) => `run-0 ${kind}`),
                ...["run.start", "message.refused", "run.end"].map((k) => `run-1 ${k} was edited`),
                "run-1 log.damaged was edited",
                "run-2 log.damaged was deleted",
                "run-1 log.acknowledged was edited",
                "run-2 log.acknowledged was deleted",
            ],
        );
    });
});

describe("verify on the receiver's side", () => {
    const recordsIn = (request) => request.resourceLogs[0].scopeLogs[0].logRecords;

    /** One request for each log record of a sender, as a collector might batch them. */
    async function sentBy(t, host, prepare = () => {}) {
        const user = new Member(t);
        writeLog(user, [runOf(details("a", "b", "c"))], host);
        await prepare(user);
        const env = { OTEL_RESOURCE_ATTRIBUTES: `host.name=${host}` };
        const request = JSON.parse((await exported(user, "out", { env, status: [0, 1] })).text);
        return recordsIn(request).map((log) => {
            const copy = structuredClone(request);
            recordsIn(copy).splice(0, Infinity, { ...log, traceId: "", spanId: "" });
            recordsIn(copy)[0].attributes.reverse();
            return JSON.stringify(copy);
        });
    }

    async function check(user, requests, status) {
        const file = path.join(user.root, "received");
        fs.writeFileSync(file, joined(requests));
        return user.json(["log", "verify", file], { status });
    }

    test("order and repeats do not matter, and any change does", async (t) => {
        const auditor = new Member(t);
        const [ann, bob] = await Promise.all([sentBy(t, "ann"), sentBy(t, "bob")]);
        const other = '{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{}}]}]}]}';
        const sound = await check(auditor, [...bob.toReversed(), other, ...ann, bob[1], ""], 0);
        assert.deepEqual(
            [sound.status, sound.records, sound.hosts, sound.duplicates, sound.others],
            ["consistent", 10, 2, 1, 1],
        );
        const cut = await check(auditor, [...ann, ...bob.slice(0, -2)], 0);
        assert.deepEqual(cut.runs, { ended: 1, open: 1, damaged: 0 });
        assert.ok(cut.cannot_know.includes("open-ends"));

        function forged(i, change) {
            const request = JSON.parse(bob[i]);
            const record = JSON.parse(recordsIn(request)[0].body.stringValue);
            const [stringValue] = chained([{ ...record, ...change }], change.prev ?? record.prev);
            recordsIn(request)[0] = { body: { stringValue } };
            return JSON.stringify(request);
        }
        const rehashed = forged(2, { payload: {} });
        const edited = bob[2].replace('\\"b\\"', '\\"x\\"');
        for (const [requests, record, why] of [
            [bob.with(2, edited), 3, /was edited/],
            [[...bob, edited], 3, /was edited/],
            [bob.with(2, rehashed), 4, /does not follow/],
            [[...bob, rehashed], 3, /two versions/],
            [bob.toSpliced(2, 1), 3, /is missing$/],
            [bob.slice(2), 1, /is missing, and so are those up to 2/],
            [[...bob, forged(2, { record_id: "bob-0/6" })], 6, /after the run had ended/],
            [bob.with(2, bob[2].replace('Value":"message.refused', 'Value":"x')), 3, /attribute/],
            [bob.with(2, bob[2].replace('"timeUnixNano":"', '"timeUnixNano":"1')), 3, /a time/],
            [[...bob, forged(2, { record_id: "x" })], undefined, /holds no record/],
        ]) {
            const { problems } = await check(auditor, [...ann, ...requests], 1);
            assert.equal(problems.length, 1, JSON.stringify(problems));
            assert.deepEqual([problems[0].record, problems[0].host], [record, record && "bob"]);
            assert.match(problems[0].problem, why);
        }
        assert.equal(fs.existsSync(auditor.state), false);
    });

    test("a sender's damage fails until the sender has acknowledged it", async (t) => {
        const auditor = new Member(t);
        const cut = (user) => {
            const file = inLog(user, "ann-0.jsonl");
            fs.writeFileSync(file, joined(linesOf(file).slice(0, 2)));
        };
        const before = await sentBy(t, "ann", cut);
        assert.match((await check(auditor, before, 1)).problems[0].problem, /cut short, says its/);
        const after = await sentBy(t, "ann", (user) => {
            cut(user);
            return user.run(["log", "acknowledge", "--reason", "power cut"]);
        });
        assert.match((await check(auditor, after, 0)).acknowledged[0].problem, /: power cut$/);
    });

    test("what cannot be read is no verdict, and a sender's text stays text", async (t) => {
        const auditor = new Member(t);
        const ann = await sentBy(t, "ann");
        assert.equal((await check(auditor, [ann[0].slice(0, 50), ...ann], 2)).unreadable[0].line, 1);
        assert.match((await check(auditor, ["[".repeat(1e5)], 2)).error, /found no record/);
        const piped = (feed, status) =>
            auditor.exec(["sh", "-c", `${feed} | "$0" log verify -`, binary], { status });
        assert.match((await piped("cat /dev/zero", 2)).stderr, /line 1 is longer than 64 MiB/);
        await check(auditor, [ann[1].replace('Value":"ann"', 'Value":"\\u001b[2J"')], 1);
        const { stdout } = await piped("cat ../../received", 1);
        assert.match(stdout, /^\\u\{001b\}\[2J: ann-0: record 1 is missing\n[^]*cannot know/);
    });
});
