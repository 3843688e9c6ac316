// Recipes as data: ours, the user's and a policy's. Stand-ins take the place of the servers' code.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";

import Ajv from "ajv/dist/2020.js";

import { ROWS } from "../servers/rows/index.js";
import { add, nodeServer, say } from "./support/code.js";
import { source } from "./support/environment.js";
import { writeFiles } from "./support/files.js";
import { OFFLINE, User } from "./support/user.js";

const OWN = ".config/pinlatch/recipes.json";
const POLICY = ".config/pinlatch/policy.json";
const MEMORY = "@modelcontextprotocol/server-memory";

const readJson = (name) => JSON.parse(fs.readFileSync(source(name), "utf8"));
const shop = (recipe) => ({ format: 1, recipes: { "npm:shop": recipe } });

/** Installs `name` in the user's project. Its tool says `expression`, by default its arguments. */
function standIn(user, name, expression = "process.argv.slice(2).join(' ')") {
    const script = `node_modules/${name}/cli.js`;
    writeFiles(user.project, { [script]: nodeServer(expression) });
    return ["node", script];
}

async function proposed(user, command, flags = [], options = {}) {
    await add(user, command, flags, { wrap: OFFLINE, ...options });
    const pin = user.pin("tiny");
    await user.run(["remove", "tiny"]);
    const { command: words, added } = pin.source;
    return { ...pin.grants, added: added && words.slice(-added) };
}

