// The nine clients: where each keeps its servers, and how it starts one.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

import { Client } from "./client.js";
import { binary, fixture } from "./environment.js";
import { writeFiles } from "./files.js";
import { User } from "./user.js";

const KEPT_BY_CODEX = ["HOME", "LOGNAME", "PATH", "SHELL", "USER", "LANG", "TERM", "TMPDIR", "TZ"];
const SANITIZERS = ["ASAN_OPTIONS", "UBSAN_OPTIONS", "LSAN_OPTIONS"];
const pick = (env, names) => Object.fromEntries(names.map((name) => [name, env[name]]));

const braces = (text, env) =>
    text.replace(/\$\{(\w+)(?::-(.*?))?\}/g, (all, name, fallback) => env[name] ?? fallback ?? all);
const shell = (text, env) => braces(text.replace(/\$(\w+)/g, "${$1}"), env);
const opencode = (text, env) => text.replace(/\{env:(\w+)\}/g, (_, name) => env[name] ?? "");
const editor = (text, env, { project, home, inputs }) =>
    text
        .replaceAll("${workspaceFolder}", project)
        .replaceAll("${userHome}", home)
        .replace(/\$\{input:(.*?)\}/g, (_, id) => inputs[id])
        .replace(/\$\{env:(\w+)\}/g, (_, name) => env[name] ?? "");

/** One with `desktop` starts servers in /, and its user's own with a PATH that lacks pinlatch. */
export const CLIENTS = {
    "claude-code": { project: ".mcp.json", user: ".claude.json", expand: braces },
    "claude-desktop": { user: ".config/Claude/claude_desktop_config.json", desktop: true },
    cursor: {
        project: ".cursor/mcp.json",
        user: ".cursor/mcp.json",
        expand: editor,
        desktop: true,
    },
    vscode: {
        project: ".vscode/mcp.json",
        user: ".config/Code/User/mcp.json",
        expand: editor,
        key: "servers",
    },
    codex: { project: ".codex/config.toml", user: ".codex/config.toml", key: "mcp_servers" },
    gemini: { project: ".gemini/settings.json", user: ".gemini/settings.json", expand: shell },
    windsurf: { user: ".codeium/windsurf/mcp_config.json", expand: editor, desktop: true },
    zed: {
        project: ".zed/settings.json",
        user: ".config/zed/settings.json",
        key: "context_servers",
    },
    opencode: {
        project: "opencode.jsonc",
        user: ".config/opencode/opencode.json",
        expand: opencode,
        key: "mcp",
    },
};

const READ_TOML = `import json, sys
try: import tomllib
except ImportError: from pip._vendor import tomli as tomllib
print(json.dumps(tomllib.loads(sys.stdin.buffer.read().decode("utf-8-sig"))))`;

/** Read without pinlatch's help. JSON with comments and trailing commas is JavaScript. */
export function readConfig(file) {
    const input = fs.readFileSync(file, "utf8");
    if (!file.endsWith(".toml")) return new Function(`return (${input}\n)`)();
    return JSON.parse(execFileSync("/usr/bin/python3", ["-c", READ_TOML], { input }));
}

const toml = (value) =>
    value.constructor === Object
        ? `{ ${Object.entries(value).map(([key, inner]) => `"${key}" = ${toml(inner)}`)} }`
        : JSON.stringify(value);

/** A config as the client's manual has it, with a comment and a setting of its own. */
export function configText(client, servers) {
    const { key = "mcpServers" } = CLIENTS[client];
    if (client === "codex") {
        const table = ([name, entry]) =>
            `\n[${key}."${name}"]\n` +
            Object.entries(entry)
                .map(([member, value]) => `${member} = ${toml(value)}\n`)
                .join("");
        return `# mine\nmodel = "o3"\n${Object.entries(servers).map(table).join("")}`;
    }
    const local = ({ command, args = [], env, ...rest }) =>
        command ? { type: "local", command: [command, ...args], environment: env, ...rest } : rest;
    const entries = Object.entries(servers).map(([name, entry]) => [
        name,
        client === "opencode" ? local(entry) : entry,
    ]);
    return `// mine\n${JSON.stringify({ mine: 1, [key]: Object.fromEntries(entries) }, null, 2)}\n`;
}

