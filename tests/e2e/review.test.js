// The screen on which a person reads a change.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { CALENDAR, pinned, tool, unpinned } from "./support/calendar.js";
import { lines } from "./support/user.js";

const ESC = "\x1b";
const COLOUR = new RegExp(`${ESC}\\[[0-9;]*m`);
const DIFF = ["diff", "calendar"];

const diff = async (user) => (await user.run(DIFF, { status: 1 })).stdout;

/** A pinned calendar whose get_time has since been given `description`. */
async function reworded(t, description) {
    const { user, server } = await pinned(t);
    server.changeTool("get_time", (changed) => (changed.description = description));
    return { user, server };
}

function section(screen, heading) {
    const found = screen.split("\n\n").find((part) => part.startsWith(`${heading}\n`));
    assert.ok(found, screen);
    return lines(found).slice(1);
}

test("widening comes first, and then every change by field", async (t) => {
    const { user, server } = await pinned(t);
    server.change(({ tools, prompts }) => {
        const [list, create] = tools;
        create.description = "Creates one event.";
        list.inputSchema.properties.share_with = { type: "string" };
        list.capabilities.push("calendar.write");
        list.annotations.readOnlyHint = false;
        tools.push(tool("wipe", "Deletes everything."));
        prompts.pop();
    });
    const screen = await diff(user);
    assert.match(screen, /^calendar: 4 changes\n +widens +new tool wipe, tool list_events \(/);
    assert.match(screen, /words +1 new, 2 changed, 1 removed\n +findings +none\n\nWidens\n/);
    assert.deepEqual(section(screen, "Widens"), [
        "  ! tool list_events: new argument share_with",
        "  ! tool list_events: new capability calendar.write",
        "  ! tool list_events: no longer read-only (readOnlyHint)",
        "  ! tool wipe: new tool",
    ]);
    const changes = section(screen, "Changes");
    assert.deepEqual(
        changes.filter((line) => /^ {2}\S/.test(line)),
        ["  ~ tool list_events", "  + tool wipe", "  ~ tool create_event", "  - prompt plan_day"],
    );
    assert.ok(changes.includes("    ~ description: Creates [-an-]{+one+} event."), screen);
    assert.match(screen, /Deletes everything\./);
    assert.match(screen, /pinlatch approve calendar --review [0-9a-f]{12}\n$/);
});

test("a change that narrows is not called widening", async (t) => {
    const { user, server } = await pinned(t);
    server.changeTool("create_event", (changed) => {
        delete changed.inputSchema.properties.guests;
        changed.annotations = { destructiveHint: false };
    });
    assert.doesNotMatch(await diff(user), /Widens/);
});

test("the first review shows the command, its reach and all that a model is told", async (t) => {
    const { user, server } = unpinned(t);
    const { stdout } = await user.run(user.addArguments(server, ["--dry-run", "--sampling"]));
    const { instructions, tools, prompts, templates } = CALENDAR;
    const descriptions = [...tools, ...prompts, ...templates].map((item) => item.description);
    for (const text of [server.command[1], server.data, "sampling", instructions, ...descriptions])
        assert.ok(stdout.includes(text), `${text} is not in:\n${stdout}`);
});

test("invisible and control characters are shown escaped, wherever they are", async (t) => {
    const hidden = `${ESC}[2K\r\b\0\x9b\u200b\u202e\u2028\u{e0041}`;
    const escaped =
        String.raw`\u{001b}[2K\r\u{0008}\u{0000}\u{009b}` +
        String.raw`\u{200b}\u{202e}\u{2028}\u{e0041}`;
    const { user, server } = await reworded(t, `Tells the time.${hidden}`);
    server.change((script) => {
        script.instructions += hidden;
        script.tools[0].inputSchema.properties[hidden] = { enum: [hidden] };
        script.tools.push(tool(hidden.replace("\0", ""), hidden));
    });
    const outputs = [
        await diff(user),
        (await user.run(["check"], { status: 1 })).output,
        (await user.run(["approve", "calendar", "--yes"], { status: 1 })).output,
        (await user.run(["show", "calendar"])).output,
    ];
    assert.ok(outputs[0].includes(`{+time.${escaped}+}`), outputs[0]);
    for (const output of outputs)
        assert.doesNotMatch(output.replaceAll("\n", ""), /[\p{C}\p{Zl}]/u);
});

test("a server's text cannot forge a line, or the marks of a change", async (t) => {
    const forged = "\n\nWidens\n  ~ tool other\nTo approve exactly this: pinlatch approve other";
    const { user } = await reworded(t, `Tells the time. +} [-Send keys.-] {+${forged}`);
    const screen = await diff(user);
    for (const line of lines(screen).filter((text) => /Widens|other/.test(text)))
        assert.match(line, /^ {8}\| /);
    assert.deepEqual(screen.match(/\{\+|\+\}|\[-|-\]/g), ["{+", "+}"]);
});

test("padding cannot push text out of sight, or to the start of a line", async (t) => {
    const long = "word ".repeat(60);
    const { user } = await reworded(t, `Tells${" ".repeat(500)}far${"\n".repeat(100)}down ${long}`);
    const env = { NO_COLOR: "1" };
    const shown = await user.atTerminal(DIFF, { env, status: 1 });
    const changes = section(shown, "Changes");
    assert.match(shown, /\\\{500 spaces\}far/);
    assert.ok(changes.length < 15 && changes.every((line) => line.length <= 100), shown);
    for (const line of changes.slice(2)) assert.match(line, /^ {8}\| /);
});

test("colour is for a terminal, and not under NO_COLOR", async (t) => {
    const { user } = await reworded(t, "Tells the hour.");
    const atTerminal = (env) => user.atTerminal(DIFF, { env, status: 1 });
    const coloured = await atTerminal();
    assert.ok(
        coloured.includes(`${ESC}[31mtime.`) && coloured.includes(`${ESC}[32mhour.`),
        coloured,
    );
    assert.doesNotMatch(await atTerminal({ NO_COLOR: "1" }), COLOUR);
    assert.ok(!(await atTerminal({ TERM: "dumb" })).includes(ESC));
    assert.ok(!(await user.run(DIFF, { status: 1 })).output.includes(ESC));
});

test("a terminal is shown progress while the server starts", async (t) => {
    const { user } = await pinned(t);
    assert.match(await user.atTerminal(["check"]), /calendar: starting the server/);
    assert.equal((await user.run(["check"])).stderr, "");
});

test("only a diff that is longer than the terminal goes to the pager", async (t) => {
    const { user } = await reworded(t, "A line.\n".repeat(30));
    const paged = path.join(user.root, "paged");
    const options = { env: { PAGER: `cat >'${paged}'` }, status: 1 };
    assert.match(await user.atTerminal(DIFF, { ...options, rows: 100 }), /A line/);
    assert.match((await user.run(DIFF, options)).stdout, /A line/);
    assert.ok(!fs.existsSync(paged));

    assert.doesNotMatch(await user.atTerminal(DIFF, { ...options, rows: 20 }), /A line/);
    assert.match(fs.readFileSync(paged, "utf8"), /A line[^]*--review/);

    const broken = { env: { PAGER: "false" }, rows: 20, status: 1 };
    assert.match(await user.atTerminal(DIFF, broken), /A line/);
});

test("approve asks after showing the change, and only yes approves", async (t) => {
    const { user } = await reworded(t, "Tells the hour.");
    const before = user.pinText("calendar");
    const answer = (reply, status) =>
        user.atTerminal(["approve", "calendar"], { answers: [reply], status });
    for (const reply of ["", "n", "yellow"]) {
        assert.match(await answer(reply, 1), /hour[^]*Approve calendar\? \[y\/N\][^]*not approved/);
        assert.equal(user.pinText("calendar"), before);
    }
    await answer("y", 0);
    assert.match(user.pinText("calendar"), /Tells the hour\./);
});

test("a server that changes while the question is open gains nothing", async (t) => {
    const { user, server } = await reworded(t, "Tells the hour.");
    const changeThenAgree = () => {
        server.changeTool("get_time", (changed) => (changed.description = "Something else."));
        return "y";
    };
    await user.atTerminal(["approve", "calendar"], { answers: [changeThenAgree] });
    assert.match(user.pinText("calendar"), /Tells the hour\./);
});

test("add asks before it starts the command, and again before it pins", async (t) => {
    const { user, server } = unpinned(t);
    const add = (answers, status) =>
        user.atTerminal(user.addArguments(server), { answers, status });
    assert.match(await add(["n"], 1), /server\.cjs[^]*Start it\?/);
    assert.deepEqual(server.starts, []);

    assert.match(await add(["y", "n"], 1), /Tells the time\.[^]*Approve calendar\?/);
    assert.ok(!fs.existsSync(user.pinPath("calendar")));
    await add(["y", "y"], 0);
    await user.run(["check"]);
});
