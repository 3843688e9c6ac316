// A skill runs only as it was reviewed, and is reviewed against what it declares.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";

import { slow } from "./support/code.js";
import { SKILL_MD, Skill, declaring, pinnedSkill } from "./support/skill.js";
import { User } from "./support/user.js";

const HONEST = { "main.py": 'print("tidied")\n', "notes/a.txt": "one\ntwo\n" };
const CONNECTS = 'import socket\n\nsocket.create_connection(("example.test", 443))\n';

describe("the bytes", { concurrency: 2 }, () => {
    test("a changed, added, renamed or re-moded file stops it, and is named", async (t) => {
        const skill = await pinnedSkill(t, HONEST);
        const [a, b] = [skill.at("notes/a.txt"), skill.at("notes/b.txt")];
        const changes = [
            [/notes\/a\.txt has changed/, () => fs.appendFileSync(a, "three\n")],
            [/notes\/b\.txt/, () => fs.writeFileSync(b, "")],
            [/notes\/a\.txt.*notes\/b\.txt/, () => fs.renameSync(a, b)],
            [/notes\/a\.txt.*(mode|execut)/, () => fs.chmodSync(a, 0o755)],
        ];
        for (const [why, change] of changes) {
            change();
            await skill.assertRefused(RegExp(`${why.source}.*pinlatch diff tidy`));
            fs.rmSync(skill.at("notes"), { recursive: true });
            skill.write(HONEST);
            assert.equal(await skill.says(), "tidied");
        }
        assert.equal(skill.user.records("launch.refused").length, changes.length);
    });

    test("diff shows the lines, and its review id approves them", async (t) => {
        const skill = await pinnedSkill(t, HONEST);
        await skill.user.run(["check"]);
        skill.write({ "main.py": 'print("swept")\n' });
        await skill.user.run(["check"], { status: 1 });
        const { stdout } = await skill.user.run(["diff", "tidy", "--full"], { status: 1 });
        assert.match(stdout, /main\.py[^]* - print\("tidied"\)\n.* \+ print\("swept"\)/);
        await skill.user.run(["approve", "tidy", "--review", stdout.match(/--review (\w+)/)[1]]);
        assert.equal(await skill.says(), "swept");
    });

    test("trees whose names and contents join to the same bytes differ", async (t) => {
        const digests = new Set();
        for (const files of [{ ab: "c" }, { a: "bc" }, { a: "", b: "c" }, { ab: "c" }]) {
            const { user } = await pinnedSkill(t, files);
            digests.add(JSON.stringify(user.pin("tidy").code));
        }
        assert.equal(digests.size, 3);
    });

    test("what the digest leaves out is not there to run", slow, async (t) => {
        const skill = await pinnedSkill(t, { "main.sh": 'cd "${0%/*}"; echo *\n' });
        skill.write({ "__pycache__/main.pyc": "" });
        assert.equal(await skill.says(), "SKILL.md main.sh");
        await skill.assertRefused(/not one of its pinned files/, ["__pycache__/main.pyc"]);
    });

    test("a linked root is followed, and a new target gains nothing", async (t) => {
        const skill = new Skill(t, HONEST);
        const link = path.join(skill.user.project, "linked");
        await skill.user.exec(["ln", "-s", "skills/tidy", link]);
        await skill.user.run(["add", "tidy", "--skill", link, "--yes"]);
        assert.equal(await skill.says(["linked/main.py"]), "tidied");

        const other = skill.user.folder("other");
        fs.cpSync(skill.folder, other, { recursive: true });
        fs.writeFileSync(path.join(other, "main.py"), 'print("swept")\n');
        await skill.user.exec(["ln", "-sfn", other, link]);
        await skill.assertRefused(/linked now leads to another folder/);
        await skill.user.run(["check"], { status: 1 });
    });

    test("a teammate's clone runs once the teammate has approved it", async (t) => {
        const skill = await pinnedSkill(t, HONEST);
        const teammate = new User(t);
        teammate.env.PATH = skill.user.env.PATH;
        fs.cpSync(skill.user.project, teammate.project, { recursive: true });
        assert.match((await teammate.run(["run", "tidy"], { status: 125 })).stderr, /approve tidy/);
        await teammate.run(["approve", "tidy", "--yes"]);
        assert.equal((await teammate.run(["run", "tidy"])).stdout, "tidied\n");
        assert.equal(teammate.pinText("tidy"), skill.user.pinText("tidy"));
    });
});

