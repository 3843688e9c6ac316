// What a skill has its client run outside the sandbox, and code that the agent writes for a skill.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { writeFiles } from "./support/files.js";
import { OURS, pinnedSkill } from "./support/skill.js";

const skillWith = (keys, body = "") => ({
    "SKILL.md": `---\nname: tidy\ndescription: Tidies notes.\n${keys}---\n${body}\n`,
});
const SHELL = "allowed-tools: Bash\n";
const hook = (command) => `hooks:\n  Stop:\n  - hooks:\n    - command: ${command}\n`;

async function listed(user) {
    const { subjects } = await user.json(["list"]);
    return subjects[0].autorun.map(({ what }) => what);
}

async function widenings(user) {
    const { changes } = await user.json(["diff", "tidy"], { status: 1 });
    return JSON.stringify(changes).match(/new outside the sandbox, at [^"]*/g) ?? [];
}

test("each autorun is listed, a new one widens, and the policy can forbid them", async (t) => {
    const long = `echo ${"a ".repeat(200)}`;
    const skill = await pinnedSkill(t, skillWith(SHELL, "On !`git branch`"));
    const { user } = skill;
    assert.deepEqual(await listed(user), ["allowed-tools: Bash", "!`git branch`"]);
    assert.match(
        (await user.run(["list"])).stdout,
        /everything \(autorun\)[^]*outside the sandbox: SKILL.md:6 \(!`git branch`\)/,
    );

    skill.write(skillWith(SHELL, "\n\nNow on !`git branch`"));
    assert.deepEqual(await widenings(user), []);
    skill.write(skillWith(SHELL + hook(`${long}b`)));
    assert.match((await widenings(user)).join(), /^[^,]*, at SKILL.md:8 \(hooks: Stop: echo a/);
    await skill.approve();
    skill.write(skillWith(SHELL + hook(`${long}c`)));
    assert.equal((await widenings(user)).length, 1);

    writeFiles(user.home, { ".config/pinlatch/policy.json": { format: 1, forbid: ["autorun"] } });
    const { stderr } = await skill.approve([], { status: 1 });
    assert.match(stderr, /forbids `autorun`/);
    skill.write(skillWith(""));
    await skill.approve();
    assert.deepEqual(await listed(user), []);
});

test("a pin that has only the first autorun raises no alarm, and hides none", async (t) => {
    const skill = await pinnedSkill(t, skillWith(hook("a") + SHELL));
    const { user } = skill;
    user.editPin("tidy", (pin) => pin.skill.survey.observed.pop());
    const { output } = await user.run(["install", "--yes"], { status: 1 });
    assert.match(output, /its code does more than that review showed/);

    user.editPin("tidy", (pin) => {
        delete pin.skill.all_autorun;
        pin.skill.survey.observed[0].what = "hooks";
    });
    const old = user.pinText("tidy");
    await user.run(["install", "--yes"]);
    await user.run(["check"]);
    await skill.approve();
    assert.equal(user.pinText("tidy"), old);
    assert.deepEqual(await listed(user), ["hooks: Stop: a", "allowed-tools: Bash"]);

    skill.write(skillWith(hook("a") + SHELL, "More words."));
    assert.deepEqual(await widenings(user), []);
    skill.write(skillWith(hook("b") + SHELL));
    assert.equal((await widenings(user)).length, 1);
});

test("exec gives the caller's code the skill's modules and grants, and no more", async (t) => {
    const skill = await pinnedSkill(t, { "core/words.py": "WORD = 'tidy'\n" }, ["--write", "${cwd}"]);
    const { user } = skill;
    const exec = (words, options) => user.run(["exec", "tidy", "--", ...words], options);
    const secret = path.join(user.home, "secret");
    fs.writeFileSync(secret, "#!/bin/sh\necho private\n", { mode: 0o755 });
    writeFiles(user.project, {
        "own.py": "from core.words import WORD\nopen('out', 'w').write(WORD)\nexit(3)\n",
    });

    await exec(["./own.py"], { status: 3 });
    assert.equal(fs.readFileSync(path.join(user.project, "out"), "utf8"), "tidy");
    const { payload } = user.records("tool.invocation").at(-1);
    assert.deepEqual([payload.item_kind, payload.tool_name], ["command", "./own.py"]);
    assert.equal((await exec(["python", "-c", "print(1)"])).stdout, "1\n");

    assert.match((await exec(["cat", secret], { status: 1 })).stderr, /No such file/);
    assert.match((await exec([secret], { status: OURS })).stderr, /is not on PATH/);
    assert.match((await exec([], { status: OURS })).stderr, /the command is missing/);
    skill.write({ "core/words.py": "" });
    assert.match((await exec(["true"], { status: OURS })).stderr, /core\/words.py has changed/);
});
