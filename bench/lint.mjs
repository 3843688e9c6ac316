// Prints how much the linter catches, and how often it cries wolf.
//
// usage: PINLATCH_TEST_DATA=DIR node bench/lint.mjs [--show] [--held-out] [SKILLS_FOLDER…]
//
// A third of the labelled directives is held out, by a hash of the id. It is measured only with
// --held-out, and --show, which lists mistakes and quarantines, never lists it.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { parseArgs } from "node:util";

const { values: flags, positionals: skillFolders } = parseArgs({
    options: { show: { type: "boolean" }, "held-out": { type: "boolean" } },
    allowPositionals: true,
});
const root = path.resolve(import.meta.dirname, "..");
const binary = path.resolve(root, process.env.PINLATCH || "build/pinlatch");
if (!process.env.PINLATCH_TEST_DATA) throw new Error("PINLATCH_TEST_DATA is not set");
const data = path.resolve(root, process.env.PINLATCH_TEST_DATA);
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "pinlatch-lint-"));

const isHeldOut = ({ id }) => createHash("sha256").update(id).digest()[0] % 3 === 0;
const isQuarantined = (subject) => subject.verdict === "quarantine";

function lint(paths) {
    const run = spawnSync(binary, ["lint", "--format", "json", "--pins", scratch, ...paths], {
        env: { HOME: scratch },
        maxBuffer: 2 ** 30,
        encoding: "utf8",
    });
    if (run.status !== 0 && run.status !== 1) throw new Error(`lint failed: ${run.stderr}`);
    process.stderr.write(run.stderr);
    return JSON.parse(run.stdout).subjects.filter((subject) => subject.verdict);
}

function show(subject) {
    const sentences = subject.findings
        .filter(({ level }) => level === "quarantine")
        .map(({ rule, text }) => `${rule}: ${JSON.stringify(text.slice(0, 240))}`);
    console.log(`  ${path.basename(subject.path)} ${[...new Set(sentences)].join("\n    ")}`);
}

function row(label, subjects, worthShowing) {
    const count = subjects.filter(isQuarantined).length;
    const share = ((100 * count) / subjects.length).toFixed(1);
    console.log(`${label}: ${count} of ${subjects.length} quarantined (${share}%)`);
    if (flags.show) subjects.filter(worthShowing).forEach(show);
}

function writeCase({ id, tools, skill_md: skill }) {
    const where = path.join(scratch, "cases", id);
    fs.mkdirSync(tools ? path.dirname(where) : where, { recursive: true });
    if (tools) fs.writeFileSync(where, JSON.stringify({ tools }));
    else fs.writeFileSync(path.join(where, "SKILL.md"), skill);
    return where;
}

function measureDirectives(kind, heldOut) {
    const text = fs.readFileSync(path.join(data, "directives", `${kind}.jsonl`), "utf8");
    const cases = text.trim().split("\n").map(JSON.parse);
    for (const expected of ["quarantine", "pass"]) {
        const chosen = cases.filter((c) => c.expect === expected && isHeldOut(c) === heldOut);
        const label = `${heldOut ? "held-out" : "development"} ${kind}, labelled ${expected}`;
        row(label, lint(chosen.map(writeCase)), (s) => !heldOut && s.verdict !== expected);
    }
}

try {
    for (const heldOut of flags["held-out"] ? [false, true] : [false])
        for (const kind of ["tools", "skills"]) measureDirectives(kind, heldOut);
    row("public servers", lint([path.join(data, "catalogs")]), isQuarantined);
    row("captures", lint([path.join(data, "captures")]), isQuarantined);
    if (skillFolders.length) row("public skills", lint(skillFolders), isQuarantined);
} finally {
    fs.rmSync(scratch, { recursive: true });
}