/** A user with pinlatch on the PATH, and a server that says what it was started with. */
export class Developer extends User {
    inputs = {};

    constructor(t) {
        super(t);
        this.desktopPath = this.env.PATH;
        fs.symlinkSync(binary, path.join(this.folder("bin"), "pinlatch"));
        this.env.PATH = `${this.folder("bin")}:${this.env.PATH}`;
        this.script = this.writeServer(path.join(this.home, "tools/echo.cjs"));
    }

    /** It answers backwards, since the gateway would mask a credential that it could recognise. */
    writeServer(file) {
        const answer = "{ args: process.argv.slice(2), env: process.env, cwd: process.cwd() }";
        const tiny = fs.readFileSync(fixture("tiny/server.js"), "utf8");
        const backwards = `[...JSON.stringify(${answer})].reverse().join("")`;
        writeFiles("/", { [file]: `${tiny}serve(() => ${backwards});\n` });
        return file;
    }

    echo(args = [], rest = {}) {
        return { command: "node", args: [this.script, ...args], ...rest };
    }

    configPath(client, scope) {
        return path.join(scope === "user" ? this.home : this.project, CLIENTS[client][scope]);
    }

    /** `servers` is entries by name, or the whole text. Returns the file. */
    configure(client, scope, servers) {
        const file = this.configPath(client, scope);
        writeFiles("/", {
            [file]: typeof servers === "string" ? servers : configText(client, servers),
        });
        return file;
    }

    entries(client, scope) {
        return readConfig(this.configPath(client, scope))[CLIENTS[client].key ?? "mcpServers"];
    }

    /** Every file of the user's but pinlatch's own. */
    configs() {
        return Object.fromEntries(
            Object.entries(this.files()).filter(([file]) => !/\/\.?pinlatch\//.test(file)),
        );
    }

    /** Everything that pinlatch keeps, as one text. */
    kept() {
        const files = Object.entries(this.files()).filter(([file]) => /\/\.?pinlatch\//.test(file));
        return files.map(([, text]) => text).join("\n");
    }

    init(flags = [], options = {}) {
        return this.json(["init", "--yes", ...flags], options);
    }

    undo(flags = [], options = {}) {
        return this.json(["init", "--undo", ...flags], options);
    }

    /** Starts an entry as its client would, and resolves to an open session. */
    async start(client, scope, name, entry = this.entries(client, scope)[name]) {
        const { expand = (text) => text, desktop } = CLIENTS[client];
        const fill = (text) => expand(String(text), this.env, this);
        const launch = entry.command.path ? entry.command : entry;
        const words = [launch.path ?? launch.command, launch.args ?? []].flat().map(fill);
        const own = Object.entries(launch.env ?? launch.environment ?? {});
        let env = this.env;
        if (client === "codex")
            env = pick(env, [...KEPT_BY_CODEX, ...SANITIZERS, ...(entry.env_vars ?? [])]);
        if (desktop && scope === "user")
            env = { ...pick(env, ["HOME", ...SANITIZERS]), PATH: this.desktopPath };
        const cleared = pick({}, Object.keys(this.env));
        const options = {
            cwd: entry.cwd
                ? path.resolve(this.project, fill(entry.cwd))
                : desktop
                  ? "/"
                  : this.project,
            env: {
                ...cleared,
                ...env,
                ...Object.fromEntries(own.map(([key, value]) => [key, fill(value)])),
            },
        };
        assert.equal(words[1], "serve");
        const session = new Client({ spawn: () => this.spawn(words, options) });
        assert.equal((await session.open()).error, undefined);
        return session;
    }

    /** What the echo server behind an entry was started with. */
    async echoed(...entry) {
        const session = await this.start(...entry);
        const { result } = await session.call("say", {});
        await session.close();
        return JSON.parse([...result.content[0].text].reverse().join(""));
    }
}
