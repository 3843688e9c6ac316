// Real HTTP clients work through --secret, with no setting of their own. Each client prints whether
// two echoes held its placeholder, the digest of a chunked upload, an event stream that it must read
// as it comes, and the size of a download.
//
// `make test-https-clients` sets PYTHON_CLIENTS to a folder of libraries, and then all are tried.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { TOKEN, makeIdentity, startApi } from "./support/api.js";
import { fixture, node } from "./support/environment.js";
import { Prober } from "./support/prober.js";
import { User, lines } from "./support/user.js";

const { PYTHON_CLIENTS } = process.env;
const MEBIBYTES = PYTHON_CLIENTS ? 256 : 8;
const FOLDER = fixture("https-clients");
const NODE_PREFIX = path.resolve(node, "../..");

const python = (library) => () => [
    ...["env", `PYTHONPATH=${PYTHON_CLIENTS}`, "/usr/bin/python3"],
    ...[path.join(FOLDER, "client.py"), library],
];

function buildGo(folder) {
    const program = path.join(folder, "client");
    execFileSync("go", ["build", "-o", program, path.join(FOLDER, "client.go")]);
    return [program];
}

const CLIENTS = {
    curl: () => ["sh", path.join(FOLDER, "client.sh")],
    Node: () => [node, path.join(FOLDER, "client.mjs")],
    ...(PYTHON_CLIENTS && {
        urllib: python("urllib"),
        requests: python("requests"),
        httpx: python("httpx"),
        aiohttp: python("aiohttp"),
        Go: buildGo,
        Java: () => ["java", path.join(FOLDER, "Client.java")],
    }),
};

/** In KiB, of the pinlatch-tls that `gate` has started. */
function peakOfWorker(gate) {
    const pid = execFileSync("pgrep", ["-P", gate, "-x", "pinlatch-tls"], { encoding: "utf8" });
    return Number(fs.readFileSync(`/proc/${pid.trim()}/status`, "utf8").match(/VmHWM:\s*(\d+)/)[1]);
}

test("through --secret", async (t) => {
    const user = new User(t);
    const identity = makeIdentity(user.folder("api"));
    const api = await startApi(t, identity);
    const built = user.folder("built");
    const shown = [FOLDER, built, NODE_PREFIX !== "/usr" && NODE_PREFIX, PYTHON_CLIENTS];
    Object.assign(user.env, { TOKEN, SSL_CERT_FILE: identity.file });
    const prober = await new Prober(user).start([
        ...["--secret", `TOKEN@${api.host}`],
        ...shown.filter(Boolean).flatMap((folder) => ["--read", folder]),
    ]);

    for (const [name, command] of Object.entries(CLIENTS)) {
        await t.test(`${name} works`, async () => {
            const words = [...command(built), api.url, `${MEBIBYTES}`];
            api.requests.length = 0;
            const output = await prober.can(`run(*${JSON.stringify(words)})`);
            assert.deepEqual(lines(output.toLowerCase()), [
                ...["true", "true", createHash("sha256").update("onetwo").digest("hex")],
                ...["data: firstdata: last", `${MEBIBYTES << 20}`],
            ]);
            const [first, second, upload] = api.requests;
            assert.ok(api.requests.every(({ headers }) => headers.authorization.endsWith(TOKEN)));
            assert.equal(upload.headers["transfer-encoding"], "chunked");
            if (name !== "urllib") assert.equal(first.connection, second.connection);
        });
    }

    await t.test("the worker's memory is flat", { skip: !PYTHON_CLIENTS }, () => {
        const peak = peakOfWorker(prober.client.gate.pid);
        t.diagnostic(`${peak} KiB at most`);
        assert.ok(peak < 32 << 10, `${peak} KiB`);
    });
});
