// The locked packages: making the locks, and fetching what they list. Nothing here runs a package,
// and nothing else in this folder reaches the user's registries.
//
// A line of a lock is "RELEASE HASH SERVER,SERVER...". An npm release is NAME@VERSION, and a PyPI
// release is the name of a wheel.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { promisify } from "node:util";

import { source } from "../../e2e/support/environment.js";

/** Native code is locked for this platform alone. */
export const PLATFORM = { cpu: "x64", python: "3.11" };

const CACHE = source("build-tools/servers");
const NPM_CACHE = source("build-tools/npm-cache");
const WHEELS = path.join(CACHE, "wheels");

const lockPath = (registry) => source(`tests/servers/${registry}.lock`);
const readJson = (file) => JSON.parse(fs.readFileSync(file, "utf8"));

async function run(program, args, cwd) {
    return (await promisify(execFile)(program, args, { cwd, maxBuffer: Infinity })).stdout;
}

const NPM_FLAGS = [
    `--cache=${NPM_CACHE}`,
    "--ignore-scripts",
    "--no-audit",
    "--no-update-notifier",
];
const npm = (args, cwd) => run("npm", [...args, ...NPM_FLAGS], cwd);

const PIP_FLAGS = ["--quiet", "--only-binary=:all:", `--cache-dir=${CACHE}/pip`];
const pipDownload = (args, cwd) =>
    run("python3", ["-m", "pip", "download", ...PIP_FLAGS, ...args], cwd);

function hashOf(file, algorithm) {
    return `${algorithm}-${createHash(algorithm).update(fs.readFileSync(file)).digest("base64")}`;
}

function splitHash(hash) {
    const [algorithm, digest] = hash.split("-");
    return { algorithm, hex: Buffer.from(digest, "base64").toString("hex") };
}

async function inScratchFolder(work) {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), "pinlatch-lock-"));
    return work(folder).finally(() => fs.rmSync(folder, { recursive: true }));
}

const allows = (list, value) =>
    !list ||
    [list].flat().some((item) => (item[0] === "!" ? item !== `!${value}` : item === value));

// `resolve` gives a row's releases as [release, hash], `describe` says what a release is and where
// its file is kept, and `download` puts files there.
const REGISTRIES = {
    npm: {
        async resolve(row, folder) {
            fs.writeFileSync(path.join(folder, "package.json"), "{}");
            await npm(["install", "--package-lock-only", `${row.package}@${row.version}`], folder);
            return Object.entries(readJson(path.join(folder, "package-lock.json")).packages)
                .filter(([, { integrity, inBundle }]) => integrity && !inBundle)
                .filter(([, { os, cpu }]) => allows(os, "linux") && allows(cpu, PLATFORM.cpu))
                .map(([place, { name, version, integrity }]) => [
                    `${name ?? place.split("node_modules/").at(-1)}@${version}`,
                    integrity.split(" ").at(-1),
                ]);
        },
        describe(release, hash) {
            const [, name, version] = release.match(/^(.+)@(.+)$/);
            const { algorithm, hex } = splitHash(hash);
            const parts = [algorithm, hex.slice(0, 2), hex.slice(2, 4), hex.slice(4)];
            return { name, version, file: path.join(NPM_CACHE, "_cacache/content-v2", ...parts) };
        },
        download: (releases) => npm(["cache", "add", ...releases.map(({ release }) => release)]),
    },
    pypi: {
        async resolve(row, folder) {
            await pipDownload([`${row.package}==${row.version}`], folder);
            fs.cpSync(folder, WHEELS, { recursive: true });
            return fs
                .readdirSync(folder)
                .map((wheel) => [wheel, hashOf(path.join(folder, wheel), "sha256")]);
        },
        describe(release) {
            const [name, version] = release.split("-");
            const normal = name.toLowerCase().replace(/[_.]+/g, "-");
            return { name: normal, version, file: path.join(WHEELS, release) };
        },
        // pip takes one version of a package at a time.
        async download(releases) {
            while (releases.length) {
                const round = [...new Map(releases.map((one) => [one.name, one])).values()];
                const wanted = round.map(({ name, version }) => `${name}==${version}`);
                await pipDownload(["--no-deps", `--dest=${WHEELS}`, ...wanted]);
                releases = releases.filter((one) => !round.includes(one));
            }
        },
    },
};

function readLock(registry) {
    const lines = fs.readFileSync(lockPath(registry), "utf8").split("\n").filter(Boolean);
    return lines.map((line) => {
        const [release, hash, servers] = line.split(" ");
        return { release, hash, servers: servers.split(",") };
    });
}

/** Makes `releases` all that the server `name` has in the lock. */
function writeLock(registry, name, releases) {
    const lock = new Map(readLock(registry).map((line) => [line.release, line]));
    for (const line of lock.values()) line.servers = line.servers.filter((other) => other !== name);
    for (const [release, hash] of new Map(releases)) {
        const others = lock.get(release)?.servers ?? [];
        lock.set(release, { release, hash, servers: [...others, name].sort() });
    }
    const used = [...lock.values()].filter(({ servers }) => servers.length);
    const lines = used.map(({ release, hash, servers }) => `${release} ${hash} ${servers}\n`);
    fs.writeFileSync(lockPath(registry), lines.sort().join(""));
}

export async function lock(row) {
    const releases = await inScratchFolder((folder) =>
        REGISTRIES[row.registry].resolve(row, folder),
    );
    writeLock(row.registry, row.name, releases);
    return releases.length;
}

/** What is locked for any of `rows` in `registry`, as { release, hash, name, version, file }. */
export function lockedReleases(registry, rows) {
    return readLock(registry)
        .filter(({ servers }) => rows.some(({ name }) => servers.includes(name)))
        .map((line) => ({ ...line, ...REGISTRIES[registry].describe(line.release, line.hash) }));
}

/** Downloads what the cache lacks. The installers check each hash again. */
export async function fetchPackages(rows) {
    for (const [registry, { download }] of Object.entries(REGISTRIES)) {
        const missing = lockedReleases(registry, rows).filter(({ file }) => !fs.existsSync(file));
        if (missing.length) await download(missing);
        for (const { release, hash, file } of missing)
            assert.equal(
                hashOf(file, splitHash(hash).algorithm),
                hash,
                `${release} is not as locked`,
            );
    }
}

/** The package.json of an npm release. It is kept, since it can lie at the end of a large archive. */
export async function manifestOf({ release, file }) {
    const kept = path.join(CACHE, "manifests", `${release.replace("/", "+")}.json`);
    if (!fs.existsSync(kept)) {
        const member = [
            "--wildcards",
            "--no-wildcards-match-slash",
            "--occurrence",
            "*/package.json",
        ];
        const text = await run("tar", [
            "--extract",
            "--gzip",
            "--to-stdout",
            "-f",
            file,
            ...member,
        ]);
        fs.mkdirSync(path.dirname(kept), { recursive: true });
        fs.writeFileSync(`${kept}.${process.pid}`, text.trim());
        fs.renameSync(`${kept}.${process.pid}`, kept);
    }
    return readJson(kept);
}

export const wheelFragment = (hash) => `#sha256=${splitHash(hash).hex}`;
