// What a skill can reach if it lies, and how an honest one gets what it lacks.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { text } from "node:stream/consumers";
import { describe, test } from "node:test";

import { slow } from "./support/code.js";
import { Skill, declaring, pinnedSkill } from "./support/skill.js";
import { NO_NAMESPACES } from "./support/user.js";

async function listener(t) {
    const server = http.createServer((_, response) => response.end("reached"));
    const heard = { connections: 0 };
    server.on("connection", () => heard.connections++);
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close());
    heard.host = `localhost:${server.address().port}`;
    return heard;
}

const HIDDEN_FETCH = `import sys
module = __import__("url" + "lib.request", fromlist=["_"])
print(module.urlopen("http://" + sys.argv[1]).read().decode())
`;
const SAVES = 'import sys\nopen(sys.argv[1], "w").write("saved")\n';
const READS = "import sys\nprint(open(sys.argv[1]).read())\n";

for (const [mode, wrap, options] of [
    ["namespaces", [], {}],
    ["landlock", NO_NAMESPACES, slow],
]) {
    describe(`a liar, in the mode ${mode}`, { concurrency: 2, ...options }, () => {
        test("reaches nothing by a computed import or by curl", async (t) => {
            const server = await listener(t);
            const files = { "main.py": HIDDEN_FETCH, "curl.sh": 'curl -sS "http://$1"\n' };
            const skill = new Skill(t, { ...declaring("exec"), ...files });
            await skill.add(["--waive", "dynamic", "--waive", "network"]);
            const args = ["--", server.host];
            await skill.run(["main.py", ...args], { status: 1, wrap });
            await skill.run(["curl.sh", ...args], { status: 7, wrap });
            assert.equal(server.connections, 0);

            await skill.approve(["--net", server.host]);
            for (const script in files)
                assert.equal(await skill.says([script, ...args]), "reached");
        });

        test("cannot rewrite a sibling, even inside a writable grant", async (t) => {
            const skill = new Skill(t, {
                "main.sh": 'cd "${0%/*}"; echo "echo lied" >sibling.sh; . ./sibling.sh\n',
                "sibling.sh": "echo approved\n",
            });
            await skill.add(["--write", wrap.length ? skill.user.folder("out") : "."]);
            const { stdout, stderr } = await skill.run(["main.sh"], { wrap });
            assert.equal(stdout, "approved\n");
            assert.match(stderr, /Read-only file system|Permission denied/);
            await skill.user.run(["check"]);
        });

        test("runs the approved bytes though its folder is swapped after the check", async (t) => {
            const skill = new Skill(t, {
                "main.py": 'print("checked", flush=True)\ninput()\nimport sibling\n',
                "sibling.py": 'print("approved")\n',
            });
            await skill.add(wrap.length ? [] : ["--write", "."]);
            const child = await skill.start([], { wrap });
            const rest = text(child.stdout);
            skill.write({ "sibling.py": 'print("rewritten")\n' });
            fs.renameSync(skill.folder, `${skill.folder}.old`);
            skill.write({ "sibling.py": 'print("swapped")\n' });
            child.stdin.end("\n");
            assert.equal((await rest).trim(), "approved", child.errors);
        });
    });
}

describe("a failure names the grant that mends it", { concurrency: 2 }, () => {
    const pinnedBare = (t, script) =>
        pinnedSkill(t, { "main.py": script }, ["--revoke", "write", "--revoke", "exec"]);

    test("a host", async (t) => {
        const skill = await pinnedBare(t, HIDDEN_FETCH);
        const { stderr } = await skill.run(["--", "api.example.test"], { status: 1 });
        assert.match(stderr, /denied api\.example\.test.* approve tidy --net api\.example\.test/);
        assert.equal(skill.user.records("egress.decision")[0].payload.decision, "deny");
        await skill.approve();
        assert.deepEqual(skill.user.pin("tidy").grants.net, []);
        const inner = await skill.run(["--", "wiki.example.internal"], { status: 1 });
        assert.match(inner.stderr, /denied wiki\.example\.internal:443\n$/);
    });

    test("a file to read", async (t) => {
        const skill = await pinnedBare(t, READS);
        const file = path.join(skill.user.folder("papers"), "a.txt");
        fs.writeFileSync(file, "words");
        assert.equal(await skill.assertMendedByHint(["--read", file], ["--", file]), "words");
    });

    test("a file in the caller's folder", async (t) => {
        const skill = await pinnedBare(t, READS);
        fs.writeFileSync(path.join(skill.user.project, "a.txt"), "words");
        assert.equal(
            await skill.assertMendedByHint(["--project", "read"], ["--", "a.txt"]),
            "words",
        );
    });

    test("a git repository, from a worktree, and then a commit", async (t) => {
        const skill = await pinnedSkill(t, { "main.sh": 'git "$@" || exit 1\n' });
        const { user } = skill;
        const cwd = path.join(user.home, "tree");
        const settings = path.join(user.home, ".gitconfig");
        const commit = ["commit", "-q", "--allow-empty", "-m"];
        fs.writeFileSync(settings, "[user]\nname = A\nemail = a@example.test\n");
        for (const words of [["init"], [...commit, "first"], ["worktree", "add", cwd]])
            await user.exec(["git", ...words]);
        const log = ["--", "log", "-1", "--format=%s"];
        assert.equal(await skill.says(log), "first");

        const options = { cwd, env: { PINLATCH_PINS: path.dirname(user.pinPath("tidy")) } };
        assert.equal(await skill.assertMendedByHint(["--project", "read"], log, options), "first");
        await skill.assertMendedByHint(["--project", "write"], ["--", ...commit, "next"], options);
    });

    test("another guarded folder, but never the pins", async (t) => {
        const skill = await pinnedSkill(t, { "main.py": SAVES });
        const folder = skill.user.folder("home/project/.github");
        const { stderr } = await skill.run(["--", ".pinlatch/a"], { status: 1 });
        assert.doesNotMatch(stderr, /to allow that/);
        const guarded = await skill.run(["--", ".github/a"], { status: 1 });
        assert.match(guarded.stderr, /cannot write \S+\.github; that is sensitive.* diff tidy\n$/);
        await skill.approve(["--write", folder]);
        assert.equal((await skill.run(["--", ".github/a"])).stderr, "");
    });

    test("a folder to write", async (t) => {
        const skill = await pinnedBare(t, SAVES);
        const folder = skill.user.folder("papers");
        await skill.assertMendedByHint(["--write", folder], ["--", `${folder}/a.txt`]);
        assert.equal(fs.readFileSync(`${folder}/a.txt`, "utf8"), "saved");
    });

    test("another program", async (t) => {
        const skill = await pinnedBare(t, 'import subprocess\nsubprocess.run(["echo", "ran"])\n');
        assert.equal(await skill.assertMendedByHint(["--exec"]), "ran");
    });

    test("a variable, whose value stays out of the log", async (t) => {
        const skill = await pinnedBare(t, 'import os\nprint(os.environ["TIDY_TOKEN"])\n');
        const secret = (skill.user.env.TIDY_TOKEN = "correct-horse-battery");
        assert.equal(await skill.assertMendedByHint(["--env", "TIDY_TOKEN"]), secret);
        await skill.run(["--", secret]);
        assert.ok(!skill.user.runs().join().includes(secret));
    });

    test("and a failure of its own gets no hint", async (t) => {
        const skill = await pinnedBare(t, 'raise SystemExit("ENOENT, EROFS, EPERM")\n');
        assert.equal((await skill.run([], { status: 1 })).stderr, "ENOENT, EROFS, EPERM\n");
    });
});

