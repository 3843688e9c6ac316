// usage: node server.mjs COUNT steady|rotating RESULT_SIZE
//
// Lists COUNT tools from text that it made in advance, so that nearly all of the time is the
// gateway's. When `rotating`, the tools stay the same but each listing starts with another one.
import readline from "node:readline";

const [count, order, resultSize] = process.argv.slice(2);

const tools = Array.from({ length: Number(count) }, (_, index) => ({
    name: `tool_${index}`,
    description: `Searches shelf ${index} of the library, and returns what matches. `.repeat(4),
    inputSchema: {
        type: "object",
        properties: {
            query: { type: "string", description: "The words to look for." },
            limit: { type: "integer", description: "How many matches to return.", minimum: 1 },
        },
    },
}));

const listings = Array.from({ length: order === "rotating" ? 16 : 1 }, (_, first) =>
    JSON.stringify({ tools: [...tools.slice(first), ...tools.slice(0, first)] }),
);
let listed = 0;

const LINE = 'A "quoted" line of the catalogue, with a shelf mark and the year that it came.\n';
const text = "No match." + LINE.repeat(Math.ceil(resultSize / LINE.length));
const found = Buffer.from(`"result":${JSON.stringify({ content: [{ type: "text", text }] })}}\n`);

const results = {
    initialize: ({ protocolVersion }) =>
        JSON.stringify({
            protocolVersion,
            capabilities: { tools: {} },
            serverInfo: { name: "wide", version: "1.0.0" },
        }),
    "tools/list": () => listings[listed++ % listings.length],
};

readline.createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id === undefined) return;
    if (method === "tools/call")
        return process.stdout.write(
            Buffer.concat([Buffer.from(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},`), found]),
        );
    const answer = Object.hasOwn(results, method)
        ? `"result":${results[method](params)}`
        : '"error":{"code":-32601,"message":"Method not found"}';
    process.stdout.write(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},${answer}}\n`);
});
