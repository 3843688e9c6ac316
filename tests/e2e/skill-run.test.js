// `run` behaves like the script itself, within limits.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { describe, test } from "node:test";

import { slow } from "./support/code.js";
import { assertChained } from "./support/digest.js";
import { binary, node } from "./support/environment.js";
import { writeFiles } from "./support/files.js";
import { OURS, pinnedSkill } from "./support/skill.js";
import { NO_NAMESPACES, User, lines } from "./support/user.js";

const WAITS = `import signal, sys
signal.signal(signal.SIGTERM, lambda *_: sys.exit(open("ended", "w").close()))
print("waiting", flush=True)
signal.pause()
`;

describe("what passes through", { concurrency: 2 }, () => {
    test("arguments, both outputs and the exit status", async (t) => {
        const skill = await pinnedSkill(t, {
            "main.sh": 'printf "[%s]" "$@"; echo oh >&2; exit 7\n',
            "killed.sh": "kill -KILL $$\n",
        });
        const words = ["two words", "", "--help", "--", "${HOME}", "~", "*", "é\n"];
        const { stdout, stderr } = await skill.run(["main.sh", "--", ...words], { status: 7 });
        assert.equal(stdout, words.map((word) => `[${word}]`).join(""));
        assert.equal(stderr, "oh\n");
        await skill.run(["killed.sh"], { status: 128 + 9 });
        const statuses = skill.user.records("tool.result").map((r) => r.payload.exit_status);
        assert.deepEqual(statuses, [7, 137]);
        skill.user.runs().forEach(assertChained);
    });

    test("megabytes of any bytes, in and out at once", async (t) => {
        const skill = await pinnedSkill(t, { "main.sh": "exec cat\n" });
        const bytes = randomBytes(8 << 20);
        const child = skill.user.spawn([binary, "run", "tidy"]);
        child.stdin.end(bytes);
        assert.ok(bytes.equals(await buffer(child.stdout)));
        assert.equal(await child.ended(), 0);
    });

    test("a reader that leaves ends the script, as in any pipeline", async (t) => {
        const skill = await pinnedSkill(t, { "main.sh": "exec yes\n" });
        const child = await skill.start();
        child.stdout.destroy();
        assert.equal(await child.ended(), 128 + 13);
    });

    test("a terminal gets colours, and no other sequence", slow, async (t) => {
        const script = String.raw`printf '\033[31mred\033]0;title\007\033[2J\302'; printf '\233H' >&2`;
        const { user } = await pinnedSkill(t, { "main.sh": script });
        assert.equal(await user.atTerminal(["run", "tidy"]), "\x1b[31mred?]0;title??[2J\ufffd?H");
    });

    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
        test(`${signal} asks the script to end, and seals the log`, async (t) => {
            const skill = await pinnedSkill(t, { "main.py": WAITS });
            const child = await skill.start();
            child.kill(signal);
            assert.equal(await child.ended(), signal);
            assert.ok(fs.existsSync(path.join(skill.user.project, "ended")));
            assert.equal(skill.user.records().at(-1).kind, "run.end");
        });
    }

    test("our own failures are 125", async (t) => {
        const skill = await pinnedSkill(t, { "a.sh": "echo a\n", "b.sh": "echo b\n" });
        fs.writeFileSync(path.join(skill.folder, "../outside.sh"), "echo outside\n");
        assert.equal(await skill.says(["b.sh"]), "b");
        await skill.assertRefused(/no default script.*a\.sh, b\.sh/);
        await skill.assertRefused(/not one of its pinned files/, ["../outside.sh"]);
        await skill.assertRefused(/SKILL\.md is no script/, ["SKILL.md"]);
        await skill.assertRefused(/--timeout takes a duration/, ["a.sh", "--timeout", "soon"]);
        await skill.assertRefused(/no flag -v;.*: pinlatch run tidy a\.sh -- -v x$/m, [
            "a.sh",
            "-v",
            "x",
        ]);
        await skill.assertRefused(
            /`--` is missing.*: pinlatch run tidy a\.sh --timeout 5s -- 'a b' -v$/m,
            ["--timeout=5s", "a.sh", "a b", "-v"],
        );
        await skill.assertRefused(/cannot find bash/, ["a.sh"], { env: { PATH: "/none" } });
        assert.match((await skill.user.run(["run", "absent"], { status: OURS })).stderr, /absent/);
    });

    test("a script in a package imports it, and its name is never hinted at", async (t) => {
        const script = "from scripts.words import SAID\nprint(SAID)\n";
        const skill = await pinnedSkill(t, {
            "scripts/__init__.py": "",
            "scripts/words.py": 'SAID = "tidied"\n',
            "scripts/go.py": script,
            "loose/go.py": script,
        });
        assert.equal(await skill.says(["scripts/go.py"]), "tidied");
        assert.equal(await skill.says(["scripts/go.py"], { wrap: NO_NAMESPACES }), "tidied");
        const { stderr } = await skill.run(["loose/go.py"], { status: 1 });
        assert.match(stderr, /No module named 'scripts'\n$/);
    });

    test("a script that starts an interpreter gets the user's own, or says why not", async (t) => {
        const skill = await pinnedSkill(t, {
            "node.sh": "node -p process.execPath\n",
            "node.py": 'import os\nos.system("node -p process.execPath")\n',
            "python.sh": "python3 -c 'print(1)'\n",
        });
        for (const script of ["node.sh", "node.py"])
            assert.equal(await skill.says([script]), fs.realpathSync(node));

        const shims = writeFiles(skill.user.folder("manager/shims"), { python3: "#!/bin/false\n" });
        const env = { PATH: `${shims}:${skill.user.env.PATH}` };
        await skill.run(["node.sh"], { env });
        await skill.assertRefused(/the python3 that it may run: .* failed/, ["python.sh"], { env });
    });

    test("a shim that the user has not set up is not run", async (t) => {
        const user = new User(t);
        const add = (folder, env) => {
            const asked = path.join(user.folder(folder), "asked");
            const shim = path.join(user.folder(folder), "node");
            fs.writeFileSync(shim, `#!/bin/sh\ntouch ${asked}\nexit 1\n`, { mode: 0o755 });
            const args = ["add", "s", "--dry-run", "--", shim, "-e", "0"];
            return user
                .run(args, { status: 2, env })
                .then(({ stderr }) => ({ stderr, asked: fs.existsSync(asked) }));
        };
        const PATH = `${user.folder("searched/shims")}/:${user.env.PATH}`;
        assert.ok((await add("searched/shims", { PATH })).asked);
        for (const managers of [".nodenv/shims", ".local/share/mise/shims", ".volta/bin"])
            assert.ok((await add(`home/${managers}`)).asked, managers);
        for (const folder of ["download/shims", "home/download/shims", "home/.cache/x/shims"]) {
            const { stderr, asked } = await add(folder);
            assert.match(stderr, /is a shim that is not on PATH, and would run outside the sandbox/);
            assert.ok(!asked, folder);
        }
    });

    test("a shim is asked again only when its manager's choice may differ", async (t) => {
        const skill = await pinnedSkill(t, { "main.py": 'print("tidied")\n' });
        const { user } = skill;
        const shims = user.folder("manager/shims");
        const asked = path.join(user.root, "asked");
        const shim = `#!/bin/sh\necho yes >>${asked}\nPATH='${user.env.PATH}' exec python3 "$@"\n`;
        fs.writeFileSync(path.join(shims, "python3"), shim, { mode: 0o755 });
        user.env.PATH = `${shims}:${user.env.PATH}`;
        const askedAfterRun = async (env) => {
            assert.equal(await skill.says([], { env }), "tidied");
            return lines(fs.readFileSync(asked, "utf8")).length;
        };
        assert.deepEqual([await askedAfterRun(), await askedAfterRun()], [1, 1]);
        fs.writeFileSync(path.join(user.project, ".python-version"), "3\n");
        assert.equal(await askedAfterRun(), 2);
        assert.equal(await askedAfterRun({ PYENV_VERSION: "3" }), 3);
    });
});

