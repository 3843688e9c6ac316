// What `init` costs beside the installers, and how it and `install` grow with the number of skills.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

import { FILESYSTEM_SERVER, binary } from "../../examples/demo/playground.mjs";
import { writeFiles } from "../../tests/e2e/support/files.js";
import { Index } from "../../tests/e2e/support/index.js";
import { peakOf } from "../processes.mjs";

const SERVERS = 6;
const SKILLS = 200;

/** A new home and project, so that neither npm nor pinlatch has seen anything before. */
function newcomer(bench, files, env) {
    const home = fs.mkdtempSync(path.join(bench.home, "newcomer-"));
    const cwd = writeFiles(path.join(home, "project"), { ".git/HEAD": "", ...files });
    return { cwd, env: { ...bench.env, ...env, HOME: home, npm_config_cache: `${home}/.npm` } };
}

/** Packages that differ, since `init` installs one package only once. Each is the real server. */
async function publishServers(bench) {
    const index = bench.closeLater(await new Index().listen());
    const names = Array.from({ length: SERVERS }, (_, i) => `notes-${i}`);
    const about = { version: "1.0.0", dependencies: { [FILESYSTEM_SERVER]: "*" } };
    const main = `#!/usr/bin/env node\nimport "${FILESYSTEM_SERVER}/dist/index.js";\n`;
    index.publishInstalled(FILESYSTEM_SERVER);
    for (const name of names)
        index.publishNpm({ name, bin: { [name]: "main.mjs" }, ...about }, { "main.mjs": main });
    return { names, env: index.env };
}

const firstRun = {
    title: `init: ${SERVERS} npx servers`,
    against: "npx starts each once",
    target: 1.5,
    samples: 1,
    async prepare(bench) {
        const { names, env } = await publishServers(bench);
        const args = (name) => ["-y", name, bench.folder(name)];
        const entries = names.map((name) => [name, { command: "npx", args: args(name) }]);
        const config = { ".mcp.json": { mcpServers: Object.fromEntries(entries) } };
        return {
            measured: () => bench.run.call(newcomer(bench, config, env), ["init", "--yes"]),
            // In one home, so that the servers share npm's cache, as a user's would.
            async baseline() {
                const place = { ...newcomer(bench, {}, env), closeLater: (session) => session };
                for (const name of names) {
                    const session = await bench.open.call(place, ["npx", ...args(name)]);
                    await session.list();
                    await session.close();
                }
            },
        };
    },
};

function skills(count) {
    const files = {};
    for (let i = 0; i < count; i++) {
        const about = `---\nname: s${i}\ndescription: Tidies notes.\n---\nRun the script.\n`;
        files[`.agents/skills/s${i}/SKILL.md`] = about;
        files[`.agents/skills/s${i}/main.sh`] = `echo ${i}\n`;
    }
    return files;
}

/** Returns a function that runs the command with an empty state, and gives its memory. */
function afresh(bench, command, count) {
    const place = newcomer(bench, skills(count));
    if (command === "install") execFileSync(binary, ["init", "--yes"], place);
    return () => {
        if (command === "init")
            fs.rmSync(path.join(place.cwd, ".pinlatch"), { recursive: true, force: true });
        const state = fs.mkdtempSync(path.join(place.env.HOME, "state-"));
        return peakOf([binary, command, "--yes", "--state", state], place);
    };
}

const growth = ["init", "install"].flatMap((command) =>
    [undefined, "MiB"].map((unit) => ({
        title: unit ? "  its memory" : `${command}: ${SKILLS} skills`,
        against: String(SKILLS / 10),
        unit,
        target: 12,
        samples: unit ? 1 : 3,
        prepare: (bench) => ({
            measured: afresh(bench, command, SKILLS),
            baseline: afresh(bench, command, SKILLS / 10),
        }),
    })),
);

export const rows = [firstRun, ...growth];
