// What a first run may ask of its user, measured on all that a terminal was sent.
import assert from "node:assert/strict";

const ESCAPE = "\x1b";
const PROGRESS = RegExp(`[^\\n]*\\r${ESCAPE}\\[K`, "g");
const COLOUR = RegExp(`${ESCAPE}\\[[\\d;]*m`, "g");

/** The ending of each question that pinlatch can ask. */
export const QUESTION = /(\[y\/N\]|\[[Qq]\]uarantine\?) /;

/** The lines that stay on the screen. A line of progress is written over. */
export const shownLines = (sent) =>
    sent.replaceAll("\r\n", "\n").replace(PROGRESS, "").replace(COLOUR, "").trimEnd().split("\n");

/** Two questions, apart from those about a quarantine, and `most` lines of 100 columns. */
export function assertBrief(sent, most) {
    const lines = shownLines(sent);
    const screen = lines.join("\n");
    const questions = lines.filter((line) => /\[y\/N\] /.test(line) && !line.startsWith("Waive "));
    assert.equal(questions.length, 2, screen);
    assert.ok(lines.length <= most, `${lines.length} lines:\n${screen}`);
    for (const line of lines) assert.ok([...line].length <= 100, line);
    return lines;
}
