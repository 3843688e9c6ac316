// The test's side of fixtures/prober/server.py.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";

import { Client } from "./client.js";
import { fixture } from "./environment.js";

const ASK_ABI = "import ctypes; print(ctypes.CDLL(None).syscall(444, 0, 0, 1))";
const PYTHON = "/usr/bin/python3"; // a version manager's shim would be asked anew at each start
const LANDLOCK_ABI = Number(execFileSync(PYTHON, ["-c", ASK_ABI]));

/** A `wrap` under which Landlock is no newer than `abi`. 0 is a kernel without it. */
export const withLandlock = (abi) => [
    PYTHON,
    fixture("old-kernel/landlock.py"),
    `${Math.min(abi, LANDLOCK_ABI)}`,
];

/** The options of a test that relies on that version. */
export const needsLandlock = (abi) => ({
    skip: LANDLOCK_ABI < abi && `this kernel's Landlock is older than ABI ${abi}`,
});

/** A Python expression, in which each value is quoted. */
export const py = (parts, ...values) =>
    String.raw({ raw: parts }, ...values.map((value) => JSON.stringify(value)));

export function put(file, text = "as it was") {
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text);
    return file;
}

/** Starts an echo server for the length of the test `t`. Resolves to its address. */
export async function echoAt(t, ...where) {
    const server = net.createServer((peer) => peer.on("error", () => {}).pipe(peer));
    t.after(() => server.close());
    await once(server.listen(...where), "listening");
    return server.address();
}

export class Prober {
    constructor(user, name = "prober", atStart = []) {
        this.user = user;
        this.name = name;
        this.data = user.folder("data");
        this.script = path.join(user.folder(`code/${name}`), "server.py");
        this.command = [PYTHON, this.script, ...atStart];
        fs.copyFileSync(fixture("prober/server.py"), this.script);
    }

    /** `options` are for `add` and for the gate. */
    async start(flags = [], options = {}) {
        await this.user.add(this, flags, options);
        return this.connect(options);
    }

    /** Ends the session before it, if there is one. */
    async connect(options) {
        await this.client?.close();
        this.client = new Client(this.user, this.name, options);
        const opening = await this.client.open();
        assert.ok(opening.result, JSON.stringify(opening));
        return this;
    }

    call(expression) {
        return this.client.call("attempt", { expression });
    }

    /** Resolves to `{value}` or `{error}`. */
    async attempt(expression) {
        const response = await this.call(expression);
        assert.ok(response.result, `${expression}: ${JSON.stringify(response)}`);
        const [{ text }] = response.result.content;
        return response.result.isError ? { error: text } : { value: JSON.parse(text) };
    }

    /** Resolves to the value. */
    async can(expression) {
        const { value, error } = await this.attempt(expression);
        assert.equal(error, undefined, `${expression} failed with ${error}`);
        return value;
    }

    async cannot(expression, why) {
        const outcome = await this.attempt(expression);
        const message = `${expression} gave ${JSON.stringify(outcome)}, and not ${why}`;
        assert.match(outcome.error ?? "", new RegExp(`^(${why})$`), message);
    }
}

/** Two probers with one data folder: one in the sandbox, with `flags`, and one with no sandbox. */
export async function probers(user, flags, options) {
    const [inside, outside] = await Promise.all([
        new Prober(user).start(flags, options),
        new Prober(user, "unconfined").start(["--no-sandbox"], options),
    ]);

    /** It fails inside with `why`, though it works outside. */
    async function assertStopped(expression, why) {
        await inside.cannot(expression, why);
        await outside.can(expression);
    }

    return { inside, outside, assertStopped };
}
