// mcp-proxy checks nothing, so under --recheck the gate is spared its listing. It still decides and
// records. A server that does no work shows what each front costs, and a real one what a user gains.
import { CALLS, bothFronts } from "../http.mjs";

const RECHECK = ["--recheck", "1h"];
const idle = (bench) => bench.wideServer(14, "steady");
const real = (bench) => bench.filesystemServer();

export const rows = [
    [`${CALLS} calls by --listen, --recheck 1h, idle server`, idle, RECHECK, 1 / 3],
    ["  the filesystem server", real, RECHECK, 1 / 3],
    ["  the filesystem server, each call checked", real, []],
].map(([title, server, settings, target]) => ({
    title,
    against: "through mcp-proxy",
    target,
    samples: 61,
    async prepare(bench) {
        const { ours, theirs } = await bothFronts(bench, server(bench), settings);
        return { measured: () => ours.calls(), baseline: () => theirs.calls() };
    },
}));
