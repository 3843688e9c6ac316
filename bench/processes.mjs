// What processes cost in memory.
import { spawnSync } from "node:child_process";
import fs from "node:fs";

const proc = (pid, file) => fs.readFileSync(`/proc/${pid}/${file}`, "utf8");
const childrenOf = (pid) => proc(pid, `task/${pid}/children`).split(" ").filter(Boolean);
const ownSize = (pid) => proc(pid, "smaps_rollup").match(/^Pss: *(\d+)/m)[1] / 1024;
const isServer = (pid) => proc(pid, "cmdline").split("\0")[0].endsWith("node");

/** The proportional set size in MiB of a process and all below it, less the server's. */
export function sizeInFront(pid) {
    const below = childrenOf(pid).filter((child) => !isServer(child));
    return below.reduce((sum, child) => sum + sizeInFront(child), ownSize(pid));
}

/** Runs a command, and returns the peak resident size in MiB of its largest process. */
export function peakOf(command, { cwd, env }, statuses = [0]) {
    const options = { cwd, env, encoding: "utf8", stdio: ["ignore", "ignore", "pipe"] };
    const { status, stderr } = spawnSync("time", ["--format=%M", ...command], options);
    if (!statuses.includes(status)) throw new Error(`${command.join(" ")} failed: ${stderr}`);
    return stderr.match(/(\d+)\n$/)[1] / 1024;
}
