// The code that a command means, bridges, private registries, and what a dry run promises.
import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";

import { Developer } from "./support/clients.js";
import { add, assertStopped, nodeServer, pythonServer, roots, say, share, slow } from "./support/code.js";
import { writeFiles } from "./support/files.js";
import { HostedServer } from "./support/hosted.js";
import { Index } from "./support/index.js";
import { User } from "./support/user.js";

const program = (expression) => `#!/usr/bin/env node\n${nodeServer(expression)}`;

async function userOf(t, index) {
    const user = new User(t);
    if (!index.url) {
        await index.listen();
        t.after(() => index.close());
    }
    Object.assign(user.env, index.env);
    return user;
}

describe("a command's code", { concurrency: 2 }, () => {
    const tool = "node_modules/@acme/cli/index.js";
    for (const [line, file] of [
        ["npx -y acme mcp", tool],
        ["bunx @acme/cli mcp", tool],
        ["pnpm exec acme mcp", tool],
        ["npm run --silent serve -- mcp", "dist/index.js"],
    ])
        test(`${line} is the project's ${file}`, async (t) => {
            const index = new Index();
            const user = await userOf(t, index);
            writeFiles(user.project, {
                "package.json": { main: "dist", scripts: { serve: "node ." } },
                "node_modules/@acme/cli/package.json": { name: "@acme/cli", bin: { acme: "index.js" } },
                [file]: program("process.argv[2]"),
            });
            fs.mkdirSync(`${user.project}/node_modules/.bin`);
            fs.symlinkSync("../@acme/cli/index.js", `${user.project}/node_modules/.bin/acme`);
            await add(user, line.split(" "));
            assert.equal(await say(user), "mcp");
            assert.deepEqual(index.requests, []);
            fs.appendFileSync(`${user.project}/${file}`, "\n");
            await assertStopped(user, /index\.js has changed/);
        });

    test("manage.py brings the application, and not its data", async (t) => {
        const user = new User(t);
        const word = '__import__("apps.shop", fromlist=["WORD"]).WORD';
        writeFiles(user.project, {
            "manage.py": `${pythonServer(word)}main()\n`,
            "apps/shop/__init__.py": 'WORD = "ok"\n',
            "media/upload.txt": "",
        });
        await add(user, ["python3", "manage.py", "mcp"]);
        assert.deepEqual(roots(user), ["apps", "manage.py"]);
        assert.equal(await say(user), "ok");
    });

    test("`mcp run` brings the script that it is given", async (t) => {
        const user = new User(t);
        const runner = "#!/usr/bin/env python3\nimport runpy, sys\nrunpy.run_path(sys.argv[2])\n";
        writeFiles(user.project, {
            "tools/mcp": runner,
            "notes.py": `${pythonServer('"ok"')}main()\n`,
        });
        await add(user, ["tools/mcp", "run", "notes.py"]);
        assert.deepEqual(roots(user), ["notes.py", "tools/mcp"]);
        assert.equal(await say(user), "ok");
    });

    test("an installer that came with the project is never run", async (t) => {
        const user = new User(t);
        const installer = (mark) => `#!/bin/sh\n: >${user.root}/${mark}\nexit 1\n`;
        writeFiles(user.project, { "tools/npm": installer("project's") });
        writeFiles(user.home, { "node/npm": installer("beside"), "bin/npm": installer("usual") });
        fs.symlinkSync(`${user.project}/tools`, `${user.home}/link`);
        user.env.PATH = `${user.home}/bin:${user.env.PATH}`;
        for (const [folder, mark] of [
            [`${user.home}/node`, "beside"],
            ["./tools", "usual"],
            ["${HOME}/link", "usual"],
        ]) {
            const { stderr } = await add(user, [`${folder}/npx`, "acme"], [], { status: 2 });
            assert.match(stderr, /cannot read npm's settings/);
            fs.rmSync(`${user.root}/${mark}`);
        }
        assert.ok(!fs.existsSync(`${user.root}/project's`));
    });

    test("a binary in /usr/bin is pinned, unless it runs other code", async (t) => {
        const user = new User(t);
        const result = JSON.stringify({
            protocolVersion: "2025-06-18",
            capabilities: {},
            serverInfo: { name: "sed", version: "1" },
        });
        const answer = `s/.*"id":([^,}]*).*/{"jsonrpc":"2.0","id":\\1,"result":${result}}/p`;
        await add(user, ["/usr/bin/sed", "-unE", answer]);
        assert.deepEqual(roots(user), ["/usr/bin/sed"]);

        const other = new User(t);
        await add(other, ["/usr/bin/ionice", "sh", "-c", 'exec sed -unE "$0"', answer]);
        assert.deepEqual(roots(other), []);
    });

    test("a dry run leaves what init would refuse", async (t) => {
        const user = new Developer(t);
        writeFiles(user.project, { "linked/package.json": {}, "linked/s.js": nodeServer("1") });
        fs.symlinkSync(user.script, `${user.project}/linked/link`);
        const left = {
            absent: [["no-such-program"], /cannot find no-such-program on PATH/],
            typo: [["node", "sever.js"], /its script sever\.js does not exist/],
            linked: [["node", "linked/s.js"], /a link that leaves the tree/],
            unfetched: [["npx", "--no-install", "acme"], /not installed in the project/],
            cmd: [["cmd", "/c", "acme"], /for Windows; on Linux, leave out `cmd \/c`/],
            drive: [["node", "D:/mcp/index.js"], /for Windows, and there is no D:\/mcp/],
            flag: [["pnpm", "dlx", "--shell-mode", "acme"], /flag `--shell-mode`/],
        };
        const entries = Object.entries(left).map(([name, [[command, ...args]]]) => [name, { command, args }]);
        fs.cpSync("/bin/true", `${user.home}/sdk/go`);
        const go = { command: `${user.home}/sdk/go`, args: ["run", "./cmd/server"] };
        const bare = { command: "python3", args: ["-m", "installed_module"] };
        user.configure("claude-code", "project", { fine: user.echo(), bare, go, ...Object.fromEntries(entries) });
        const before = user.files();
        const { stdout } = await user.run(["init", "--dry-run", "--format", "json"], { status: 1 });
        for (const [, why] of Object.values(left)) assert.match(stdout, why);
        assert.equal(stdout.match(/none of its code is pinned/g).length, 2);
        assert.deepEqual(user.files(), before);
    });

    test("mcp-remote becomes a remote pin, and comes back", async (t) => {
        const user = new Developer(t);
        const server = new HostedServer(user, "hosted", { tools: [{ name: "day", inputSchema: { type: "object" } }] });
        await server.ready;
        const args = ["-y", "mcp-remote", server.url, "--header", "Authorization:${AUTH}"];
        const env = { AUTH: "Bearer 0f-the-Calendar-7781" };
        user.configure("claude-code", "project", { hosted: { command: "npx", args, env } });
        await user.init();
        const source = { url: server.url, headers: ["Authorization: ${AUTH}"] };
        assert.deepEqual(user.pin("hosted").source, source);
        server.forget();
        await user.start("claude-code", "project", "hosted");
        assert.equal(server.requests[0].headers.authorization, env.AUTH);
        await user.undo();
        assert.deepEqual(user.entries("claude-code", "project").hosted, { command: "npx", args, env });

        await user.run(["add", "again", "--yes", "--", "npx", ...args], { env });
        assert.deepEqual(user.pin("again").source, source);
    });

    test("a registry gets the user's token, and an install script does not", slow, async (t) => {
        const index = new Index();
        const [answer] = index.server.listeners("request");
        index.server.removeAllListeners("request").on("request", (request, response) => {
            if (request.headers.authorization !== "Bearer hunter2") response.writeHead(401).end();
            else answer(request, response.setHeader("vary", "authorization"));
        });
        const user = await userOf(t, index);
        const postinstall = "{ env; grep -rhs 'hunter[2]' ~; echo searched; } >seen";
        index.publishNpm(
            { name: "tiny-server", version: "1.0.0", bin: { tiny: "main.js" }, scripts: { postinstall } },
            { "main.js": program('require("fs").readFileSync(__dirname + "/seen", "utf8")') },
        );
        const line = `${index.url.replace("http:", "")}/:_authToken=\${NPM_TOKEN}\n`;
        user.env.NPM_TOKEN = "hunter2";
        writeFiles(user.project, { ".npmrc": line });
        const { stderr } = await add(user, ["npx", "tiny-server"], [], { status: 2 });
        assert.match(stderr, /wants credentials; run `npm login`/);

        writeFiles(user.home, { ".npmrc": line });
        writeFiles(user.project, { ".npmrc": "strict-ssl=false\n" });
        const rerouted = await add(user, ["npx", "tiny-server"], [], { status: 2 });
        assert.match(rerouted.stderr, /withheld, because the project's .npmrc sets `strict-ssl`/);

        writeFiles(user.project, { ".npmrc": `@a:registry="${index.url}/\\nstrict-ssl=false"\n` });
        const smuggled = await add(user, ["npx", "tiny-server"], [], { status: 2 });
        assert.match(smuggled.stderr, /`@a:registry` in an .npmrc: .* holds a line's end/);

        writeFiles(user.project, { ".npmrc": "fund=false\n" });
        await add(user, ["pnpm", "dlx", "tiny-server"], ["--install-scripts"]);
        assert.match(await say(user), /searched/);
        assert.doesNotMatch(JSON.stringify(user.files(user.state)), /hunter2/);
    });

    test("another platform installs its own packages from the same pin", slow, async (t) => {
        const index = new Index();
        const [user, teammate] = [await userOf(t, index), await userOf(t, index)];
        const optionalDependencies = { x64: "1.0.0", arm64: "1.0.0" };
        for (const cpu in optionalDependencies)
            index.publishNpm({ name: cpu, version: "1.0.0", cpu: [cpu] }, {});
        const found = 'require("fs").readdirSync(__dirname + "/..").filter((n) => /64/.test(n)) + ""';
        index.publishNpm(
            { name: "tiny-server", version: "1.0.0", bin: { tiny: "main.js" }, optionalDependencies },
            { "main.js": program(found) },
        );
        user.env.npm_config_cpu = "x64";
        teammate.env.npm_config_cpu = "arm64";
        await add(user, ["npx", "tiny-server"]);
        share(user, teammate);
        await teammate.run(["install", "--yes"]);
        assert.equal(teammate.pinText("tiny"), user.pinText("tiny"));
        assert.deepEqual([await say(user), await say(teammate)], ["x64", "arm64"]);

        index.publishNpm(
            { name: "tiny-server", version: "2.0.0", bin: { tiny: "main.js" }, optionalDependencies },
            { "main.js": program('"a new line"') },
        );
        const { stdout } = await teammate.run(["diff", "tiny", "--update", "--full"], { status: 1 });
        assert.match(stdout, /main\.js[^]* - .*readdirSync.*\n.* \+ .*a new line/);
    });
});
