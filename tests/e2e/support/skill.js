// A skill in a user's project, and what it means for it to run or to be refused.
import assert from "node:assert/strict";
import { once } from "node:events";
import path from "node:path";

import { binary, node } from "./environment.js";
import { writeFiles } from "./files.js";
import { User } from "./user.js";
import { patiently } from "./wait.js";

/** The status with which `run` reports a refusal or a failure of its own. */
export const OURS = 125;

export const SKILL_MD = "---\nname: tidy\ndescription: Tidies notes.\n---\nRun the script.\n";

export const declaring = (...capabilities) => ({
    "skill.toml": `capabilities = ${JSON.stringify(capabilities)}\n`,
});

export class Skill {
    /** `files` is text by path. There is a SKILL.md unless there is a skill.toml. */
    constructor(t, files) {
        this.user = new User(t);
        // The system's interpreters come first, as a version manager's shim is slow to ask.
        this.user.env.PATH = `${path.dirname(node)}:/usr/bin:${this.user.env.PATH}`;
        this.folder = this.user.folder("home/project/skills/tidy");
        this.write("skill.toml" in files ? files : { "SKILL.md": SKILL_MD, ...files });
    }

    at(name) {
        return path.join(this.folder, name);
    }

    write(files) {
        writeFiles(this.folder, files);
    }

    add(flags = [], options = {}) {
        return this.user.run(["add", "tidy", "--skill", this.folder, "--yes", ...flags], options);
    }

    approve(flags = [], options = {}) {
        return this.user.run(["approve", "tidy", "--yes", ...flags], options);
    }

    run(args = [], options = {}) {
        return this.user.run(["run", "tidy", ...args], options);
    }

    async says(args, options) {
        return (await this.run(args, options)).stdout.trimEnd();
    }

    /** Resolves to the process once the script has written something. */
    async start(args = [], options = {}) {
        const child = this.user.spawn([binary, "run", "tidy", ...args], options);
        await patiently("the script's first output", once(child.stdout, "data"));
        return child;
    }

    /** Nothing starts, and the reason is given. */
    async assertRefused(why, args, options) {
        const starts = () => this.user.records("process.start").length;
        const before = starts();
        const { stdout, stderr } = await this.run(args, { status: OURS, ...options });
        assert.match(stderr, why);
        assert.equal(stdout, "");
        assert.equal(starts(), before);
    }

    /** The script fails, and then works after the very command that the failure suggests. */
    async assertMendedByHint(flag, args, options) {
        const { stderr } = await this.run(args, { status: 1, ...options });
        const hint = stderr.match(/to allow that: pinlatch approve tidy (.*)/)?.[1];
        assert.equal(hint?.replaceAll("'", ""), flag.join(" "), stderr);
        await this.approve(flag, options);
        return this.says(args, options);
    }
}

export async function pinnedSkill(t, files, flags) {
    const skill = new Skill(t, files);
    await skill.add(flags);
    return skill;
}
