// What Claude Code waits for before each shell command.
import { execFileSync } from "node:child_process";

import { binary } from "../../examples/demo/playground.mjs";

export const title = "the hook, on an ordinary command";
export const against = "a hook that is `cat`";
export const target = 3;
export const samples = 61;

export function prepare({ cwd, env }) {
    const input = JSON.stringify({
        hook_event_name: "PreToolUse",
        cwd,
        tool_name: "Bash",
        tool_input: { command: "git status && python3 build.py 2>&1 | tail -5 >out.txt" },
    });
    const hook = (line) => () => execFileSync("sh", ["-c", line, binary], { cwd, env, input });
    return { measured: hook('"$0" hook claude-code || exit 2'), baseline: hook("cat || exit 2") };
}
