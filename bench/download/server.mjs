// A server whose one tool reads all that a port on localhost sends, and insists on its size.
import net from "node:net";
import readline from "node:readline";

const [port, size] = process.argv.slice(2).map(Number);
const onread = { buffer: Buffer.alloc(1 << 20), callback: () => true };

const download = () =>
    new Promise((resolve) => {
        const socket = net.connect({ host: "localhost", family: 4, port, onread });
        socket.on("close", () => resolve({ content: [], isError: socket.bytesRead !== size }));
    });

const results = {
    initialize: ({ protocolVersion }) => ({
        protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: "download", version: "1.0.0" },
    }),
    "tools/list": () => ({ tools: [{ name: "download", inputSchema: { type: "object" } }] }),
    "tools/call": download,
};

for await (const line of readline.createInterface({ input: process.stdin })) {
    const { id, method, params } = JSON.parse(line);
    const outcome = results[method]
        ? { result: await results[method](params) }
        : { error: { code: -32601, message: "no such method" } };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
}
