// The official clients, each able to talk to a server directly or through the gate.
import { Client as ClientV2 } from "@modelcontextprotocol/client";
import { StdioClientTransport as TransportV2 } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import {
    CreateMessageRequestSchema,
    ElicitRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";

import { binary, installed } from "./environment.js";
import { OFFLINE, assertNoSanitizerReport } from "./user.js";

const INFO = { name: "test-client", version: "1.0.0" };
const capabilities = { sampling: {}, elicitation: { form: {} } };

const sample = ({ params }) => ({
    role: "assistant",
    model: "echo",
    content: { type: "text", text: `You said: ${params.messages[0].content.text}` },
});
const elicit = () => ({ action: "accept", content: { name: "Ada" } });

export function v1() {
    const client = new ClientV1(INFO, { capabilities });
    client.setRequestHandler(CreateMessageRequestSchema, sample);
    client.setRequestHandler(ElicitRequestSchema, elicit);
    const call = (name, args = {}, options) =>
        client.callTool({ name, arguments: args }, undefined, options);
    return { client, call, Transport: TransportV1 };
}

export function v2(mode = "auto") {
    const client = new ClientV2(INFO, { capabilities, versionNegotiation: { mode } });
    client.setRequestHandler("sampling/createMessage", sample);
    client.setRequestHandler("elicitation/create", elicit);
    const call = (name, args = {}, options) => client.callTool({ name, arguments: args }, options);
    return { client, call, Transport: TransportV2 };
}

export const directly = (server) => server.command;
export const throughGate = (server) => [binary, "serve", server.name];

/** Resolves to what `scenario` makes of a session with `command`. */
export async function withSdk(user, sdk, command, scenario, wrap = OFFLINE) {
    const [program, ...args] = [...wrap, ...command];
    const { env, project: cwd } = user;
    const transport = new sdk.Transport({ command: program, args, env, cwd, stderr: "pipe" });
    let errors = "";
    transport.stderr.on("data", (text) => (errors += text));
    try {
        await sdk.client.connect(transport);
        return await scenario(sdk);
    } finally {
        await sdk.client.close();
        assertNoSanitizerReport(errors);
    }
}

export async function inspect(user, command, flags) {
    const passed = Object.entries(user.env).flatMap(([name, value]) => ["-e", `${name}=${value}`]);
    const inspector = [process.execPath, installed(".bin/mcp-inspector"), "--cli", ...command];
    const { stdout } = await user.exec([...inspector, ...passed, ...flags], { wrap: OFFLINE });
    return JSON.parse(stdout);
}
