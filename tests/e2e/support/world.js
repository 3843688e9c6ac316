// The test's side of fixtures/world/world.mjs.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";

import { fixture, node } from "./environment.js";
import { lines } from "./user.js";

/** From here on, `user` trusts the world's certificate. Its `wrap` runs a command in there. */
export async function startWorld(user) {
    const folder = user.folder("world");
    const apart = ["unshare", "--map-current-user", "--keep-caps", "--net", "--mount"];
    const world = user.spawn([node, fixture("world/world.mjs"), folder], {
        wrap: apart,
    });
    await Promise.race([once(world.stdout, "data"), world.ended()]);
    assert.equal(world.exitCode, null, world.errors);
    for (const name of ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE"])
        user.env[name] = path.join(folder, "cert.pem");

    /** The distinct lines that were added since the last call. */
    function take(name) {
        const text = fs.readFileSync(path.join(folder, name), "utf8");
        fs.truncateSync(path.join(folder, name));
        return [...new Set(lines(text))];
    }

    const enter = [`--target=${world.pid}`, "--user", "--net", "--mount", "--preserve-credentials"];
    return {
        wrap: ["nsenter", ...enter, "env", `--chdir=${user.project}`],
        takeQueries: () => take("queries"),
        takeArrivals: () => take("arrivals"),
    };
}
