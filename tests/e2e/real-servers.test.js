// The official clients get the same from real servers through the gate as they do directly.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";

import { Client, LEGACY, MODERN } from "./support/client.js";
import { fixture, installed, sanitized } from "./support/environment.js";
import { OWN_LOOPBACK, beside } from "./support/listening.js";
import { directly, inspect, throughGate, v1, v2, withSdk } from "./support/official.js";
import { OFFLINE, User } from "./support/user.js";
import { until } from "./support/wait.js";

const RESTARTS_EACH = sanitized ? 1 : 10;

const MODULES = fs.realpathSync(installed("."));

const packageOf = (name) => path.join(MODULES, `@modelcontextprotocol/server-${name}`);
const official = (name) => ["node", path.join(packageOf(name), "dist/index.js")];

/** Left alone, `add` pins all of node_modules, where whole agents and their binaries lie too. */
const codeOf = (name) => [
    "--code",
    name === "modern" ? fixture(name) : packageOf(name),
    "--read",
    MODULES,
];

/** Cancels a call at its first report of progress, and resolves to that report. */
async function cancelled(call, name, args) {
    const controller = new AbortController();
    let report;
    const onprogress = (progress) => {
        report = progress;
        controller.abort("enough");
    };
    await assert.rejects(call(name, args, { signal: controller.signal, onprogress }), /enough/);
    return report;
}

// `use` resolves to results, in which every pattern of `shows` must be found, so that two failures
// cannot pass for agreement. `once` is a call for the Inspector.
const SERVERS = {
    everything: {
        command: () => official("everything"),
        flags: ["--sampling"],
        use: async ({ client, call }) => [
            await call("echo", { message: "héllo \u{1f600}" }),
            await call("get-tiny-image"),
            await call("get-structured-content", { location: "Chicago" }),
            await call("get-sum", { a: "one", b: 2 }),
            await call("trigger-sampling-request", { prompt: "hi" }),
            await call("trigger-elicitation-request"),
            await cancelled(call, "trigger-long-running-operation", { duration: 0.3, steps: 3 }),
            await client.getPrompt({ name: "args-prompt", arguments: { city: "Oslo" } }),
            await client.complete({
                ref: { type: "ref/prompt", name: "completable-prompt" },
                argument: { name: "department", value: "E" },
            }),
            await client.readResource({ uri: (await client.listResources()).resources[0].uri }),
        ],
        shows: [/Echo: héllo/, /You said/, /Ada/, /"progress":1/, /Oslo/, /Engineering/],
        once: () => ["get-sum", { a: 2, b: 3 }],
    },
    filesystem: {
        command: (data) => [...official("filesystem"), data],
        use: async ({ call }, data) => [
            await call("write_file", { path: `${data}/note`, content: "one\n" }),
            await call("edit_file", {
                path: `${data}/note`,
                edits: [{ oldText: "one", newText: "two" }],
            }),
            await call("read_text_file", { path: `${data}/note` }),
            await call("read_text_file", { path: `${data}/../outside` }),
        ],
        shows: [/"text":"two\\n"/, /Access denied/],
        once: (data) => ["list_directory", { path: data }],
    },
    memory: {
        command: () => official("memory"),
        env: (data) => ({ MEMORY_FILE_PATH: `${data}/memory.jsonl` }),
        flags: ["--env", "MEMORY_FILE_PATH"],
        use: async ({ call }) => [
            await call("create_entities", {
                entities: [{ name: "Ada", entityType: "person", observations: ["writes notes"] }],
            }),
            await call("search_nodes", { query: "notes" }),
        ],
        shows: [/writes notes/],
        once: () => ["read_graph", {}],
    },
    "sequential-thinking": {
        command: () => official("sequential-thinking"),
        use: async ({ call }) => [
            await call("sequentialthinking", thought(1)),
            await call("sequentialthinking", thought(2)),
        ],
        shows: [/"thoughtHistoryLength":2/],
        once: () => ["sequentialthinking", thought(1)],
    },
    modern: {
        command: () => ["node", fixture("modern/server.mjs")],
        flags: ["--sampling"],
        use: async ({ client, call }) => [
            await call("add", { a: 2, b: 3 }),
            await call("greet"),
            await call("rhyme"),
            await cancelled(call, "wait"),
            await client.getPrompt({ name: "haiku", arguments: { topic: "gates" } }),
            await client.readResource({ uri: "note://motto" }),
            { cancelled: (await call("cancelled")).content[0].text },
        ],
        shows: [/"sum":5/, /Hello, Ada/, /You said/, /"progress":1/, /"cancelled":"1"/],
        once: () => ["add", { a: 2, b: 3 }],
    },
};

function thought(thoughtNumber) {
    return {
        thought: "Hm.",
        thoughtNumber,
        totalThoughts: 2,
        nextThoughtNeeded: thoughtNumber < 2,
    };
}

