// Each command with ever more descriptors, until it works. Until then it must say what it lacks.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Claude } from "./support/claude.js";
import { add } from "./support/code.js";
import { binary, fixture, plainOnly } from "./support/environment.js";
import { writeFiles } from "./support/files.js";

const SHORTAGE = /Too many open files; pinlatch is out of file descriptors, so raise `ulimit -n`/;
const FALSE_CAUSE = /as it was approved|damaged|inotify|namespaces|bubblewrap|the server failed/;
const FALSE_CAUSE_ON_RECORD = /as it was approved|damaged|inotify|differs|drift|"guard.refused"/;
const ALL = process.env.PINLATCH_TEST_FAULTS === "all";

const OPENING = {
    jsonrpc: "2.0",
    id: 1,
    method: "initialize",
    params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "test" } },
};

test("running out of descriptors is reported as that", plainOnly, async (t) => {
    const claude = new Claude(t);
    const { user } = claude;
    const server = ["sh", fixture("tiny/server.sh")];
    const grants = ["--write", user.folder("data"), "--net", "example.com"];
    // Whatever takes a descriptor for each level runs out after the start.
    writeFiles(claude.skill("pdf"), { [`${"deep/".repeat(28)}notes.md`]: "Notes.\n" });
    await claude.pinned("pdf");
    await add(user, server, grants);
    const use = { tool_name: "Skill", tool_input: { skill: "pdf" }, cwd: user.project };
    const event = { hook_event_name: "PreToolUse", ...use };

    for (const { args, input, failure = 2, works } of [
        { args: ["serve", "tiny"], input: OPENING, works: /"serverInfo"/ },
        { args: ["run", "pdf", "scripts/go.sh"], failure: 125, works: /^went/ },
        { args: ["check"], works: /pdf[^]*tiny/ },
        { args: ["check", "--static"], works: /0 errors/ },
        { args: ["list"], works: /pdf +accepted +a skill/ },
        { args: ["install", "--yes"], works: /pdf/ },
        { args: ["hook", "claude-code"], input: event, works: /^$/ },
        { args: ["add", "other", "--yes", ...grants, "--", ...server], works: /other/ },
    ]) {
        // Below the room that a start insists on, all limits take one path.
        for (let limit = 4; ; limit = ALL || limit >= 26 ? limit + 1 : limit + 11) {
            const child = user.spawn(["prlimit", `--nofile=${limit}`, binary, ...args]);
            let stdout = "";
            child.stdout.setEncoding("utf8").on("data", (text) => (stdout += text));
            child.stdin.end(input ? `${JSON.stringify(input)}\n` : "");
            const status = await child.ended();
            const said = `${args.join(" ")} with ${limit}: ${status}\n${stdout}${child.errors}`;
            if (status === 0) {
                assert.match(stdout, works, said);
                break;
            }
            assert.match(child.errors, SHORTAGE, said);
            assert.doesNotMatch(stdout + child.errors, FALSE_CAUSE, said);
            assert.equal(status, failure, said);
            assert.ok(limit < 100, said);
        }
    }
    assert.doesNotMatch(JSON.stringify(user.records()), FALSE_CAUSE_ON_RECORD);
    const modes = user.records("process.start").map(({ payload }) => payload.sandbox);
    assert.deepEqual([...new Set(modes)], ["namespaces"]);
});
