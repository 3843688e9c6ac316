// The scripted server behind HTTP. One process serves every session, so two clients at once
// must use different ids.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import readline from "node:readline";
import { text } from "node:stream/consumers";

import { MODERN } from "./client.js";
import { node } from "./environment.js";
import { ScriptedServer } from "./server.js";

export const STREAM = { "content-type": "text/event-stream" };
export const event = (data) =>
    `data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`;

function parse(line) {
    try {
        return JSON.parse(line);
    } catch {
        return undefined;
    }
}

class Backend {
    /** The open POSTs, by the id of their request. */
    waiting = new Map();
    unsent = [];
    stream;

    constructor(command, asJson) {
        this.asJson = asJson;
        this.child = spawn(node, command.slice(1), { stdio: ["pipe", "pipe", "inherit"] });
        this.child.stdin.on("error", () => {});
        this.ended = once(this.child, "close").then(() => {
            for (const response of [...this.waiting.values(), this.stream]) response?.destroy();
        });
        readline
            .createInterface({ input: this.child.stdout })
            .on("line", (line) => this.#route(line));
    }

    #route(line) {
        const message = parse(line);
        const asker = message && !message.method && this.waiting.get(message.id);
        if (asker) {
            this.waiting.delete(message.id);
            return asker.end(this.asJson ? line : event(line));
        }
        this.unsent.push(line);
        this.flush();
    }

    listen(response) {
        this.stream = response.on(
            "close",
            () => this.stream === response && (this.stream = undefined),
        );
        this.flush();
    }

    flush() {
        const open = this.stream ?? (this.asJson ? undefined : [...this.waiting.values()][0]);
        if (open) for (const line of this.unsent.splice(0)) open.write(event(line));
    }

    take(line) {
        this.child.stdin.write(line + "\n");
    }

    stop() {
        this.child.kill();
        return this.ended;
    }
}

export class HostedServer extends ScriptedServer {
    /** Each as {method, url, headers, message}. */
    requests = [];
    connections = 0;
    /** Gets (request, response) first, and returns true if it has seen to them. */
    intercept;
    #sessions = new Set();
    #backend;

    /** `style` is "streams", "json" or "old", which is HTTP+SSE. `tls` has a key and a cert. */
    constructor(user, name, script, { style = "streams", tls } = {}) {
        super(user, name, script);
        this.style = style;
        this.http = (tls ? https : http).createServer({ ...tls }, (...both) =>
            this.#serve(...both),
        );
        this.http.keepAliveTimeout = 0;
        this.http.on("connection", () => this.connections++);
        this.ready = once(this.http.listen(0, "127.0.0.1"), "listening").then(() => {
            this.origin = `http${tls ? "s" : ""}://127.0.0.1:${this.http.address().port}`;
            this.url = `${this.origin}/mcp`;
        });
        user.beforeLeaving(() => this.stop());
    }

    stop() {
        this.http.close().closeAllConnections();
        return this.#backend?.stop();
    }

    forget() {
        super.forget();
        this.requests = [];
        this.connections = 0;
    }

    sent(method) {
        return this.requests.filter(({ message }) => message?.method === method);
    }

    /** As a restart does. */
    forgetSessions() {
        this.#sessions.clear();
        this.#backend.stream?.destroy();
    }

    #open(id) {
        this.#sessions.add(id);
        if (this.#backend?.child.exitCode !== null)
            this.#backend = new Backend(this.command, this.style === "json");
        return this.#backend;
    }

    async #serve(incoming, response) {
        const body = await text(incoming).catch(() => "");
        const { method, url, headers } = incoming;
        const request = { method, url, headers, body, message: parse(body) };
        this.requests.push(request);
        if (await this.intercept?.(request, response)) return;
        if (this.style === "old") this.#serveOld(request, response);
        else this.#serveStreamable(request, response);
    }

    #serveOld({ method, url, body }, response) {
        if (method === "GET") {
            const endpoint = `/messages?session=${randomUUID()}`;
            response.writeHead(200, STREAM).write(`event: endpoint\n${event(endpoint)}`);
            return this.#open(endpoint).listen(response);
        }
        if (this.#sessions.has(url)) this.#backend.take(body);
        response.writeHead(this.#sessions.has(url) ? 202 : 404).end();
    }

    #serveStreamable({ method, headers, body, message }, response) {
        const modern = headers["mcp-protocol-version"] === MODERN;
        const opens = message?.method === "initialize";
        const id = modern ? MODERN : opens ? randomUUID() : headers["mcp-session-id"];
        if (!modern && !opens && !this.#sessions.has(id))
            return response.writeHead(id ? 404 : 400).end();
        const backend = this.#open(id);
        if (method === "DELETE") {
            this.#sessions.delete(id);
            return response.end();
        }
        if (method === "GET") {
            response.writeHead(200, STREAM).flushHeaders();
            return backend.listen(response);
        }
        backend.take(body);
        if (!message?.method || message.id === undefined) return response.writeHead(202).end();
        const type = backend.asJson ? { "content-type": "application/json" } : STREAM;
        response.writeHead(200, { ...type, ...(opens && { "mcp-session-id": id }) }).flushHeaders();
        backend.waiting.set(message.id, response);
        backend.flush();
        response.on("close", () => {
            if (backend.waiting.get(message.id) !== response) return;
            backend.waiting.delete(message.id);
            const params = { requestId: message.id };
            if (modern)
                backend.take(
                    JSON.stringify({ jsonrpc: "2.0", method: "notifications/cancelled", params }),
                );
        });
    }
}
