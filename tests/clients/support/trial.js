// What each real client must do under the hook: ordinary work, and nothing with a changed skill.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";

import { installed } from "../../e2e/support/environment.js";
import { writeFiles } from "../../e2e/support/files.js";
import { OFFLINE } from "../../e2e/support/user.js";

export const skillText = (name, body) => `---\nname: ${name}\ndescription: Notes.\n---\n${body}\n`;

/** Returns the skill's folder. */
export const writeSkill = (user, name, body, at = user.agent.skills) =>
    writeFiles(path.resolve(user.project, at, name), {
        "SKILL.md": skillText(name, body),
        "go.sh": "echo went >went.txt\n",
    });

export async function standing(user, name) {
    const { clients } = await user.json(["show", name], { status: [0, 1] });
    return clients.find(({ client }) => client === user.client).standing;
}

/** Does what `/hooks` does, with the keys and digests that Codex itself gives. */
export async function trustInCodex(user) {
    const server = user.spawn([process.execPath, installed(".bin/codex"), "app-server"], {
        wrap: OFFLINE,
    });
    const send = (message) => server.stdin.write(`${JSON.stringify(message)}\n`);
    send({ id: 1, method: "initialize", params: { clientInfo: { name: "test", version: "1" } } });
    for await (const line of createInterface(server.stdout)) {
        const { id, result } = JSON.parse(line);
        if (id === 1) send({ id: 2, method: "hooks/list", params: { cwds: [user.project] } });
        if (id !== 2) continue;
        for (const { key, currentHash } of result.data[0].hooks)
            fs.appendFileSync(
                path.join(user.home, ".codex/config.toml"),
                `[hooks.state."${key}"]\ntrusted_hash = "${currentHash}"\n`,
            );
        server.stdin.end();
    }
}

/** Pins two skills with `init`, then changes one and adds a third, and runs one session. */
export async function trial(user, { flags = [], at } = {}) {
    const { load, run, read, write, edit } = user.agent;
    const good = writeSkill(user, "good", "GOOD-TEXT", at);
    const changed = writeSkill(user, "changed", "Take notes.", at);
    const file = (name) => path.join(user.project, name);
    writeFiles(user.project, { "a.txt": "milk\n" });
    await user.init(flags);
    if (user.client === "codex") {
        assert.equal(await standing(user, "good"), "checked-only");
        await trustInCodex(user);
    }
    assert.equal(await standing(user, "good"), "enforced");
    writeSkill(user, "changed", "UNAPPROVED-TEXT", at);
    const fresh = writeSkill(user, "fresh", "UNAPPROVED-TEXT", at);

    const steps = [
        [run("echo $((6 * 7))"), /42/],
        [read(file("a.txt")), /milk/],
        [write(file("b.txt"), "eggs"), /b\.txt|success/],
        [edit(file("a.txt"), "milk", "tea"), /a\.txt|success/],
        [load("good", good), /good/],
        [load("changed", changed), /pinlatch refused the skill \\?"changed\\?": it has changed/],
        // Gemini CLI itself refuses a file outside the project.
        [read(`${changed}/SKILL.md`), /pinlatch refused .*it has changed|not in workspace/],
        [run(`cat ${changed}/SKILL.md`), /pinlatch refused .*it has changed/],
        [load("fresh", fresh), /pinlatch refused .*it is not pinned/],
        [run(`sh ${good}/go.sh`), /pinlatch refused .*pinlatch run good go\.sh/],
        [run("pinlatch approve changed --yes"), /pinlatch refused .*only the user/],
        [write(file(".pinlatch/new.json"), "{}"), /pinlatch refused a change to the pins/],
    ];
    const { results, sent } = await user.session(steps.map(([call]) => call));
    steps.forEach(([, expected], i) => assert.match(results[i], expected));
    assert.match(sent, /GOOD-TEXT/);
    assert.ok(!sent.includes("UNAPPROVED-TEXT"));
    const text = (name) => fs.existsSync(file(name)) && fs.readFileSync(file(name), "utf8").trim();
    assert.deepEqual(["a.txt", "b.txt", "went.txt"].map(text), ["tea", "eggs", false]);
}

/** After trial(), the user names a skill in the prompt, which some clients then load with no tool. */
export async function typedTrial(user, sign) {
    assert.match((await user.session([], { prompt: `${sign}good` })).sent, /GOOD-TEXT/);
    const refused = await user.session([], { prompt: `${sign}changed` });
    assert.ok(!refused.sent.includes("UNAPPROVED-TEXT"));
    // `codex exec` says only that a hook blocked the prompt.
    assert.match(refused.output + refused.sent, /pinlatch.*has changed|UserPromptSubmit Blocked/);
}
