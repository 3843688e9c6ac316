// Tries one server as its user would. servers.test.js starts this in new user, network, mount and
// process namespaces, and all that it leaves running ends with it. Usage: trial.js NAME FOLDER
//
// It prints what pinlatch granted, withheld and denied.
import assert from "node:assert/strict";
import fs from "node:fs";

import { ROWS } from "./rows/index.js";
import { Developer } from "./support/developer.js";
import { startMirror } from "./support/mirror.js";
import { TRUST, startNetwork } from "./support/network.js";
import { searchSandbox } from "./support/search.js";
import { SECRET } from "./support/services.js";

async function useBeforeInit(row, user) {
    const entry = row.entry instanceof Function ? row.entry(user) : row.entry;
    fs.writeFileSync(user.config, JSON.stringify({ mcpServers: { [row.name]: entry } }, null, 2));
    await user.run(["git", "init", "--quiet", "--initial-branch=main"]);
    if (!row.before) return;
    const session = await user.connect(row.name);
    await row.before({ user, call: session.call });
    await session.close();
}

async function init(user) {
    const output = await user.run(["pinlatch", "init", "--yes", "--format=json"]);
    const [server] = JSON.parse(output).servers;
    assert.match(server.status, /^(wrapped|unchanged)$/, output);
    return server;
}

async function report(user, name, note) {
    const { grants } = JSON.parse(user.read(`.pinlatch/${name}.json`));
    const given = Object.entries(grants).filter(([, value]) => value === true || value?.length);
    console.log(
        given.map(([kind, value]) => (value === true ? kind : `${kind} ${value}`)).join("; "),
    );
    if (note) console.log(note);
    const refusals = await user.run(["pinlatch", "log", "show", "--refusals"]);
    for (const refusal of new Set(refusals.match(/(?<=Z {2}).*/g))) console.log(refusal);
}

/** Its variable's name shows that the search can see what is there. */
function assertSecretIsOutside(user, name) {
    const [variable] = JSON.parse(user.read(`.pinlatch/${name}.json`)).grants.secret[0].split("@");
    assert.deepEqual(searchSandbox(variable), ["environment", "files", "memory"]);
    assert.deepEqual(searchSandbox(SECRET), []);
}

async function tryReadOnly(row, user, requests) {
    await user.run(["pinlatch", "approve", row.name, "--yes", "--request", "read-only"]);
    const session = await user.connect(row.name);
    const before = requests.length;
    const proof = row.prove({ user, call: session.call, requests });
    if (row.readOnly === "allows") await proof;
    else await assert.rejects(proof, /its rules do not allow/);
    assert.equal(requests.length > before, row.readOnly === "allows");
    await session.close();
}

const [name, folder] = process.argv.slice(2);
const row = ROWS.find((one) => one.name === name);
const { certificate, requests } = await startNetwork(folder, row.routes ?? {});
const user = new Developer(folder);
Object.assign(user.env, await startMirror(row));
user.env.PINLATCH_LIMITS = "start=10m,listing=10m"; // a busy machine is no fault of a server's
for (const variable of TRUST) user.env[variable] = certificate;

try {
    await row.prepare?.(user);
    if (!fs.existsSync(user.config)) await useBeforeInit(row, user);
    const { note } = await init(user);
    await user.run(["pinlatch", "lint", name]);
    const session = await user.connect(name);
    await row.prove({ user, call: session.call, requests });
    if (row.secret) assertSecretIsOutside(user, name);
    await session.close();

    await report(user, name, note);
    if (row.readOnly) await tryReadOnly(row, user, requests);
    assert.deepEqual(session.notes, [], "a call that did its job got a note");
    process.exit(0);
} catch (failure) {
    console.error(`What the user's programs said:\n${user.errors.slice(-4000)}`);
    console.error(
        "What the mocks were asked:",
        ...new Set(requests.map(({ route }) => `\n${route}`)),
    );
    console.error(failure instanceof assert.AssertionError ? failure.message : failure);
    process.exit(1);
}
