// One server behind `serve --listen` and behind mcp-proxy, and a client for both.
import { spawn } from "node:child_process";
import { once } from "node:events";
import net from "node:net";

import { until } from "../tests/e2e/support/wait.js";
import { otherTool } from "./bench.mjs";
import { sizeInFront } from "./processes.mjs";

export const CALLS = 200;
const CONNECTIONS = 8;
const REVISION = "2025-11-25";
const TOKEN = "the-token-of-the-benchmark";
const PROXY = otherTool("mcp-proxy");

/** Node's own client costs more than all that is measured, and would hide the difference. */
class Connection {
    #text = "";
    #waiter;

    constructor(port) {
        this.socket = net.connect({ port, host: "127.0.0.1", noDelay: true }).setEncoding("latin1");
        this.socket.on("error", (error) => this.#waiter?.reject(error));
        this.socket.on("close", () => this.#waiter?.reject(new Error("the connection was closed")));
        this.socket.on("data", (text) => {
            this.#text += text;
            if (this.#isWhole()) this.#waiter.resolve(this.#text);
        });
    }

    #isWhole() {
        const start = this.#text.indexOf("\r\n\r\n") + 4;
        const length = this.#text.slice(0, start).match(/^content-length: (\d+)/im)?.[1];
        return length ? this.#text.length >= start + +length : this.#text.endsWith("\r\n0\r\n\r\n");
    }

    post(message, session) {
        const body = JSON.stringify({ jsonrpc: "2.0", ...message });
        this.#text = "";
        this.socket.write(
            `POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${TOKEN}\r\n` +
                "Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n" +
                `MCP-Protocol-Version: ${REVISION}\r\n` +
                (session ? `Mcp-Session-Id: ${session}\r\n` : "") +
                `Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`,
        );
        return new Promise((resolve, reject) => (this.#waiter = { resolve, reject }));
    }
}

async function freePort() {
    const server = net.createServer();
    await once(server.listen(0, "127.0.0.1"), "listening");
    const { port } = server.address();
    await once(server.close(), "close");
    return port;
}

/** One session with the program that `command(port)` starts in front of `server`. */
class Front {
    #id = 0;
    #connections = [];

    async open(bench, server, command) {
        const port = await freePort();
        const [program, ...args] = command(String(port));
        const options = { cwd: bench.cwd, env: { ...bench.env, PINLATCH_LISTEN_TOKEN: TOKEN } };
        this.server = server;
        this.child = spawn(program, args, { ...options, stdio: "ignore" });
        bench.closeLater(this);
        const params = {
            protocolVersion: REVISION,
            capabilities: {},
            clientInfo: { name: "bench", version: "1.0.0" },
        };
        const opening = await until(`${program} to listen`, () => {
            this.#connections = [new Connection(port)];
            return this.#connections[0]
                .post({ id: 0, method: "initialize", params })
                .catch(() => {});
        });
        this.session = opening.match(/^mcp-session-id: (\S+)/im)[1];
        await this.#connections[0].post({ method: "notifications/initialized" }, this.session);
        while (this.#connections.length < CONNECTIONS) this.#connections.push(new Connection(port));
        return this;
    }

    /** Makes CALLS calls, with one open on each connection. A refusal must not count as one. */
    calls() {
        const last = this.#id + CALLS;
        const work = async (connection) => {
            while (this.#id < last) {
                const call = { id: ++this.#id, method: "tools/call", params: this.server.call };
                const answer = await connection.post(call, this.session);
                if (!answer.includes('"content"') || answer.includes('"isError":true'))
                    throw new Error(`a call failed: ${answer}`);
            }
        };
        return Promise.all(this.#connections.map(work));
    }

    memory() {
        return sizeInFront(this.child.pid);
    }

    close() {
        for (const { socket } of this.#connections) socket.destroy();
        this.child.kill();
        return once(this.child, "close");
    }
}

/** The same calls on the server's own pipes, which no front can beat. */
export async function noFront(bench, server) {
    const session = await bench.open(server.command);
    return () => session.callMany(server.call, CALLS, CONNECTIONS);
}

export async function bothFronts(bench, server, settings) {
    const gate = await bench.gated(server, settings);
    const proxy = (port) => [PROXY, "--host", "127.0.0.1", "--port", port, "--server", "stream"];
    return {
        ours: await new Front().open(bench, server, (port) => [...gate, "--listen", port]),
        theirs: await new Front().open(bench, server, (port) => [
            ...proxy(port),
            ...["--", ...server.command],
        ]),
    };
}
