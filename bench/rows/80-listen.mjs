// mcp-proxy checks nothing, so the gate is spared its listing. It still decides and records.
import { CALLS, bothFronts } from "../http.mjs";

export const title = `${CALLS} calls by --listen, --recheck 1h`;
export const against = "through mcp-proxy";
export const target = 1 / 3;
export const samples = 25;

export async function prepare(bench, settings = ["--recheck", "1h"]) {
    const { ours, theirs } = await bothFronts(bench, bench.filesystemServer(), settings);
    return { measured: () => ours.calls(), baseline: () => theirs.calls() };
}
