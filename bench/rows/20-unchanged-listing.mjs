// A listing with the same bytes as the last one is not parsed again. One in a new order must be.
export const title = "a guarded call, 1,000 tools unchanged";
export const against = "the same, reordered each time";
export const target = 0.5;
export const samples = 200;

export async function prepare(bench) {
    const steady = bench.wideServer(1000, "steady");
    const rotating = bench.wideServer(1000, "rotating");
    const recognised = await bench.open(await bench.gated(steady));
    const parsed = await bench.open(await bench.gated(rotating));
    return {
        measured: () => recognised.call(steady.call),
        baseline: () => parsed.call(rotating.call),
    };
}
