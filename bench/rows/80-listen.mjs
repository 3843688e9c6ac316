// mcp-proxy checks nothing, so under --recheck the gate is spared its listing. It still decides and
// records. A server that does no work shows what each front costs, and a real one what a user gains.
import { CALLS, bothFronts, noFront } from "../http.mjs";

const RECHECK = ["--recheck", "1h"];
const idle = (bench) => bench.wideServer(14, "steady");
const real = (bench) => bench.filesystemServer();

export const rows = [
    [`${CALLS} calls by --listen, --recheck 1h, idle server`, idle, RECHECK, 1 / 3],
    ["  the same, each call checked", idle, []],
    ["  the filesystem server, with no front at all", real],
    ["  the filesystem server, --recheck 1h", real, RECHECK],
    ["  the filesystem server, each call checked", real, []],
].map(([title, serverOf, settings, target]) => ({
    title,
    against: "through mcp-proxy",
    target,
    samples: 61,
    async prepare(bench) {
        const server = serverOf(bench);
        const { ours, theirs } = await bothFronts(bench, server, settings);
        const measured = settings ? () => ours.calls() : await noFront(bench, server);
        return { measured, baseline: () => theirs.calls() };
    },
}));