describe("recipes as data", { concurrency: 2 }, () => {
    test("ours fit their schema, and each has a real server to try it", () => {
        const ours = readJson("src/trusted/source/recipes.json");
        const validate = new Ajv().compile(readJson("schemas/recipes.schema.json"));
        assert.ok(validate(ours), JSON.stringify(validate.errors));
        const proved = ROWS.map((row) => `${row.registry}:${row.package}`);
        assert.deepEqual(Object.keys(ours.recipes), proved.sort());
    });

    test("the user's file comes before a policy's recipe, and that before ours", async (t) => {
        const user = new User(t);
        const command = standIn(user, "tavily-mcp");
        const file = (net) => ({ format: 1, recipes: { "npm:tavily-mcp": { net } } });
        assert.deepEqual((await proposed(user, command)).net, ["api.tavily.com:443"]);
        writeFiles(user.home, { [POLICY]: file("policy.example") });
        assert.deepEqual((await proposed(user, command)).net, ["policy.example:443"]);
        writeFiles(user.home, { [OWN]: file("own.example") });
        assert.deepEqual((await proposed(user, command)).net, ["own.example:443"]);
    });

    test("a recipe is shown in the review, and held by the policy", async (t) => {
        const user = new User(t);
        const command = standIn(user, "shop");
        writeFiles(user.home, { [OWN]: shop({ net: "any", arguments: "--fast" }) });
        const { stdout } = await add(user, command);
        assert.match(stdout, /command .*cli\.js'? --fast\n.*net +any:443/s);
        await user.run(["remove", "tiny"]);

        writeFiles(user.home, { [POLICY]: { format: 1, forbid: ["net:any"] } });
        assert.match((await add(user, command, [], { status: 1 })).stderr, /forbids `net:any`/);
    });

    test("a typed grant takes the place of a recipe's reach, and not of its settings", async (t) => {
        const user = new User(t);
        user.folder("home/here");
        const recipe = { read: ["~/here", "~/absent"], net: "a.example", env: ["KEY", "MODE=1"] };
        writeFiles(user.home, { [OWN]: shop(recipe) });
        const command = standIn(user, "shop");
        const all = await proposed(user, command);
        assert.deepEqual([all.read, all.env], [["~/here"], ["KEY", "MODE=1"]]);
        const typed = await proposed(user, command, ["--net", "b.example"]);
        assert.deepEqual([typed.read, typed.net, typed.env], [[], ["b.example:443"], ["MODE=1"]]);
    });

    test("arguments yield to the user's flags, and are for a sandbox only", async (t) => {
        const user = new User(t);
        const items = ["--a", { value: "--b", unless: "--own-profile" }];
        writeFiles(user.home, { [OWN]: shop({ arguments: items }) });
        const command = standIn(user, "shop");
        assert.deepEqual((await proposed(user, [...command, "--ownProfile=x"])).added, ["--a"]);
        assert.equal((await proposed(user, command, ["--no-sandbox"])).added, undefined);

        await add(user, command);
        assert.equal(await say(user), "--a --b");
        await user.run(["approve", "tiny", "--yes", "--no-sandbox"]);
        assert.equal(await say(user), "");
    });

    test("init knows a pin with added arguments again, and its undo has none", async (t) => {
        const user = new User(t);
        writeFiles(user.home, { [OWN]: shop({ arguments: "--a" }) });
        const [command, ...args] = standIn(user, "shop");
        const config = { ".mcp.json": { mcpServers: { tiny: { command, args } } } };
        const text = () => fs.readFileSync(path.join(user.project, ".mcp.json"), "utf8");
        for (let round = 0; round < 2; round++) {
            writeFiles(user.project, config);
            assert.equal((await user.json(["init", "--yes"])).servers[0].pin, "tiny");
        }
        assert.equal(await say(user), "--a");
        await user.run(["init", "--undo"]);
        assert.doesNotMatch(text(), /--a|pinlatch/);
    });

    test("a browser in the home is shown, and named in an argument", async (t) => {
        const user = new User(t);
        const files = { "google-chrome": "#!", "icudtl.dat": "" };
        const env = { PATH: `${writeFiles(user.folder("home/chrome"), files)}:${user.env.PATH}` };
        const command = standIn(user, "chrome-devtools-mcp");
        const { read, added } = await proposed(user, command, ["--net", "localhost:1"], { env });
        assert.ok(read.includes("~/chrome"));
        assert.match(added.join(" "), /--executablePath ~\/chrome\/google-chrome/);
    });

    test("a kubeconfig gives its clusters and its keys, and no wildcard", async (t) => {
        const user = new User(t);
        const clusters = ['"https://10.0.0.5:6443"', "https://k8s.example/a", "https://any"];
        const lines = [...clusters.map((url) => `    server: ${url}`), "    client-key: ada.key"];
        writeFiles(user.home, { ".kube/config": lines.join("\r\n"), ".kube/ada.key": "" });
        const { read, net } = await proposed(user, standIn(user, "kubernetes-mcp-server"));
        assert.deepEqual(read, ["~/.kube/ada.key", "~/.kube/config"]);
        assert.deepEqual(net, ["10.0.0.5:6443", "k8s.example:443"]);
    });

    test("earlier data is copied at the first approval, and never through a link", async (t) => {
        const user = new User(t);
        const file = "process.env.MEMORY_FILE_PATH";
        const read = `require("fs").existsSync(${file}) && require("fs").readFileSync(${file})`;
        const command = standIn(user, MEMORY, `String(${read})`);
        const dist = user.folder(`home/project/node_modules/${MEMORY}/dist`);
        const flags = ["--code", command[1]];

        writeFiles(user.home, { private: "not its own" });
        fs.symlinkSync(path.join(user.home, "private"), path.join(dist, "memory.jsonl"));
        await add(user, command, flags);
        assert.equal(await say(user), "false");
        await user.run(["remove", "tiny"]);

        writeFiles(dist, { "memory.json": "a graph" });
        assert.match(
            (await add(user, command, flags)).stdout,
            /Copied its data from .*memory\.json/,
        );
        assert.equal(await say(user), "a graph");
    });

    test("a faulty file stops add, and the error says where the fault is", async (t) => {
        const user = new User(t);
        const command = standIn(user, "shop");
        for (const [document, why] of [
            ['{"format": 1,}', /recipes\.json.*line 1/],
            [{ recipes: {} }, /"format": 1/],
            [{ format: 1, recipes: [] }, /`recipes` must be an object/],
            [
                { format: 1, recipes: { shop: {} } },
                /`shop`: its name must start with npm: or pypi:/,
            ],
            [{ format: 1, recipes: { "npm:shop@1": {} } }, /with no version/],
            [shop({ hosts: [] }), /`npm:shop`.*hosts/],
            [shop({ net: [443] }), /`net`: an item must be text/],
            [shop({ read: "notes" }), /`read`: a path must start with/],
            [shop({ env: "NODE_OPTIONS" }), /can load code/],
            [shop({ env: { value: "A=1", unless: "a b" } }), /no flag and no variable/],
            [shop({ env: { value: "A=${data}/a/b", was: "a" } }), /`was` goes with/],
            [shop({ env: { value: "A=${data}/a", was: "../a" } }), /within the package/],
        ]) {
            writeFiles(user.home, { [OWN]: document });
            assert.match((await add(user, command, [], { status: 2 })).stderr, why);
        }
        fs.rmSync(path.join(user.home, OWN));
        writeFiles(user.home, { [POLICY]: shop({ hosts: [] }) });
        const { stderr } = await add(user, command, [], { status: [1, 2] });
        assert.match(stderr, /policy\.json: the recipe `npm:shop`/);
    });
});
