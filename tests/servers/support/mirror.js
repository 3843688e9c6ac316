// An npm registry and a Python index, on loopback, that have only what is locked for some servers.
// So an entry can say "@latest", as its README does, and still gets the same files each time.
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";

import { lockedReleases, manifestOf, wheelFragment } from "./packages.js";

const byVersion = (a, b) => a.version.localeCompare(b.version, "en", { numeric: true });

async function packument(releases, fileUrl) {
    const versions = {};
    for (const release of releases) {
        const dist = { tarball: fileUrl(release), integrity: release.hash };
        versions[release.version] = { ...(await manifestOf(release)), dist };
    }
    const latest = releases.toSorted(byVersion).at(-1);
    return JSON.stringify({ name: latest.name, "dist-tags": { latest: latest.version }, versions });
}

function projectPage(releases, fileUrl) {
    const link = (one) => `<a href="${fileUrl(one)}${wheelFragment(one.hash)}">${one.release}</a>`;
    return releases.map(link).join("\n");
}

/** Resolves to the variables that make npm and uv use the mirror. */
export async function startMirror(...rows) {
    const [npm, pypi] = ["npm", "pypi"].map((registry) => lockedReleases(registry, rows));
    const locked = { npm, simple: pypi, files: [...npm, ...pypi] };
    const fileName = ({ release }) => (release.endsWith(".whl") ? release : `${release}.tgz`);
    const fileUrl = (one) => `${url}/files/${fileName(one)}`;

    const server = http.createServer(async (request, response) => {
        const [, kind, name] = decodeURIComponent(request.url).match(/^\/(\w*)\/?(.*?)\/?$/);
        const key = (one) => (kind === "files" ? fileName(one) : one.name);
        const found = (locked[kind] ?? []).filter((one) => key(one) === name);
        const send = (type, body) => response.setHeader("content-type", type).end(body);
        if (!found.length) response.writeHead(404).end();
        else if (kind === "npm") send("application/json", await packument(found, fileUrl));
        else if (kind === "simple") send("text/html", projectPage(found, fileUrl));
        else send("application/octet-stream", fs.readFileSync(found[0].file));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    server.unref(); // whoever uses it waits for a program of its own
    const url = `http://127.0.0.1:${server.address().port}`;
    return { npm_config_registry: `${url}/npm/`, UV_DEFAULT_INDEX: `${url}/simple/` };
}
