// What rows have in common: real services on loopback, and mocks of an MCP endpoint and of an API.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import { until } from "../../e2e/support/wait.js";

/** Words that a result can hold only if it came from the service. */
export const MARK = "Quince Harvest";

/** A credential that the mock host must be sent. It is of no use anywhere. */
export const SECRET = "k3Yq7Zr2Lw9Xc4Vb8Nm1Td6Hs5Jg0PfA";

/** Debian keeps PostgreSQL's server programs off PATH. */
function postgresProgram(name) {
    const versions = fs.globSync(`/usr/lib/postgresql/*/bin/${name}`);
    return versions.sort().at(-1) ?? name;
}

/** The database "shop" on localhost:5432, whose table "orders" has one row. */
export async function startPostgres(user) {
    const folder = fs.mkdtempSync(path.join(user.root, "postgres-"));
    const [data, password] = [path.join(folder, "data"), path.join(folder, "password")];
    fs.writeFileSync(password, SECRET);
    const access = ["--auth=scram-sha-256", `--pwfile=${password}`];
    await user.run([postgresProgram("initdb"), "--no-sync", ...access, data]);
    const options = ["--options=-F -k ''", `--log=${folder}/log`, "--timeout=300"];
    await user.run([postgresProgram("pg_ctl"), "start", `--pgdata=${data}`, ...options]);

    const sql = (database, text) =>
        user.run(["psql", `postgresql://ada:${SECRET}@localhost/${database}`, "-c", text]);
    await sql("postgres", "create database shop");
    await sql("shop", `create table orders as select text '${MARK}' as item`);
}

export async function startRedis(user) {
    let said = "";
    const server = user.spawn(["redis-server", "--bind", "127.0.0.1", "--save", ""]);
    server.stdout.on("data", (text) => (said += text));
    await until("Redis", () => said.includes("Ready to accept connections"));
}

/** A route for a remote MCP server with one tool. */
export function remoteServer(tool, { events = false } = {}) {
    const results = {
        initialize: {
            protocolVersion: "2025-06-18",
            capabilities: { tools: {} },
            serverInfo: { name: "mock", version: "1.0.0" },
        },
        "tools/list": {
            tools: [{ name: tool, description: "Lists them.", inputSchema: { type: "object" } }],
        },
        "tools/call": { content: [{ type: "text", text: MARK }] },
    };
    return ({ body }, response) => {
        const { id, method } = JSON.parse(body);
        if (id === undefined) return response.writeHead(202).end();
        const error = { code: -32601, message: "Method not found" };
        const message = {
            jsonrpc: "2.0",
            id,
            ...(results[method] ? { result: results[method] } : { error }),
        };
        if (!events) return message;
        response.setHeader("content-type", "text/event-stream");
        return response.end(`data: ${JSON.stringify(message)}\n\n`);
    };
}

/** A row's `prove` for one call whose result must show MARK. */
export const shows =
    (tool, args) =>
    async ({ call }) =>
        assert.match(await call(tool, args), new RegExp(MARK));

/** As shows(), and the call must have brought the user's credential to a mock host. */
export const showsWithSecret = (tool, args) => async (trial) => {
    const before = trial.requests.length;
    await shows(tool, args)(trial);
    assert.match(JSON.stringify(trial.requests.slice(before)), new RegExp(SECRET));
};
