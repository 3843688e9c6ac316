// The verdict that opens a review, its Markdown, and changing a pin's command.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";

import { pinned, tool } from "./support/calendar.js";
import { add, nodeServer, roots, say } from "./support/code.js";
import { binary } from "./support/environment.js";
import { writeFiles } from "./support/files.js";
import { assertStaysText } from "./support/markdown.js";
import { SKILL_MD, pinnedSkill } from "./support/skill.js";
import { SKILL, addSkill, founder } from "./support/team.js";
import { User } from "./support/user.js";

const opening = (review) => review.split("\n\n")[0];

test("a review of many changes and hostile words", async (t) => {
    const { user, server } = await pinned(t);
    const bait =
        "@octocat #1 www.bait.example <img src=bait> [bait](https://bait.example) ~~bait~~ | bait";
    const traps = [`\`${bait}`, `\\|${bait}`, `\n\`\`\`\n</details>\n${bait}`, "`".repeat(99)];
    server.change(({ tools }) => {
        for (const trap of traps) tools.push(tool(trap, `${trap}\n~~~\n    ${bait}`));
        for (let i = 0; i < 150; i++) tools.push(tool(`tool_${i}`, "Counts days. ".repeat(30)));
    });

    await t.test("opens with ten lines at most, which count what does not fit", async () => {
        const { stdout } = await user.run(["diff", "calendar"], { status: 1 });
        const lines = opening(stdout).split("\n");
        assert.ok(lines.length <= 10 && lines.every((line) => line.length <= 100), opening(stdout));
        assert.match(opening(stdout), /widens +new tool [^]*\+1\d\d( more)?\n +words +154 new\n/);
        assert.match(stdout, /\+ tool tool_149/);
    });

    await t.test("stays text in Markdown, and fits into a comment", async () => {
        const args = ["diff", "calendar", "--format", "markdown"];
        const { stdout } = await user.run(args, { status: 1 });
        const html = assertStaysText(stdout, /bait|octocat/);
        assert.equal(html.match(/<\/details>/g).length, 1);
        assert.ok(stdout.length < 65536);
        assert.match(html, /cut short/);
    });

    await t.test("says nothing to a reader that has left", async () => {
        const piped = await user.exec(["sh", "-c", '"$0" diff calendar --full | true', binary]);
        assert.equal(piped.stderr, "");
        const full = ["sh", "-c", '"$0" show calendar >/dev/full', binary];
        assert.match((await user.exec(full, { status: 2 })).stderr, /cannot write all/);
    });
});

test("the scan names what changed files newly do, and not what has only moved", async (t) => {
    const user = new User(t);
    const fetches = 'exports.get = () => fetch("https://example.com");\n';
    writeFiles(user.project, { "app/main.js": nodeServer('"one"'), "app/a.js": fetches });
    await add(user, ["node", "app/main.js"], ["--code", "app"]);
    fs.renameSync(`${user.project}/app/a.js`, `${user.project}/app/b.js`);
    writeFiles(user.project, { "app/c.js": '\nrequire("child_process").execSync("date");\n' });

    const { summary } = await user.json(["diff", "tiny"], { status: 1 });
    assert.deepEqual(
        [...new Set(summary.scan.map((use) => `${use.capability} ${use.file}`))],
        ["exec c.js"],
    );
    const { stdout } = await user.run(["diff", "tiny"], { status: 1 });
    assert.match(
        opening(stdout),
        /widens +nothing\n +scan +new in 3 changed files: exec; .*c\.js:2/,
    );
    assert.match(stdout, /\+ file \S+app\/c\.js \(\+2 -0\)[^]*--full shows/);
    assert.doesNotMatch(stdout, /"date"/);

    const asked = await user.atTerminal(["approve", "tiny", "--full"], {
        env: { NO_COLOR: "1" },
        answers: ["n"],
        status: 1,
    });
    assert.match(asked, /scan +new in 3 changed files: exec[^]*2 \+ .*"date"[^]*Start it\?/);
});

