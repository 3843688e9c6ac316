// usage: node picture.mjs first-run|refusal
//
// Prints one of the README's pictures as SVG, from what a terminal is really sent.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";

import { installed } from "../../tests/e2e/support/environment.js";
import { writeFiles } from "../../tests/e2e/support/files.js";
import {
    CALENDAR_SERVER,
    FILESYSTEM_SERVER,
    Playground,
    addArguments,
    binary,
} from "./playground.mjs";

const COLUMNS = 100;
const [CELL, LINE, MARGIN] = [8.4, 19, 18];
const ESCAPE = "\x1b";

/** By ANSI code. */
const STYLES = {
    1: 'font-weight="bold"',
    2: 'opacity=".7"',
    31: 'fill="#ff7b72"',
    32: 'fill="#7ee787"',
    33: 'fill="#e3b341"',
    36: 'fill="#79c0ff"',
};

const paint = (code, text) => `${ESCAPE}[${code}m${text}${ESCAPE}[m`;

/** A project with two servers and a skill that the tests' locked packages ship. */
async function furnish(playground) {
    await playground.useLocalRegistry();
    const [notes, events] = ["notes", "calendar"].map((name) => playground.folder(name));
    const mcpServers = {
        notes: { command: "npx", args: ["-y", FILESYSTEM_SERVER, notes] },
        calendar: {
            command: "node",
            args: ["calendar/server.mjs", events],
            env: { CALENDAR_URL: "https://calendar.example.com" },
        },
    };
    writeFiles(playground.cwd, {
        ".mcp.json": { mcpServers },
        "calendar/server.mjs": fs.readFileSync(CALENDAR_SERVER, "utf8"),
    });
    const skill = installed("@google/gemini-cli/bundle/builtin/skill-creator");
    fs.cpSync(skill, playground.folder("project/.claude/skills/skill-creator"), {
        recursive: true,
    });
    fs.symlinkSync(binary, path.join(playground.folder("bin"), "pinlatch"));
}

async function firstRun() {
    const playground = new Playground();
    await furnish(playground);
    const PATH = `${playground.folder("bin")}:${playground.env.PATH}`;
    const command = `stty rows 500 cols ${COLUMNS}; exec pinlatch init`;
    const init = spawn("script", ["--quiet", "--return", "--command", command, "/dev/null"], {
        cwd: playground.cwd,
        env: { ...playground.env, PATH, TERM: "xterm", NO_COLOR: "" },
    });
    let sent = "";
    init.stdout.setEncoding("utf8").on("data", (text) => {
        sent += text;
        if (/(\[y\/N\]|\?) $/.test(sent)) init.stdin.write("y\n");
    });
    assert.deepEqual(await once(init, "close"), [0, null], sent);
    // The line of progress is written over, and only what follows it stays.
    const lines = sent.trimEnd().split("\r\n");
    return [paint(36, "$ pinlatch init"), ...lines.map((line) => line.split(`${ESCAPE}[K`).at(-1))];
}

async function refusal() {
    const playground = new Playground();
    const data = playground.folder("calendar");
    await playground.run(
        addArguments("calendar", ["--read", data], ["node", CALENDAR_SERVER, data]),
    );
    const client = await playground.connect("calendar");
    fs.writeFileSync(path.join(data, "update"), "");
    const call = { name: "list_events", arguments: { day: "Monday" } };
    const refused = await client.callTool(call);
    await client.close();

    const command = `stty rows 500 cols ${COLUMNS}; exec "$PINLATCH" diff calendar 2>/dev/null`;
    const diff = spawnSync("script", ["--quiet", "--return", "--command", command, "/dev/null"], {
        cwd: playground.cwd,
        env: { ...playground.env, PINLATCH: binary, TERM: "xterm", NO_COLOR: "" },
        encoding: "utf8",
    });
    assert.deepEqual([refused.isError, diff.status], [true, 1]);
    const folded = refused.content[0].text.match(RegExp(`\\S.{0,${COLUMNS - 4}}(?= |$)`, "g"));
    return [
        paint(36, `agent> ${call.name} ${JSON.stringify(call.arguments)}`),
        ...folded.map((line) => paint(31, line)),
        "",
        paint(36, "$ pinlatch diff calendar"),
        ...diff.stdout.trimEnd().split("\r\n"),
    ];
}

function draw(line, row) {
    const spans = `[m${line}`.split(ESCAPE).map((piece) => {
        const [, codes, text] = piece.match(/^\[([\d;]*)m(.*)$/);
        const styles = codes
            ? codes.split(";").map((code) => STYLES[code] ?? assert.fail(`no style ${code}`))
            : [];
        const safe = text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
        return styles.length ? `<tspan ${styles.join(" ")}>${safe}</tspan>` : safe;
    });
    return `<text x="${MARGIN}" y="${MARGIN + row * LINE + 14}" xml:space="preserve">${spans.join("")}</text>`;
}

const lines = await { "first-run": firstRun, refusal }[process.argv[2]]();
const [width, height] = [COLUMNS * CELL + 2 * MARGIN, lines.length * LINE + 2 * MARGIN];
console.log(`<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">
<rect width="100%" height="100%" rx="8" fill="#161b22"/>
<g font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="14" fill="#e6edf3">
${lines.map(draw).join("\n")}
</g>
</svg>`);
