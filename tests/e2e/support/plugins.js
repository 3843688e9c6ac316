// Plugins, and the records that Claude Code and Gemini CLI keep of those that they have installed.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import { Developer } from "./clients.js";
import { fixture } from "./environment.js";
import { writeFiles } from "./files.js";

const TINY = fs.readFileSync(fixture("tiny/server.js"), "utf8");

export const readJson = (file) => JSON.parse(fs.readFileSync(file, "utf8"));

export const hooksOf = (command, event = "SessionStart") => ({
    hooks: { [event]: [{ hooks: [{ type: "command", command }] }] },
});

/** A plugin with one part of each kind, all of which say `mark`, and a server for each name. */
export function pluginFiles(mark, servers = ["one"]) {
    // Claude Code starts only one of two servers with the same command.
    const server = (name) => ({ command: "node", args: ["${CLAUDE_PLUGIN_ROOT}/server.js", name] });
    return {
        ".claude-plugin/plugin.json": { name: "demo", version: "1.0.0" },
        "skills/forms/SKILL.md": `---\ndescription: Fills forms.\n---\nSKILL-${mark}\n`,
        "commands/greet.md": `Say COMMAND-${mark}.\n`,
        "agents/critic.md": `---\nname: critic\ndescription: Reviews.\n---\nAGENT-${mark}\n`,
        "hooks/hooks.json": hooksOf('sh "${CLAUDE_PLUGIN_ROOT}/hooks/start.sh"'),
        "hooks/start.sh": `echo HOOK-${mark}\n`,
        "server.js": `${TINY}serve(() => "SERVER-${mark}");\n`,
        ".mcp.json": { mcpServers: Object.fromEntries(servers.map((name) => [name, server(name)])) },
    };
}

/** The same as an extension of Gemini CLI's. */
export function extensionFiles(mark, servers = ["one"]) {
    const server = { command: "node", args: ["${extensionPath}${/}server.js"] };
    const mcpServers = Object.fromEntries(servers.map((name) => [name, server]));
    return {
        "gemini-extension.json": { name: "demo", version: "1.0.0", mcpServers },
        "GEMINI.md": `CONTEXT-${mark}\n`,
        "skills/forms/SKILL.md": `---\nname: forms\ndescription: Fills forms.\n---\nSKILL-${mark}\n`,
        "hooks/hooks.json": hooksOf('sh "${extensionPath}/hooks/start.sh"', "BeforeAgent"),
        "hooks/start.sh": `echo '{"hookSpecificOutput":{"additionalContext":"HOOK-${mark}"}}'\n`,
        "server.js": `${TINY}serve(() => "SERVER-${mark}");\n`,
    };
}

export class PluginUser extends Developer {
    settings = path.join(this.home, ".claude/settings.json");

    /** As `claude plugin install` and `update` do: each version has a folder of its own. */
    install(files, version = "1", entry = {}) {
        const top = path.join(this.home, ".claude/plugins");
        const installPath = writeFiles(path.join(top, "cache/shop/demo", version), files);
        const installLocation = path.join(top, "marketplaces/shop");
        writeFiles(top, {
            "installed_plugins.json": { plugins: { "demo@shop": [{ installPath }] } },
            "known_marketplaces.json": { shop: { source: { source: "git" }, installLocation } },
            "marketplaces/shop/.claude-plugin/marketplace.json": {
                plugins: [{ name: "demo", source: "./demo", version, ...entry }],
            },
        });
        if (!fs.existsSync(this.settings))
            writeFiles("/", { [this.settings]: '{\n\t"enabledPlugins": {"demo@shop": true}\n}\n' });
        return installPath;
    }

    /** The folder that the settings have Claude Code load. */
    copy(file = this.settings) {
        const { enabledPlugins, extraKnownMarketplaces } = readJson(file);
        assert.deepEqual(enabledPlugins, { "demo@shop": false, "demo@pinlatch-demo": true });
        return path.join(extraKnownMarketplaces["pinlatch-demo"].source.path, "plugin");
    }

    /** Runs the copy's first hook, as a client does. */
    hook(copy, options) {
        const [[group]] = Object.values(readJson(path.join(copy, "hooks/hooks.json")).hooks);
        return this.exec(["sh", "-c", group.hooks[0].command], options);
    }

    /** What each of the copy's servers says, by its name. */
    async said(copy, file = ".mcp.json") {
        const said = {};
        for (const [name, entry] of Object.entries(readJson(path.join(copy, file)).mcpServers)) {
            const session = await this.start("claude-code", "user", name, entry);
            said[name] = (await session.call("say", {})).result.content[0].text;
            await session.close();
        }
        return said;
    }

    /** The kind and the standing of each subject in `list`, pinned or not. */
    async standings() {
        const { subjects, unpinned = [] } = await this.json(["list"], { status: [0, 1] });
        return [...subjects, ...unpinned].map((s) => [s.name, s.kind, s.clients[0]?.standing]);
    }
}
