// People who share a git repository with a small server and a skill in it.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import { nodeServer } from "./code.js";
import { writeFiles } from "./files.js";
import { SKILL_MD } from "./skill.js";
import { User } from "./user.js";

export const SKILL = ".claude/skills/tidy";

export class Member extends User {
    git(...args) {
        return this.exec(["git", "-c", "user.name=A", "-c", "user.email=a@example.com", ...args]);
    }

    async commit() {
        await this.git("add", "--all");
        await this.git("commit", "--quiet", "--allow-empty", "--message", "Change");
    }

    write(files) {
        writeFiles(this.project, files);
    }

    at(name) {
        return path.join(this.project, name);
    }

    setPolicy(policy) {
        writeFiles(this.home, { ".config/pinlatch/policy.json": { format: 1, ...policy } });
    }

    /** Resolves to the line of its .pub file. */
    async makeKey(name = "id_ed25519", type = "ed25519") {
        const file = path.join(this.folder("home/.ssh"), name);
        await this.exec(["ssh-keygen", "-q", "-t", type, "-N", "", "-C", name, "-f", file]);
        return fs.readFileSync(`${file}.pub`, "utf8");
    }

    addServer(flags = [], options = {}) {
        const command = ["node", "server/main.js"];
        return this.run(
            ["add", "tiny", "--yes", "--code", "server", ...flags, "--", ...command],
            options,
        );
    }

    approve(flags = [], options = {}) {
        return this.run(["approve", "tiny", "--yes", ...flags], options);
    }

    /** The command ends with `status`, and says why. */
    async assertFails(args, why, status = 1) {
        assert.match((await this.run(args, { status })).output, why);
    }

    async assertClean() {
        assert.equal((await this.git("status", "--porcelain")).stdout, "");
    }

    /** Another person, on another machine, who has cloned what this one has committed. */
    async cloned(t) {
        const other = new Member(t);
        fs.rmSync(other.at(".git"), { recursive: true });
        await other.git("clone", "--quiet", this.project, ".");
        return other;
    }
}

/** Nothing is pinned or committed yet. */
export async function founder(t) {
    const member = new Member(t);
    await member.git("init", "--quiet", "--initial-branch=main");
    member.write({ "server/main.js": nodeServer('"hello"') });
    return member;
}

export async function addSkill(member, flags = []) {
    member.write({ [`${SKILL}/SKILL.md`]: SKILL_MD, [`${SKILL}/main.sh`]: "echo tidied\n" });
    await member.run(["add", "tidy", "--skill", SKILL, "--yes", ...flags]);
}
