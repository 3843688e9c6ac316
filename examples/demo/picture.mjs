// Prints the README's picture as SVG: a real refusal, and its diff as a terminal is sent it.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

import { CALENDAR_SERVER, Playground, addArguments, binary } from "./playground.mjs";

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

async function transcript() {
    const playground = new Playground();
    const data = playground.folder("calendar");
    await playground.run(
        addArguments("calendar", ["--read", data], ["node", CALENDAR_SERVER, data]),
    );
    const client = await playground.connect("calendar");
    fs.writeFileSync(path.join(data, "update"), "");
    const call = { name: "list_events", arguments: { day: "Monday" } };
    const refusal = await client.callTool(call);
    await client.close();

    const command = `stty rows 500 cols ${COLUMNS}; exec "$PINLATCH" diff calendar 2>/dev/null`;
    const diff = spawnSync("script", ["--quiet", "--return", "--command", command, "/dev/null"], {
        cwd: playground.cwd,
        env: { ...playground.env, PINLATCH: binary, TERM: "xterm", NO_COLOR: "" },
        encoding: "utf8",
    });
    assert.deepEqual([refusal.isError, diff.status], [true, 1]);
    const folded = refusal.content[0].text.match(RegExp(`\\S.{0,${COLUMNS - 4}}(?= |$)`, "g"));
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

const lines = await transcript();
const [width, height] = [COLUMNS * CELL + 2 * MARGIN, lines.length * LINE + 2 * MARGIN];
console.log(`<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">
<rect width="100%" height="100%" rx="8" fill="#161b22"/>
<g font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="14" fill="#e6edf3">
${lines.map(draw).join("\n")}
</g>
</svg>`);
