// usage: node bench/scan/accuracy.mjs CHECKOUTS [--draw SEED]
//
// Prints the recall and precision of `pinlatch scan` against labels.tsv, and exits 1 if either is
// below the target. With --draw it lists every skill with code instead, in an order that the seed
// fixes. CHECKOUTS holds a git checkout of each repository, named OWNER+NAME.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

import { binary } from "../../tests/e2e/support/environment.js";

const TARGET = 0.9;
const CODE = /\.(py|[cm]?[jt]s|[jt]sx|sh|bash)$/;

const output = (program, ...args) =>
    execFileSync(program, args, { encoding: "utf8", maxBuffer: Infinity });

function skillsWithCode(checkout) {
    const files = output("git", "-C", checkout, "ls-files", "-z").split("\0");
    const code = files.filter((file) => CODE.test(file));
    const skills = files.filter((file) => file.endsWith("/SKILL.md")).map(path.dirname);
    return skills.filter((skill) => code.some((file) => file.startsWith(`${skill}/`)));
}

function draw(checkouts, seed) {
    const rank = (line) => createHash("sha256").update(`${seed} ${line}`).digest("hex");
    const lines = fs.readdirSync(checkouts).flatMap((name) => {
        const skills = skillsWithCode(path.join(checkouts, name));
        return skills.map((skill) => `${name.replace("+", "/")} ${skill}`);
    });
    console.log(lines.sort((a, b) => (rank(a) < rank(b) ? -1 : 1)).join("\n"));
}

function scanLabelled(checkouts, line) {
    const [repository, commit, skill, labels] = line.split("\t");
    const checkout = path.join(checkouts, repository.replace("/", "+"));
    if (!output("git", "-C", checkout, "rev-parse", "HEAD").startsWith(commit))
        throw new Error(`${checkout} is not at ${commit}`);
    const report = output(binary, "scan", "--format", "json", path.join(checkout, skill));
    return {
        name: `${repository} ${skill}`,
        labels: labels.split(","),
        seen: JSON.parse(report).subjects[0].observed.map(({ capability }) => capability),
    };
}

function printFigures(skills, capability) {
    const labelled = skills.filter(({ labels }) => labels.includes(capability));
    const seen = skills.filter((skill) => skill.seen.includes(capability));
    const right = labelled.filter((skill) => seen.includes(skill));
    const share = ({ length }) =>
        `${right.length}/${length} (${((100 * right.length) / length).toFixed(1)}%)`;
    console.log(`${capability}: recall ${share(labelled)}, precision ${share(seen)}`);
    for (const skill of labelled)
        if (!right.includes(skill)) console.log(`  missed: ${skill.name}`);
    for (const skill of seen) if (!right.includes(skill)) console.log(`  wrong: ${skill.name}`);
    if (right.length < TARGET * Math.max(labelled.length, seen.length)) process.exitCode = 1;
}

function measure(checkouts) {
    const lines = fs.readFileSync(new URL("labels.tsv", import.meta.url), "utf8").split("\n");
    const rows = lines.filter((line) => line && !line.startsWith("#"));
    const skills = rows.map((line) => scanLabelled(checkouts, line));
    console.log(`${skills.length} skills, model-labelled`);
    for (const capability of ["network", "exec"]) printFigures(skills, capability);
}

const [checkouts, flag, seed] = process.argv.slice(2);
if (checkouts && !flag) {
    measure(checkouts);
} else if (flag === "--draw" && seed) {
    draw(checkouts, seed);
} else {
    console.error("usage: node bench/scan/accuracy.mjs CHECKOUTS [--draw SEED]");
    process.exitCode = 2;
}
