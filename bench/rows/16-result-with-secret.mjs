// Once a secret is known, the gate also searches each result for it.
export const title = "a call with a 32 MiB result, and a secret to mask";
export const against = "the call through socat";
export const target = 3;
export const samples = 21;

export async function prepare(bench) {
    const server = bench.wideServer(1, "steady", 32 << 20);
    bench.env.WIDE_TOKEN = "Made-Up-0123456789"; // too short for later rows' sessions to learn of
    const gated = await bench.open(await bench.gated(server, ["--env", "WIDE_TOKEN"]));
    const relayed = await bench.open(bench.relayed(server));
    const call = (session) => () => session.callUnparsed(server.call, 32 << 20);
    return { measured: call(gated), baseline: call(relayed) };
}
