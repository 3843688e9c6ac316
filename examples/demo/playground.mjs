// A scratch home and project in which to run pinlatch, for the demo, the picture and the benchmark.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

import { Index } from "../../tests/e2e/support/index.js";

const repository = fileURLToPath(new URL("../..", import.meta.url));

/** Loads a package that tests/package-lock.json fixes. */
export const requireLocked = createRequire(path.join(repository, "tests/package.json"));

export const binary = path.resolve(repository, process.env.PINLATCH ?? "build/pinlatch");

export const CALENDAR_SERVER = path.join(repository, "examples/demo/calendar/server.mjs");
export const FILESYSTEM_SERVER = "@modelcontextprotocol/server-filesystem";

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

    /** Points npm at a registry on loopback that has the locked packages, so all works offline. */
    async useLocalRegistry() {
        const index = await new Index().listen();
        index.publishInstalled(FILESYSTEM_SERVER);
        index.server.on("connection", (socket) => socket.unref()).unref();
        Object.assign(this.env, index.env);
    }

    /** The official SDK's client, on `pinlatch serve NAME`. */
    async connect(name) {
        const { Client } = requireLocked("@modelcontextprotocol/sdk/client/index.js");
        const { StdioClientTransport } = requireLocked("@modelcontextprotocol/sdk/client/stdio.js");
        const { cwd, env } = this;
        const args = ["serve", name];
        const client = new Client({ name: "demo", version: "1.0.0" });
        await client.connect(
            new StdioClientTransport({ command: binary, args, cwd, env, stderr: "ignore" }),
        );
        return client;
    }

    /** Runs pinlatch, insists on `status`, and resolves to its output unless that is to be `shown`. */
    async run(args, { status = 0, shown = false } = {}) {
        const output = shown ? "inherit" : "pipe";
        const { cwd, env } = this;
        const child = spawn(binary, args, { cwd, env, stdio: ["ignore", output, output] });
        const texts = [child.stdout, child.stderr].map((stream) => (stream ? text(stream) : ""));
        const [[code, signal], stdout, stderr] = await Promise.all([
            once(child, "close"),
            ...texts,
        ]);
        if (code !== status)
            throw new Error(`pinlatch ${args.join(" ")} ended with ${code ?? signal}\n${stderr}`);
        return stdout;
    }
}

/** The arguments that pin a server without asking. */
export function addArguments(name, flags, command) {
    return ["add", name, ...flags, "--yes", "--", ...command];
}
