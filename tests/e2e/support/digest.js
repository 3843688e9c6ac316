// Digests worked out without pinlatch.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";

export const sha256 = (text) => createHash("sha256").update(text).digest("hex");

/** RFC 8785 takes its strings, numbers and key order from JavaScript. */
function canonical(value) {
    if (Array.isArray(value)) return `[${value.map(canonical)}]`;
    if (value === null || typeof value !== "object") return JSON.stringify(value);
    const keys = Object.keys(value).sort();
    return `{${keys.map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`)}}`;
}

export function digestOf(definition) {
    return { profile: "pinlatch/1", algorithm: "sha256", value: sha256(canonical(definition)) };
}

/** Each line's hash covers all that precedes it on the line, and so the hash of the line before. */
export function assertChained(lines) {
    let head = "0".repeat(64);
    for (const line of lines) {
        const { prev, hash } = JSON.parse(line);
        assert.equal(prev, head);
        assert.equal(hash, sha256(line.slice(0, line.lastIndexOf(',"hash":'))));
        head = hash;
    }
    assert.ok(lines.length > 0);
}
