// What an agent waits for each time that it runs a script.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

import { binary } from "../../examples/demo/playground.mjs";
import { otherTool } from "../bench.mjs";

const BARE = "bwrap --unshare-all --die-with-parent --ro-bind / / --proc /proc --dev /dev".split(
    " ",
);

async function prepare(bench, wrapper) {
    const { cwd, env } = bench;
    const run = (program, ...args) => execFileSync(program, args, { cwd, env, encoding: "utf8" });
    const folder = bench.folder("project/empty");
    const script = path.join(folder, "main.py");
    if (!fs.existsSync(script)) {
        fs.writeFileSync(path.join(folder, "skill.toml"), "capabilities = []\n");
        fs.writeFileSync(script, "");
        await bench.run(["add", "empty", "--skill", folder, "--yes"]);
    }
    // The interpreter itself: a version manager's shim would slow the baseline down.
    const python = run("python3", "-I", "-c", "import sys; print(sys.executable)").trim();
    return {
        measured: () => run(binary, "run", "empty"),
        baseline: () => run(...wrapper, python, script),
    };
}

const title = "run an empty Python skill";

export const rows = [
    {
        title,
        against: "bare bubblewrap",
        target: 2,
        samples: 61,
        prepare: (bench) => prepare(bench, BARE),
    },
    {
        title,
        against: "sandbox-runtime",
        samples: 9,
        prepare: (bench) => prepare(bench, [otherTool("srt")]),
    },
];
