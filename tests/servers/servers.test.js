// Real servers do their main job after `init --yes`, with no grant typed. See README.md.
import { execFile, execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { before, describe, test } from "node:test";
import { promisify } from "node:util";

import { source } from "../e2e/support/environment.js";
import { chooseRows } from "./rows/index.js";
import { APART } from "./support/network.js";
import { PLATFORM, fetchPackages } from "./support/packages.js";

const { SERVERS = "", SERVERS_KEEP } = process.env;

/** It only turns a hang into a failure. */
const PATIENCE = { timeout: 20 * 60_000, killSignal: "SIGKILL" };

const ASK_VERSION = "import sys; print(*sys.version_info[:2], sep='.', end='')";
const python = execFileSync("python3", ["-c", ASK_VERSION], { encoding: "utf8" });

function whyNot(row) {
    if (process.arch !== PLATFORM.cpu) return `the packages are locked for ${PLATFORM.cpu}`;
    if (row.registry === "pypi" && python !== PLATFORM.python)
        return `the wheels are locked for Python ${PLATFORM.python}`;
    return false;
}

function folderFor(t, { name }) {
    const folder = SERVERS_KEEP
        ? path.resolve(SERVERS_KEEP, name)
        : fs.mkdtempSync(path.join(os.tmpdir(), "pinlatch-"));
    fs.mkdirSync(folder, { recursive: true });
    if (!SERVERS_KEEP) t.after(() => fs.rmSync(folder, { recursive: true, force: true }));
    return fs.realpathSync(folder);
}

async function tryServer(t, row) {
    const trial = [process.execPath, source("tests/servers/trial.js"), row.name, folderFor(t, row)];
    const run = promisify(execFile)("unshare", [...APART, ...trial], PATIENCE);
    const { stdout } = await run.catch(({ stderr }) => {
        throw new Error(stderr || "it did not end");
    });
    t.diagnostic(stdout.trim());
}

const rows = chooseRows(SERVERS.split(/[ ,]+/).filter(Boolean));

describe("after init", { concurrency: os.availableParallelism() }, () => {
    before(() => fetchPackages(rows.filter((row) => !whyNot(row))));
    for (const row of rows)
        test(`${row.name} (${row.package} ${row.version})`, { skip: whyNot(row) }, (t) =>
            tryServer(t, row),
        );
});
