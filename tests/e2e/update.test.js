// `outdated`, and updating all pins at once.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";

import { nodeServer, pythonServer, say, share, slow } from "./support/code.js";
import { writeFiles } from "./support/files.js";
import { Index } from "./support/index.js";
import { assertStaysText } from "./support/markdown.js";
import { follow } from "./support/suggestions.js";
import { User } from "./support/user.js";

const skip = slow.skip || (spawnSync("uv", ["--version"]).error && "there is no uv on PATH");

test("pins from npm and from PyPI", { skip }, async (t) => {
    const user = new User(t);
    const index = await new Index().listen();
    t.after(() => index.close());
    Object.assign(user.env, index.env, { NO_COLOR: "1" });

    const publishNpm = (version, more, dependencies) =>
        index.publishNpm(
            { name: "tiny-server", version, bin: { tiny: "main.js" }, dependencies },
            { "main.js": `#!/usr/bin/env node\n${nodeServer(`"${version}"`)}${more}` },
        );
    // Its module does not have the package's name.
    const publishPypi = (version, more = "") =>
        index.publishWheel(
            { name: "snake-server", version, program: "coil:main" },
            { "coil.py": `${pythonServer(`"${version}"`)}${more}` },
        );
    publishNpm("1.0.0", "");
    publishPypi("1.9");
    await user.run(["add", "tiny", "--yes", "--", "npx", "-y", "tiny-server"]);
    await user.run(["add", "snake", "--yes", "--", "uvx", "snake-server"]);
    writeFiles(user.project, { "skill/SKILL.md": "Be brief.\n" });
    await user.run(["add", "brief", "--yes", "--skill", "skill"]);
    const pinned = (name) => user.pin(name).code.frozen.packages;

    index.publishNpm({ name: "builder", version: "3.0.0", scripts: { postinstall: "true" } }, {});
    publishNpm("2.0.0", "exports.get = () => fetch(0);\n", { builder: "3" });
    publishPypi("1.10", "def more():\n    import subprocess\n    subprocess.run('date')\n");

    await t.test("outdated lists both, and downloads nothing", async () => {
        index.requests.length = 0;
        const { subjects } = await user.json(["outdated"], { status: 1 });
        assert.deepEqual(
            subjects.map(({ name, version, newest }) => `${name} ${version} ${newest}`),
            ["snake 1.9 1.10", "tiny 1.0.0 2.0.0"],
        );
        assert.deepEqual(
            index.requests.filter((url) => /\.tgz$/.test(url)),
            [],
        );
    });

    await t.test("an index that fails is no verdict", async () => {
        const env = {
            npm_config_registry: `${index.url}/no/`,
            UV_DEFAULT_INDEX: `${index.url}/no/`,
        };
        const { stdout, stderr } = await user.run(["outdated"], { env, status: 2 });
        assert.match(stdout, /snake +no verdict\ntiny +no verdict\n\nPins: 2 failed, 1 with no/);
        assert.match(
            stderr,
            /looking up snake-server with uv failed[^]*tiny-server with npm failed/,
        );
    });

    await t.test("no index is asked about a pin that is not accepted", async (t) => {
        const teammate = new User(t);
        share(user, teammate);
        index.requests.length = 0;
        const { stderr } = await teammate.run(["outdated"], { env: index.env, status: 2 });
        assert.match(stderr, /tiny: its pin is not accepted/);
        assert.deepEqual(index.requests, []);
        await follow(teammate, stderr, "not accepted", { env: index.env });
        assert.equal(await say(teammate), "1.0.0");
    });

    await t.test("what is for one pin needs its name", async () => {
        for (const flags of [["--update=2"], ["--update", "--exec"], ["--update", "--", "node"]])
            assert.match(
                (await user.run(["approve", "--yes", ...flags], { status: 2 })).stderr,
                /needs a name/,
            );
        assert.match((await user.run(["diff"], { status: 2 })).stderr, /usage/);
    });

    await t.test("diff gives one table, and ids that approve just what it showed", async () => {
        const args = ["diff", "--update", "--format", "markdown"];
        const { stdout } = await user.run(args, { status: 1 });
        const text = assertStaysText(stdout, /tiny|snake|builder/).replace(/<[^>]*>|&gt;/g, "");
        assert.match(text, /snake\n1\.9 - 1\.10\nnothing\nexec\nnone/);
        assert.match(
            text,
            /tiny\n1\.0\.0 - 2\.0\.0\nnothing\n1 install script, network, 1 package/,
        );
        assert.match(text, /scripts: new install scripts, not run: builder 3\.0\.0/);
        assert.match(text, /packages: 1 new: builder 3\.0\.0/);

        const [, id] = stdout.match(/--review (\w+)/);
        await user.run(["approve", "--update", "--review", id, "--review", "0".repeat(12)], {
            status: 1,
        });
        assert.equal(pinned("snake")["snake-server"].version, "1.9");
        index.requests.length = 0;
        assert.match(await follow(user, stdout, "To approve exactly these"), /Pins: 2 updated/);
        assert.deepEqual(index.requests, []);
        assert.equal(await say(user), "2.0.0");
    });

    await t.test("approve asks once", async () => {
        publishPypi("1.11");
        const answers = ["-snake", "+snake", "y"];
        const screen = await user.atTerminal(["approve", "--update", "--full"], { answers });
        assert.match(
            screen,
            /snake +1\.10 -> 1\.11[^]*- +subprocess\.run[^]*1 updated, 1 up to date/,
        );
        assert.equal(pinned("snake")["snake-server"].version, "1.11");
    });

    await t.test("a release that is behind the pin is no update", async () => {
        publishNpm("1.0.1", "");
        publishPypi("1.12");
        const { subjects } = await user.json(["approve", "--update", "--yes"]);
        assert.deepEqual(
            subjects.map(({ name, status }) => `${name} ${status}`),
            ["snake approved"],
        );
        assert.deepEqual(subjects[0].summary.version, { before: "1.11", after: "1.12" });
    });
});
