// An ordinary user with a home and a checkout, whose client is Claude Code.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";
import { pathToFileURL } from "node:url";

import { binary } from "../../e2e/support/environment.js";
import { writeFiles } from "../../e2e/support/files.js";
import { replaceSystemFile } from "./network.js";

/** The harness keeps capabilities in its namespace, and the user's programs must have none. */
const UNPRIVILEGED = ["--ambient-caps=-all", "--inh-caps=-all"];

/** A client's session with one server, over stdio. */
class Session {
    /** What pinlatch added to results. */
    notes = [];
    #child;
    #answers = new EventEmitter();
    #nextId = 1;

    constructor(child, roots) {
        this.#child = child;
        readline.createInterface({ input: child.stdout }).on("line", (line) => {
            const { id, method, ...answer } = JSON.parse(line);
            if (!method) this.#answers.emit(id, answer);
            else if (id !== undefined)
                this.#send({ id, result: method === "ping" ? {} : { roots } });
        });
    }

    #send(message) {
        this.#child.stdin.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
    }

    async #request(method, params) {
        const id = this.#nextId++;
        this.#send({ id, method, params });
        const hungUp = this.#child.ended.then(() => [{ error: "the server has ended" }]);
        const [{ result, error }] = await Promise.race([once(this.#answers, id), hungUp]);
        assert.ok(
            result && !result.isError,
            `${params?.name ?? method}: ${JSON.stringify(error ?? result)}`,
        );
        return result;
    }

    async open() {
        await this.#request("initialize", {
            protocolVersion: "2025-11-25",
            capabilities: { roots: {} },
            clientInfo: { name: "test-client", version: "1.0.0" },
        });
        this.#send({ method: "notifications/initialized" });
        await this.#request("tools/list", {});
        return this;
    }

    /** Insists that the call succeeds, and resolves to the text of its result. */
    call = async (name, args = {}) => {
        const { content } = await this.#request("tools/call", { name, arguments: args });
        const texts = content.map(({ text }) => text ?? "");
        this.notes.push(...texts.filter((text) => text.startsWith("pinlatch: ")));
        return texts.join("\n");
    };

    close() {
        this.#child.stdin.end();
        return this.#child.ended;
    }
}

export class Developer {
    /** All that their programs have said on standard error. */
    errors = "";

    constructor(root) {
        this.root = root;
        this.home = path.join(root, "home");
        this.project = path.join(this.home, "project");
        this.config = path.join(this.project, ".mcp.json");
        const bin = path.join(root, "bin");
        const PATH = [bin, path.dirname(process.execPath), process.env.PATH].join(":");
        this.env = { HOME: this.home, USER: "ada", LANG: "C.UTF-8", PATH };

        for (const folder of [bin, this.project]) fs.mkdirSync(folder, { recursive: true });
        fs.rmSync(path.join(bin, "pinlatch"), { force: true });
        fs.symlinkSync(binary, path.join(bin, "pinlatch"));
        const ids = `${process.getuid()}:${process.getgid()}`;
        replaceSystemFile(root, "passwd", [`ada:x:${ids}::${this.home}:/bin/sh`]);
        writeFiles(this.home, { ".gitconfig": "[user]\nname = Ada\nemail = ada@example.com\n" });
    }

    spawn(command, env) {
        const options = { cwd: this.project, env: { ...this.env, ...env } };
        const child = spawn("setpriv", [...UNPRIVILEGED, ...command], options);
        child.ended = once(child, "close").then(([status, signal]) => status ?? signal);
        child.stderr.setEncoding("utf8").on("data", (text) => (this.errors += text));
        child.stdin.on("error", () => {}); // it may well exit without reading
        return child;
    }

    /** Runs a program to its end, insists on one of `statuses`, and resolves to its output. */
    async run(command, statuses = [0]) {
        const child = this.spawn(command);
        let output = "";
        child.stdout.setEncoding("utf8").on("data", (text) => (output += text));
        child.stdin.end();
        const status = await child.ended;
        assert.ok(
            statuses.includes(status),
            `${command.join(" ")} ended with ${status}:\n${output}`,
        );
        return output;
    }

    write(files) {
        writeFiles(this.project, files);
    }

    read(file) {
        return fs.readFileSync(path.resolve(this.project, file), "utf8");
    }

    /** Starts what the client's config says now for the server `name`. */
    connect(name) {
        const { command, args, env } = JSON.parse(this.read(this.config)).mcpServers[name];
        const roots = [{ uri: pathToFileURL(this.project).href }];
        return new Session(this.spawn([command, ...args], env), roots).open();
    }
}
