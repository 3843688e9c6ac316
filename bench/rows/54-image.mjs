// Every file of an image is hashed before each start, so the time grows with the image.
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

import { FILESYSTEM_SERVER } from "../../examples/demo/playground.mjs";
import { node } from "../../tests/e2e/support/environment.js";
import { Registry, copyPackage, copyProgram, layer } from "../../tests/e2e/support/images.js";

const SIZE = 200e6;
const USUAL_FILE = 30e3;

export const title = "time to `initialize`, from a 200 MB image";
export const against = "its server alone";
export const samples = 9;

/** This machine's Node and the server, and then files of a usual size in a distribution's place. */
function fill(folder) {
    copyProgram(folder, node, "usr/bin/node");
    copyPackage(folder, FILESYSTEM_SERVER);
    const names = fs.readdirSync(folder, { recursive: true });
    let size = names.reduce((sum, name) => sum + fs.statSync(path.join(folder, name)).size, 0);
    for (let count = 0; size < SIZE; count++, size += USUAL_FILE) {
        const place = path.join(folder, `usr/share/${count % 200}`);
        fs.mkdirSync(place, { recursive: true });
        fs.writeFileSync(path.join(place, String(count)), randomBytes(USUAL_FILE));
    }
}

export async function prepare(bench) {
    const [, script, notes] = bench.filesystemServer().command;
    const registry = await new Registry().listen();
    const Entrypoint = ["node", `/app/node_modules/${FILESYSTEM_SERVER}/dist/index.js`];
    registry.publish("latest", [layer({}, { finish: fill })], { Entrypoint });
    const image = `${registry.host}/files`;
    const command = ["docker", "run", "-i", "-v", `${notes}:/notes:ro`, image, "/notes"];
    const gated = await bench.gated({ command, grants: [] });
    registry.close();
    return { measured: () => bench.open(gated), baseline: () => bench.open([node, script, notes]) };
}
