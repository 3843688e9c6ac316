// A scratch home and project in which to run pinlatch, for the demo and the benchmark.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

const repository = fileURLToPath(new URL("../..", import.meta.url));

/** Loads a package that tests/package-lock.json fixes. */
export const requireLocked = createRequire(path.join(repository, "tests/package.json"));

export const binary = path.resolve(repository, process.env.PINLATCH ?? "build/pinlatch");

export const filesystemServer = requireLocked.resolve(
    "@modelcontextprotocol/server-filesystem/dist/index.js",
);

const CONFINEMENT = ["--no-sandbox"];

export class Playground {
    /** Everything is deleted when this process ends, also by Ctrl-C. */
    constructor() {
        this.home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "pinlatch-")));
        this.cwd = path.dirname(this.folder("project/.git"));
        this.env = { HOME: this.home, PAGER: "cat" };
        for (const name of ["PATH", "LANG", "TERM", "NO_COLOR"])
            if (process.env[name]) this.env[name] = process.env[name];
        process.on("exit", () => fs.rmSync(this.home, { recursive: true, maxRetries: 5 }));
        for (const signal of ["SIGHUP", "SIGINT", "SIGTERM"])
            process.on(signal, () => process.exit(128 + os.constants.signals[signal]));
    }

    folder(name) {
        const folder = path.join(this.home, name);
        fs.mkdirSync(folder, { recursive: true });
        return folder;
    }

    /** Runs pinlatch, insists on `status`, and returns its output unless that is to be `shown`. */
    run(args, { status = 0, shown = false } = {}) {
        const output = shown ? "inherit" : "pipe";
        const { cwd, env } = this;
        const stdio = ["ignore", output, output];
        const child = spawnSync(binary, args, { cwd, env, stdio, maxBuffer: Infinity });
        if (child.error) throw child.error;
        if (child.status !== status) {
            const end = child.status ?? child.signal;
            throw new Error(`pinlatch ${args.join(" ")} ended with ${end}\n${child.stderr ?? ""}`);
        }
        return child.stdout?.toString();
    }
}

/** The arguments that pin a server without asking. */
export function addArguments(name, flags, command) {
    return ["add", name, ...flags, ...CONFINEMENT, "--yes", "--", ...command];
}
