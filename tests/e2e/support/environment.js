// What the tests are told by whoever runs them.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../../..", import.meta.url));
const { PATH, PINLATCH, PINLATCH_BOTH_STAGES, PINLATCH_SANITIZED, PINLATCH_TEST_DATA } =
    process.env;

export const binary = path.resolve(root, PINLATCH || "build/pinlatch");
export const sanitized = PINLATCH_SANITIZED === "1";

/** The sanitized build is tested in this run too, so the plain one need not repeat all of that. */
export const bothStages = PINLATCH_BOTH_STAGES === "1";

function startsQuickly(program) {
    const ask =
        "parseInt(process.versions.node) >= 20 && process.config.variables.node_use_node_snapshot";
    return spawnSync(program, ["--print", ask], { encoding: "utf8", env: {} }).stdout === "true\n";
}

const nodes = PATH.split(":").map((folder) => path.join(folder, "node"));
const others = nodes.filter((file) => file !== process.execPath && fs.existsSync(file));

/**
 * The Node that a test's user has, for servers and npm. conda-forge's, which may be running the tests,
 * has no snapshot and takes four times as long to start as most. A tool that needs Node 22 is started
 * with process.execPath.
 */
export const node = fs.realpathSync(
    (!process.config.variables.node_use_node_snapshot && others.find(startsQuickly)) ||
        process.execPath,
);

export const source = (name) => path.join(root, name);
export const fixture = (name) => path.join(root, "tests/fixtures", name);
export const installed = (name) => path.join(root, "tests/node_modules", name);
export const testData = (name) => path.resolve(root, PINLATCH_TEST_DATA, name);

/** The options of a test that shows the sanitizers nothing that others do not. */
export const plainOnly = { skip: sanitized && "it runs in the plain build" };

/** The options of a test that calls testData(). */
export const needsData = { skip: !PINLATCH_TEST_DATA && "PINLATCH_TEST_DATA is not set" };
