// `init` at a terminal, on 20 real servers and 10 real skills. See ../README.md.
//
// Usage: index.js [--against]    --against also times the installers and one start of each
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

import { installed, source } from "../../e2e/support/environment.js";
import { QUESTION, assertBrief, shownLines } from "../../e2e/support/first-run.js";
import { chooseRows } from "../rows/index.js";
import { Developer } from "../support/developer.js";
import { startMirror } from "../support/mirror.js";
import { APART, TRUST, startNetwork } from "../support/network.js";
import { fetchPackages, lockedReleases } from "../support/packages.js";

const SERVERS = `filesystem memory playwright chrome-devtools github gitlab slack supabase context7
    google-maps brave-search brave hubspot airtable chart time fetch duckduckgo aws-documentation
    excel`;
const SKILLS = 10;
const rows = chooseRows(SERVERS.split(/\s+/));

/** The skills that the tests' locked packages ship, after any in the folder that SKILLS names. */
function skillFolders(folder) {
    const { file } = lockedReleases("npm", rows).find(({ name }) => name === "chrome-devtools-mcp");
    execFileSync("tar", ["--extract", "--gzip", "--file", file, "package/skills"], { cwd: folder });
    const roots = [process.env.SKILLS, installed("."), `${folder}/package`].filter(Boolean);
    const found = spawnSync("find", ["-H", ...roots, "-name", "SKILL.md"], { encoding: "utf8" });
    return found.stdout.split("\n").filter(Boolean).map(path.dirname).slice(0, SKILLS);
}

/** Says yes twice, and gives any other question its default. Resolves to all that was shown. */
async function initAtTerminal(user) {
    const command = "stty rows 50 cols 100; exec pinlatch init";
    const child = user.spawn(["script", "-qec", command, "/dev/null"], { TERM: "xterm" });
    const answers = ["y", "y"];
    let sent = "";
    child.stdout.setEncoding("utf8").on("data", (text) => {
        sent += text;
        if (RegExp(`${QUESTION.source}$`).test(sent))
            child.stdin.write(`${answers.shift() ?? ""}\n`);
    });
    assert.ok([0, 1].includes(await child.ended), sent);
    return sent;
}

async function seconds(work) {
    const start = performance.now();
    await work();
    return (performance.now() - start) / 1000;
}

async function tryInit(folder) {
    const routes = Object.assign({}, ...rows.map((row) => row.routes));
    const { certificate } = await startNetwork(folder, routes);
    const user = new Developer(folder);
    for (const variable of TRUST) user.env[variable] = certificate;
    Object.assign(user.env, await startMirror(...rows));
    user.env.PINLATCH_LIMITS = "start=10m,listing=10m";
    const entryOf = ({ name, entry }) => [name, entry instanceof Function ? entry(user) : entry];
    user.write({ ".mcp.json": { mcpServers: Object.fromEntries(rows.map(entryOf)) } });
    await user.run(["git", "init", "--quiet", "--initial-branch=main"]);
    for (const skill of skillFolders(folder))
        fs.cpSync(skill, path.join(user.project, ".claude/skills", path.basename(skill)), {
            recursive: true,
        });

    if (process.argv.includes("--against")) {
        const plain = await seconds(async () => {
            for (const { name } of rows) await (await user.connect(name)).close();
        });
        console.log(`npx and uvx, one server after another: ${plain.toFixed(1)} s`);
    }
    let sent;
    const ours = await seconds(async () => (sent = await initAtTerminal(user)));
    const lines = shownLines(sent);
    console.log(`${lines.join("\n")}\n\ninit: ${lines.length} lines, ${ours.toFixed(1)} s`);
    assertBrief(sent, 120);
    assert.match(sent, RegExp(`Found 20 servers and ${SKILLS} skills`));
    assert.match(sent, /Behind the gate: 20 servers/);
}

if (process.env.FIRST_RUN_FOLDER) {
    await tryInit(process.env.FIRST_RUN_FOLDER);
    process.exit(0);
}
await fetchPackages(rows);
const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "pinlatch-")));
const self = [process.execPath, source("tests/servers/first-run/index.js"), ...process.argv.slice(2)];
const env = { ...process.env, FIRST_RUN_FOLDER: folder };
process.exitCode = spawnSync("unshare", [...APART, ...self], { env, stdio: "inherit" }).status ?? 1;
fs.rmSync(folder, { recursive: true, force: true });
