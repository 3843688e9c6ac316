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

/**
 * For a test of a time limit that some steps must also meet, which a loaded machine may not. If
 * `attempt` fails with a limit of `ms`, it gets a longer one. A real fault fails with them all.
 */
export async function withTimeLimit(ms, attempt) {
    try {
        return await attempt(ms);
    } catch (failure) {
        if (ms * 4 > PATIENCE_MS / 2) throw failure;
        return withTimeLimit(ms * 4, attempt);
    }
}