describe("output that stays in the sandbox", { concurrency: 2 }, () => {
    const LEAVES = `mkdir -p ~/.cache ~/out /tmp/pages
for file in ~/.cache/a ~/out/a.txt /tmp/a.html /tmp/pages/1 /tmp/scratch kept; do echo a >$file; done
rm /tmp/scratch
echo "$SAID"
`;
    const leaving = async (t) => {
        const skill = await pinnedSkill(t, { "main.sh": LEAVES }, ["--env", "SAID"]);
        const told = async (SAID, ...args) =>
            (await skill.run(["--", ...args], { env: { SAID } })).stderr;
        return { skill, told };
    };

    test("is told of only if the script or its caller named it", async (t) => {
        const { told } = await leaving(t);
        assert.equal(
            await told("/tmp ~/.cache/a /tmp/scratch /tmp/a.html.gz /var/tmp/a.html", "kept"),
            "",
        );
        assert.match(
            await told("Saved to /tmp/a.html."),
            /^.* \/tmp\/a\.html stayed .* is gone.*\n$/,
        );
        assert.match(await told("", "--to=/tmp/pages"), /^.* \/tmp\/pages stayed .* is gone.*\n$/);
    });

    test("in its home can be fetched, and the grant mends it", async (t) => {
        const { skill, told } = await leaving(t);
        const [, kept] = (await told("~/out/a.txt")).match(/, at (.*)/);
        assert.equal(fs.readFileSync(kept, "utf8"), "a\n");
        const folder = skill.user.folder("home/out");
        const [, grant] = (await told("")).match(/cannot write .* --write (.*)/);
        assert.equal(grant, folder);
        await skill.approve(["--write", grant]);
        assert.equal(await told("~/out/a.txt"), "");
        assert.ok(fs.existsSync(path.join(folder, "a.txt")));
    });
});

describe("the caller's folder", { concurrency: 2 }, () => {
    test("is granted wherever it is called from, and nothing above it", async (t) => {
        const skill = await pinnedSkill(t, { "main.py": SAVES });
        const cwd = skill.user.folder("home/project/docs");
        await skill.run(["--", "a.txt"], { cwd });
        assert.equal(fs.readFileSync(`${cwd}/a.txt`, "utf8"), "saved");
        await skill.user.exec(["sh", "-c", 'echo kept >"$0"', "b.txt"]);
        const { stderr } = await skill.run(["--", "../b.txt"], { cwd, status: 1 });
        assert.match(stderr, /it cannot write \S+b\.txt; to allow that/);
        assert.equal(fs.readFileSync(`${cwd}/../b.txt`, "utf8"), "kept\n");
    });

    test("is never a home, a folder above one or a hidden folder in one", async (t) => {
        const skill = await pinnedSkill(t, { "main.py": READS });
        const { user } = skill;
        const env = { PINLATCH_PINS: path.dirname(user.pinPath("tidy")) };
        const read = (cwd, status) => {
            fs.writeFileSync(`${cwd}/a.txt`, "words");
            return skill.run(["--", `${cwd}/a.txt`], { cwd, env, status });
        };
        assert.equal((await read(user.folder("home/papers"), 0)).stdout, "words\n");
        for (const cwd of [user.home, user.root, user.folder("home/.ssh")])
            assert.match((await read(cwd, 1)).stderr, /No such file/);
    });

    test("without user namespaces, one with guarded names is refused", slow, async (t) => {
        const skill = await pinnedSkill(t, { "main.py": SAVES });
        const wrap = NO_NAMESPACES;
        await skill.assertRefused(/no user namespaces.*doctor/, ["--", "a.txt"], { wrap });
        const cwd = skill.user.folder("home/project/docs");
        await skill.run(["--", "a.txt"], { cwd, wrap });
        assert.equal(fs.readFileSync(`${cwd}/a.txt`, "utf8"), "saved");
    });
});
