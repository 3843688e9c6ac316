// Digests that other programs can compare.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import Ajv from "ajv/dist/2020.js";

import { CALENDAR, connect, pinned, poison } from "./support/calendar.js";
import { needsData, testData } from "./support/environment.js";
import { User } from "./support/user.js";

const MTL = "mtl/1";
const TSD = "mcp-tool-set-digest/1";
const AVOW = "agentavow.mcp-tool-definition.v1";
const TOOL = { name: "read", description: "Reads.", inputSchema: { type: "object" } };

const vectors = (name) => JSON.parse(fs.readFileSync(testData(`vectors/${name}.json`)));
const hexOf = (sri) => Buffer.from(sri.slice("sha256-".length), "base64").toString("hex");
const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const outcome = (digest) => digest?.value ?? digest?.no_digest.profile_code ?? null;

let files = 0;

function save(user, content) {
    const file = path.join(user.root, `${files++}.json`);
    fs.writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content));
    return file;
}

async function digest(user, content, profile, { flags = [], status = 0 } = {}) {
    const args = ["digest", save(user, content), "--profile", profile, ...flags];
    return JSON.parse((await user.run(args, { status })).stdout);
}

async function compare(user, a, b, status) {
    const operands = [a, b].map((side) => (typeof side === "string" ? side : save(user, side)));
    const result = JSON.parse((await user.run(["compare", ...operands], { status })).stdout);
    assert.equal(result.status, ["match", "contradicted", "gap"][status]);
    return result;
}

test("the vectors of mcp-tool-set-digest/1 reproduce", needsData, async (t) => {
    const user = new User(t);
    const { vectors: cases, per_tool: one } = vectors("mcp-tool-set-digest-1");
    const expected = ({ digest: sri, error }) => error ?? (sri && hexOf(sri));
    for (const { id, tools, contract, extras } of cases) {
        const result = await digest(user, tools, TSD, { status: contract.error ? 2 : 0 });
        assert.deepEqual(
            [result.set, result.extras].map(outcome),
            [contract, extras].map(expected),
            id,
        );
    }
    assert.equal((await digest(user, one.tool, TSD)).tools.read_file.value, one.contract);
});

test("the vectors of mtl/1 and gustoms/1 reproduce", needsData, async (t) => {
    const user = new User(t);
    for (const { tools, digest: sri } of vectors("mtl-1").sets)
        for (const revision of ["1.0", "1.1"]) {
            const { set } = await digest(user, tools, MTL, { flags: ["--revision", revision] });
            assert.deepEqual([set.value, set.profile_revision], [hexOf(sri), revision]);
        }
    for (const { tools, hex_prefix: prefix } of vectors("gustoms"))
        assert.equal((await digest(user, tools, "gustoms/1")).set.value.slice(0, 12), prefix);
});

test("the vectors of AgentAvow reproduce", needsData, async (t) => {
    const user = new User(t);
    const { cases, key_encoding: keys, manifests } = vectors("agentavow-v1");
    for (const { id, definition_json: text, digest: expected } of cases) {
        const [{ value }] = Object.values((await digest(user, text, AVOW)).tools);
        assert.equal(`sha256:${value}`, expected, id);
    }
    for (const { name, key } of keys) {
        const { set, tools } = await digest(user, { name }, AVOW);
        assert.equal(set.value, sha256(`${key}=sha256:${tools[name].value}`), name);
    }
    for (const { ids, digest: expected } of manifests) {
        const texts = ids.map((wanted) => cases.find(({ id }) => id === wanted).definition_json);
        assert.equal(`sha256:${(await digest(user, `[${texts}]`, AVOW)).set.value}`, expected);
    }
});

test("each profile moves with what it covers, and nothing else", async (t) => {
    const user = new User(t);
    const moves = async (profile, a, b) =>
        (await digest(user, [a], profile)).set.value !==
        (await digest(user, [b], profile)).set.value;
    const annotated = { ...TOOL, annotations: { readOnlyHint: false } };
    assert.equal(await moves(AVOW, TOOL, annotated), true);
    assert.equal(await moves("pinlatch/1", TOOL, annotated), true);
    assert.equal(await moves(MTL, TOOL, annotated), false);
    assert.equal(await moves(MTL, { name: "a" }, { name: "a", description: "" }), false);
    assert.equal(await moves(AVOW, { name: "a" }, { name: "a", description: "" }), true);
});

test("what was not observed is kept apart from what cannot be digested", async (t) => {
    const user = new User(t);
    const why = async (content, profile, flags) =>
        (await digest(user, content, profile, { flags, status: 2 })).set.no_digest;
    const refused = (code) => ({ reason: "not_digestible", profile_code: code });
    const old = ["--revision", "1.0"];
    const fraction = [{ name: "a", inputSchema: { minimum: 0.5 } }];
    assert.deepEqual(await why([], MTL, old), refused("MTL-SUBJ-002"));
    assert.deepEqual(await why([TOOL, TOOL], MTL, old), refused("MTL-SUBJ-003"));
    assert.deepEqual(await why(fraction, MTL, old), refused("MTL-NUM-001"));
    for (const content of [[], [TOOL, TOOL], fraction]) await digest(user, content, MTL);
    assert.deepEqual(await why([{}], MTL), refused("MTL-SUBJ-001"));
    assert.deepEqual(await why({ tools: [TOOL], nextCursor: "" }, TSD), refused("TSD-PAGE"));
    assert.deepEqual(await why({ tools: [], result: { tools: [] } }, TSD), refused("TSD-TOOL"));
    assert.deepEqual(await why({ tools: [TOOL], nextCursor: "2" }, MTL), {
        reason: "not_observed",
    });
    assert.deepEqual(await why({ jsonrpc: "2.0", id: 1, error: {} }, MTL), {
        reason: "not_observed",
    });
    const { stderr } = await user.run(["digest", save(user, { a: 1 })], { status: 2 });
    assert.match(stderr, /no manifest, list of tools/);
});

