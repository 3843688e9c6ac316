// What a pin file holds, and where it is looked for.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { CALENDAR, connect, pinned, unpinned } from "./support/calendar.js";
import { digestOf } from "./support/digest.js";
import { assertPasses, assertWillNotServe } from "./support/expect.js";
import { writeFiles } from "./support/files.js";
import { follow } from "./support/suggestions.js";
import { User } from "./support/user.js";

const NO_PIN = /calendar: there is no pin of that name.*pinlatch add calendar/;

test("a pin is indented JSON, with each definition in full and its digest", async (t) => {
    const { user } = await pinned(t);
    const pin = user.pin("calendar");
    assert.match(user.pinText("calendar"), /^\{\n {2}"format": 1,\n {2}"name": "calendar",\n/);
    for (const item of pin.items) assert.deepEqual(item.digest, digestOf(item.definition));
    for (const definition of [...CALENDAR.tools, ...CALENDAR.prompts, ...CALENDAR.templates]) {
        const forms = pin.items.filter((item) => item.definition.name === definition.name);
        assert.deepEqual(
            forms.map((form) => JSON.stringify(form.definition)),
            [JSON.stringify(definition)],
        );
    }
});

test("approving what has not changed changes no byte", async (t) => {
    const { user, server } = await pinned(t);
    const before = user.pinText("calendar");
    await user.run(["approve", "calendar", "--yes"]);
    assert.equal(user.pinText("calendar"), before);

    server.change(({ tools }) => tools.reverse());
    await user.run(["approve", "calendar", "--yes"]);
    assert.equal(user.pinText("calendar"), before);
});

test("paths under the home and the project are written portably", async (t) => {
    const { user, server } = unpinned(t);
    const [notes, docs] = [user.folder("home/notes"), user.folder("home/project/docs")];
    server.command.push(notes, docs);
    await user.add(server, ["--read", notes, "--read", "docs"]);
    const { source, grants } = user.pin("calendar");
    assert.deepEqual(source.command.slice(-2), ["~/notes", "${workspace}/docs"]);
    assert.deepEqual(grants.read.toSorted(), ["${workspace}/docs", "~/notes"]);
    assert.ok(!user.pinText("calendar").includes(user.home));
});

test("a name is found from below, and then among the user's pins", async (t) => {
    const { user, server } = unpinned(t);
    const outside = user.folder("home/outside");
    const below = user.folder("home/project/a/b");
    const instructions = async (cwd) => (await connect(user, { cwd })).opening.result.instructions;
    await assertWillNotServe({ user, server }, NO_PIN, { status: 2 });

    await user.add(server, [], { cwd: outside });
    assert.ok(fs.existsSync(path.join(user.home, ".config/pinlatch/pins/calendar.json")));
    assert.equal(await instructions(below), CALENDAR.instructions);

    server.change((script) => (script.instructions = "The project's own."));
    await user.add(server, [], { cwd: below });
    assert.ok(fs.existsSync(user.pinPath("calendar")));
    assert.equal(await instructions(below), "The project's own.");
    assert.equal(await instructions(outside), CALENDAR.instructions);
});

test("--pins and --state, or their variables, are the only places used", async (t) => {
    const { user, server } = unpinned(t);
    const [pins, state] = [user.folder("pins"), path.join(user.root, "state")];
    await user.add(server, ["--pins", pins, "--state", state]);
    assert.deepEqual(user.files(), {});
    const client = await connect(user, { env: { PINLATCH_PINS: pins, PINLATCH_STATE: state } });
    await assertPasses({ client }, "get_time");
    await assertWillNotServe({ user, server }, /not been accepted/, { flags: ["--pins", pins] });

    await user.add(server);
    const flags = ["--pins", user.folder("empty")];
    await assertWillNotServe({ user, server }, NO_PIN, { flags, status: 2 });
});

test("a suggested command has the --pins and --state that the user gave", async (t) => {
    const user = new User(t);
    const quoted = "Run `pinlatch list` first.";
    writeFiles(user.project, { "skill/SKILL.md": "Be brief.\n", "skill/main.sh": "echo ran\n" });
    const pins = path.relative(user.project, user.folder("my pins"));
    const places = ["--pins", pins, "--state", path.join(user.root, "pinlatch")];
    const added = await user.run(["add", "brief", "--yes", "--skill", "skill", ...places]);
    const fill = { SCRIPT: "main.sh", "ARG…": "" };
    assert.match(await follow(user, added.output, "Run its scripts", { fill, cwd: "/" }), /ran/);

    writeFiles(user.project, { "skill/SKILL.md": `${quoted}\n` });
    const refused = await user.run(["run", "brief", "main.sh", ...places], { status: 125 });
    const diff = await follow(user, refused.stderr, "review it", { status: 1 });
    assert.ok(diff.includes("`pinlatch list`"), "the skill's own words are shown as they are");
    await follow(user, diff, "To approve exactly this");
    await user.run(["check", "brief", ...places]);
});

test("so has one that the gateway gives to a model", async (t) => {
    const { user, server } = unpinned(t);
    const flags = ["--pins", user.folder("my pins")];
    await user.add(server, flags);
    const client = await connect(user, { flags });
    const { result } = await client.call("no_such_tool");
    assert.match(result.content[0].text, /`pinlatch \w+ calendar --pins '[^']+my pins'`/);
});

test("a name cannot leave the folder of pins", async (t) => {
    const { user, server } = unpinned(t);
    for (const name of ["../up", ".hidden", "a/b", "x".repeat(65)]) {
        const { stderr } = await user.add({ ...server, name }, [], { status: 2 });
        assert.match(stderr, /a name is 1 to 64 letters/);
    }
    assert.deepEqual(user.files(), {});
});

test("a damaged or newer pin gets a clear error, and is left as it is", async (t) => {
    const { user, server } = await pinned(t);
    const good = user.pinText("calendar");
    for (const [what, text, why] of [
        ["empty", "", /calendar\.json.*pinlatch remove calendar/],
        ["cut short", good.slice(0, 300), /calendar\.json.*pinlatch remove calendar/],
        ["in conflict", `<<<<<<< HEAD\n${good}`, /calendar\.json.*pinlatch remove calendar/],
        ["with a repeated key", good.replace('"name"', '"format": 1, "name"'), /repeat/],
        ["with an unknown member", good.replace('"name"', '"x": 1, "name"'), /does not know/],
        ["newer", good.replace('"format": 1', '"format": 99'), /format 99.*upgrade pinlatch/],
    ]) {
        await t.test(what, async () => {
            fs.writeFileSync(user.pinPath("calendar"), text);
            await assertWillNotServe({ user, server }, why, { status: 2 });
            for (const command of [
                ["check"],
                ["show", "calendar"],
                ["approve", "calendar", "--yes"],
            ])
                assert.match((await user.run(command, { status: 2 })).output, why);
            assert.equal(user.pinText("calendar"), text);
        });
    }
    await user.run(["remove", "calendar"]);
    await user.add(server);
    assert.equal(user.pinText("calendar"), good);
});
