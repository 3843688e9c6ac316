// The commands that messages suggest: finding them in the source, and running them as printed.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import { binary, source } from "./environment.js";

const sources = fs
    .readdirSync(source("src"), { recursive: true })
    .filter((file) => /\.[ch]$/.test(file))
    .map((file) => ({ file, text: fs.readFileSync(source(`src/${file}`), "utf8") }));

const NAMES = sources.flatMap(({ text }) =>
    [...text.matchAll(/struct command \w+ = \{\s*\.name = "(\w+)/g)].map((match) => match[1]),
);

/** Where a command starts: one of ours, or another program's that the reader is told to run. */
const START = RegExp(
    `(?<=^ *|[\`>]|: )pinlatch (${NAMES.join("|")}|%s|--\\w+)(?!\\w)|(?<=(run|with) \`)(?!pinlatch|%s)[a-z]+ `,
    "gm",
);

/** A comment, a character, or a run of string literals with any member that it is assigned to. */
const TOKEN = /\/\*[^]*?\*\/|'(?:\\.|[^'\\])+'|(\.\w+ =\s*)?((?:"(?:\\.|[^"\\])*"[\s\\]*)+)/g;
const SPECIFIER = /%(?:\.\*)?(?:s|zu|d)/;

const literally = (text) => text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");

function suggestionsIn(file, line) {
    return [...line.matchAll(START)].map(({ index }) => {
        const before = line.slice(0, index).split(SPECIFIER).at(-1).trimStart();
        const after = line.slice(index).trimEnd().split(SPECIFIER).map(literally).join(".*");
        return { file, line, printed: RegExp(`(?<=${literally(before)})${after}`, "y") };
    });
}

/** Each suggestion in the source. `printed` matches output at the place where its command starts. */
export const suggestions = sources.flatMap(({ file, text }) =>
    [...text.matchAll(TOKEN)]
        .filter(([, member, run]) => run && !/example|usage|description/.test(member))
        .map(([, , run]) => [...run.matchAll(/"((?:\\.|[^"\\])*)"/g)].map((match) => match[1]))
        .flatMap((parts) => parts.join("").replaceAll('\\"', '"').split("\\n"))
        .filter((line) => !/^usage: /.test(line))
        .flatMap((line) => suggestionsIn(file, line)),
);

/** The suggestions that follow() has run. */
export const followed = new Set();

/**
 * Runs the first command that `output` suggests from `near` on, in a shell, and at a terminal if
 * it may ask. `fill` replaces placeholders such as NAME, `input` is one line for its stdin, and
 * `answers` are all yes unless given. Resolves to what it printed.
 */
export async function follow(user, output, near, { fill, input, env, ...options } = {}) {
    const text = output.replace(/ ?\n {8}\| /g, " "); // a line that was too long runs on
    const from = text.indexOf(near);
    const start = [...text.matchAll(START)].find(({ index }) => from >= 0 && index >= from)?.index;
    assert.ok(start !== undefined, `no command at "${near}" in:\n${output}`);
    for (const suggestion of suggestions) {
        suggestion.printed.lastIndex = start;
        if (suggestion.printed.test(text)) followed.add(suggestion);
    }

    const end = { "`": "`", ">": "<" }[text[start - 1]] ?? "\n";
    const printed = text.slice(start).split(end)[0];
    const command = printed.replace(/\b[A-Z]{3,}\b…?/g, (word) => fill?.[word] ?? word);
    const shell = /^(pinlatch (add|allow|approve|init|install)|skopeo login|uv auth)\b/.test(command)
        ? ["script", "--quiet", "--return", "--command", command, "/dev/null"]
        : ["sh", "-c", input ? `echo '${input}' | ${command}` : command];
    const PATH = `${path.dirname(binary)}:${user.env.PATH}`;
    const ran = await user.exec(shell, {
        answers: Array(9).fill("y"),
        env: { PATH, SHELL: "/bin/sh", PAGER: "", NO_COLOR: "1", ...env },
        ...options,
    });
    return ran.output;
}