test("a difference is tampering only under one profile and the same conditions", async (t) => {
    const user = new User(t);
    const capture = (negotiated, complete = true) => ({
        protocol: { negotiated },
        pages: { complete },
    });
    const first = await digest(user, { tools: [TOOL], capture: capture("2025-11-25") }, MTL);
    const other = await digest(
        user,
        { tools: [{ name: "read" }], capture: capture("2025-11-25") },
        MTL,
    );
    await compare(user, first, first, 0);
    assert.match((await compare(user, first, other, 1)).reason, /in read$/);
    assert.match(
        (await compare(user, first, { ...other, capture: capture("2024-11-05") }, 2)).reason,
        /negotiated/,
    );
    await compare(user, first, { ...other, capture: capture("2025-11-25", false) }, 2);
    await compare(user, first, { ...first, capture: capture("2024-11-05") }, 0);

    const same = await digest(user, [TOOL], TSD);
    assert.equal(same.set.value, first.set.value);
    assert.equal((await compare(user, first, same, 2)).rule, "G-DESC-004");
    await compare(
        user,
        first,
        await digest(user, [TOOL], MTL, { flags: ["--revision", "1.0"] }),
        0,
    );

    const base64 = Buffer.from(first.set.value, "hex").toString("base64");
    for (const value of [`sha256-${base64}`, base64, `sha256:${first.set.value.toUpperCase()}`])
        await compare(user, first, { profile: MTL, value }, 0);
});

test("a pin is checked against a published digest, and records its source", async (t) => {
    const { user, server } = await pinned(t);
    const listing = { initialize: { protocolVersion: "2025-11-25" }, tools: CALENDAR.tools };
    const published = save(user, await digest(user, listing, AVOW));
    const approve = ["approve", "calendar", "--yes", "--published", published];
    const earlier = save(user, user.pinText("calendar"));
    await compare(user, "calendar", published, 0);
    await user.run([...approve, "--published-at", "https://example.com/calendar.json"]);
    assert.equal(user.pin("calendar").published.source, "https://example.com/calendar.json");
    await (await connect(user)).close();
    assert.equal(user.records("reference.pin")[0].payload.published.digest.profile, AVOW);

    poison(server);
    assert.match((await user.run(approve, { status: 1 })).stderr, /contradicts it.*list_events/);
    await user.run(["approve", "calendar", "--yes"]);
    assert.equal(user.pin("calendar").published, undefined);
    await compare(user, "calendar", published, 1);
    await compare(user, "calendar", earlier, 1);
});

test("real pins validate against their schema, and a wrong one does not", async (t) => {
    const schema = JSON.parse(
        fs.readFileSync(new URL("../../schemas/pin.schema.json", import.meta.url)),
    );
    const validate = new Ajv().compile(schema);
    const flags = [
        "--bare",
        "get_time",
        "--arg",
        "list_events.day=list:a",
        "--env",
        "A",
        "--net",
        "example.com",
    ];
    const { user } = await pinned(t, { flags });
    const folder = user.folder("home/project/notes");
    fs.writeFileSync(path.join(folder, "skill.toml"), 'capabilities = ["filesystem"]\n');
    fs.writeFileSync(path.join(folder, "main.py"), "open('a')\n");
    await user.run(["add", "notes", "--skill", folder, "--yes"]);
    for (const pin of [user.pin("calendar"), user.pin("notes")]) {
        assert.ok(validate(pin), JSON.stringify(validate.errors));
        assert.equal(validate({ ...pin, extra: 1 }), false);
        assert.equal(validate({ ...pin, kind: pin.kind === "skill" ? "server" : "skill" }), false);
    }
});

test("the extras digest counts where both sides state it", async (t) => {
    const user = new User(t);
    const hinted = (readOnlyHint) =>
        digest(user, [{ ...TOOL, annotations: { readOnlyHint } }], TSD);
    const [plain, safe, unsafe] = [
        await digest(user, [TOOL], TSD),
        await hinted(true),
        await hinted(false),
    ];
    await compare(user, safe, safe, 0);
    await compare(user, plain, plain, 0);
    await compare(user, safe, unsafe, 1);
    await compare(user, safe, plain, 1);
    await compare(user, safe, plain.set, 0);
});

test("equal digests that leave out what some clients get say so", async (t) => {
    const user = new User(t);
    const some = await digest(user, [TOOL], MTL);
    assert.doesNotMatch((await compare(user, some, some, 0)).reason, /some clients get/);
    assert.match(
        (await compare(user, some, { ...some, varies: true }, 0)).reason,
        /some clients get/,
    );
});

test("a manifest with a member named tools is not taken for a listing", async (t) => {
    const user = new User(t);
    const { stderr } = await user.run(["digest", save(user, { ...TOOL, tools: [] })], {
        status: 2,
    });
    assert.match(stderr, /like a manifest and has `tools` like a listing/);
    assert.ok((await digest(user, [{ ...TOOL, tools: [] }], MTL)).set.value);
    assert.deepEqual(
        await digest(user, { name: "saved", tools: [TOOL] }, MTL),
        await digest(user, [TOOL], MTL),
    );
});

test("a folder does not hide the pin of the same name", async (t) => {
    const { user } = await pinned(t);
    const { stdout } = await user.run(["digest", "calendar"]);
    user.folder("home/project/calendar");
    assert.equal((await user.run(["digest", "calendar"])).stdout, stdout);
    await compare(user, "calendar", JSON.parse(stdout), 0);
});
