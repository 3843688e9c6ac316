// A clone's configs are parsed in a worker, within bounds.
import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";

import { writeFiles } from "./support/files.js";
import { User } from "./support/user.js";

const many = (count, part) => Array.from({ length: count }, (_, i) => part(i)).join("");

describe("a clone's config", { concurrency: true }, () => {
    test("is read to its end, however many keys and servers it has", async (t) => {
        const user = new User(t);
        const servers = many(2000, (i) => `[mcp_servers.s${i}]\ncommand = "x"\n`);
        writeFiles(user.project, {
            ".codex/config.toml": many(100_000, (i) => `k${i} = 1\n`) + servers,
        });
        const { unpinned, unread } = await user.json(["list"]);
        assert.deepEqual([unpinned.length, unread], [2000, undefined]);
    });

    test("is named if it exceeds a bound, and the next one is still read", async (t) => {
        const user = new User(t);
        writeFiles(user.project, {
            ".mcp.json": `{"a": [${"0,".repeat(1_000_000)}0]}`,
            ".codex/config.toml": `${"a.".repeat(20_000)}a = 1\n`,
            ".zed/settings.json": '{"context_servers": {"last": {"command": "x"}}}',
        });
        const { unpinned, unread } = await user.json(["list"]);
        assert.deepEqual(unread, [
            `${user.project}/.mcp.json: it holds more than 1000000 values`,
            `${user.project}/.codex/config.toml: line 1: it is nested more than 256 deep`,
        ]);
        assert.equal(unpinned[0].name, "last");

        fs.rmSync(`${user.project}/.mcp.json`);
        const { stderr } = await user.run(["init", "--dry-run"], { status: 2 });
        assert.match(stderr, /config\.toml: line 1: it is nested more than 256 deep; it is left/);
        fs.rmSync(`${user.project}/.git`, { recursive: true });
        const check = await user.run(["check", "--static"], { status: 2 });
        assert.match(check.stderr, /config\.toml: line 1: it is nested more than 256 deep/);
    });
});
