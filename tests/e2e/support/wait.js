import { setTimeout as sleep } from "node:timers/promises";

/** Long enough for a loaded machine. It only turns a hang into a failure. */
export const PATIENCE_MS = 30_000;

/** Resolves to the first true value of `probe`, for what gives no event: files and processes. */
export async function until(what, probe) {
    for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(5)) {
        const value = await probe();
        if (value) return value;
    }
    throw new Error(`gave up waiting for ${what}`);
}

export function patiently(what, promise) {
    const failure = new Error(`gave up waiting for ${what}`);
    let timer;
    const late = new Promise((_, reject) => (timer = setTimeout(reject, PATIENCE_MS, failure)));
    return Promise.race([promise, late]).finally(() => clearTimeout(timer));
}

/** Says that a step missed the time limit that withTimeLimit() gave it. */
export class TooSlow extends Error {}

/** The gate's own words for a missed limit, where an assertion wanted something else. */
const LATE_LISTING = /did not finish a listing within the `listing` limit/;

const isTimeout = (failure) =>
    failure instanceof TooSlow || LATE_LISTING.test(JSON.stringify(failure.actual) ?? "");

/**
 * For a test of a time limit that some steps must also meet, which a loaded machine may not. If
 * `attempt` times out with a limit of `ms`, it gets a longer one. Any other failure is final.
 */
export async function withTimeLimit(ms, attempt) {
    try {
        return await attempt(ms);
    } catch (failure) {
        if (!isTimeout(failure) || ms * 4 > PATIENCE_MS / 2) throw failure;
        return withTimeLimit(ms * 4, attempt);
    }
}
