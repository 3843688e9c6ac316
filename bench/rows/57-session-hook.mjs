// Ten times the skills may cost a session's start twelve times the time and the memory.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

import { binary } from "../../examples/demo/playground.mjs";
import { peakOf } from "../processes.mjs";

const SKILLS = 200;
const made = new Map();

function sessionWith(bench, count) {
    if (made.has(count)) return made.get(count);
    const cwd = bench.folder(`session ${count}`);
    const options = { cwd, env: { ...bench.env, PINLATCH_STATE: `${cwd}-state` } };
    fs.mkdirSync(path.join(cwd, ".git"));
    for (let i = 0; i < count; i++) {
        const folder = path.join(cwd, `.claude/skills/s${i}`);
        fs.mkdirSync(folder, { recursive: true });
        const text = `---\nname: s${i}\ndescription: Counts words.\n---\nCount the words.\n`;
        fs.writeFileSync(path.join(folder, "SKILL.md"), text);
    }
    execFileSync(binary, ["init", "--yes", "--scope", "project"], options);
    fs.writeFileSync(`${cwd}/event`, JSON.stringify({ hook_event_name: "SessionStart", cwd }));
    const command = ["sh", "-c", 'exec "$0" hook claude-code <event', binary];
    made.set(count, () => peakOf(command, options));
    return made.get(count);
}

export const rows = [undefined, "MiB"].map((unit) => ({
    title: unit ? "  its memory" : `the hook, as a session starts with ${SKILLS} skills`,
    against: `${SKILLS / 10}`,
    unit,
    target: 12,
    samples: unit ? 1 : 11,
    prepare: (bench) => ({
        measured: sessionWith(bench, SKILLS),
        baseline: sessionWith(bench, SKILLS / 10),
    }),
}));
