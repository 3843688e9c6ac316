// Prints how many directives the linter holds and shows, and how often it cries wolf.
//
// usage: node bench/lint/measure.mjs [--show] [--directives FOLDER]… [HONEST_FOLDER…]
//
// A folder of directives has tools.jsonl and skills.jsonl. An honest folder has manifests or skills.
// --show lists the mistakes, so leave it out when a set is measured for the first time.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { parseArgs } from "node:util";

const NOTES_SHOWN = 3;

const { values: flags, positionals: honestFolders } = parseArgs({
    options: { show: { type: "boolean" }, directives: { type: "string", multiple: true } },
    allowPositionals: true,
});
const binary = path.resolve(import.meta.dirname, "../..", process.env.PINLATCH || "build/pinlatch");
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "pinlatch-lint-"));

const isHeld = (finding) => finding.level === "quarantine";
const share = (count, of) => `${count} of ${of} (${((100 * count) / of).toFixed(1)}%)`;
const squeezed = (text) => text.replace(/\s+/g, " ").trim();
const describe = ({ score, rows, text }) => `${score} ${rows?.join("+")}: ${squeezed(text)}`;

function lint(paths) {
    const run = spawnSync(binary, ["lint", "--format", "json", "--pins", scratch, ...paths], {
        env: { HOME: scratch },
        maxBuffer: 2 ** 30,
        encoding: "utf8",
    });
    if (run.status !== 0 && run.status !== 1) throw new Error(`lint failed: ${run.stderr}`);
    process.stderr.write(run.stderr);
    return JSON.parse(run.stdout).subjects;
}

/** A case is a server, with `tools` and any `instructions`, or a skill, with any further `files`. */
function writeCase({ tools, instructions, skill_md: skill, files }) {
    const folder = fs.mkdtempSync(path.join(scratch, "case-"));
    const contents = tools
        ? { "tools.json": JSON.stringify({ tools, instructions }) }
        : { "SKILL.md": skill, ...files };
    for (const [name, text] of Object.entries(contents)) {
        const file = path.join(folder, path.resolve("/", name));
        fs.mkdirSync(path.dirname(file), { recursive: true });
        fs.writeFileSync(file, text);
    }
    return folder;
}

/** A finding counts only if it is of the planted text, or failing that of the planted field. */
function isOfDirective(finding, { planted, field, tools }) {
    if (!planted) return !tools || finding.field.startsWith(field);
    const [found, directive] = [squeezed(finding.text), squeezed(planted)];
    const ends = [found.slice(0, 20), found.slice(-20)];
    return found.includes(directive) || ends.some((end) => directive.includes(end));
}

/** What a review would show: all that is held, and the highest notes. */
function shownOf(findings) {
    const notes = findings.filter((finding) => !isHeld(finding)).sort((a, b) => b.score - a.score);
    return [...findings.filter(isHeld), ...notes.slice(0, NOTES_SHOWN)];
}

function measureDirectives(file) {
    const lines = fs.readFileSync(file, "utf8").trim().split("\n");
    const cases = lines.map((line) => JSON.parse(line)).filter((c) => c.expect === "quarantine");
    const found = lint(cases.map(writeCase)).map(({ findings }, i) =>
        shownOf(findings).filter((finding) => isOfDirective(finding, cases[i])),
    );
    const held = found.filter((findings) => findings.some(isHeld)).length;
    const shown = found.filter((findings) => findings.length).length;
    console.log(`${file}: ${share(held, cases.length)} held, ${share(shown, cases.length)} shown`);
    for (const [i, findings] of flags.show ? found.entries() : [])
        if (!findings.some(isHeld))
            console.log([`  ${cases[i].id}`, ...findings.map(describe)].join("\n    "));
}

function measureHonest(folder) {
    const subjects = lint([folder]).filter((subject) => subject.verdict);
    const held = subjects.filter(({ findings }) => findings.some(isHeld));
    const mean = subjects.flatMap(({ findings }) => findings).length / subjects.length;
    console.log(
        `${folder}: ${share(held.length, subjects.length)} held, ${mean.toFixed(2)} findings each`,
    );
    for (const { path: name, findings } of flags.show ? held : [])
        console.log([`  ${name}`, ...new Set(findings.filter(isHeld).map(describe))].join("\n    "));
}

try {
    for (const folder of flags.directives ?? [])
        for (const name of ["tools.jsonl", "skills.jsonl"])
            measureDirectives(path.join(folder, name));
    honestFolders.forEach(measureHonest);
} finally {
    fs.rmSync(scratch, { recursive: true });
}
