// `list`: which clients are held to each pin, as text, as JSON and as a page in Chromium.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { describe, test } from "node:test";
import { json } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

import { poison, session, tool } from "./support/calendar.js";
import { Claude, HOOKED } from "./support/claude.js";
import { plainOnly } from "./support/environment.js";
import { writeFiles } from "./support/files.js";
import { addSkill, founder } from "./support/team.js";
import { User } from "./support/user.js";

const MARKUP = `</pre></td><img src=x onerror="document.title='ran'"><script>alert(1)</script>&amp;`;

const serving = (...args) => ({ command: "pinlatch", args: ["serve", ...args] });

/** Each subject's standing in each client. */
async function standings(user, key = "subjects") {
    const byClient = ({ clients }) =>
        Object.fromEntries(clients.map((c) => [c.client, c.standing]));
    const rows = (await user.json(["list"]))[key];
    return Object.fromEntries(rows.map((row) => [row.name, byClient(row)]));
}

/** Resolves to the address of a server with one tool. */
async function remoteServer(t) {
    const server = http.createServer(async (request, response) => {
        const { id, method, params } = request.method === "POST" ? await json(request) : {};
        if (id === undefined) return response.writeHead(method ? 202 : 405).end();
        const result = {
            initialize: {
                protocolVersion: params?.protocolVersion,
                capabilities: { tools: {} },
                serverInfo: { name: "far", version: "1" },
            },
            "tools/list": { tools: [tool("get_time", "Tells the time.")] },
        }[method];
        const answer = result ? { result } : { error: { code: -32601, message: "No such method" } };
        response.setHeader("content-type", "application/json");
        response.end(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close().closeAllConnections());
    return `http://127.0.0.1:${server.address().port}/mcp`;
}

/** A project with something of every kind, and markup wherever a stranger chooses the text. */
async function busyProject(t) {
    const flags = ["--net", "api.example.com", "--env", "REGION=private-value"];
    const { user, server, client } = await session(t, undefined, { flags });
    const claude = new Claude(t, user);
    const folder = await claude.pinned("pdf");
    server.changeTool("list_events", (tool) => (tool.description += ` ${MARKUP}\u202e`));
    await client.call("list_events", { day: "private-argument" });
    await client.call("list_events");
    await client.call(MARKUP);
    writeFiles(folder, { "<b>new.txt": "" });
    await claude.loads("pdf");
    await claude.runs("pinlatch approve pdf");
    writeFiles(user.project, {
        ".claude/settings.json": HOOKED,
        ".mcp.json": { mcpServers: { calendar: serving("calendar") } },
        ".vscode/mcp.json": { servers: { [MARKUP]: { url: "https://example.com/mcp" } } },
    });
    return user;
}

describe("list", { concurrency: 2 }, () => {
    test("a server is enforced only where every entry for it is wrapped", async (t) => {
        const { user, server } = await session(t);
        assert.match((await user.run(["list"])).stdout, /in no client that was found/);
        const [command, ...args] = server.command;
        const wrapped = serving("calendar", "--pins", "${workspaceFolder}/.pinlatch");
        writeFiles(user.project, {
            ".mcp.json": { mcpServers: { dates: serving("calendar"), gone: serving("gone") } },
            ".cursor/mcp.json": { mcpServers: { calendar: wrapped } },
            ".vscode/mcp.json": { servers: { calendar: wrapped, twin: { command, args } } },
            ".codex/config.toml": '[mcp_servers.calendar]\ncommand = "x"\nenabled = false\n',
            ".gemini/settings.json": {
                mcpServers: { calendar: { command: "x" }, web: { command: "y" } },
            },
            ".zed/settings.json": "{\n,,",
        });
        server.forget();
        assert.deepEqual(await standings(user), {
            calendar: {
                "claude-code": "enforced",
                cursor: "enforced",
                vscode: "unguarded",
                gemini: "unguarded",
            },
        });
        assert.deepEqual(await standings(user, "unpinned"), {
            gone: { "claude-code": "enforced" },
            web: { gemini: "unguarded" },
        });
        const { stdout } = await user.run(["list"]);
        assert.match(
            stdout,
            /enforced in Claude Code, Cursor\n +unguarded in VS Code, Gemini CLI\n/,
        );
        assert.match(stdout, /Not pinned[^]*server web\n +unguarded in Gemini CLI/);
        assert.match(stdout, /Not read, so not listed: .*\.zed\/settings\.json/);
        const shown = (await user.run(["show", "calendar"])).stdout;
        assert.match(
            shown,
            /Gemini CLI: unguarded: it starts the server directly \(.*settings\.json\)/,
        );
        assert.deepEqual(server.starts, []);
    });

    test("a skill is enforced by a whole hook or by the skills server, and else checked", async (t) => {
        const claude = new Claude(t);
        const { user } = claude;
        await claude.pinned("pdf");
        await claude.pinned("shared", ".agents/skills");
        claude.skill("loose", ".cursor/skills");
        const inClaude = async (files) => {
            writeFiles(user.project, files);
            const [{ standing, how }] = (await user.json(["show", "pdf"])).clients;
            return `${standing}: ${how}`;
        };
        assert.match(await inClaude({}), /^checked-only: the hook is not installed/);
        const half = { hooks: { PreToolUse: HOOKED.hooks.PreToolUse } };
        const settings = ".claude/settings.json";
        assert.match(await inClaude({ [settings]: half }), /^checked-only: .*UserPromptExpansion/);
        const commented = `// ours\n${JSON.stringify(HOOKED)}`;
        assert.match(
            await inClaude({ [settings]: commented }),
            /^checked-only: .*not plain JSON.*line 1/,
        );
        const off = {
            [settings]: HOOKED,
            ".claude/settings.local.json": { disableAllHooks: true },
        };
        assert.match(await inClaude(off), /^checked-only: hooks are turned off/);
        assert.equal(await inClaude({ ".claude/settings.local.json": {} }), "enforced: the hook");

        const skills = { mcpServers: { skills: serving("--skills") } };
        writeFiles(user.project, { ".gemini/settings.json": skills });
        assert.deepEqual(await standings(user), {
            pdf: { "claude-code": "enforced", gemini: "enforced" },
            shared: { gemini: "checked-only" },
        });
        assert.deepEqual(await standings(user, "unpinned"), { loose: { cursor: "unguarded" } });
    });

    test("a folder that differs from its pin is said to", async (t) => {
        const claude = new Claude(t);
        const folder = await claude.pinned("pdf");
        const row = async () => (await claude.user.json(["list"])).subjects[0];
        assert.equal((await row()).changed, null);
        writeFiles(folder, { "forms.md": "New.\n" });
        assert.match((await row()).changed, /forms\.md has changed/);
        assert.match((await claude.user.run(["list"])).stdout, /^pdf +accepted, changed +a skill/m);
    });

    test("a remote server is said to be pinned in words only", async (t) => {
        const [user, url] = [new User(t), await remoteServer(t)];
        user.env.KEY = "private-value";
        await user.run(["add", "far", "--url", url, "--header", "X-Key: ${KEY}", "--yes"]);
        writeFiles(user.project, { ".cursor/mcp.json": { mcpServers: { other: { url } } } });
        const [row] = (await user.json(["list"])).subjects;
        assert.deepEqual([row.url, row.sandbox, row.code_pinned], [url, false, false]);
        for (const [args, expected] of [
            [["list"], /1 tool +remote:http\S+ \(words only\)\n +unguarded in Cursor/],
            [["show", "far"], /it connects directly[^]*url +http[^]*X-Key: \$\{KEY\}/],
            [["list", "--format", "html"], /\/mcp<\/code><small>It runs elsewhere/],
        ]) {
            const { stdout } = await user.run(args);
            assert.match(stdout, expected);
            assert.ok(!stdout.includes(user.env.KEY));
        }
    });

    test("a signature and the policy count, as they do for the hook", async (t) => {
        const author = await founder(t);
        const key = await author.makeKey();
        await addSkill(author, ["--net", "api.example.com"]);
        await author.run(["approve", "tidy", "--sign", "--yes"]);
        await author.commit();
        const mate = await author.cloned(t);
        for (const [policy, state, why] of [
            [{}, /^tidy +not-accepted /m, /not accepted/],
            [{ signers: [key] }, /^tidy +accepted \(signed by id_ed25519\) /m, /^$/],
            [{ signers: [key], forbid: ["net"] }, /^tidy +forbidden/m, /policy forbids/],
        ]) {
            mate.setPolicy(policy);
            assert.match((await mate.run(["list"])).stdout, state);
            assert.match(await new Claude(t, mate).loads("tidy"), why);
        }
    });

    test("the page has this project's refusals, and nothing private", async (t) => {
        const { user, server, client } = await session(t, undefined, {
            flags: ["--env", "A=private"],
        });
        const page = async (cwd) => (await user.run(["list", "--format", "html"], { cwd })).stdout;
        assert.match(await page(), /None has been seen[^]*refusals<\/h2>\n<p>None\./);
        poison(server);
        await client.call("list_events", { day: "private" });
        user.editPin("calendar", (pin) => (pin.settings.recheck = "1h"));
        const html = await page();
        assert.match(html, /the pin ~\/project\/\.pinlatch[^]*id=refusals[^]*list_events/);
        for (const secret of ["private", user.home]) assert.ok(!html.includes(secret), secret);
        const other = path.dirname(user.folder("home/other/.git"));
        fs.cpSync(path.dirname(user.pinPath("calendar")), `${other}/.pinlatch`, {
            recursive: true,
        });
        assert.match(await page(other), /not-accepted[^]*refusals<\/h2>\n<p>None\./);
    });

    test(
        "in Chromium the page stands alone, and strangers' text stays text",
        plainOnly,
        async (t) => {
            const user = await busyProject(t);
            const file = path.join(user.root, "pins.html");
            const html = (await user.run(["list", "--format", "html"])).stdout;
            fs.writeFileSync(file, html);
            const { chromium } = await import("playwright-core");
            const browser = await chromium.launch({
                executablePath: (await user.exec(["which", "chromium"])).stdout.trim(),
                args: ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"],
                env: user.env,
            });
            try {
                const page = await browser.newPage({ offline: true });
                const events = [];
                page.on("request", (request) => events.push(request.url()));
                page.on("console", (message) => events.push(message.text()));
                await page.goto(pathToFileURL(file).href);
                const rows = (id) =>
                    page.$$eval(`#${id} tr`, (all) =>
                        all.map((row) => [...row.cells].map((c) => c.innerText)),
                    );

                const [titles, calendar, pdf] = await rows("reach");
                const cell = (row, title) => row[titles.indexOf(title)];
                assert.equal(cell(calendar, "Hosts"), "api.example.com:443");
                assert.equal(cell(calendar, "Variables"), "REGION");
                assert.deepEqual(
                    [cell(pdf, "State"), cell(pdf, "Hosts")],
                    ["accepted, changed", "–"],
                );
                const firstLines = (await rows("clients")).map((row) =>
                    row.map((c) => c.split("\n")[0]),
                );
                assert.deepEqual(firstLines, [
                    ["Subject", "Claude Code", "VS Code"],
                    ["calendar", "enforced", "–"],
                    ["pdf", "enforced", "checked only"],
                    [MARKUP, "–", "unguarded"],
                ]);
                const pending = await page.innerText("#pending");
                for (const text of [`${MARKUP}\\u{202e}`, "<b>new.txt is new"])
                    assert.ok(pending.includes(text), pending);
                const refusals = (await rows("refusals")).map(([, subject, what, , n]) => [
                    subject,
                    what,
                    n,
                ]);
                assert.deepEqual(refusals.slice(1), [
                    ["claude-code", "hook", "1"],
                    ["pdf", "hook", "1"],
                    ["calendar", MARKUP, "1"],
                    ["calendar", "list_events", "2"],
                ]);
                assert.equal(await page.locator("img, script, a, link, iframe").count(), 0);
                assert.equal(await page.title(), "Servers and skills in project");
                assert.deepEqual(events, [pathToFileURL(file).href]);
            } finally {
                await browser.close();
            }
        },
    );
});