const GREEDY = {
    "sleep.sh": 'trap "" TERM; sleep "$1"; echo done\n',
    "fork.sh": 'for _ in $(seq "$1"); do sleep "$2" & done; wait; echo done\n',
    "heap.py": 'import sys\nbytearray(int(sys.argv[1]) << 20)\nprint("done")\n',
    "shared.py": `import mmap, signal, sys
memory = mmap.mmap(-1, 96 << 20)
for at in range(0, len(memory), 4096): memory[at] = 1
signal.pause()
`,
};

for (const [mode, wrap, options] of [
    ["namespaces", [], {}],
    ["landlock", NO_NAMESPACES, slow],
]) {
    describe(`limits, in the mode ${mode}`, { concurrency: 2, ...options }, () => {
        async function greedy(t, ...flags) {
            const skill = await pinnedSkill(t, GREEDY, ["--exec", "--revoke", "write"]);
            const run = (status, script, ...args) =>
                skill.run([script, ...flags, "--", ...args], { status, wrap });
            return { user: skill.user, run };
        }

        test("time", async (t) => {
            const { user, run } = await greedy(t, "--timeout", "1s");
            assert.match((await run(OURS, "sleep.sh", "600")).stderr, /time limit of 1s/);
            assert.equal(user.records("tool.result")[0].payload.status, "stopped");
            assert.equal(user.records("process.start")[0].payload.sandbox, mode);
        });

        test("memory, private or shared", async (t) => {
            const { run } = await greedy(t, "--limit", "memory=64M");
            assert.equal((await run(0, "heap.py", "8")).stdout, "done\n");
            assert.match((await run(1, "heap.py", "96")).stderr, /MemoryError/);
            assert.match((await run(OURS, "shared.py")).stderr, /`memory` limit of 64/);
        });

        test("processes", async (t) => {
            const { run } = await greedy(t, "--limit", "processes=5");
            assert.equal((await run(0, "fork.sh", "4", "0.3")).stdout, "done\n");
            assert.match((await run(OURS, "fork.sh", "5", "600")).stderr, /`processes` limit of 5/);
        });
    });
}
