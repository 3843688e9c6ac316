// usage: node bench/soak.mjs [CALLS]
//
// Makes a million calls through one gate, or CALLS, and exits 1 if its processes hold more memory or
// descriptors at the end than after the first tenth. Each listing differs from the last, so each is
// parsed, and some calls are refused or cancelled. The evidence log takes about 2 GB in TMPDIR.
import fs from "node:fs";

import { Client } from "../tests/e2e/support/client.js";
import { source } from "../tests/e2e/support/environment.js";
import { forksOf, statusNumber } from "../tests/e2e/support/processes.js";
import { User } from "../tests/e2e/support/user.js";

const calls = Number(process.argv[2] ?? 1_000_000);
const AT_ONCE = 10;
const SLACK_KIB = 256;

// Only root can list the descriptors of a confined process. Others see the size of its table.
function descriptorsOf(pid) {
    const path = `/proc/${pid}/fd`;
    return process.getuid() === 0 ? fs.readdirSync(path).length : statusNumber(pid, "FDSize");
}

function usageOf(monitor) {
    const sum = (measure) =>
        [monitor, ...forksOf(monitor)].reduce((all, pid) => all + measure(pid), 0);
    return { kib: sum((pid) => statusNumber(pid, "RssAnon")), descriptors: sum(descriptorsOf) };
}

async function callTogether(client) {
    const cancelled = client.send(client.composeCall("tool_1"));
    client.send({ method: "notifications/cancelled", params: { requestId: cancelled } });
    const [refused, ...passed] = await Promise.all([
        client.call("tool_0", { undeclared: true }),
        ...Array.from({ length: AT_ONCE - 1 }, () => client.call("tool_0", { query: "plants" })),
    ]);
    if (!refused.result?.isError || !passed.every(({ result }) => result && !result.isError))
        throw new Error(`a wrong answer among ${client.lines.join("\n")}`);
    client.lines.length = client.messages.length = 0;
}

let leave;
const user = new User({ after: (action) => (leave = action) });
try {
    const server = ["node", source("bench/wide/server.mjs"), "3", "rotating"];
    await user.run(["add", "wide", "--yes", "--", ...server]);
    const client = new Client(user, "wide");
    await client.open();
    const usages = [];
    console.log("calls\tKiB\tdescriptors");
    for (let made = 0, tenth = 1; tenth <= 10; tenth++) {
        for (; made < (calls * tenth) / 10; made += AT_ONCE) await callTogether(client);
        usages.push(usageOf(client.gate.pid));
        console.log([made, ...Object.values(usages.at(-1))].join("\t"));
    }
    const [first, last] = [usages[0], usages.at(-1)];
    if (last.kib > first.kib + SLACK_KIB || last.descriptors > first.descriptors) {
        console.log("The gate has grown.");
        process.exitCode = 1;
    }
} finally {
    await leave();
}
