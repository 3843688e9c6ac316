// With no listing, what is left is the gate's own work: the decision and its evidence.
export const title = "a call under --recheck 1h";
export const against = "call through socat";
export const samples = 1000;

export async function prepare(bench) {
    const server = bench.filesystemServer();
    const gated = await bench.open(await bench.gated(server, ["--recheck", "1h"]));
    const relayed = await bench.open(bench.relayed(server));
    return {
        measured: () => gated.call(server.call),
        baseline: () => relayed.call(server.call),
    };
}
