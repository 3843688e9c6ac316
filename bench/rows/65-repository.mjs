// A real repository of skills: the folder in PINLATCH_BENCH_SKILLS, or a clone of google/skills.
import { execFileSync } from "node:child_process";

import { binary } from "../../examples/demo/playground.mjs";
import { otherTool } from "../bench.mjs";
import { peakOf } from "../processes.mjs";

const OFFLINE = ["unshare", "--map-root-user", "--net"];

export const title = "lint and scan a repository of skills";
export const against = "ferret-scan";
export const target = 0.1;
export const samples = 9;

export function prepare(bench) {
    const folder = process.env.PINLATCH_BENCH_SKILLS ?? bench.folder("skills");
    if (!process.env.PINLATCH_BENCH_SKILLS)
        execFileSync("git", [
            "clone",
            "--quiet",
            "--depth=1",
            "https://github.com/google/skills",
            folder,
        ]);
    const run = (statuses, ...command) =>
        peakOf([...command, folder, "--format", "json"], bench, statuses);
    return {
        measured: () => ["lint", "scan"].map((command) => run([0, 1], binary, command)),
        baseline: () => run([0, 1, 2], ...OFFLINE, otherTool("ferret"), "scan"),
    };
}
