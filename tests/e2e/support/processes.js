// What /proc says of pinlatch's own processes.
import fs from "node:fs";

/** Empty for a process that has ended, as any may between two looks. */
export function proc(pid, name) {
    try {
        return fs.readFileSync(`/proc/${pid}/${name}`, "utf8");
    } catch (error) {
        if (["ENOENT", "ESRCH"].includes(error.code)) return "";
        throw error;
    }
}

export const childrenOf = (pid) => proc(pid, `task/${pid}/children`).split(" ").filter(Boolean);

export const descendants = (pid) =>
    childrenOf(pid).flatMap((child) => [child, ...descendants(child)]);

export const statusNumber = (pid, key) =>
    Number(proc(pid, "status").match(RegExp(`^${key}:\\s*(\\d+)`, "m"))[1]);

/** The role of a worker, or undefined for any other process. */
export const roleOf = (pid) => proc(pid, "cmdline").match(/^pinlatch-([a-z]+)\0$/)?.[1];

/** The descendants of `pid` that are our own: its workers, and forks of itself. */
export function forksOf(pid) {
    const children = childrenOf(pid).map(Number);
    const forks = children.filter(
        (child) => roleOf(child) || proc(child, "cmdline") === proc(pid, "cmdline"),
    );
    return forks.flatMap((fork) => [fork, ...forksOf(fork)]);
}

/** Those of them that are under a seccomp filter of their own. */
export function confinedForksOf(pid) {
    const filters = (process) => statusNumber(process, "Seccomp_filters");
    return forksOf(pid).filter((child) => filters(child) > filters(pid));
}
