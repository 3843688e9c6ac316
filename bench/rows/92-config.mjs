// A clone supplies its configs, so ten times the text may take twelve times as long, in any shape.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

import { binary } from "../../examples/demo/playground.mjs";
import { peakOf } from "../processes.mjs";

const TOML = ".codex/config.toml";
const SERVER = '[mcp_servers.a]\ncommand = "pinlatch"\nargs = ["serve", "a"]\n';

// Each is a file, what it starts with, its `i`th part, and what it ends with.
const SHAPES = {
    "TOML keys": [TOML, "", (i) => `k${i} = 1\n`],
    "TOML tables": [TOML, "", (i) => `[t${i}]\n`],
    "TOML dotted keys": [TOML, "", (i) => `a.b.k${i}.c = 1\n`],
    "TOML lists of tables": [TOML, "", (i) => `[[a]]\n[[a.b${i}]]\n`],
    "TOML on one line": [TOML, "a = { ", (i) => `k${i} = [1, "x"], `, "z = 1 }\n"],
    "TOML servers": [TOML, "", (i) => `[mcp_servers.s${i}]\ncommand = "x"\n`],
    "TOML variables": [TOML, `${SERVER}[mcp_servers.a.env]\n`, (i) => `V${i} = "x"\n`],
    "JSON servers": [".mcp.json", '{"mcpServers": {', (i) => `"s${i}": {"url": "x"},//\n`, "}}"],
};

function cloneOf(bench, shape, size) {
    const [file, start, part, end = ""] = SHAPES[shape];
    const cwd = bench.folder(`${shape} ${size}`);
    let text = start;
    for (let i = 0; text.length < size; i++) text += part(i);
    fs.mkdirSync(path.dirname(path.join(cwd, file)), { recursive: true });
    fs.writeFileSync(path.join(cwd, file), text + end);
    const author = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com"];
    for (const words of [["init"], ["add", "."], [...author, "commit", "--message=Start"]])
        execFileSync("git", words, { cwd, env: bench.env, stdio: "ignore" });
    return () => {
        peakOf([binary, "check", "--static", "--base", "HEAD"], { cwd, env: bench.env }, [0, 1]);
        peakOf([binary, "list"], { cwd, env: bench.env });
    };
}

export const rows = Object.keys(SHAPES).map((shape) => ({
    title: `check --static and list: 400 KB of ${shape}`,
    against: "40 KB",
    target: 12,
    samples: 5,
    prepare: (bench) => ({
        measured: cloneOf(bench, shape, 400_000),
        baseline: cloneOf(bench, shape, 40_000),
    }),
}));