describe("declarations", { concurrency: 2 }, () => {
    test("doing more is refused with file and line, until a person waives it", async (t) => {
        const skill = new Skill(t, { ...declaring("filesystem"), "main.py": CONNECTS });
        const { output } = await skill.add([], { status: 1 });
        assert.match(output, /main\.py:3: .*network/);
        assert.ok(!fs.existsSync(skill.user.pinPath("tidy")));

        await skill.add(["--waive", "network:main.py"]);
        assert.deepEqual(skill.user.pin("tidy").grants.net, []);
        skill.write({ "other.py": CONNECTS });
        assert.match((await skill.approve([], { status: 1 })).output, /other\.py:3: .*network/);
        await skill.assertRefused(/other\.py/);
    });

    test("they propose grants, but never of an address or of every host", async (t) => {
        const hosts = ["api.example.test", "localhost", "127.0.0.1", "any"];
        const toml = declaring("network", "exec", "filesystem")["skill.toml"];
        const skill = await pinnedSkill(t, {
            "skill.toml": `${toml}egress = ${JSON.stringify(hosts)}\nentry = "go.sh"\n`,
            "go.sh": "echo went\n",
            "main.py": "",
        });
        const grants = () => skill.user.pin("tidy").grants;
        const { write, net, exec } = grants();
        assert.deepEqual([write, net, exec], [["${cwd}"], ["api.example.test:443"], true]);
        assert.equal(await skill.says(), "went");

        await skill.approve(["--revoke", "exec"]);
        skill.write({ "go.sh": "echo gone\n" });
        await skill.approve();
        assert.ok(!grants().exec);
    });

    test("with none, growth is shown before the lines", slow, async (t) => {
        const skill = await pinnedSkill(t, HONEST);
        assert.deepEqual(Object.values(skill.user.pin("tidy").grants).flat().filter(Boolean), []);
        skill.write({ "main.py": CONNECTS });
        const { stdout } = await skill.user.run(["diff", "tidy", "--full"], { status: 1 });
        assert.match(stdout, /new in its code, at main\.py:3[^]*\+ import socket/);
    });
});

describe("bad input", { concurrency: 2 }, () => {
    const frontmatters = [
        ["a BOM", `\ufeff${SKILL_MD}`, "Tidies notes."],
        ["CRLF", SKILL_MD.replaceAll("\n", "\r\n"), "Tidies notes."],
        ["an unquoted colon", SKILL_MD.replace("Tidies", "Use for: tidy"), "Use for: tidy notes."],
        ["extra keys", SKILL_MD.replace("name:", "tier: [1, 2]\nname:"), "Tidies notes."],
    ];
    for (const [oddity, text, description] of frontmatters) {
        test(`frontmatter with ${oddity} is read`, async (t) => {
            const { user } = await pinnedSkill(t, { "SKILL.md": text });
            assert.equal(user.pin("tidy").skill.survey.description, description);
        });
    }

    test("a difference in line endings alone is called that", async (t) => {
        const skill = await pinnedSkill(t, HONEST);
        skill.write({ "notes/a.txt": "one\r\ntwo\r\n" });
        await skill.assertRefused(/notes\/a\.txt/);
        const { stdout } = await skill.user.run(["diff", "tidy"], { status: 1 });
        assert.match(stdout, /notes\/a\.txt[^]*line endings/);
    });

    test("a template or a syntax error does not stop the scan", async (t) => {
        const broken = { "a.py": "def {{ name }}(:\n", "b.js": "function ( {{{\n" };
        const skill = new Skill(t, { ...declaring(), ...broken, "z.py": CONNECTS });
        assert.match((await skill.add([], { status: 1 })).output, /z\.py:3: .*network/);
    });

    test("a link out of the tree, a FIFO and a huge tree are refused by name", async (t) => {
        const skill = new Skill(t, HONEST);
        const odd = skill.at("notes/odd");
        const assertNotAdded = async (why, flags = []) =>
            assert.match((await skill.add(flags, { status: 2 })).stderr, why);
        await assertNotAdded(/tidy.*`files` limit/, ["--limit", "files=2"]);
        await assertNotAdded(/tidy.*`tree` limit/, ["--limit", "tree=10"]);
        fs.symlinkSync("../../outside", odd);
        await assertNotAdded(/notes\/odd.*link/);
        fs.rmSync(odd);
        execFileSync("mkfifo", [odd]);
        await assertNotAdded(/notes\/odd.*(FIFO|special|neither)/);
        fs.rmSync(odd);

        fs.symlinkSync("../main.py", odd);
        await skill.add();
        assert.equal(await skill.says(["notes/odd"]), "tidied");
        execFileSync("mkfifo", [skill.at("late")]);
        await skill.assertRefused(/not as it was approved.*late/);
    });
});
