// Small servers to pin, and ways to see which code a pin runs.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import { Client } from "./client.js";
import { bothStages, fixture, plainOnly } from "./environment.js";
import { assertError } from "./expect.js";

const tiny = (name) => fs.readFileSync(fixture(`tiny/${name}`), "utf8");

/** The text of a server whose tool answers with the value of `expression`. */
export const nodeServer = (expression) => `${tiny("server.js")}serve(() => ${expression});\n`;
export const pythonServer = (expression) =>
    `${tiny("server.py")}\n\ndef main():\n    serve(lambda: ${expression})\n`;

export const exporting = (expression) => `module.exports = ${expression};\n`;

export const roots = (user) =>
    user.pin("tiny").code.paths.map((root) => root.path.replace("${workspace}/", ""));

/** The options of a test that takes long and shows the sanitizers little that is new. */
export const slow = plainOnly;

/** The options of a test that mostly waits for npm or uv, and that a whole `make test` leaves out. */
export const thorough = { skip: slow.skip || (bothStages && "`make test-long` runs it") };

export const add = (user, command, flags = [], options = {}) =>
    user.run(["add", "tiny", "--yes", ...flags, "--", ...command], options);

export async function say(user, options) {
    const client = new Client(user, "tiny", options);
    assert.equal((await client.open()).error, undefined);
    const { result } = await client.call("say");
    await client.close();
    return result.content[0].text;
}

export async function assertStopped(user, why) {
    const client = new Client(user, "tiny");
    assertError(await client.open(), why);
    assert.equal(await client.gate.ended(), 1);
}

export const stored = (user, digest, name = "") =>
    path.join(user.state, "store", digest.value, "tree", name);

/** Changes one byte, and neither the size nor the mode. */
export function flipByte(file) {
    const { mode } = fs.statSync(file);
    const bytes = fs.readFileSync(file);
    bytes[bytes.length - 1] ^= 1;
    fs.chmodSync(file, 0o600);
    fs.writeFileSync(file, bytes);
    fs.chmodSync(file, mode);
}

/** Gives `teammate` the pin, as cloning the repository would. */
export function share(user, teammate) {
    fs.cpSync(user.pinPath("tiny"), teammate.pinPath("tiny"));
}
