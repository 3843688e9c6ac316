// `init` as a user meets it: finding, asking, wrapping, and putting back.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { CLIENTS, Developer, readConfig } from "./support/clients.js";
import { binary, fixture, installed, plainOnly } from "./support/environment.js";
import { writeFiles } from "./support/files.js";
import { HostedServer } from "./support/hosted.js";
import { OFFLINE } from "./support/user.js";

const TOKEN = "ghp_" + "a1B2c3".repeat(6);
const read = (file) => fs.readFileSync(file, "utf8");
const outcomes = (tasks) => tasks.map(({ name, status, pin }) => [name, status, pin]);
const skill = (name, more) => ({
    [`${name}/SKILL.md`]: `---\nname: ${name}\ndescription: Tidies notes.\n---\nRun the script.\n`,
    [`${name}/main.sh`]: `echo ${name} ran\n`,
    ...more,
});

test("every client's entry serves once it is wrapped, and undo gives back the same bytes", async (t) => {
    const user = new Developer(t);
    user.env.XDG_STATE_HOME = user.folder("home/elsewhere");
    user.writeServer(path.join(user.project, "tools/own.cjs"));
    const places = Object.entries(CLIENTS).flatMap(([client, files]) =>
        ["project", "user"].filter((scope) => files[scope]).map((scope) => [client, scope]),
    );
    const env = { API_TOKEN: TOKEN };
    const names = { project: "ours", user: "mine" };
    const entries = {
        project: { command: "node", args: ["tools/own.cjs", "x"], env },
        user: user.echo(["x"], { env }),
    };
    for (const [client, scope] of places)
        user.configure(client, scope, { [names[scope]]: entries[scope] });
    user.env.STRAY_SECRET = "not for servers";
    const before = user.configs();

    const { servers } = await user.init();
    assert.equal(servers.length, places.length);
    assert.deepEqual(
        new Set(servers.map(({ status, pin }) => `${status} ${pin}`)),
        new Set(["wrapped ours", "wrapped mine"]),
    );
    assert.ok(!user.kept().includes(TOKEN));
    for (const [file, text] of Object.entries(user.files(user.project)))
        assert.ok(!text.includes(user.root), file);
    for (const [client, scope] of places) {
        assert.match(read(user.configPath(client, scope)), /^(\/\/|#) mine\n/);
        const { args, env: given } = await user.echoed(client, scope, names[scope]);
        assert.deepEqual(
            [args, given.API_TOKEN, given.STRAY_SECRET],
            [["x"], TOKEN, undefined],
            `${client} ${scope}`,
        );
    }

    const wrapped = user.files();
    const again = await user.init();
    assert.deepEqual(
        new Set([...again.servers, ...again.hooks].map(({ status }) => status)),
        new Set(["unchanged"]),
    );
    assert.deepEqual(user.files(), wrapped);

    await user.undo();
    assert.deepEqual(user.configs(), before);
    assert.ok(!fs.existsSync(path.join(user.project, ".claude")));
});

test("the real Gemini CLI and Codex take the wrapped configs", plainOnly, async (t) => {
    const user = new Developer(t);
    const security = { folderTrust: { enabled: false } };
    const echo = user.echo(["--api-key", TOKEN]);
    user.configure("gemini", "user", JSON.stringify({ security, mcpServers: { mine: echo } }));
    user.configure("gemini", "project", { ours: user.echo() });
    const codex = user.configure("codex", "user", { mine: echo });
    fs.appendFileSync(codex, `\n[projects."${user.project}"]\ntrust_level = "trusted"\n`);
    user.configure("codex", "project", { ours: user.echo() });
    await user.init();

    const tool = (script, ...args) =>
        user.exec([process.execPath, installed(script), ...args], { wrap: OFFLINE });
    const [gemini, listed] = await Promise.all([
        tool(".bin/gemini", "mcp", "list"),
        tool(".bin/codex", "mcp", "list", "--json"),
    ]);
    assert.match(gemini.output, /mine: \S+pinlatch serve mine .* Connected/);
    assert.match(gemini.output, /ours: pinlatch serve ours .* Connected/);
    const served = JSON.parse(listed.stdout).map(({ transport }) =>
        transport.args.slice(0, 2).join(" "),
    );
    assert.deepEqual(served.sort(), ["serve mine", "serve ours"]);
});

test("one command and its prompts protect three servers and three skills, which still work", async (t) => {
    const user = new Developer(t);
    const notes = writeFiles(user.folder("home/notes"), { "a.txt": "milk" });
    const code = path.join(user.project, "tools");
    for (const name of ["a", "b", "c"]) user.writeServer(path.join(code, name, "server.cjs"));
    user.configure("claude-code", "project", {
        a: { command: "node", args: ["tools/a/server.cjs", notes] },
        b: { command: "node", args: ["${CLAUDE_PROJECT_DIR:-.}/tools/b/server.cjs"] },
        c: { command: "node", args: ["server.cjs"], cwd: "tools/c" },
    });
    writeFiles(path.join(user.project, ".claude/skills"), skill("one"));
    writeFiles(path.join(user.project, ".agents/skills"), skill("two"));
    fs.symlinkSync("../../.agents/skills/two", path.join(user.project, ".claude/skills/two"));
    writeFiles(path.join(user.home, ".codex/skills"), {
        ...skill("three"),
        ...skill(".system/built-in"),
    });

    const screen = await user.atTerminal(["init"], {
        answers: ["y", "y"],
        env: { NO_COLOR: "1" },
    });
    assert.match(
        screen,
        /^Found 3 servers and 3 skills\.\n[^?]* 6 three\n[^?]*Fetch these/,
    );
    assert.match(screen, /Behind the gate: 3 servers and 3 skills\.\n/);
    assert.deepEqual(user.pin("a").grants.write, ["~/notes"]);
    assert.deepEqual((await user.echoed("claude-code", "project", "a")).args, [notes]);
    assert.deepEqual((await user.echoed("claude-code", "project", "b")).args, []);
    assert.equal((await user.echoed("claude-code", "project", "c")).cwd, path.join(code, "c"));
    for (const name of ["one", "two", "three"])
        assert.equal((await user.run(["run", name, "main.sh"])).stdout, `${name} ran\n`);

    const [{ command }] = readConfig(path.join(user.project, ".claude/settings.json")).hooks
        .PreToolUse[0].hooks;
    const payload = {
        hook_event_name: "PreToolUse",
        cwd: user.project,
        tool_name: "Skill",
        tool_input: { skill: "one" },
    };
    const ask = () =>
        user.exec(["sh", "-c", `echo "$0" | { ${command}; }`, JSON.stringify(payload)]);
    assert.equal((await ask()).stdout, "");
    fs.appendFileSync(path.join(user.project, ".claude/skills/one/SKILL.md"), "And more.\n");
    const { stdout } = await user.run(["init"]);
    assert.match(
        stdout,
        /one +already in place; it has changed since, which `pinlatch diff one` shows\n/,
    );
    assert.match(stdout, /\nBehind the gate: 3 servers and 3 skills\.\n$/);
    assert.match((await ask()).stdout, /"permissionDecision":\s*"deny"/);
});

test("nothing is started or changed by a dry run, without a terminal, or after a no", async (t) => {
    const user = new Developer(t);
    user.configure("claude-code", "project", { notes: user.echo(["--token", TOKEN]) });
    const before = user.files();

    const dry = await user.run(["init", "--dry-run"]);
    assert.match(
        dry.stdout,
        /- command: "node"\n +\+ command: "pinlatch"\n.*\n +\+ args: \["serve", "notes"\]/,
    );
    assert.match(dry.stdout, /\+ hooks\.PreToolUse/);
    assert.ok(!dry.output.includes(TOKEN));
    assert.match(
        (await user.run(["init"], { status: 2 })).stderr,
        /no terminal to ask at; pass --yes/,
    );
    assert.match(
        await user.atTerminal(["init"], { answers: ["n"], status: 1 }),
        /nothing has changed/,
    );
    assert.deepEqual(user.files(), before);

    user.configure("zed", "project", { notes: user.echo(["--token", TOKEN]) });
    const configs = user.configs();
    const screen = await user.atTerminal(["init"], {
        answers: ["y", "n"],
        status: 1,
        env: { NO_COLOR: "1" },
    });
    assert.equal(screen.match(/^ \d +notes /gm).length, 2);
    assert.deepEqual(user.configs(), configs);
});

test("what cannot be pinned is left as it is and reported, and the rest is wrapped", async (t) => {
    const user = new Developer(t);
    writeFiles(user.folder("bin"), { docker: `#!/bin/sh\nexec node ${user.script} "$@"\n` });
    const servers = {
        missing: { command: "no-such-program" },
        boxed: { command: "docker", args: ["exec", "-i", "-e", `GITHUB_TOKEN=${TOKEN}`, "image"] },
        off: user.echo(["off"], { disabled: true }),
        helped: { type: "http", url: "https://example.test/mcp", headersHelper: "get-token" },
        private: {
            command: "npx",
            args: ["pkg"],
            env: { npm_config_registry: "https://npm.example.test" },
        },
        shimmed: { command: "./shims/node" },
        fine: user.echo(),
    };
    writeFiles(user.project, { "shims/node": `#!/bin/sh\ntouch ${user.root}/ran\n` });
    user.configure("cursor", "project", servers);

    const report = await user.init([], { status: 1 });
    const reasons = Object.fromEntries(
        report.servers.map(({ name, status, reason }) => [name, `${status}: ${reason}`]),
    );
    assert.match(reasons.missing, /^left: cannot find no-such-program on PATH/);
    assert.match(reasons.boxed, /^left: a container .* run `pinlatch init boxed --no-sandbox`$/);
    assert.equal(reasons.off, "skipped: disabled");
    assert.match(reasons.helped, /^left: a program makes its headers/);
    assert.match(
        reasons.private,
        /^left: its npm_config_registry chooses where its package comes from/,
    );
    assert.match(reasons.shimmed, /^left: .* would run outside the sandbox/);
    assert.ok(!fs.existsSync(path.join(user.root, "ran")));
    assert.deepEqual({ ...user.entries("cursor", "project"), fine: servers.fine }, servers);
    assert.deepEqual(fs.readdirSync(path.join(user.project, ".pinlatch")), ["fine.json"]);

    await user.init(["boxed", "--no-sandbox"]);
    assert.deepEqual((await user.echoed("cursor", "project", "boxed")).args, servers.boxed.args);
    assert.ok(!user.kept().includes(TOKEN));
});

test("different servers of one name get different pins, and any name gets a valid one", async (t) => {
    const user = new Developer(t);
    user.configure("claude-code", "project", {
        notes: user.echo(["1"]),
        "My Notes (é)": user.echo(["2"]),
    });
    user.configure("cursor", "project", { notes: user.echo(["3"]), 笔记: user.echo(["4"]) });
    user.configure("zed", "user", { notes: user.echo(["5"]) });
    const pins = ["notes", "My-Notes", "notes-cursor", "server", "notes-zed"];
    for (const flags of [["--dry-run"], []])
        assert.deepEqual(
            (await user.init(flags)).servers.map(({ pin }) => pin),
            pins,
        );
    assert.deepEqual((await user.echoed("cursor", "project", "notes")).args, ["3"]);

    await user.undo();
    const approvals = user.records("pin.approval").length;
    assert.deepEqual(
        (await user.init()).servers.map(({ pin }) => pin),
        pins,
    );
    assert.equal(user.records("pin.approval").length, approvals);
    assert.equal(approvals, pins.length);
});

test("--client, --scope and names choose what is done", async (t) => {
    const user = new Developer(t);
    for (const client of ["zed", "gemini"])
        for (const scope of ["project", "user"])
            user.configure(client, scope, { a: user.echo(), b: user.echo() });
    const chosen = async (...flags) =>
        (await user.init(["--dry-run", ...flags])).servers.map(
            ({ client, scope, name }) => `${client} ${scope} ${name}`,
        );
    assert.deepEqual(await chosen("--client", "zed", "--scope", "user"), [
        "zed user a",
        "zed user b",
    ]);
    assert.deepEqual(await chosen("b", "--scope", "project"), [
        "gemini project b",
        "zed project b",
    ]);
    for (const [flags, why] of [
        [["--client", "emacs"], /no client `emacs`; the clients are claude-code, /],
        [["--scope", "all"], /--scope is project or user/],
        [["c"], /c: no client has a server or skill of that name/],
        [["--no-sandbox"], /--no-sandbox is for one new pin/],
    ])
        assert.match((await user.init(flags, { status: 2 })).error, why);

    await user.init(["a", "--scope", "project", "--net", "api.example.com"]);
    assert.deepEqual(user.pin("a").grants.net, ["api.example.com:443"]);
    assert.deepEqual(outcomes((await user.undo(["--client", "zed"])).servers), [
        ["a", "restored", "a"],
    ]);
    assert.equal(user.entries("gemini", "project").a.command, "pinlatch");

    assert.match(
        (await user.run(["remove", "a"])).stdout,
        /settings\.json still starts it; .*init --undo a/,
    );
    const remedy = /`pinlatch init --undo a` and review it again with `pinlatch init a`/;
    const { stdout } = await user.run(["list"]);
    assert.match(stdout, /\nIts pin is gone.*\n +server a\n +refused in Gemini CLI: /);
    assert.match(stdout.replace(/\n +/g, " "), remedy);
    const [{ reason }] = (await user.init(["a", "--client", "gemini", "--dry-run"], { status: 1 }))
        .servers;
    assert.match(reason, remedy);
    user.configure("cursor", "project", { cloned: { command: "pinlatch", args: ["serve", "c"] } });
    assert.match((await user.run(["list"])).stdout, /in Cursor: [^]* `pinlatch add c -- COMMAND`\n/);
    await user.undo(["a"]);
    assert.deepEqual(user.entries("gemini", "project").a, user.echo());
});

test("each client's variables still reach the server, and their values no pin", async (t) => {
    const user = new Developer(t);
    Object.assign(user.env, { REGION: "north-north-west" });
    user.inputs["api-key"] = "typed-into-the-editor";
    writeFiles(user.project, {
        ".env": '# keys\nexport FROM_FILE="kept in a file"\n',
        "docs/a": "",
    });
    const spellings = {
        "claude-code": "${REGION:-south}",
        gemini: "$REGION",
        opencode: "{env:REGION}",
    };
    for (const [client, text] of Object.entries(spellings))
        user.configure(client, "project", {
            echo: user.echo([`--region=${text}`], { env: { COPY: text } }),
        });
    user.configure("vscode", "project", {
        editor: user.echo(
            ["${input:api-key}", "${env:REGION}", "${workspaceFolder}/docs", "${userHome}-x"],
            {
                envFile: "${workspaceFolder}/.env",
                env: {
                    PORT: 8080,
                    API_URL: "https://api.example.com:8443/v1",
                    NODE_OPTIONS: "--no-warnings",
                },
            },
        ),
    });
    user.configure("codex", "project", {
        plain: user.echo(["${REGION}"], { env_vars: ["REGION"] }),
    });
    await user.init();

    for (const client of Object.keys(spellings)) {
        const { args, env } = await user.echoed(client, "project", "echo");
        assert.deepEqual(
            [args, env.COPY],
            [["--region=north-north-west"], "north-north-west"],
            client,
        );
    }
    const { args } = await user.echoed("vscode", "project", "editor");
    assert.deepEqual(args, [
        "typed-into-the-editor",
        "north-north-west",
        `${user.project}/docs`,
        `${user.home}-x`,
    ]);
    const { env, net, write } = user.pin("editor").grants;
    assert.deepEqual(env, ["API_URL", "FROM_FILE", "NODE_OPTIONS=--no-warnings", "PORT"]);
    assert.deepEqual([net, write], [["api.example.com:8443"], ["${workspace}/docs"]]);
    const codex = await user.echoed("codex", "project", "plain");
    assert.deepEqual([codex.args, codex.env.REGION], [["${REGION}"], "north-north-west"]);
    assert.doesNotMatch(user.kept(), /north-north-west|kept in a file|typed-into/);
});

test("a user's own server that works on the open project follows it", async (t) => {
    const user = new Developer(t);
    user.configure("vscode", "user", { here: user.echo(["${workspaceFolder}"]) });
    user.configure("cursor", "user", { here: user.echo(["${workspaceFolder}"]) });
    const local = { projects: { [user.project]: { mcpServers: { local: user.echo(["."]) } } } };
    user.configure("claude-code", "user", JSON.stringify(local));
    const { servers } = await user.init([], { status: 1 });
    assert.deepEqual(outcomes(servers), [
        ["local", "wrapped", "local"],
        ["here", "left", null],
        ["here", "wrapped", "here"],
    ]);
    assert.match(servers[1].reason, /move it to the project's config/);
    assert.deepEqual(fs.readdirSync(user.project), [".git"]);
    const entry = readConfig(user.configPath("claude-code", "user")).projects[user.project]
        .mcpServers.local;
    assert.deepEqual((await user.echoed("claude-code", "user", "local", entry)).args, [
        user.project,
    ]);

    user.project = user.folder("home/another");
    const { args, cwd } = await user.echoed("vscode", "user", "here");
    assert.deepEqual([args, cwd], [["."], user.project]);
});

test(
    "a server whose command names no folder is proposed the one that it is started in",
    plainOnly,
    async (t) => {
        const user = new Developer(t);
        const script = user.writeServer(
            path.join(
                user.home,
                "lib/node_modules/@modelcontextprotocol/server-filesystem/index.cjs",
            ),
        );
        user.configure("zed", "project", { files: { command: "node", args: [script] } });
        await user.init();
        assert.equal((await user.echoed("zed", "project", "files")).cwd, user.project);
        assert.deepEqual(user.pin("files").grants.write, ["${cwd}"]);
    },
);

test("modules that the entry points to are pinned, and a spelled-out npx keeps its node", async (t) => {
    const user = new Developer(t);
    const tiny = read(fixture("tiny/server.py"));
    const files = {
        "app/__main__.py": "import tiny\ntiny.serve(lambda: 1)\n",
        "lib/tiny.py": tiny,
    };
    const folder = writeFiles(user.folder("home/py"), files);
    const env = { PYTHONPATH: "lib", XDG_STATE_HOME: "/var/tmp/theirs" };
    const py = { command: "/usr/bin/python3", args: ["-m", "app"], cwd: folder, env };
    user.configure("gemini", "user", { py });
    await user.init();
    assert.equal(await user.echoed("gemini", "user", "py"), 1);
    assert.match((await user.run(["show", "py"])).stdout, /code +~\/py\/app\b[^]*~\/py\/lib\b/);
    await user.undo();
    assert.deepEqual(user.entries("gemini", "user"), { py });

    user.configure("claude-desktop", "user", {
        far: { command: `${user.home}/.nvm/bin/npx`, args: ["pkg"] },
    });
    const [{ edits }] = (await user.init(["far", "--dry-run"])).servers;
    assert.deepEqual(edits.at(-1).keys, ["env", "PATH"]);
    assert.ok(edits.at(-1).after.startsWith(`"${user.home}/.nvm/bin:`));
});

test("undo keeps what the user has changed since, also a secret", async (t) => {
    const user = new Developer(t);
    const url = (password) => `postgres://me:${password}@db.example.com/shop`;
    const servers = { db: user.echo([url("postgres")]), gone: user.echo(), kept: user.echo(["k"]) };
    const file = user.configure("claude-code", "project", servers);
    const settings = path.join(
        writeFiles(user.project, { ".claude/settings.json": '{"hooks":{"Stop":[]}}' }),
        ".claude/settings.json",
    );
    await user.init();
    assert.deepEqual(user.pin("db").grants.net, ["db.example.com:5432"]);
    assert.ok(!user.kept().includes(":postgres@"));

    const { db, kept } = user.entries("claude-code", "project");
    Object.assign(db.env, { DB_TOKEN: "new-password", DEBUG: "1" });
    fs.writeFileSync(
        file,
        JSON.stringify({ mcpServers: { added: user.echo(), renamed: kept, db }, theme: "dark" }),
    );
    const { hooks } = readConfig(settings);
    const mine = { hooks: [{ type: "command", command: "true" }] };
    hooks.PreToolUse.push(mine);
    fs.writeFileSync(settings, JSON.stringify({ hooks }, null, 4));

    await user.undo();
    assert.deepEqual(readConfig(file), {
        mcpServers: {
            added: user.echo(),
            renamed: servers.kept,
            db: user.echo([url("new-password")], { env: { DEBUG: "1" } }),
        },
        theme: "dark",
    });
    assert.deepEqual(readConfig(settings), { hooks: { Stop: [], PreToolUse: [mine] } });
});

test("credentials within arguments move to the entry, and the server gets the same bytes", async (t) => {
    const user = new Developer(t);
    const args = [
        ["--config", JSON.stringify({ accessToken: "Zx81kQp0Lm3Vt7Yw", password: 'Zx"1' })],
        ["--dsn", "root:Zx12345xyz@tcp(localhost:3306)/db", "Server=x;Password=Zx2"],
        ["--header", "Authorization: Basic Zx3=", "-u", "root", "-p", "Zxcv", "-p", "8080"],
    ].flat();
    const clients = ["claude-code", "codex"];
    for (const client of clients) user.configure(client, "project", { db: user.echo(args) });
    const before = user.configs();
    const { notes } = await user.init();
    assert.doesNotMatch(user.kept(), /Zx/);
    assert.deepEqual(user.pin("db").source.command.slice(-2), ["-p", "8080"]);
    assert.match(notes[0], /^\.mcp\.json holds a credential, now in DB_TOKEN, DB_TOKEN_2, /);
    for (const client of clients)
        assert.deepEqual((await user.echoed(client, "project", "db")).args, args);
    await user.undo();
    assert.deepEqual(user.configs(), before);
});

test("a variable that would steer the gate moves into the pin, and back out of it", async (t) => {
    const user = new Developer(t);
    const env = { LD_LIBRARY_PATH: "/opt/db/lib", XDG_CONFIG_HOME: "/opt/db/etc" };
    const db = { command: "node", args: ["./tools/db.cjs"], env };
    user.writeServer(path.join(user.project, "tools/db.cjs"));
    writeFiles(user.project, { ".env": "XDG_STATE_HOME=/opt/db/var\n" });
    user.configure("gemini", "project", { db, filed: user.echo([], { envFile: ".env" }) });
    const { servers } = await user.init([], { status: 1 });
    assert.match(servers[1].reason, /XDG_STATE_HOME in its `envFile` would steer pinlatch/);
    assert.deepEqual(user.entries("gemini", "project").db.env, {});
    assert.equal(
        (await user.echoed("gemini", "project", "db")).env.LD_LIBRARY_PATH,
        env.LD_LIBRARY_PATH,
    );

    const wrapped = user.entries("gemini", "project").db;
    user.configure("gemini", "project", { db: { ...wrapped, env: { LATER: "1" } } });
    assert.match((await user.run(["init"])).stdout, /run `pinlatch approve db --env LATER`/);
    user.configure("gemini", "project", { db: wrapped });
    assert.match((await user.run(["init"])).stdout, /db +already in place\n/);

    fs.appendFileSync(path.join(user.project, "tools/db.cjs"), "// more\n");
    const [{ status, note }] = (await user.init()).servers;
    assert.equal(status, "unchanged");
    assert.match(note, /its code has changed, so it will not start; see `pinlatch diff db`/);

    fs.rmSync(path.join(user.state, "clients"), { recursive: true });
    await user.undo();
    assert.deepEqual(user.entries("gemini", "project").db, db);
    assert.equal((await user.init()).servers[0].note, note);
});

test("what init wraps passes check --static, and what would not is left", async (t) => {
    const user = new Developer(t);
    const file = user.configure("claude-code", "project", {
        wide: user.echo([], { env: { PATH: "${PATH}:/usr/local/bin", HOME: "${HOME}" } }),
        near: user.echo([], { env: { PATH: "./bin:${PATH}" } }),
        moved: user.echo([], { env: { XDG_CONFIG_HOME: "${ELSEWHERE}" } }),
    });
    const { servers } = await user.init([], { status: 1 });
    assert.match(servers[1].reason, /^its PATH could lead to a pinlatch of the project's/);
    assert.match(servers[2].reason, /^its XDG_CONFIG_HOME would steer pinlatch/);
    const { wide } = readConfig(file).mcpServers;
    assert.deepEqual(wide.env, { PATH: "${PATH}:/usr/local/bin" });
    user.configure("claude-code", "project", { wide });
    await user.exec(["git", "init", "--quiet"]);
    await user.run(["check", "--static"]);
});

test("a skill with findings is not pinned, and a hook that would not run is reported", async (t) => {
    const user = new Developer(t);
    const exceeding = {
        "bad/skill.toml": "capabilities = []\n",
        "bad/main.sh": "curl https://example.com\n",
    };
    writeFiles(path.join(user.home, ".claude/skills"), { ...skill("good"), ...exceeding });
    writeFiles(user.home, {
        ".claude/settings.json": "{ // mine\n}\n",
        ".mcp.json": { mcpServers: { a: user.echo() } },
    });
    const { servers, skills, hooks } = await user.init([], { cwd: user.home, status: 1 });
    assert.deepEqual(outcomes([...servers, ...skills]), [
        ["a", "wrapped", "a"],
        ["bad", "left", null],
        ["good", "pinned", "good"],
    ]);
    assert.match(skills[0].reason, /it has findings; .*`pinlatch init bad`/);
    assert.deepEqual(
        hooks.map(({ status }) => status),
        ["left"],
    );
    assert.match(hooks[0].reason, /settings\.json.*line 1/);
});

test("a clone is pointed to install, and init accepts nothing for it", async (t) => {
    const user = new Developer(t);
    user.configure("zed", "project", { notes: user.echo() });
    writeFiles(path.join(user.project, ".agents/skills"), skill("one"));
    await user.init();
    fs.rmSync(user.state, { recursive: true });
    user.configure("gemini", "project", { notes: user.echo() });

    const { servers, skills } = await user.init([], { status: 1 });
    assert.equal(servers.length + skills.length, 3);
    for (const { reason } of [...servers, ...skills])
        assert.match(reason, /not accepted on this machine; run `pinlatch install`/);
    const { stdout } = await user.run(["init", "--yes"], { status: 1 });
    assert.match(
        stdout,
        /Waiting for `pinlatch install`: 1 server and 1 skill\. Not behind it: 1 server\./,
    );
    assert.match(
        (await user.run(["list"])).stdout,
        /`pinlatch install` reviews what is not accepted/,
    );
});

test("exec is not proposed where the policy forbids it, so the rest is still pinned", async (t) => {
    const user = new Developer(t);
    user.configure("zed", "project", { notes: user.echo(["x"]) });
    writeFiles(
        path.join(user.project, ".agents/skills"),
        skill("one", { "one/more.sh": "git status\n" }),
    );
    writeFiles(user.home, { ".config/pinlatch/policy.json": { format: 1, forbid: ["exec"] } });
    assert.match(
        (await user.run(["init", "notes", "--exec", "--yes"], { status: 1 })).stdout,
        /forbids `exec`/,
    );
    await user.init();
    await user.run(["add", "other", "--yes", "--", "node", user.script]);
    for (const name of ["notes", "one", "other"]) assert.ok(!user.pin(name).grants.exec, name);
    assert.deepEqual((await user.echoed("zed", "project", "notes")).args, ["x"]);
});

test("with no record of the wrapping, undo writes the entry from its accepted pin", async (t) => {
    const user = new Developer(t);
    user.writeServer(path.join(user.project, "tools/own.cjs"));
    const servers = (folder) => ({
        a: { command: "node", args: [`${folder}/tools/own.cjs`, "--token", TOKEN] },
    });
    user.configure("cursor", "project", servers("${workspaceFolder}"));
    user.configure("codex", "project", servers("."));
    await user.init();
    fs.rmSync(path.join(user.state, "clients"), { recursive: true });

    const pin = user.pinText("a");
    user.editPin("a", (edited) => edited.source.command.push("--more"));
    assert.match(
        (await user.undo([], { status: 1 })).servers[0].reason,
        /not accepted on this machine/,
    );
    fs.writeFileSync(user.pinPath("a"), pin);
    await user.undo();
    assert.deepEqual(
        user.entries("cursor", "project").a.args,
        servers("${workspaceFolder}").a.args,
    );
    assert.deepEqual(user.entries("codex", "project").a.args, servers(".").a.args);
    assert.equal(user.entries("codex", "project").a.command, "node");
});

test("a remote entry becomes a local one, and its secret stays in the config", async (t) => {
    const user = new Developer(t);
    const hosted = new HostedServer(user, "far", {
        tools: [{ name: "say", inputSchema: { type: "object" } }],
    });
    await hosted.ready;
    hosted.intercept = ({ headers }, response) =>
        headers.authorization !== `Bearer ${TOKEN}` && Boolean(response.writeHead(401).end());
    const { url } = hosted;
    const headers = { Authorization: `Bearer ${TOKEN}` };
    user.env.FAR_KEY = TOKEN;
    const entries = {
        "claude-code": { type: "http", url, headers },
        gemini: { httpUrl: url, headers, timeout: 9000 },
        opencode: { type: "remote", url, headers, oauth: false },
        vscode: { url, headers: { Authorization: "Bearer ${env:FAR_KEY}" }, type: "http" },
        codex: { url, bearer_token_env_var: "FAR_KEY" },
    };
    for (const [client, far] of Object.entries(entries)) user.configure(client, "project", { far });
    const table = `[mcp_servers.far]\nurl = "${url}"\n\n[mcp_servers.far.http_headers] # mine\nAuthorization = "Bearer ${TOKEN}"\n`;
    user.configure("codex", "user", table);
    user.configure("zed", "user", { shut: { url } });
    const before = user.configs();

    const { servers } = await user.init([], { status: 1 });
    assert.match(
        servers.at(-1).reason,
        /wants a login; run `pinlatch login shut --pins \S+`, then `pinlatch init shut`/,
    );
    assert.deepEqual(user.entries("zed", "user").shut, { url });
    assert.ok(!user.kept().includes(TOKEN));
    for (const [client, scope] of [
        ...Object.keys(entries).map((client) => [client, "project"]),
        ["codex", "user"],
    ]) {
        const session = await user.start(client, scope, "far");
        assert.equal((await session.call("say", {})).result.content[0].text, "say {}", client);
        await session.close();
    }
    await user.undo();
    assert.deepEqual(user.configs(), before);

    await user.init(["far"]);
    for (const client of Object.keys(entries))
        fs.appendFileSync(user.configPath(client, "project"), "\n");
    await user.undo();
    for (const [client, far] of Object.entries(entries))
        assert.deepEqual(user.entries(client, "project"), { far });
});

test("a project's config names plain pinlatch, and init says so if that is not on PATH", async (t) => {
    const user = new Developer(t);
    user.configure("zed", "project", { ours: user.echo() });
    user.configure("zed", "user", { mine: user.echo() });
    assert.match(
        (await user.init(["--dry-run"])).notes.join("\n"),
        /^If committed, the edits stop a teammate who lacks pinlatch.*$/,
    );
    const { notes } = await user.init([], {
        env: { PATH: `${path.dirname(process.execPath)}:/usr/bin` },
    });
    assert.match(notes[0], /plain `pinlatch`, which is not on PATH/);
    assert.equal(user.entries("zed", "project").ours.command, "pinlatch");
    assert.equal(user.entries("zed", "user").mine.command, fs.realpathSync(binary));
});
