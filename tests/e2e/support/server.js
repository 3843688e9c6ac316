// The test's side of fixtures/scripted/server.cjs, whose header explains the script.
import fs from "node:fs";
import path from "node:path";

import { fixture } from "./environment.js";
import { proc } from "./processes.js";
import { lines } from "./user.js";
import { until } from "./wait.js";

const commandLine = (pid) => proc(pid, "cmdline").split("\0");

export class ScriptedServer {
    constructor(user, name, script) {
        this.name = name;
        this.data = user.folder(`data/${name}`);
        this.command = ["node", fixture("scripted/server.cjs"), this.data];
        this.script = {
            serverInfo: { name, version: "1.0.0" },
            on: {},
            ...structuredClone(script),
        };
        this.change(() => {});
        fs.writeFileSync(this.#file("outbox"), "");
        this.forget();
    }

    #file(name) {
        return path.join(this.data, name);
    }

    /** Takes effect at once, in running servers too, and with no notification. */
    change(edit) {
        edit(this.script);
        fs.writeFileSync(this.#file("script.new"), JSON.stringify(this.script));
        fs.renameSync(this.#file("script.new"), this.#file("script.json"));
    }

    changeTool(name, edit) {
        this.change(({ tools }) => edit(tools.find((tool) => tool.name === name)));
    }

    /** With no `behaviour`, the method is answered plainly again. */
    on(method, behaviour) {
        this.change((script) => (script.on[method] = behaviour));
    }

    write(bytes) {
        fs.appendFileSync(this.#file("outbox"), bytes);
    }

    send(message) {
        this.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
    }

    /** Clears the record of starts and of what was received. */
    forget() {
        fs.writeFileSync(this.#file("received"), "");
        fs.writeFileSync(this.#file("starts"), "");
    }

    #lines(name) {
        const text = fs.readFileSync(this.#file(name), "utf8");
        return lines(text.slice(0, text.lastIndexOf("\n") + 1)); // the rest is still being written
    }

    get starts() {
        return this.#lines("starts").map((line) => JSON.parse(line));
    }

    get lines() {
        return this.#lines("received");
    }

    received(method) {
        const messages = this.lines.flatMap((line) => JSON.parse(line));
        return messages.filter((message) => !method || message.method === method);
    }

    get calls() {
        return this.received().filter(({ method }) => /^(tools\/call|prompts\/get)$/i.test(method));
    }

    receives(method, count = 1) {
        return until(`${method} to reach the server`, () => this.received(method)[count - 1]);
    }

    /** Sends the client a request, and resolves to whatever response comes back. */
    ask(id, method, params) {
        this.send({ id, method, params });
        const isResponse = (message) => message.id === id && !message.method;
        return until(`a response to ${method}`, () => this.received().find(isResponse));
    }

    /** Found by their arguments, since a sandboxed process does not know its id out here. */
    get processes() {
        const pids = fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name));
        return pids.filter((pid) => commandLine(pid).includes(this.data));
    }

    /** Without bubblewrap's, which name the data folder too. */
    get ownProcesses() {
        return this.processes.filter((pid) => {
            const [program] = commandLine(pid);
            return program && !program.endsWith("/bwrap");
        });
    }

    ended() {
        return until("the server's processes to end", () => this.processes.length === 0);
    }
}