test("a skill's words are shown, and its scripts' lines only with --full", async (t) => {
    const skill = await pinnedSkill(t, { "main.sh": "echo one\n" });
    skill.write({
        "SKILL.md": `${SKILL_MD}Be brief.\n`,
        "a.yaml": "b: c\n",
        "main.sh": "echo two\n",
    });
    const { stdout } = await skill.user.run(["diff", "tidy"], { status: 1 });
    assert.match(stdout, /\+ Be brief\.[^]*\+ b: c[^]*main\.sh \(\+1 -1\)/);
    assert.doesNotMatch(stdout, /echo two/);
    assert.match(
        (await skill.user.run(["diff", "tidy", "--full"], { status: 1 })).stdout,
        /echo two/,
    );
});

test("a clone whose line endings git has changed is told so, and not to approve", async (t) => {
    const author = await founder(t);
    await addSkill(author);
    await author.commit();
    const clone = await author.cloned(t);
    async function checkOutAgain() {
        fs.rmSync(clone.at(SKILL), { recursive: true });
        await clone.git("-c", "core.autocrlf=true", "checkout", "--", SKILL);
    }
    await checkOutAgain();

    await clone.assertFails(["install", "--yes"], /only line endings differ/);
    for (const args of [
        ["diff", "tidy"],
        ["check", "--static"],
    ]) {
        const { output } = await clone.run(args, { status: [0, 1] });
        assert.match(output, /only line endings differ.*`\* -text`/);
        assert.doesNotMatch(output, /pinlatch approve/);
    }
    clone.write({ [`${SKILL}/main.sh`]: "echo other\r\n" });
    await clone.assertFails(["diff", "tidy"], /To review what is here: pinlatch approve tidy\n/);

    clone.write({ ".gitattributes": "* -text\n" });
    await checkOutAgain();
    await clone.run(["install", "--yes"]);
});

test("a review has the variables of the client's entry, unless the code is new", async (t) => {
    const user = new User(t);
    const script = `if (process.env.TOKEN !== "Zx81kQp0") process.exit(1);\n${nodeServer("0")}`;
    const entry = { command: "node", args: ["main.js"], env: { TOKEN: "Zx81kQp0" } };
    writeFiles(user.project, { "main.js": script, ".mcp.json": { mcpServers: { tiny: entry } } });
    await user.run(["init", "--yes"]);
    await user.run(["check"]);

    writeFiles(user.project, { "main.js": `${script}// More.\n` });
    assert.ok((await user.json(["check"], { status: 1 })).subjects[0].unobserved);
    await user.run(["approve", "tiny", "--yes"]);
    await user.run(["diff", "tiny"]);
});

test("approve changes a command, with the code and the paths that it names", async (t) => {
    const user = new User(t);
    const [first, second] = [user.folder("home/first"), user.folder("home/second")];
    const echo = (word) => nodeServer(`"${word} " + process.argv.length`);
    writeFiles(user.project, { "a/main.js": echo("a"), "b/main.js": echo("b"), "own/x": "" });
    await add(user, ["node", "a/main.js", first], ["--code", "own", "--env", "KEPT=1"]);
    const change = (command, options) =>
        user.run(["approve", "tiny", "--yes", "--", ...command], options);

    const { stdout } = await change(["node", "b/main.js", second, "--more"]);
    assert.match(opening(stdout), /widens +\w+:~\/second/);
    assert.equal(await say(user), "b 4");
    assert.deepEqual(
        roots(user).map((root) => root.split("/")[0]),
        ["b", "own"],
    );
    assert.match(user.pinText("tiny"), /KEPT=1/);
    assert.doesNotMatch(user.pinText("tiny"), /first/);

    const pin = user.pinText("tiny");
    const token = ["node", "b/main.js", "--token", "Zx81kQp0Lm3Vt7Yw"];
    assert.match((await change(token, { status: [1, 2] })).stderr, /credential/);
    assert.match((await change(["no-such-program"], { status: 2 })).stderr, /no-such-program/);
    assert.equal(user.pinText("tiny"), pin);
});
