// The catalogs of real servers.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { pinned } from "./support/calendar.js";
import { Client } from "./support/client.js";
import { digestOf } from "./support/digest.js";
import { bothStages, fixture, needsData, sanitized, testData } from "./support/environment.js";
import { User, lines } from "./support/user.js";

/** The plain stage, run alone, takes every catalog. */
const STRIDE = sanitized ? 25 : bothStages ? 5 : 1;

function capture(name) {
    const { initialize, tools } = JSON.parse(fs.readFileSync(testData(`captures/${name}.json`)));
    return { serverInfo: initialize.serverInfo, tools };
}

test(
    "the diff of playwright-mcp 0.0.83 to 0.0.86 leads with its new arguments",
    needsData,
    async (t) => {
        const { user, server } = await pinned(t, { script: capture("playwright-mcp@0.0.83") });
        server.change((script) => Object.assign(script, capture("playwright-mcp@0.0.86")));
        const { stdout } = await user.run(["diff", "calendar"], { status: 1 });
        const verdict = lines(stdout).slice(0, 10).join(" ").replace(/ +/g, " ");
        assert.match(verdict, /browser_find \(new argument maxResults/);
        assert.match(verdict, /browser_network_requests \(new argument all/);
        assert.match(verdict, /browser_tabs \(new argument isolatedContext/);
    },
);

async function assertServedBack(user, file) {
    const name = path
        .basename(file, ".json")
        .replace(/[^\w.-]/g, "_")
        .slice(0, 64);
    const data = user.folder(`data/${name}`);
    const text = fs.readFileSync(file, "utf8");
    const { tools } = JSON.parse(text);
    fs.writeFileSync(path.join(data, "result.json"), text.replace(/[\r\n]/g, ""));
    // Setting up thousands of sandboxes would take most of the time, and show nothing more.
    const command = ["sh", fixture("replay/server.sh"), data];
    const cwd = path.dirname(user.folder(`${name}/.git`)); // so that it has no neighbours
    const flags = ["--no-sandbox", "--format", "json"];
    const { stdout } = await user.add({ name, data, command }, flags, { cwd, status: [0, 1] });
    const held = JSON.parse(stdout).findings.filter(({ level }) => level === "quarantine");
    const waivers = held.flatMap(({ id }) => ["--waive", id]);
    if (held.length) await user.run(["approve", name, "--yes", ...waivers], { cwd });
    for (const item of JSON.parse(fs.readFileSync(user.pinPath(name, cwd))).items)
        assert.deepEqual(item.digest, digestOf(item.definition));

    const client = new Client(user, name, { cwd });
    await client.open();
    assert.equal(JSON.stringify(await client.tools()), JSON.stringify(tools), file);
    assert.equal(await client.close(), 0);
}

test("public catalogs are pinned and served back unchanged", needsData, async (t) => {
    const user = new User(t);
    const folder = testData("catalogs");
    const all = fs.readdirSync(folder).map((name) => path.join(folder, name));
    assert.ok(all.length >= 502);
    const files = all.filter((_, i) => i % STRIDE === 0);
    const work = async () => {
        while (files.length) await assertServedBack(user, files.pop());
    };
    await Promise.all([work(), work()]);
});
