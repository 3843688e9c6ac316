/** Choices that are the same in every run with the same `seed`. */
export function seeded(seed = Number(process.env.PINLATCH_TEST_SEED ?? 1)) {
    let state = BigInt(seed);
    const below = (bound) => {
        state = BigInt.asUintN(64, state * 6364136223846793005n + 1442695040888963407n);
        return Number(state >> 32n) % bound;
    };
    const pick = (choices) => choices[below(choices.length)];
    const some = (most, make) => Array.from({ length: below(most + 1) }, make);
    const sample = (items, count) => {
        const rest = [...items];
        const length = Math.min(count, rest.length);
        return Array.from({ length }, () => rest.splice(below(rest.length), 1)[0]);
    };
    return { below, pick, some, sample };
}
