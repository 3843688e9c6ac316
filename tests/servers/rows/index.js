// A row is one server:
//
//   name, registry, package, version
//   entry     for the client's config, as the server's README has it; or a function of the user
//   routes    its mock hosts: see support/network.js
//   prepare   makes the user's files and starts their services
//   before    uses the server without pinlatch, before `init`
//   prove     calls its main tool through the gate, and checks the effect
//   secret    whether its recipe keeps the key out of the sandbox, which is then searched for it
//   readOnly  whether `--request read-only` "allows" or "refuses" that call
//   sample    whether CI runs it
import assert from "node:assert/strict";

import browsers from "./browsers.js";
import databases from "./databases.js";
import hosted from "./hosted.js";
import local from "./local.js";

export const ROWS = [...local, ...databases, ...browsers, ...hosted];

/** The rows of these names, or with none, all. The name "sample" stands for CI's. */
export function chooseRows(names) {
    const isNamed = (row, name) => (name === "sample" ? row.sample : row.name === name);
    for (const name of names)
        assert.ok(
            ROWS.some((row) => isNamed(row, name)),
            `no server is named ${name}`,
        );
    return ROWS.filter((row) => !names.length || names.some((name) => isNamed(row, name)));
}
