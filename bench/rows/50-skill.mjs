// What an agent waits for each time that it runs a script.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

import { binary } from "../../examples/demo/playground.mjs";

export const title = "run an empty Python skill";
export const against = "bare bubblewrap";
export const target = 2;
export const samples = 61;

export function prepare(bench) {
    const { cwd, env } = bench;
    const run = (program, args) => execFileSync(program, args, { cwd, env, encoding: "utf8" });
    const folder = bench.folder("project/empty");
    const script = path.join(folder, "main.py");
    fs.writeFileSync(path.join(folder, "skill.toml"), "capabilities = []\n");
    fs.writeFileSync(script, "");
    bench.run(["add", "empty", "--skill", folder, "--yes"]);

    // The interpreter itself: a version manager's shim would slow the baseline down.
    const python = run("python3", ["-I", "-c", "import sys; print(sys.executable)"]).trim();
    const bare = "--unshare-all --die-with-parent --ro-bind / / --proc /proc --dev /dev".split(" ");
    return {
        measured: () => run(binary, ["run", "empty"]),
        baseline: () => run("bwrap", [...bare, python, script]),
    };
}
