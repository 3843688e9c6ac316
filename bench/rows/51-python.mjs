// uvx has its environment in its cache, compiled by the first start, and an index on loopback.
import { source } from "../../tests/e2e/support/environment.js";
import { chooseRows } from "../../tests/servers/rows/index.js";
import { startMirror } from "../../tests/servers/support/mirror.js";
import { fetchPackages } from "../../tests/servers/support/packages.js";

export const title = "time to `initialize`, a frozen Python server";
export const against = "a warm uvx, no gate";
export const target = 1;
export const samples = 9;

export async function prepare(bench) {
    const [row] = chooseRows(["time"]);
    await fetchPackages([row]);
    bench.env.UV_DEFAULT_INDEX = (await startMirror(row)).UV_DEFAULT_INDEX;
    bench.env.PATH += `:${source("build-tools/uv/bin")}`;
    const command = ["uvx", row.package];
    const gated = await bench.gated({ command, grants: [] });
    return { measured: () => bench.open(gated), baseline: () => bench.open(command) };
}
