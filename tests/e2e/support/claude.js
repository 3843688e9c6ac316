// Claude Code's side of the hook protocol, for a user whose project has a pinned skill.
import assert from "node:assert/strict";
import path from "node:path";

import { binary } from "./environment.js";
import { writeFiles } from "./files.js";
import { User } from "./user.js";

export const skillFiles = (name) => ({
    "SKILL.md": `---\nname: ${name}\ndescription: Fills forms.\n---\nRun the script.\n`,
    "forms.md": "More about forms.\n",
    "scripts/fill.py": "print('filled')\n",
    "scripts/go.sh": '#!/bin/sh\necho went "$@"\n',
});

const HANDLER = { type: "command", command: "pinlatch hook claude-code || exit 2" };

export const HOOKED = {
    hooks: {
        PreToolUse: [{ matcher: "Skill|Bash|Read|Write|Edit", hooks: [HANDLER] }],
        UserPromptExpansion: [{ hooks: [HANDLER] }],
    },
};

export class Claude {
    constructor(t, user = new User(t)) {
        this.user = user;
        this.project = user.project;
    }

    /** Writes a skill into `folder`, which is relative to the project. */
    skill(name, folder = ".claude/skills") {
        return writeFiles(path.resolve(this.project, folder, name), skillFiles(name));
    }

    async pinned(name, folder, flags = []) {
        const skill = this.skill(name, folder);
        await this.user.run(["add", name, "--skill", skill, "--yes", ...flags]);
        return skill;
    }

    /** The hook starts in a folder of no significance, as it must go by the event. */
    async send(input, { command = [binary, "hook", "claude-code"], env } = {}) {
        const options = { cwd: "/", env: { CLAUDE_PROJECT_DIR: this.project, ...env } };
        const child = this.user.spawn(command, options);
        let stdout = "";
        child.stdout.setEncoding("utf8").on("data", (text) => (stdout += text));
        child.stdin.end(typeof input === "string" ? input : JSON.stringify(input));
        return { status: await child.ended(), stdout, stderr: child.errors };
    }

    /** Resolves to the hook's JSON, or to undefined if it is silent. */
    async event(name, members, options) {
        const event = { session_id: "s", cwd: this.project, hook_event_name: name, ...members };
        const { status, stdout, stderr } = await this.send(event, options);
        assert.equal(status, 0, stderr);
        return stdout ? JSON.parse(stdout) : undefined;
    }

    /** Resolves to what the model is told, or to "" if the call goes on. */
    async tool(name, input, { cwd = this.project, ...options } = {}) {
        const members = { tool_name: name, tool_input: input, cwd };
        const answer = await this.event("PreToolUse", members, options);
        this.notice = answer?.systemMessage;
        if (!answer) return "";
        const { permissionDecisionReason, ...decision } = answer.hookSpecificOutput;
        assert.deepEqual(decision, { hookEventName: "PreToolUse", permissionDecision: "deny" });
        return permissionDecisionReason;
    }

    loads(skill, options) {
        return this.tool("Skill", { skill }, options);
    }

    runs(command, options) {
        return this.tool("Bash", { command }, options);
    }

    /** Resolves to what the user is told, or to "". */
    async typed(name, source = "projectSettings", type = "slash_command") {
        const members = { expansion_type: type, command_name: name, command_source: source };
        const answer = await this.event("UserPromptExpansion", members);
        if (answer) assert.equal(answer.decision, "block");
        return answer?.reason ?? "";
    }
}
