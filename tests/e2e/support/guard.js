// What the tests of the guard share.
import fs from "node:fs";

import { until } from "./wait.js";

/** Hides a prober's memory from the watcher, which then cannot fail a write as a courtesy. */
export const UNSEEN = "libc.prctl(4, 0, 0, 0, 0)";

/** Resolves once the guard has looked a few times: an idle monitor wakes for nothing else. */
export function guardHasLooked({ client }) {
    const status = () => fs.readFileSync(`/proc/${client.gate.pid}/status`, "utf8");
    const wakings = () => Number(status().match(/^voluntary_ctxt_switches:\s+(\d+)/m)[1]);
    const before = wakings();
    return until("the guard to look", () => wakings() >= before + 4);
}
