// An MCP client that sends what it is told to, and keeps every byte that it is sent.
import { EventEmitter, once } from "node:events";
import readline from "node:readline";

import { binary } from "./environment.js";
import { patiently } from "./wait.js";

export const LEGACY = "2025-11-25";
export const MODERN = "2026-07-28";
export const META = "io.modelcontextprotocol/";

const CLIENT_INFO = { name: "test-client", version: "1.0.0" };

export class Client {
    lines = [];
    messages = [];
    #events = new EventEmitter().setMaxListeners(0);
    #closed = false;
    #nextId = 1;

    /** This is the only place that knows how the gate is reached. */
    constructor(user, name, { revision = LEGACY, capabilities = {}, flags = [], ...options } = {}) {
        this.revision = revision;
        this.capabilities = capabilities;
        this.gate = user.spawn([binary, "serve", name, ...flags], options);
        // Ending lines at a bare carriage return too makes this the easiest client to fool.
        readline
            .createInterface({ input: this.gate.stdout })
            .on("line", (line) => this.#receive(line))
            .on("close", () => this.#hangUp());
    }

    get modern() {
        return this.revision === MODERN;
    }

    #receive(line) {
        this.lines.push(line);
        this.messages.push(...[JSON.parse(line)].flat());
        this.#events.emit("change");
    }

    #hangUp() {
        this.#closed = true;
        this.#events.emit("change");
    }

    write(bytes) {
        this.gate.stdin.write(bytes);
    }

    stopReading() {
        this.gate.stdout.pause();
    }

    /** Drops the connection, as a client that crashed does. */
    vanish() {
        this.gate.stdout.destroy();
        this.gate.stdin.destroy();
    }

    /** Resolves to the gate's exit status. */
    close() {
        return this.gate.stop();
    }

    /** Resolves to the first message that matches, among those from the position `from` on. */
    async next(matches, from = 0) {
        for (;;) {
            const found = this.messages.slice(from).find(matches);
            if (found) return found;
            if (this.#closed) throw new Error(`the gate hung up:\n${this.gate.errors}`);
            await patiently(`a message where ${matches}`, once(this.#events, "change"));
        }
    }

    receives(method) {
        return this.next((message) => message.method === method);
    }

    received(method) {
        return this.messages.filter((message) => message.method === method);
    }

    response(id) {
        return this.next((message) => message.id === id && !message.method);
    }

    /** A request as this client's revision has it, not yet sent. */
    compose(method, params = {}) {
        const envelope = this.modern && {
            _meta: {
                [META + "protocolVersion"]: this.revision,
                [META + "clientCapabilities"]: this.capabilities,
                [META + "clientInfo"]: CLIENT_INFO,
                ...params._meta,
            },
        };
        return { jsonrpc: "2.0", id: this.#nextId++, method, params: { ...params, ...envelope } };
    }

    composeCall(name, args = {}) {
        return this.compose("tools/call", { name, arguments: args });
    }

    /** Returns the message's id. */
    send(message) {
        this.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
        return message.id;
    }

    /** Sends any bytes as a line, and resolves to the next response, whatever its id. */
    exchange(line) {
        const from = this.messages.length;
        this.write(line);
        this.write("\n");
        return this.next((message) => !message.method, from);
    }

    request(method, params) {
        return this.response(this.send(this.compose(method, params)));
    }

    call(name, args) {
        return this.response(this.send(this.composeCall(name, args)));
    }

    async tools() {
        return (await this.request("tools/list")).result.tools;
    }

    async open() {
        if (this.modern) return this.request("server/discover");
        const response = await this.request("initialize", {
            protocolVersion: this.revision,
            capabilities: this.capabilities,
            clientInfo: CLIENT_INFO,
        });
        this.send({ method: "notifications/initialized" });
        return response;
    }

    /** Subscribes to changes of the tools, if the revision needs that. Resolves to the id. */
    async listen() {
        if (!this.modern) return undefined;
        const notifications = { toolsListChanged: true };
        const id = this.send(this.compose("subscriptions/listen", { notifications }));
        await this.receives("notifications/subscriptions/acknowledged");
        return id;
    }

    /** A round trip to the server, after which each side has all that the other sent before. */
    async sync() {
        const response = await this.request("resources/list");
        if (!response.result) throw new Error(`no round trip: ${JSON.stringify(response)}`);
    }
}
