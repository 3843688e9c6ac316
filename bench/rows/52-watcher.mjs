// The watcher is asked before each open and stat. A start is full of those, and so is a search.
import fs from "node:fs";
import path from "node:path";

const against = "the same with no watcher";
const unwatched = (command) => ["env", "PINLATCH_NO_WATCHER=1", ...command];
const watched = (command) => ["env", "PINLATCH_NO_WATCHER=", ...command];

async function start(bench) {
    const gated = await bench.gated(bench.filesystemServer());
    return {
        measured: () => bench.open(watched(gated)),
        baseline: () => bench.open(unwatched(gated)),
    };
}

async function search(bench) {
    const server = bench.filesystemServer();
    const tree = path.join(server.command.at(-1), "tree");
    for (let folder = 0; folder < 200; folder++) {
        fs.mkdirSync(path.join(tree, `${folder}`), { recursive: true });
        for (let file = 0; file < 100; file++)
            fs.writeFileSync(path.join(tree, `${folder}`, `${file}.txt`), "");
    }
    const gated = await bench.gated(server);
    const [ours, theirs] = [await bench.open(watched(gated)), await bench.open(unwatched(gated))];
    const call = { name: "search_files", arguments: { path: tree, pattern: "**/7/7.txt" } };
    return { measured: () => ours.call(call), baseline: () => theirs.call(call) };
}

export const rows = [
    { title: "start the filesystem server", against, target: 1.15, samples: 15, prepare: start },
    { title: "search 20,000 files", against, target: 1.25, samples: 5, prepare: search },
];
