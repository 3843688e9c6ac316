// What the tests of the guard share.
import fs from "node:fs";
import { setTimeout as delay } from "node:timers/promises";

import { until } from "./wait.js";

const TICK = 250;

/** Hides a prober's memory from the watcher, which then cannot fail a write as a courtesy. */
export const UNSEEN = "libc.prctl(4, 0, 0, 0, 0)";

/** Resolves once the guard has looked twice. The monitor looks whenever it wakes past a tick. */
export async function guardHasLooked({ client }) {
    const status = () => fs.readFileSync(`/proc/${client.gate.pid}/status`, "utf8");
    const wakings = () => Number(status().match(/^voluntary_ctxt_switches:\s+(\d+)/m)[1]);
    for (let looks = 0; looks < 2; looks++) {
        await delay(TICK);
        const before = wakings();
        await until("the guard to look", () => wakings() >= before + 2);
    }
}