/** Under --on-change all, the least difference in any listing would stop every call. */
async function pinReal(t, name, { command, env, flags = [] }) {
    const user = new User(t);
    const data = user.folder("data");
    const server = { name, data, command: command(data) };
    Object.assign(user.env, env?.(data));
    await user.add(server, [...codeOf(name), ...flags, "--on-change", "all"], { wrap: OFFLINE });
    return { user, server };
}

async function survey(client) {
    const offers = client.getServerCapabilities();
    return {
        server: client.getServerVersion(),
        revision: client.getNegotiatedProtocolVersion?.(),
        instructions: client.getInstructions(),
        tools: (await client.listTools()).tools,
        prompts: offers.prompts && (await client.listPrompts()).prompts,
        templates: offers.resources && (await client.listResourceTemplates()).resourceTemplates,
    };
}

/** Runs `attempt` directly and through the gate, each time with an empty data folder. */
async function assertSameBothWays(server, attempt) {
    const outcomes = [];
    for (const route of [directly, throughGate]) {
        for (const file of fs.readdirSync(server.data)) fs.rmSync(path.join(server.data, file));
        outcomes.push(await attempt(route(server)));
    }
    assert.deepEqual(outcomes[1], outcomes[0]);
    return outcomes[0];
}

async function assertSameToSdk({ user, server }, sdk, { use, shows }) {
    const scenario = async (session) => ({
        ...(await survey(session.client)),
        results: await use(session, server.data),
    });
    const attempt = (command) => withSdk(user, sdk(), command, scenario);
    const { revision, results } = await assertSameBothWays(server, attempt);
    for (const pattern of shows) assert.match(JSON.stringify(results), pattern);
    if (sdk === v2) assert.equal(revision, server.name === "modern" ? MODERN : LEGACY);
}

async function assertSameToInspector({ user, server }, { once }) {
    const [name, args] = once(server.data);
    const era = server.name === "modern" ? "modern" : "legacy";
    const call = ["--tool-name", name, "--tool-args-json", JSON.stringify(args)];
    const flags = ["--protocol-era", era, "--method", "tools/call", ...call];
    const result = await assertSameBothWays(server, (command) => inspect(user, command, flags));
    assert.ok(result.content.length && !result.isError);
}

async function assertNoAlarmOnRestarts({ user, server }, { once }) {
    const clients = [
        { revision: server.name === "modern" ? MODERN : LEGACY },
        { revision: "2024-11-05" },
        { revision: "2025-03-26", capabilities: { sampling: {} } },
        { revision: "2025-06-18", capabilities: { elicitation: {} } },
    ];
    for (let i = 0; i < RESTARTS_EACH; i++) {
        const client = new Client(user, server.name, {
            ...clients[i % clients.length],
            wrap: OFFLINE,
        });
        await client.open();
        const response = await client.call(...once(server.data));
        assert.ok(response.result?.content && !response.result.isError, JSON.stringify(response));
        await client.close();
    }
    await user.run(["check"], { wrap: OFFLINE });
}

describe("through the gate", { concurrency: 2 }, () => {
    for (const [name, row] of Object.entries(SERVERS)) {
        if (sanitized && name !== "everything") continue;
        test(`the ${name} server`, { concurrency: 1 }, async (t) => {
            const real = await pinReal(t, name, row);
            await t.test("is the same to the v1 SDK", () => assertSameToSdk(real, v1, row));
            await t.test("is the same to the v2 SDK", () => assertSameToSdk(real, v2, row));
            await t.test("is the same to the Inspector", () => assertSameToInspector(real, row));
            await t.test("raises no alarm over restarts", () => assertNoAlarmOnRestarts(real, row));
        });
    }
});

describe("the everything server by URL", { concurrency: 2 }, () => {
    for (const [transport, page] of Object.entries({ streamableHttp: "mcp", sse: "sse" })) {
        test(`over ${transport} is the same as on stdio, and outlives a restart`, async (t) => {
            const user = new User(t);
            const network = user.spawn(["sh", "-c", "echo up >&2; exec cat"], {
                wrap: OWN_LOOPBACK,
            });
            await until("a network", () => network.errors);
            const wrap = beside(network);
            const start = async () => {
                const server = user.spawn([...official("everything"), transport], { wrap });
                server.stop = () => (server.kill(), server.ended());
                server.stdout.resume();
                await until("the server to listen", () => /port 3001/.test(server.errors));
                return server;
            };
            const server = await start();
            const hosted = { name: "everything", url: `http://localhost:3001/${page}` };
            await user.add(hosted, ["--sampling", "--on-change", "all"], { wrap });

            const use = async (session) => [
                await survey(session.client),
                await SERVERS.everything.use(session),
            ];
            const expected = await withSdk(user, v2(), official("everything"), use);
            const scenario = async (session) => {
                assert.deepEqual(await use(session), expected);
                await server.stop();
                assert.match(
                    JSON.stringify(await session.call("echo", { message: "a" })),
                    /cannot be reached/,
                );
                await start();
                assert.match(
                    JSON.stringify(await session.call("echo", { message: "b" })),
                    /Echo: b/,
                );
            };
            await withSdk(user, v2(), throughGate(hosted), scenario, wrap);
        });
    }
});
