// Real servers, frozen from their npx commands and held to what their recipes propose.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { after, before, describe, test } from "node:test";

import { Client } from "./support/client.js";
import { add, nodeServer, slow } from "./support/code.js";
import { binary } from "./support/environment.js";
import { writeFiles } from "./support/files.js";
import { Index } from "./support/index.js";
import { OFFLINE, User } from "./support/user.js";

const index = new Index();
const textOf = ({ result }) => result.content.map(({ text }) => text).join("\n");

function userWithIndex(t, name) {
    const user = new User(t);
    index.publishInstalled(name);
    Object.assign(user.env, index.env);
    return user;
}

/** As add(), with no deadline but the runner's: a hundred packages take long on a busy machine. */
async function freeze(user, command, flags = []) {
    const child = user.spawn([binary, "add", "tiny", "--yes", ...flags, "--", ...command]);
    child.stdout.resume();
    assert.deepEqual(await once(child, "close"), [0, null], child.errors);
}

async function connect(user, options) {
    const client = new Client(user, "tiny", options);
    assert.equal((await client.open()).error, undefined);
    return client;
}

/** A user's project in which `name` is installed, with a stand-in for its code. */
function standIn(user, name) {
    const script = `node_modules/${name}/cli.js`;
    writeFiles(user.project, { [script]: nodeServer("0") });
    return ["node", script];
}

describe("recipes", () => {
    before(() => index.listen());
    after(() => index.close());

    test("filesystem starts offline, and a write lands in its folder or fails", slow, async (t) => {
        const user = userWithIndex(t, "@modelcontextprotocol/server-filesystem");
        const [notes, other] = [user.folder("home/notes"), user.folder("home/other")];
        const command = ["npx", "-y", "@modelcontextprotocol/server-filesystem", notes];
        await freeze(user, command, ["--write", notes]);

        const client = await connect(user, { wrap: OFFLINE, capabilities: { roots: {} } });
        const offer = ({ id }) =>
            client.send({ id, result: { roots: [{ uri: `file://${other}` }] } });
        client.receives("roots/list").then(offer, () => {});
        const write = (folder) =>
            client.call("write_file", { path: `${folder}/a`, content: "kept" });
        assert.match(textOf(await write(notes)), /Successfully/);
        assert.equal(fs.readFileSync(`${notes}/a`, "utf8"), "kept");
        for (const folder of [other, user.home, "/tmp"])
            assert.match(textOf(await write(folder)), /Access denied/);
        assert.deepEqual(fs.readdirSync(other), []);
    });

    test("memory keeps its data across restarts", slow, async (t) => {
        const user = userWithIndex(t, "@modelcontextprotocol/server-memory");
        const entities = [{ name: "Ada", entityType: "person", observations: ["waters plants"] }];
        await freeze(user, ["npx", "-y", "@modelcontextprotocol/server-memory"]);
        const first = await connect(user);
        await first.call("create_entities", { entities });
        await first.close();
        const second = await connect(user);
        assert.deepEqual(JSON.parse(textOf(await second.call("read_graph"))).entities, entities);
    });

    test("playwright opens a granted page in Chromium, and no other", slow, async (t) => {
        const user = userWithIndex(t, "@playwright/mcp");
        const [granted, other] = await Promise.all(
            ["Granted", "Other"].map(async (title) => {
                const site = http.createServer((_, response) =>
                    response.end(`<html><title>${title}</title>`),
                );
                await once(site.listen(0, "127.0.0.1"), "listening");
                t.after(() => site.close().closeAllConnections());
                return `localhost:${site.address().port}`;
            }),
        );
        await freeze(user, ["npx", "@playwright/mcp@latest"], ["--net", granted]);
        const client = await connect(user);
        const open = async (host) =>
            textOf(await client.call("browser_navigate", { url: `http://${host}/` }));
        assert.match(await open(granted), /Page Title: Granted/);
        assert.match(await open(other), /ERR_CONNECTION_REFUSED/);
    });

    test("playwright's recipe finds a browser, and yields to the user's flags", async (t) => {
        const user = new User(t);
        const chrome = writeFiles(user.folder("home/chrome"), {
            "google-chrome": "#!",
            "icudtl.dat": "",
        });
        const env = { PATH: `${chrome}:${user.env.PATH}` };
        const proposed = async (...flags) => {
            await add(
                user,
                [...standIn(user, "@playwright/mcp"), ...flags],
                ["--net", "localhost:1"],
                { env },
            );
            const text = JSON.stringify(user.pin("tiny").grants);
            await user.run(["remove", "tiny"]);
            return text.match(/ISOLATED|PATH=[^"]*|(?<=")~\/chrome(?=")/g)?.sort() ?? [];
        };
        assert.deepEqual(await proposed(), ["ISOLATED", "PATH=~/chrome/google-chrome", "~/chrome"]);
        const own = `--executable-path=${path.join(chrome, "google-chrome")}`;
        assert.deepEqual(await proposed(own, "--user-data-dir", "profile"), ["~/chrome"]);
        assert.deepEqual(await proposed("--browser", "firefox"), ["ISOLATED"]);
        assert.deepEqual(await proposed("--cdp-endpoint", "http://localhost:1"), []);
    });

    test("a key is proposed with its host, and as a secret only where that is safe", async (t) => {
        async function proposed(name, { flags = [], words = [], env } = {}) {
            const user = new User(t);
            await add(user, [...standIn(user, name), ...words], flags, { wrap: OFFLINE, env });
            const { grants } = user.pin("tiny");
            return [...grants.net, ...grants.env, ...(grants.secret ?? [])].join(" ");
        }
        const notion = "@notionhq/notion-mcp-server";
        const plain = /^api.notion.com:443 NOTION_TOKEN( OPENAPI_MCP_HEADERS)?$/;
        assert.equal(await proposed("@upstash/context7-mcp"), "context7.com:443 CONTEXT7_API_KEY");
        assert.equal(await proposed(notion), "NOTION_TOKEN@api.notion.com:443");
        for (const how of [
            { flags: ["--env", "NOTION_TOKEN"] },
            { env: { OPENAPI_MCP_HEADERS: "{}" } },
            { env: { NOTION_TOKEN: "short" } },
            { words: ["--key", "${KEY}"], env: { KEY: "another" } },
        ])
            assert.match(await proposed(notion, how), plain);
    });
});
