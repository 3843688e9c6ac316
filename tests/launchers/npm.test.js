// A real server under each launcher of npm's packages, from its first pin to a teammate's install.
import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";

import { Client } from "../e2e/support/client.js";
import { assertStopped, flipByte, share, stored } from "../e2e/support/code.js";
import { installed } from "../e2e/support/environment.js";
import { writeFiles } from "../e2e/support/files.js";
import { Index } from "../e2e/support/index.js";
import { Repository } from "../e2e/support/repository.js";
import { User } from "../e2e/support/user.js";
import { run } from "./run.js";

const NAME = "@modelcontextprotocol/server-memory";
const read = (file) => fs.readFileSync(installed(`${NAME}/${file}`), "utf8");
const { version, type, bin, dependencies } = JSON.parse(read("package.json"));

/** The real package, as its release `number`. */
const release = (number) => ({
    "package.json": { name: NAME, version: number, type, bin, dependencies },
    "dist/index.js": `${read("dist/index.js")}// ${number}\n`,
});

const index = new Index();

const fromRegistry = (launcher) => () => ({
    command: [...launcher.split(" "), NAME],
    file: `node_modules/${NAME}/dist/index.js`,
    publish: (files) => index.publishNpm(files["package.json"], files),
});

const LAUNCHERS = {
    npx: fromRegistry("npx -y"),
    "npm exec": fromRegistry("npm exec --yes --"),
    bunx: fromRegistry("bunx"),
    "bun x": fromRegistry("bun x"),
    "pnpm dlx": fromRegistry("pnpm --silent dlx"),
    "yarn dlx": fromRegistry("yarn dlx -q"),
    git(user) {
        const repository = new Repository(user.folder("repository"));
        return {
            command: ["npx", "-y", `git+${repository.url}#main`],
            file: "dist/index.js",
            publish: (files) => repository.commit(files),
        };
    },
};

async function assertRemembers(user, name) {
    const client = new Client(user, "tiny");
    assert.equal((await client.open()).error, undefined);
    await client.call("create_entities", {
        entities: [{ name, entityType: "word", observations: [] }],
    });
    assert.match(JSON.stringify((await client.call("read_graph", {})).result), RegExp(name));
    await client.close();
}

describe("the memory server", () => {
    test.before(async () => {
        await index.listen();
        for (const needed in dependencies) index.publishInstalled(needed);
    });
    test.after(() => index.close());

    for (const [launcher, setUp] of Object.entries(LAUNCHERS))
        test(`under ${launcher}`, async (t) => {
            const [user, teammate] = [new User(t), new User(t)];
            const { command, file, publish } = setUp(user);
            const copy = (who) => stored(who, who.pin("tiny").code.frozen.digest, file);
            for (const who of [user, teammate]) writeFiles(who.home, { ".npmrc": `registry=${index.url}/npm/\n` });

            publish(release(version));
            await run(user, "add", "tiny", "--yes", "--env", "MEMORY_FILE_PATH=/tmp/graph", "--", ...command);
            await assertRemembers(user, "pinned");

            flipByte(copy(user));
            await assertStopped(user, /index\.js has changed/);

            publish(release("9000.0.0"));
            await run(user, "approve", "tiny", "--update", "--yes");
            assert.match(fs.readFileSync(copy(user), "utf8"), /9000\.0\.0\n$/);
            await assertRemembers(user, "updated");

            share(user, teammate);
            await run(teammate, "install", "--yes");
            assert.equal(teammate.pinText("tiny"), user.pinText("tiny"));
            await assertRemembers(teammate, "installed");
        });
});
