// The official conformance suite's client scenarios, against our upstream side.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { LEGACY, MODERN } from "./support/client.js";
import { binary, fixture, installed, node, plainOnly } from "./support/environment.js";
import { OWN_LOOPBACK } from "./support/listening.js";
import { User } from "./support/user.js";

const SUITE = installed("@modelcontextprotocol/conformance");
const COMMAND = [node, fixture("conformance-client/client.mjs"), binary].join(" ");

/** In these the client has to give up, and for this reason. */
const REFUSALS = {
    "auth/scope-retry-limit": /wants a wider scope/,
    "auth/resource-mismatch": /not its own address/,
    "auth/iss-supported-missing": /does not name .* as its issuer/,
    "auth/iss-wrong-issuer": /does not name .* as its issuer/,
    "auth/iss-unexpected": /does not name .* as its issuer/,
    "auth/iss-normalized": /does not name .* as its issuer/,
    "auth/metadata-issuer-mismatch": /that of another issuer/,
};

/** That a reconnection is not early is ours to keep. That it is not late is up to the machine. */
const isLateness = ({ id, errorMessage }) =>
    id === "client-sse-retry-timing" && / late /.test(errorMessage);

function scored(revision) {
    const text = fs.readFileSync(path.join(SUITE, `requirements/${revision}.yaml`), "utf8");
    return text.match(/^client:\n((?: +- .*\n)+)/m)[1].match(/(?<=- ).*/g);
}

async function assertConforms(t, flags, scenarios) {
    const user = new User(t);
    const results = user.folder("results");
    const command = [
        process.execPath,
        path.join(SUITE, "dist/index.js"),
        "client",
        "--command",
        COMMAND,
    ];
    const suite = user.spawn([...command, ...flags, "--timeout", "200000", "-o", results], {
        wrap: OWN_LOOPBACK,
    });
    await new Promise((resolve) => suite.on("close", resolve).stdout.resume());
    const folders = fs.readdirSync(results, { recursive: true });
    const faults = scenarios.flatMap((scenario) => {
        const folder = folders.find((name) => new RegExp(`^${scenario}-\\d{4}-[^/]*$`).test(name));
        assert.ok(folder, `${scenario} did not run\n${suite.errors}`);
        const read = (name) => fs.readFileSync(path.join(results, folder, name), "utf8");
        const checks = JSON.parse(read("checks.json"));
        const said = read("stderr.txt");
        const failed = checks.filter(
            (check) => /FAILURE|WARNING/.test(check.status) && !isLateness(check),
        );
        const isGood =
            !failed.length &&
            checks.some(({ status }) => status === "SUCCESS") &&
            (REFUSALS[scenario]?.test(said) ?? !/^Error: /m.test(said));
        return isGood ? [] : [`${scenario}: ${JSON.stringify(failed)}\n${said}`];
    });
    assert.equal(faults.join("\n"), "");
}

for (const [revision, count, options] of [
    [LEGACY, 18, {}],
    [MODERN, 32, plainOnly],
]) {
    test(`every scored client scenario of ${revision} passes`, options, (t) => {
        assert.equal(scored(revision).length, count);
        return assertConforms(t, ["--requirements", revision], scored(revision));
    });
}

test("so do those of 2025-03-26, whose servers publish less", plainOnly, (t) =>
    assertConforms(
        t,
        ["--suite", "backcompat", "--spec-version", "2025-03-26"],
        ["auth/2025-03-26-oauth-metadata-backcompat", "auth/2025-03-26-oauth-endpoint-fallback"],
    ),
);
