// usage: node bench/run.mjs [PART OF A ROW'S FILE NAME]...
//
// Prints one table, and exits 1 if a target is missed. Each file in rows/ exports a row, or a list of
// them as `rows`:
//
//   title, against   what is timed, and its baseline, in words
//   target           the largest ratio that is acceptable, if there is one
//   samples          how many of each to time
//   unit             if there is one, nothing is timed: each function resolves to a figure in it
//   prepare(bench)   resolves to { measured, baseline }: two functions that each do the thing once
import fs from "node:fs";

import { Bench } from "./bench.mjs";

const median = (times) => times.sort((a, b) => a - b)[times.length >> 1];

// The sides take turns, so that whatever else the machine does falls on both alike.
async function medians(sides, samples, unit) {
    const times = sides.map(() => []);
    const warmUp = Math.ceil(samples / 4);
    for (let round = -warmUp; round < samples; round++) {
        for (const [index, side] of sides.entries()) {
            const start = performance.now();
            const figure = await side();
            if (round >= 0) times[index].push(unit ? figure : performance.now() - start);
        }
    }
    return times.map(median);
}

async function measure(bench, { title, against, target, samples, unit, prepare }) {
    const { measured, baseline } = await prepare(bench);
    const [ours, theirs] = await medians([measured, baseline], samples, unit);
    await bench.closeAll();
    const ratio = ours / theirs;
    const missed = ratio > (target ?? Infinity);
    if (missed) process.exitCode = 1;
    const verdict = target ? `${target.toFixed(2)} ${missed ? "MISSED" : "met"}` : "";
    const shown = (figure) => (unit ? `${figure.toFixed(1)} ${unit}` : figure.toFixed(3));
    return [title, shown(ours), against, shown(theirs), ratio.toFixed(2), verdict];
}

function failure({ title, against }, error) {
    console.error(`${title}: ${error.message}`);
    process.exitCode = 1;
    return [title, "", against, "", "", "NOT RUN"];
}

function printTable(table, isNumeric) {
    const widths = table[0].map((_, at) => Math.max(...table.map((row) => row[at].length)));
    const pad = (cell, at) => (isNumeric(at) ? cell.padStart(widths[at]) : cell.padEnd(widths[at]));
    for (const row of table) console.log(row.map(pad).join("  ").trimEnd());
}

const folder = new URL("rows/", import.meta.url);
const wanted = process.argv.slice(2);
const bench = new Bench();
await bench.useLocalRegistry();
const table = [["median of", "ms", "baseline", "ms", "ratio", "target"]];
for (const file of fs.readdirSync(folder).sort()) {
    if (wanted.length && !wanted.some((part) => file.includes(part))) continue;
    const found = await import(new URL(file, folder));
    for (const row of found.rows ?? [found])
        table.push(await measure(bench, row).catch((error) => failure(row, error)));
}
await bench.closeAll();
printTable(table, (column) => [1, 3, 4].includes(column));
