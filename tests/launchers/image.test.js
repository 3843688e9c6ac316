// A real server, in an image made from Debian's packages, behind a real registry. The file starts
// itself again as an ordinary user, in a network with no way out.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { Client } from "../e2e/support/client.js";
import { add, assertStopped, flipByte, share, stored } from "../e2e/support/code.js";
import { binary } from "../e2e/support/environment.js";
import { writeFiles } from "../e2e/support/files.js";
import { ARCHITECTURE, Registry, copyPackage, layer } from "../e2e/support/images.js";
import { User } from "../e2e/support/user.js";
import { until } from "../e2e/support/wait.js";

const SERVER = "@modelcontextprotocol/server-filesystem";
const REGISTRY = "localhost:5000";
const APART = [
    ...["--map-user=1000", "--map-group=1000", "--keep-caps", "--net", "--mount"],
    ...["--pid", "--mount-proc", "--kill-child", "sh", "-c"],
    'PATH=$PATH:/usr/sbin ip link set lo up && exec setpriv --ambient-caps=-all "$@"',
    "sh",
];

/** Answers `initialize` and `tools/list`, and any call with its C library's name. */
const MUSL_SERVER = String.raw`
#include <stdio.h>
#include <string.h>
int main(void) {
    for (char line[4096], *id; fgets(line, sizeof line, stdin); fflush(stdout))
        if ((id = strstr(line, "\"id\":")))
            printf("{\"jsonrpc\":\"2.0\",%.*s,%s}\n", (int)strcspn(id, ",}"), id,
                strstr(line, "\"initialize\"") ? "\"result\":{\"protocolVersion\":\"2025-11-25\",\"capabilities\":{\"tools\":{}},\"serverInfo\":{\"name\":\"musl\",\"version\":\"1\"}}"
                : strstr(line, "tools/list") ? "\"result\":{\"tools\":[{\"name\":\"say\",\"inputSchema\":{\"type\":\"object\"}}]}"
                : strstr(line, "tools/call") ? "\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"musl\"}]}"
                : "\"error\":{\"code\":-32601,\"message\":\"no such method\"}");
}`;

const shell = (line, cwd) => execFileSync("sh", ["-c", line], { cwd, encoding: "utf8" });

/** The files of installed packages, and of all that they depend on, with links and modes as they are. */
function copyDebian(folder, names) {
    const packages = shell(`apt-cache depends --recurse --installed --important ${names}`);
    const listed = shell(`dpkg --listfiles ${packages.match(/^\w\S*/gm).join(" ")} 2>&1 || true`);
    const files = listed
        .match(/^\/.+/gm)
        .filter((file) => file !== "/." && fs.lstatSync(file, { throwIfNoEntry: false }))
        .filter((file) => !/^\/usr\/(include|share\/(doc|man|locale))\//.test(file))
        .map((file) => path.join(fs.realpathSync(path.dirname(file)), path.basename(file)));
    const copy = `tar -c --no-recursion --ignore-failed-read -T - 2>/dev/null | tar -xp`;
    execFileSync("sh", ["-c", copy], { cwd: folder, input: [...new Set(files)].sort().join("\n") });
}

async function startRegistry(t, user) {
    const rootdirectory = user.folder("registry");
    const settings = { version: "0.1", storage: { filesystem: { rootdirectory } }, http: { addr: REGISTRY } };
    writeFiles(user.root, { "registry.yml": settings });
    const registry = spawn("docker-registry", ["serve", `${user.root}/registry.yml`], { stdio: "ignore" });
    t.after(() => registry.kill());
    await until("the registry", () => spawnSync("curl", ["-sf", `${REGISTRY}/v2/`]).status === 0);

    // In Docker's own formats, as most public images are.
    const staging = await new Registry().listen();
    return async (name, layers, config) => {
        staging.publish("latest", layers, config, ["s390x", ARCHITECTURE]);
        const flags = "--quiet --all --format=v2s2 --src-tls-verify=false --dest-tls-verify=false";
        const places = [staging.host, REGISTRY].map((host) => `docker://${host}/${name}`);
        await user.exec(["skopeo", "--insecure-policy", "copy", ...flags.split(" "), ...places]);
    };
}

/** As user.run(), whose patience a large image can outlast. */
const runLong = (user, args) =>
    execFileSync(binary, args, { cwd: user.project, env: user.env, stdio: "pipe" });

async function call(user, name, args) {
    const client = new Client(user, "tiny");
    assert.equal((await client.open()).error, undefined);
    const { result } = await client.call(name, args);
    await client.close();
    return result.content[0].text;
}

async function tryDebian(t, user, push) {
    const system = layer({}, { finish: (folder) => copyDebian(folder, "nodejs base-files login") });
    const server = layer({}, { finish: (folder) => copyPackage(folder, SERVER) });
    const Entrypoint = ["node", `node_modules/${SERVER}/dist/index.js`];
    await push("files", [system, server], { Entrypoint, WorkingDir: "/app" });
    const mount = `type=bind,src=${user.folder("home/project/notes")},dst=/projects/notes`;
    const args = ["run", "-i", "--rm", "--mount", mount, `${REGISTRY}/files`, "/projects"];
    writeFiles(user.project, { ".mcp.json": { mcpServers: { tiny: { command: "docker", args } } } });
    runLong(user, ["init", "--yes"]);
    await call(user, "write_file", { path: "/projects/notes/a.txt", content: "Water the plants." });
    assert.equal(fs.readFileSync(`${user.project}/notes/a.txt`, "utf8"), "Water the plants.");

    flipByte(stored(user, user.pin("tiny").code.frozen.digest, `root/app/${Entrypoint[1]}`));
    await assertStopped(user, /index.js has changed/);

    const before = user.pinText("tiny");
    await push("files", [system, server, layer({ "app/NEWS": "" })], { Entrypoint, WorkingDir: "/app" });
    runLong(user, ["approve", "tiny", "--update", "--yes"]);
    assert.notEqual(user.pinText("tiny"), before);

    const teammate = new User(t);
    writeFiles(teammate.project, { "notes/b.txt": "Feed the cat." });
    share(user, teammate);
    runLong(teammate, ["install", "--yes"]);
    assert.equal(teammate.pinText("tiny"), user.pinText("tiny"));
    assert.equal(await call(teammate, "read_text_file", { path: "/projects/notes/b.txt" }), "Feed the cat.");
}

async function tryMusl(user, push) {
    const finish = (folder) => shell("musl-gcc server.c -o server && mkdir lib && cp -L /lib/ld-musl-* lib", folder);
    await push("musl", [layer({ "server.c": MUSL_SERVER }, { finish })], { Cmd: ["/server"] });
    await add(user, ["podman", "run", "-i", `${REGISTRY}/musl`]);
    assert.equal(await call(user, "say"), "musl");
}

if (process.argv.includes("--apart")) {
    test("docker run", async (t) => {
        const user = new User(t);
        const push = await startRegistry(t, user);
        await t.test("Debian's Node and a real server", (t) => tryDebian(t, user, push));
        await t.test("an image with only musl", (t) => tryMusl(new User(t), push));
    });
} else {
    test("images are pinned, called, checked, updated and installed", () => {
        const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
        const again = [process.execPath, fileURLToPath(import.meta.url), "--apart"];
        const { status, stdout, stderr } = spawnSync("unshare", [...APART, ...again], { env, encoding: "utf8" });
        assert.equal(status, 0, stdout + stderr);
    });
}
