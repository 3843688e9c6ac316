// Looks through all that a running sandbox holds. The trial has the rights for that, as it owns the
// namespace in which the sandbox's were made.
import fs from "node:fs";

const BLOCK = Buffer.alloc(16 << 20);
const SYSTEM = ["proc", "sys", "usr", "dev"];

const namespaceOf = (pid) => fs.readlinkSync(`/proc/${pid}/ns/pid`);

function* memoryOf(pid, overlap) {
    const fd = fs.openSync(`/proc/${pid}/mem`);
    const maps = fs.readFileSync(`/proc/${pid}/maps`, "utf8");
    for (const [, from, to] of maps.matchAll(/^(\w+)-(\w+) rw/gm)) {
        const end = BigInt(`0x${to}`);
        for (let at = BigInt(`0x${from}`); at < end; at += BigInt(BLOCK.length - overlap)) {
            const size = Math.min(BLOCK.length, Number(end - at));
            try {
                yield BLOCK.subarray(0, fs.readSync(fd, BLOCK, 0, size, at));
            } catch (error) {
                if (error.code !== "EIO") throw error; // it has been unmapped since
            }
        }
    }
    fs.closeSync(fd);
}

function* filesIn(folder, skipped = []) {
    for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
        const file = `${folder}/${entry.name}`;
        if (entry.isDirectory() && !skipped.includes(entry.name)) yield* filesIn(file);
        else if (entry.isFile()) yield fs.readFileSync(file);
    }
}

/** Which of "environment", "files" and "memory" hold `text`. */
export function searchSandbox(text) {
    const pids = fs
        .readdirSync("/proc")
        .filter((pid) => /^\d+$/.test(pid) && fs.existsSync(`/proc/${pid}/ns/pid`))
        .filter((pid) => namespaceOf(pid) !== namespaceOf("self"));
    const places = {
        environment: pids.map((pid) => [fs.readFileSync(`/proc/${pid}/environ`)].values()),
        files: [filesIn(`/proc/${pids.at(-1)}/root`, SYSTEM)],
        memory: pids.map((pid) => memoryOf(pid, 2 * text.length)),
    };
    const holds = (bytes) => bytes.includes(text) || bytes.includes(text, 0, "utf16le");
    return Object.keys(places).filter((place) => places[place].some((each) => each.some(holds)));
}
