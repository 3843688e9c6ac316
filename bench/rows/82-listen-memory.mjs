// Every process but the server's own, with one session that is being used.
import { bothFronts } from "../http.mjs";

export const title = "memory of --listen, in use";
export const against = "mcp-proxy";
export const unit = "MiB";
export const target = 0.1;
export const samples = 5;

export async function prepare(bench) {
    const { ours, theirs } = await bothFronts(bench, bench.filesystemServer(), []);
    const weigh = (front) => () => front.calls().then(() => front.memory());
    return { measured: weigh(ours), baseline: weigh(theirs) };
}
