// The official conformance suite's server scenarios, against our server on the official SDK: by
// itself, and behind `serve --listen` as a sandboxed stdio server and as a remote one.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";

import { build } from "rolldown";

import { LEGACY, MODERN } from "./support/client.js";
import { fixture, installed, plainOnly } from "./support/environment.js";
import { OWN_LOOPBACK, beside, listen, startServing } from "./support/listening.js";
import { OFFLINE, User } from "./support/user.js";

const SERVER = ["node", fixture("conformance/server.mjs")];
const SUITE = installed("@modelcontextprotocol/conformance");
const ATTEMPTS = 4;

/**
 * How the suite reports a deadline that passed. Some of its checks read a stream for as little as half a
 * second, which a loaded machine can miss, and then say only that no frame came.
 */
const TIMEOUTS = [
    /did not complete within \d+ms|Request timed out|aborted due to timeout/,
    /^Failed to (receive progressive stream chunk|open or receive frames|open stream line)/,
    /failed to (yield frame structures|return communication frames)$/,
];

const isTimeout = ({ errorMessage }) => TIMEOUTS.some((words) => words.test(errorMessage));

/** The suite runs these too, without scoring them. We hold ourselves to them all the same. */
const UNSCORED = {
    [LEGACY]: ["server-session-lifecycle"],
    [MODERN]: ["http-header-validation", "http-custom-header-server-validation"],
};

function scored(revision) {
    const text = fs.readFileSync(path.join(SUITE, `requirements/${revision}.yaml`), "utf8");
    return text.match(/^server:\n((?: +- .*\n)+)/m)[1].match(/(?<=- ).*/g);
}

/** Runs the suite, and resolves to a function that gives a scenario's failed checks. */
async function runSuite(user, server, flags) {
    const folder = fs.mkdtempSync(path.join(user.root, "results-"));
    const command = [
        process.execPath,
        path.join(SUITE, "dist/index.js"),
        "server",
        "--url",
        server.url,
    ];
    const suite = user.spawn([...command, ...flags, "-o", folder], { wrap: beside(server) });
    await new Promise((resolve) => suite.on("close", resolve).stdout.resume());
    return (scenario) => {
        const pattern = new RegExp(`^server-${scenario}-\\d{4}-`);
        const found = fs.readdirSync(folder).find((name) => pattern.test(name));
        assert.ok(found, `${scenario} did not run\n${suite.errors}`);
        const checks = JSON.parse(fs.readFileSync(path.join(folder, found, "checks.json"), "utf8"));
        assert.notDeepEqual(checks, []);
        return checks.filter(({ status }) => status === "FAILURE");
    };
}

async function assertConforms(t, user, server, revision, count) {
    const failures = await runSuite(user, server, ["--requirements", revision]);
    assert.equal(scored(revision).length, count);
    for (const scenario of [...scored(revision), ...UNSCORED[revision]]) {
        let failed = failures(scenario);
        const alone = ["--scenario", scenario, "--spec-version", revision];
        for (let attempt = 1; failed.length && attempt < ATTEMPTS; attempt++) {
            if (!failed.every(isTimeout)) break;
            t.diagnostic(`trying ${scenario} again after: ${failed[0].errorMessage}`);
            failed = (await runSuite(user, server, alone))(scenario);
        }
        assert.deepEqual(failed, [], `${scenario}: ${JSON.stringify(failed, null, 1)}`);
    }
}

/** Each session starts the server, and as one file it does so in less than half the time. */
async function bundled(user) {
    const file = path.join(user.folder("bundle"), "server.mjs");
    await build({ input: SERVER[1], platform: "node", output: { file, codeSplitting: false } });
    return file;
}

async function throughGate(user) {
    const add = ["add", "fixture", "--yes", "--sampling", "--", "node", await bundled(user)];
    await user.run(add, { wrap: OFFLINE });
    return listen(user, ["fixture", "--no-token"], { wrap: OWN_LOOPBACK });
}

const directly = (user) => startServing(user, [...SERVER, "http"], { wrap: OWN_LOOPBACK });

/** The listener, the gate, and then the same server as a remote one. */
async function throughChain(user) {
    const remote = await directly(user);
    const wrap = beside(remote);
    await user.run(["add", "fixture", "--yes", "--sampling", "--url", remote.url], { wrap });
    return listen(user, ["fixture", "--no-token"], { wrap });
}

describe("every scored server scenario passes", { concurrency: 2 }, () => {
    // Each scenario of the handshake starts a server, which is too slow to do twice.
    for (const [revision, count, options] of [
        [LEGACY, 30, plainOnly],
        [MODERN, 37, {}],
    ]) {
        test(`under ${revision}, through the gate`, options, async (t) => {
            const user = new User(t);
            await assertConforms(t, user, await throughGate(user), revision, count);
            assert.ok(user.records("tool.invocation").length > 10);
        });

        test(`under ${revision}, through the gate to a URL`, plainOnly, async (t) => {
            const user = new User(t);
            await assertConforms(t, user, await throughChain(user), revision, count);
        });

        test(`under ${revision}, directly`, plainOnly, async (t) => {
            const user = new User(t);
            await assertConforms(t, user, await directly(user), revision, count);
        });
    }
});
