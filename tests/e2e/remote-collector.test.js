// The worker of `log export` can read no variable and no file of the user's, so it is handed them.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import path from "node:path";
import { test } from "node:test";

import { pinned } from "./support/calendar.js";
import { descendants, proc } from "./support/processes.js";

async function serve(t, server) {
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close());
    return `127.0.0.1:${server.address().port}`;
}

function certificate(user, name) {
    const [key, cert] = ["key", "cert"].map((part) => path.join(user.root, `${name}.${part}`));
    const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name}`;
    const rest = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert];
    execFileSync("openssl", [...request.split(" "), ...rest], { stdio: "ignore" });
    return { key, cert };
}

const exportTo = (user, url, options) => user.run(["log", "export", "--endpoint", url], options);

test("a collector and its client show each other their certificates", async (t) => {
    const { user } = await pinned(t);
    const [theirs, ours] = [certificate(user, "collector"), certificate(user, "exporter")];
    const [key, cert, ca] = [theirs.key, theirs.cert, ours.cert].map((f) => fs.readFileSync(f));
    const callers = [];
    const collector = https.createServer({ key, cert, ca, requestCert: true }, (request, reply) => {
        callers.push(request.socket.getPeerCertificate().subject.CN);
        request.resume().on("end", () => reply.end("{}"));
    });
    const url = `https://${await serve(t, collector)}`;
    const trust = { OTEL_EXPORTER_OTLP_CERTIFICATE: theirs.cert };
    const identity = {
        OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE: ours.cert,
        OTEL_EXPORTER_OTLP_CLIENT_KEY: ours.key,
    };
    for (const [env, why] of [
        [identity, /cannot reach the collector: SSL peer certificate/],
        [trust, /cannot reach the collector/],
        [{ OTEL_EXPORTER_OTLP_CERTIFICATE: `${theirs.cert}.gone` }, /OTLP_CERTIFICATE: cannot/],
    ])
        assert.match((await exportTo(user, url, { env, status: 2 })).stderr, why);
    assert.deepEqual(callers, []);
    await exportTo(user, url, { env: { ...trust, ...identity } });
    assert.deepEqual(callers, ["exporter"]);
});

test("a confined worker reaches the collector, by the user's proxy unless excepted", async (t) => {
    const { user } = await pinned(t);
    const seen = [];
    const workers = [];
    const isCollector = (pid) => proc(pid, "cmdline") === "pinlatch-collector\0";
    const place = await serve(
        t,
        http.createServer((request, reply) => {
            seen.push(request.url);
            const [pid] = descendants(process.pid).filter(isCollector);
            workers.push(proc(pid, "status"));
            request.resume().on("end", () => reply.end("{}"));
        }),
    );
    const env = { http_proxy: `http://${place}`, no_proxy: "" };
    await exportTo(user, `http://${place}/a`, { env });
    await exportTo(user, `http://${place}/b`, { env: { ...env, no_proxy: "127.0.0.1" } });
    assert.deepEqual(seen, [`http://${place}/a/v1/logs`, "/b/v1/logs"]);
    for (const status of workers) assert.match(status, /^Seccomp:\s+2$/m);
});
