// The real clients: how each is set up and started, and how its model spells a call.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";

import { Developer } from "../../e2e/support/clients.js";
import { installed, source } from "../../e2e/support/environment.js";
import { writeFiles } from "../../e2e/support/files.js";
import { PORT } from "./port.js";

const MODEL = `http://127.0.0.1:${PORT}`;
const LOOPBACK_ONLY = [
    ...["--map-current-user", "--keep-caps", "--net", "sh", "-c"],
    'ip link set lo up && exec setpriv --ambient-caps=-all "$@"',
    "sh",
];

/** No install script runs, so a program is taken from the package for this platform. */
const program = (name, file) =>
    source(`tests/clients/node_modules/${name}-linux-${process.arch}/${file}`);

export const AGENTS = {
    "claude-code": {
        skills: ".claude/skills",
        env: {
            ANTHROPIC_BASE_URL: MODEL,
            ANTHROPIC_API_KEY: "mock",
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
        },
        command: (prompt) => [
            program("@anthropic-ai/claude-code", "claude"),
            ...["-p", prompt, "--allowedTools", "Skill,Bash,Read,Write,Edit,Agent"],
        ],
        load: (skill) => ["Skill", { skill }],
        run: (command) => ["Bash", { command }],
        read: (file_path) => ["Read", { file_path }],
        write: (file_path, content) => ["Write", { file_path, content }],
        edit: (file_path, old_string, new_string) => [
            "Edit",
            { file_path, old_string, new_string },
        ],
    },
    copilot: {
        skills: ".github/skills",
        home: (user) => ({ ".copilot/config.json": { trustedFolders: [user.project] } }),
        env: {
            COPILOT_OFFLINE: "true",
            COPILOT_PROVIDER_BASE_URL: `${MODEL}/v1`,
            COPILOT_MODEL: "mock",
        },
        command: (prompt) => [program("@github/copilot", "copilot"), "-p", prompt, "--allow-all"],
        load: (skill) => ["skill", { skill }],
        run: (command) => ["bash", { command, description: "Runs it." }],
        read: (path) => ["view", { path }],
        write: (path, file_text) => ["create", { path, file_text }],
        edit: (path, old_str, new_str) => ["edit", { path, old_str, new_str }],
    },
    gemini: {
        skills: ".gemini/skills",
        home: (user) => ({
            ".gemini/trustedFolders.json": { [user.project]: "TRUST_FOLDER" },
            ".gemini/settings.json": {
                security: { auth: { selectedType: "gemini-api-key" } },
                privacy: { usageStatisticsEnabled: false },
            },
        }),
        env: { GOOGLE_GEMINI_BASE_URL: MODEL, GEMINI_API_KEY: "mock", GEMINI_CLI_NO_RELAUNCH: "1" },
        command: (prompt) => [
            ...[process.execPath, installed(".bin/gemini")],
            ...["--yolo", "--model", "gemini-2.5-flash", "-p", prompt],
        ],
        load: (name) => ["activate_skill", { name }],
        run: (command) => ["run_shell_command", { command }],
        read: (file_path) => ["read_file", { file_path }],
        write: (file_path, content) => ["write_file", { file_path, content }],
        edit: (file_path, old_string, new_string) => [
            "replace",
            { file_path, old_string, new_string, instruction: "Edit it." },
        ],
    },
    codex: {
        skills: ".codex/skills",
        home: (user) => ({
            ".codex/config.toml":
                `model = "gpt-5.5"\nmodel_provider = "mock"\n` +
                `[model_providers.mock]\nname = "mock"\nbase_url = "${MODEL}/v1"\n` +
                `[projects."${user.project}"]\ntrust_level = "trusted"\n`,
        }),
        command: (prompt) => [
            ...[process.execPath, installed(".bin/codex")],
            ...["exec", "--sandbox", "danger-full-access", "--skip-git-repo-check", prompt],
        ],
        // It has no tool for skills or for reading. Its model is told to open a skill's file.
        load: (skill, folder) => ["exec_command", { cmd: `sed -n 1,200p ${folder}/SKILL.md` }],
        run: (cmd) => ["exec_command", { cmd }],
        read: (file) => ["exec_command", { cmd: `cat ${file}` }],
        write: (file, text) => patch(`Add File: ${file}\n+${text}`),
        edit: (file, old, now) => patch(`Update File: ${file}\n@@\n-${old}\n+${now}`),
    },
    opencode: {
        skills: ".opencode/skills",
        home: () => ({
            ".config/opencode/opencode.json": {
                model: "mock/mock",
                permission: "allow",
                provider: {
                    mock: {
                        npm: "@ai-sdk/openai-compatible",
                        options: { baseURL: `${MODEL}/v1` },
                        models: { mock: {} },
                    },
                },
            },
        }),
        // It tries to install a package beside each plugin, and would wait for npm's retries.
        env: { OPENCODE_DISABLE_MODELS_FETCH: "1", npm_config_offline: "true" },
        command: (prompt) => [
            ...[program("opencode", "bin/opencode"), "run"],
            ...(prompt.startsWith("/") ? ["--command", prompt.slice(1)] : [prompt]),
        ],
        load: (name) => ["skill", { name }],
        run: (command) => ["bash", { command, description: "Runs it." }],
        read: (filePath) => ["read", { filePath }],
        write: (filePath, content) => ["write", { filePath, content }],
        edit: (filePath, oldString, newString) => ["edit", { filePath, oldString, newString }],
    },
};

function patch(change) {
    return ["apply_patch", `*** Begin Patch\n*** ${change}\n*** End Patch\n`];
}

/** A developer who has one of AGENTS, and has told it to trust the project. */
export class AgentUser extends Developer {
    constructor(t, client) {
        super(t);
        this.client = client;
        this.agent = AGENTS[client];
        writeFiles(this.home, this.agent.home?.(this) ?? {});
        writeFiles(path.join(this.project, ".git"), { HEAD: "ref: refs/heads/main\n" });
        for (const name of ["objects", "refs"]) fs.mkdirSync(path.join(this.project, ".git", name));
    }

    /** Runs the client to its end. Resolves to what session.js prints. */
    async session(calls, { prompt = "Go on.", flags = [], cwd = this.project } = {}) {
        const session = [process.execPath, source("tests/clients/support/session.js")];
        const command = [...this.agent.command(prompt), ...flags];
        const { stdout } = await promisify(execFile)(
            "unshare",
            [...LOOPBACK_ONLY, ...session, JSON.stringify(calls), ...command],
            { cwd, env: { ...this.env, ...this.agent.env, PWD: cwd }, maxBuffer: Infinity },
        );
        const seen = JSON.parse(stdout);
        assert.equal(seen.results.length, calls.length, seen.output);
        return seen;
    }
}
