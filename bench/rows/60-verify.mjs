// The stored tree gets one file too many, so the gate hashes it all, refuses and starts nothing.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

export const title = "verifying the filesystem server's node_modules";
export const against = "sha256sum";
export const target = 0.5;
export const samples = 21;

export async function prepare(bench) {
    const { cwd, env } = bench;
    const [program, ...args] = await bench.gated(bench.filesystemServer());
    const pin = JSON.parse(fs.readFileSync(path.join(cwd, ".pinlatch", `${args.at(-1)}.json`)));
    const entry = path.join(
        bench.home,
        ".local/state/pinlatch/store",
        pin.code.frozen.digest.value,
    );
    const sums = ["tree", "-type", "f", "-exec", "sha256sum", "{}", "+"];
    fs.writeFileSync(path.join(entry, "tree/extra"), "");
    return {
        measured: () =>
            assert.match(String(spawnSync(program, args, { cwd, env }).stderr), /extra is new/),
        baseline: () =>
            assert.equal(spawnSync("find", sums, { cwd: entry, stdio: "ignore" }).status, 0),
    };
}
