// 0.8 of socat's throughput is 1.25 of its time.
import { spawn } from "node:child_process";
import { once } from "node:events";
import net from "node:net";
import { fileURLToPath } from "node:url";

export const title = "256 MiB through the egress relay";
export const against = "socat, 64 KiB blocks";
export const target = 1.25;
export const samples = 9;

const BLOCK = Buffer.alloc(1 << 20);
const BLOCKS = 256;
const script = fileURLToPath(new URL("../download/server.mjs", import.meta.url));
const downloader = (port) => ["node", script, String(port), String(BLOCKS * BLOCK.length)];

async function startSource() {
    const source = net.createServer((socket) => {
        for (let count = 0; count < BLOCKS; count++) socket.write(BLOCK);
        socket.end();
    });
    await once(source.listen(0, "127.0.0.1").unref(), "listening");
    return source.address().port;
}

/** Resolves to the port that socat has chosen. */
async function startSocat(port) {
    const ends = ["TCP4-LISTEN:0,bind=127.0.0.1,fork", `TCP4:127.0.0.1:${port}`];
    const socat = spawn("socat", ["-d", "-d", "-b", "65536", ...ends], {
        stdio: ["ignore", "ignore", "pipe"],
    });
    process.on("exit", () => socat.kill());
    const [said] = await once(socat.stderr, "data");
    socat.stderr.resume().unref();
    socat.unref();
    return String(said).match(/listening on .*:(\d+)/)[1];
}

export async function prepare(bench) {
    const port = await startSource();
    const grants = ["--net", `localhost:${port}`];
    const gated = await bench.open(await bench.gated({ command: downloader(port), grants }));
    const relayed = await bench.open(downloader(await startSocat(port)));
    const call = { name: "download", arguments: {} };
    return { measured: () => gated.call(call), baseline: () => relayed.call(call) };
}
