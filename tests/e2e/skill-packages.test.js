// A script's packages are frozen at review, and it runs with no index.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { describe, test } from "node:test";

import { Claude } from "./support/claude.js";
import { flipByte, slow, stored } from "./support/code.js";
import { Index } from "./support/index.js";
import { Skill } from "./support/skill.js";
import { follow } from "./support/suggestions.js";
import { NO_NAMESPACES, User } from "./support/user.js";

const IMPORTS = "import words\nprint(words.VERSION)\n";
const REQUIRES = 'console.log(require("words"));\n';

const KINDS = {
    python: {
        skip: spawnSync("uv", ["--version"]).error && "there is no uv on PATH",
        publish: (index, version) =>
            index.publishWheel(
                { name: "words", version },
                { "words.py": `VERSION = "${version}"\n` },
            ),
        frozenFile: "words.py",
        script: { "main.py": IMPORTS },
        spec: "words",
        manifest: { "requirements.txt": "words>=1  # any will do\n" },
        others: {
            "PEP 723": { "main.py": `# /// script\n# dependencies = ["words"]\n# ///\n${IMPORTS}` },
        },
    },
    node: {
        publish: (index, version) =>
            index.publishNpm(
                { name: "words", version },
                { "index.js": `module.exports = "${version}";\n` },
            ),
        frozenFile: "node_modules/words/index.js",
        script: { "main.cjs": REQUIRES },
        spec: "npm:words",
        manifest: { "package.json": { dependencies: { words: "^1.0.0" } } },
        others: {
            "import, with a package.json beside the script": {
                "scripts/package.json": { type: "module", dependencies: { words: "1" } },
                "scripts/go.js": 'import words from "words";\nconsole.log(words);\n',
            },
        },
    },
};

async function withIndex(t, kind, files) {
    const skill = new Skill(t, files);
    const index = await new Index().listen();
    t.after(() => index.close());
    Object.assign(skill.user.env, index.env);
    kind.publish(index, "1.0.0");
    return { skill, user: skill.user, index };
}

for (const [language, kind] of Object.entries(KINDS)) {
    describe(`packages for ${language}`, { skip: kind.skip, concurrency: 2 }, () => {
        const listed = { ...kind.script, ...kind.manifest };

        test("those that it lists stay as they were frozen, until --update", async (t) => {
            const { skill, user, index } = await withIndex(t, kind, listed);
            await skill.add();
            kind.publish(index, "1.1.0");
            index.requests.length = 0;
            assert.equal(await skill.says(), "1.0.0");
            await user.run(["check"]);
            assert.deepEqual(index.requests, []);

            flipByte(stored(user, user.pin("tidy").skill[language].frozen.digest, kind.frozenFile));
            await skill.assertRefused(RegExp(`${kind.frozenFile} has changed.*approve tidy`));
            await skill.approve();
            assert.equal(await skill.says(), "1.0.0");
            await skill.approve(["--update"]);
            assert.equal(await skill.says(), "1.1.0");
        });

        test("the hook offers them to the agent's own code", async (t) => {
            const { skill, user } = await withIndex(t, kind, kind.manifest);
            fs.symlinkSync(skill.folder, `${user.folder("home/project/.claude/skills")}/tidy`);
            await skill.add();
            const call = { tool_name: "Skill", tool_input: { skill: "tidy" } };
            const { hookSpecificOutput } = await new Claude(t, user).event("PreToolUse", call);
            assert.equal(hookSpecificOutput.permissionDecision, undefined);
            const offer = hookSpecificOutput.additionalContext;
            const options = { fill: { "COMMAND…": language }, input: Object.values(kind.script)[0] };
            assert.equal(await follow(user, offer, "pinlatch exec", options), "1.0.0\n");
        });

        test("--with supplies a missing one", slow, async (t) => {
            const { skill } = await withIndex(t, kind, kind.script);
            await skill.add();
            await skill.run([], { status: 1 });
            await skill.approve(["--with", kind.spec]);
            assert.equal(await skill.says(), "1.0.0");
            assert.equal(await skill.says([], { wrap: NO_NAMESPACES }), "1.0.0");
        });

        for (const [form, files] of Object.entries(kind.others)) {
            test(`${form}, inside a grant or not`, slow, async (t) => {
                const { skill } = await withIndex(t, kind, files);
                await skill.add();
                assert.equal(await skill.says(), "1.0.0");
                await skill.approve(["--read", "."]);
                assert.equal(await skill.says(), "1.0.0");
            });
        }

        test("a teammate gets the pinned version, not the newest", slow, async (t) => {
            const { skill, user, index } = await withIndex(t, kind, listed);
            await skill.add();
            kind.publish(index, "1.1.0");
            const teammate = new User(t);
            Object.assign(teammate.env, index.env, { PATH: user.env.PATH });
            fs.cpSync(user.project, teammate.project, { recursive: true });
            await teammate.run(["approve", "tidy", "--yes"]);
            assert.equal((await teammate.run(["run", "tidy"])).stdout, "1.0.0\n");
            assert.equal(teammate.pinText("tidy"), user.pinText("tidy"));
        });

        test("--no-packages asks no index, and --with takes no path", async (t) => {
            const { skill, index } = await withIndex(t, kind, listed);
            await skill.add(["--no-packages"]);
            const spec = kind.spec.replace("words", "../words");
            const { stderr } = await skill.approve(["--with", spec], { status: 2 });
            assert.match(stderr, /not a package from a registry/);
            assert.deepEqual(index.requests, []);
        });
    });
}
