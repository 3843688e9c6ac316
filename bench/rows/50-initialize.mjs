// npx has all in its cache and a registry on loopback, which is as quick as it can be.
export const title = "time to `initialize`, frozen and sandboxed";
export const against = "a warm npx, no gate";
export const target = 1;
export const samples = 9;

export async function prepare(bench) {
    const server = bench.filesystemServer();
    const gated = await bench.gated(server);
    return { measured: () => bench.open(gated), baseline: () => bench.open(server.npx) };
}
