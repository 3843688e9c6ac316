// Our JSON beside Node's, on generated input. PINLATCH_TEST_SEED chooses other input.
import assert from "node:assert/strict";
import { isUtf8 } from "node:buffer";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { session } from "./support/calendar.js";
import { digestOf } from "./support/digest.js";
import { seeded } from "./support/random.js";
import { User } from "./support/user.js";

const CASES = 3000;
const PARSE_ERROR = -32700;

/** JSON text, in every spelling that the grammar has. */
function generator() {
    const { below, pick, some } = seeded();
    const space = () => pick(["", "", "", " ", "\t"]);
    const digits = (most) => below(10) + some(most, () => below(10)).join("");
    const anyDouble = () => {
        const words = [below(2 ** 32), below(0x7ff00000)];
        return new Float64Array(new Uint32Array(words).buffer)[0];
    };
    const spelled = () =>
        BigInt(digits(22)) +
        pick(["", `.${digits(22)}`]) +
        pick(["", pick(["e", "E", "e+", "e-", "E-0"]) + below(pick([25, 280]))]);
    const number = () =>
        pick(["", "-"]) + pick([anyDouble, spelled, () => 2 ** (below(200) - 100)])();

    // The ends of each range matter most: of the controls, of UTF-8's lengths, and of the surrogates.
    const edges = [
        0, 0x1f, 0x22, 0x2f, 0x5c, 0x61, 0x7f, 0x7ff, 0x2028, 0xd7fd, 0xe000, 0xfffe, 0x10fffd,
    ];
    const escaped = (unit) => "\\u" + unit.charCodeAt(0).toString(16).padStart(4, "0");
    const character = () => {
        const c = String.fromCodePoint(pick(edges) + below(3));
        return below(3) ? JSON.stringify(c).slice(1, -1) : c.split("").map(escaped).join("");
    };
    const string = () =>
        `"${some(6, () => (below(9) ? character() : pick(["\\/", "\\b", "\\n"]))).join("")}"`;

    const object = (depth) => {
        const keys = new Map(some(5, string).map((key) => [JSON.parse(key), key]));
        return `{${[...keys.values()].map((key) => `${space()}${key}:${value(depth)}`)}${space()}}`;
    };
    const array = (depth) => `[${some(4, () => value(depth))}${space()}]`;
    const scalars = [number, number, string, () => pick(["true", "false", "null"])];
    const value = (depth) =>
        space() + pick(depth ? [...scalars, object, object, array] : scalars)(depth - 1) + space();

    const noise = [
        ...'"\\,:[]{}0-+.eEu \0\f\x7f\x80\xbf\xc0\xed\xa0\xf4\x90\xff',
        "",
        "",
        "\\ud800",
    ];
    const damaged = (text) => {
        const bytes = Buffer.from(text).toString("latin1");
        const at = below(bytes.length);
        return Buffer.from(bytes.slice(0, at) + pick(noise) + bytes.slice(at + below(2)), "latin1");
    };
    return { value, damaged };
}

test("the canonical form is what JavaScript writes", async (t) => {
    const user = new User(t);
    const { value } = generator();
    const tools = Array.from({ length: CASES }, (_, i) => `{"name":"t${i}","x":${value(3)}}`);
    const file = path.join(user.root, "tools.json");
    fs.writeFileSync(file, `[${tools}]`);
    const digests = JSON.parse(
        (await user.run(["digest", file, "--profile", "pinlatch/1"])).stdout,
    );
    for (const [i, text] of tools.entries())
        assert.deepEqual(digests.tools[`t${i}`], digestOf(JSON.parse(text)), text);
});

/** Node keeps the last of two equal keys, and mends what is not UTF-8. We refuse both. */
function hasOneReading(bytes) {
    const text = bytes.toString();
    const keys = (json) => json.match(/"(?:[^"\\]|\\.)*"\s*:?/gs).filter((s) => s.endsWith(":"));
    try {
        return isUtf8(bytes) && keys(JSON.stringify(JSON.parse(text))).length === keys(text).length;
    } catch {
        return false;
    }
}

test("the reader accepts what JavaScript does, if it can be read in only one way", async (t) => {
    const { client } = await session(t);
    const { value, damaged } = generator();
    // No method of this name is granted, so the gate itself answers each line.
    const lines = Array.from({ length: CASES }, (_, i) => {
        const start = `{"jsonrpc":"2.0","id":"${i}","method":"none","params":{"x":`;
        return Buffer.concat([Buffer.from(start), damaged(value(2)), Buffer.from("}}")]);
    });
    const from = client.messages.length;
    for (const line of lines) client.write(Buffer.concat([line, Buffer.from("\n")]));
    await client.sync();

    const read = client.messages.slice(from, -1).map(({ error }) => error.code !== PARSE_ERROR);
    assert.equal(read.length, CASES);
    for (const [i, line] of lines.entries())
        assert.equal(read[i], hasOneReading(line), line.toString("latin1"));
    assert.ok(read.filter(Boolean).length > CASES / 10 && read.includes(false));
});
