import assert from "node:assert/strict";
import { once } from "node:events";

import { binary } from "../e2e/support/environment.js";

/** With no deadline but the runner's: real packages take long on a busy machine. */
export async function run(user, ...args) {
    const child = user.spawn([binary, ...args]);
    child.stdout.resume();
    assert.deepEqual(await once(child, "close"), [0, null], child.errors);
}
