// What a name leads to can change while every approved byte stays where it was.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { connect, unpinned } from "./support/calendar.js";
import { assertError, assertPasses } from "./support/expect.js";
import { User } from "./support/user.js";

function makeSkill(user, name, body) {
    const folder = user.folder(`home/project/${name}`);
    fs.writeFileSync(path.join(folder, "SKILL.md"), `---\nname: notes\n---\n${body}\n`);
    fs.writeFileSync(path.join(folder, "main.sh"), "echo ran\n");
    return folder;
}

test("a skill's link that is pointed elsewhere stops it, and the review shows the lines", async (t) => {
    const user = new User(t);
    const link = path.join(user.project, "linked");
    fs.symlinkSync(makeSkill(user, "first", "Be brief."), link);
    await user.run(["add", "notes", "--skill", "linked", "--yes"]);
    assert.equal((await user.run(["run", "notes"])).stdout, "ran\n");

    fs.unlinkSync(link);
    fs.symlinkSync(makeSkill(user, "second", "Be long."), link);
    assert.match(
        (await user.run(["run", "notes"], { status: 125 })).stderr,
        /linked now leads to another folder/,
    );
    assert.match((await user.run(["diff", "notes"], { status: 1 })).stdout, /\+ Be long\./);
    await user.run(["approve", "notes", "--yes"]);
    await user.run(["run", "notes"]);
});

test("a refusal says when only line endings differ", async (t) => {
    const user = new User(t);
    const script = path.join(makeSkill(user, "notes", "Be brief."), "main.sh");
    await user.run(["add", "notes", "--skill", "notes", "--yes"]);
    fs.writeFileSync(script, "echo ran\r\n");
    assert.match(
        (await user.run(["run", "notes"], { status: 125 })).stderr,
        /only line endings differ/,
    );
    fs.writeFileSync(script, "echo run\r\n");
    assert.doesNotMatch((await user.run(["run", "notes"], { status: 125 })).stderr, /line endings/);
});

test("a server whose code is replaced inside its grant gets no further call", async (t) => {
    const { user, server } = unpinned(t);
    const code = path.join(server.data, "code");
    fs.cpSync(path.dirname(server.command[1]), code, { recursive: true });
    server.command[1] = path.join(code, "server.cjs");
    await user.add(server, ["--code", code]);
    const client = await connect(user);
    await assertPasses({ client }, "get_time");

    server.forget();
    fs.renameSync(code, `${code}.old`);
    fs.mkdirSync(code);
    const response = await client.call("get_time").catch(() => null);
    if (response?.error) assertError(response, /was replaced/);
    assert.equal(await client.gate.ended(), 1);
    assert.match(client.gate.errors, /its code, which lies inside one of its grants, was replaced/);
    assert.deepEqual(server.calls, []);
});
