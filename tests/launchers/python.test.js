// A real server, mcp-server-time, through each of Python's launchers: pinned, called, refused after
// one byte changes, updated, and installed by a second user. It only ever runs in its sandbox, with
// no network, and its packages come from mirrors on loopback.
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import fs from "node:fs";
import { describe, test } from "node:test";
import { promisify } from "node:util";

import { Client } from "../e2e/support/client.js";
import { assertStopped, flipByte, share, stored } from "../e2e/support/code.js";
import { writeFiles } from "../e2e/support/files.js";
import { Repository } from "../e2e/support/repository.js";
import { User } from "../e2e/support/user.js";
import { startMirror } from "../servers/support/mirror.js";
import { lockedReleases } from "../servers/support/packages.js";
import { RELEASES } from "./releases.js";
import { run } from "./run.js";

const NAME = "mcp-server-time";
const START = "from mcp_server_time import main\nmain()\n";

const BACKEND = `import os, shutil
def build_wheel(folder, config_settings=None, metadata_directory=None):
    name = next(n for n in os.listdir("wheel") if "-" in n).replace(".dist-info", "-py3-none-any.whl")
    shutil.move(shutil.make_archive("built", "zip", "wheel"), os.path.join(folder, name))
    return name
`;

/** Makes the release's source the newest commit of the user's repository. */
function commit(user, release) {
    const { file } = lockedReleases("pypi", [release]).find(({ name }) => name === NAME);
    user.repository ??= new Repository(user.folder("repository"));
    const wheel = `${user.repository.folder}/wheel`;
    fs.rmSync(wheel, { recursive: true, force: true });
    execFileSync("python3", ["-m", "zipfile", "--extract", file, wheel]);
    user.repository.commit({
        "backend.py": BACKEND,
        "pyproject.toml":
            '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    });
}

// `prepare` is what the server's author does for each release.
const LAUNCHERS = {
    uvx: { command: () => `uvx ${NAME}` },
    "pipx run": { command: () => `pipx run ${NAME}` },
    "uv run --with": { command: () => `uv run --with ${NAME} python -m mcp_server_time` },
    "uv run, a script": {
        command: () => "uv run app/main.py",
        prepare: (user) =>
            writeFiles(user.project, {
                "app/main.py": `# /// script\n# dependencies = ["${NAME}"]\n# ///\n${START}`,
            }),
    },
    "uv run, a project": {
        command: () => "uv --directory app run main.py",
        prepare(user) {
            const project = `name = "app"\nversion = "1"\ndependencies = ["${NAME}"]\n`;
            const linux = `environments = ["sys_platform == 'linux' and python_version == '3.11'"]\n`;
            writeFiles(user.project, {
                "app/pyproject.toml": `[project]\n${project}[tool.uv]\n${linux}`,
                "app/main.py": START,
            });
            const options = { cwd: `${user.project}/app`, env: user.env };
            return promisify(execFile)("uv", ["lock", "--upgrade", "--no-build"], options);
        },
    },
    "uvx --from git+": {
        command: ({ repository }) => `uvx --from git+${repository.url} ${NAME}`,
        prepare: commit,
    },
};

async function assertWorks(user, { version }) {
    const client = new Client(user, "tiny");
    assert.equal((await client.open()).error, undefined);
    const noon = { source_timezone: "UTC", time: "12:00", target_timezone: "Asia/Tokyo" };
    const { result } = await client.call("convert_time", noon);
    await client.close();
    assert.match(result.content[0].text, /T21:00:00\+09:00/);
    assert.equal(user.pin("tiny").code.frozen.packages[NAME].version, version);
}

describe("a real Python server", { concurrency: 2 }, () => {
    for (const [title, { command, prepare }] of Object.entries(LAUNCHERS))
        test(title, async (t) => {
            const [old, newest] = RELEASES;
            const user = new User(t);
            Object.assign(user.env, await startMirror(old));
            await prepare?.(user, old);
            await run(user, "add", "tiny", "--yes", "--", ...command(user).split(" "));
            await assertWorks(user, old);

            const { digest } = user.pin("tiny").code.frozen;
            flipByte(stored(user, digest, "mcp_server_time/server.py"));
            await assertStopped(user, /server\.py has changed/);

            const mirror = await startMirror(newest);
            Object.assign(user.env, mirror);
            await prepare?.(user, newest);
            await run(user, "approve", "tiny", "--update", "--yes");
            await assertWorks(user, newest);

            const teammate = new User(t);
            Object.assign(teammate.env, mirror);
            if (fs.existsSync(`${user.project}/app`))
                fs.cpSync(`${user.project}/app`, `${teammate.project}/app`, { recursive: true });
            share(user, teammate);
            await run(teammate, "install", "--yes");
            await assertWorks(teammate, newest);
        });
});
