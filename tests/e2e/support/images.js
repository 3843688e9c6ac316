// Container images made on the spot, and a registry on loopback that serves them.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import { gzipSync } from "node:zlib";

import { installed } from "./environment.js";
import { writeFiles } from "./files.js";

const OCI = "application/vnd.oci.image";
export const ARCHITECTURE = { x64: "amd64" }[process.arch] ?? process.arch;

const digestOf = (bytes) => `sha256:${createHash("sha256").update(bytes).digest("hex")}`;

/** A layer that holds `files`, as writeFiles() takes them, and what `finish` adds to the folder. */
export function layer(files, { finish = () => {}, flags = [] } = {}) {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), "pinlatch-layer-"));
    try {
        finish(writeFiles(folder, files));
        const args = ["--create", "--sort=name", "--mtime=2020-01-01", ...flags, "."];
        const tar = execFileSync("tar", args, { cwd: folder, maxBuffer: Infinity });
        return { bytes: gzipSync(tar, { level: 1 }), id: digestOf(tar) };
    } finally {
        fs.rmSync(folder, { recursive: true });
    }
}

/** Copies one of this machine's programs to `place` in `folder`, with the libraries that it loads. */
export function copyProgram(folder, program, place) {
    const libraries = execFileSync("ldd", [program], { encoding: "utf8" }).match(/\/\S+/g);
    for (const [from, to] of [[program, place], ...libraries.map((file) => [file, file])])
        fs.cpSync(fs.realpathSync(from), path.join(folder, to));
}

/** Copies a package from tests/node_modules to the image's /app, with all that it depends on. */
export function copyPackage(folder, name) {
    const { packages } = JSON.parse(fs.readFileSync(installed("../package-lock.json"), "utf8"));
    const keys = new Set([`node_modules/${name}`]);
    for (const key of keys) {
        fs.cpSync(installed(`../${key}`), path.join(folder, "app", key), { recursive: true });
        for (const needed in packages[key].dependencies) {
            const nested = `${key}/node_modules/${needed}`;
            const found = [nested, `node_modules/${needed}`].find((each) => each in packages);
            if (found) keys.add(found);
        }
    }
}

export class Registry {
    /** The bytes of each manifest and blob, by digest. */
    blobs = new Map();
    /** "USER:PASSWORD", if it wants a login. */
    login;
    requests = [];

    #tags = new Map();
    #server = http.createServer((request, response) => this.#answer(request, response));

    async listen() {
        await once(this.#server.listen(0, "127.0.0.1"), "listening");
        this.#server.unref();
        this.host = `127.0.0.1:${this.#server.address().port}`;
        return this;
    }

    close() {
        this.#server.close().closeAllConnections();
    }

    #add(mediaType, content) {
        const bytes = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
        this.blobs.set(digestOf(bytes), bytes);
        return { mediaType, digest: digestOf(bytes), size: bytes.length };
    }

    #addDocument(kind, members) {
        const mediaType = `${OCI}.${kind}.v1+json`;
        return this.#add(mediaType, { schemaVersion: 2, mediaType, ...members });
    }

    #addImage(layers, config, architecture) {
        const platform = { os: "linux", architecture };
        const rootfs = { type: "layers", diff_ids: layers.map(({ id }) => id) };
        const manifest = this.#addDocument("manifest", {
            config: this.#add(`${OCI}.config.v1+json`, { ...platform, config, rootfs }),
            layers: layers.map(({ bytes }) => this.#add(`${OCI}.layer.v1.tar+gzip`, bytes)),
        });
        return { ...manifest, platform };
    }

    /** Points the tag at a new image, or at an index if there are several `architectures`. */
    publish(tag, layers, config, architectures = [ARCHITECTURE]) {
        const manifests = architectures.map((each) => this.#addImage(layers, config, each));
        const { digest } = manifests[1] ? this.#addDocument("index", { manifests }) : manifests[0];
        this.#tags.set(tag, digest);
        return digest;
    }

    #answer({ url, headers }, response) {
        this.requests.push(url);
        const fail = (status, code, message, more) =>
            response.writeHead(status, more).end(JSON.stringify({ errors: [{ code, message }] }));
        if (this.login && headers.authorization !== `Basic ${btoa(this.login)}`)
            return fail(401, "UNAUTHORIZED", "authentication required", {
                "www-authenticate": 'Basic realm="test"',
            });
        if (url === "/v2/") return response.end("{}");
        const [kind, name] = url.split("/").slice(-2);
        const bytes = this.blobs.get(this.#tags.get(name) ?? name);
        if (!bytes) return fail(404, "MANIFEST_UNKNOWN", "manifest unknown");
        if (kind === "manifests") response.setHeader("content-type", JSON.parse(bytes).mediaType);
        return response.end(bytes);
    }
}
