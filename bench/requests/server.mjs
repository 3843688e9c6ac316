// A server whose one tool asks a URL again and again, on one connection, with the key in TOKEN.
import https from "node:https";
import readline from "node:readline";

const [url, count] = process.argv.slice(2);
const options = {
    agent: new https.Agent({ keepAlive: true, maxSockets: 1 }),
    headers: { authorization: `Bearer ${process.env.TOKEN}` },
};

const ask = () =>
    new Promise((resolve) =>
        https.get(url, options, (reply) => reply.resume().on("end", () => resolve(reply.statusCode))),
    );

async function askOften() {
    for (let done = 0; done < count; done++)
        if ((await ask()) !== 200) return { content: [], isError: true };
    return { content: [] };
}

const results = {
    initialize: ({ protocolVersion }) => ({
        protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: "requests", version: "1.0.0" },
    }),
    "tools/list": () => ({ tools: [{ name: "ask", inputSchema: { type: "object" } }] }),
    "tools/call": askOften,
};

for await (const line of readline.createInterface({ input: process.stdin })) {
    const { id, method, params } = JSON.parse(line);
    const outcome = results[method]
        ? { result: await results[method](params) }
        : { error: { code: -32601, message: "no such method" } };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
}
process.exit();
