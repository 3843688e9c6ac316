// `serve --skills`, as the official clients see it.
import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { UNAPPROVED } from "./support/calendar.js";
import { Client, META } from "./support/client.js";
import { slow } from "./support/code.js";
import { binary } from "./support/environment.js";
import { names } from "./support/expect.js";
import { v1, v2, withSdk } from "./support/official.js";
import { SKILL_MD, pinnedSkill } from "./support/skill.js";

const FILES = {
    "main.sh": 'read -r line; echo "$line $1"\n',
    "more/fail.sh": "printf '\\0oh' >&2; exit 3\n",
    "more/wait.sh": "exec sleep 600\n",
    "more/flood.sh": String.raw`printf '\377'; exec head -c 3000000 /dev/zero`,
    "logo.png": "\0",
};
const name = "tidy";
const TOOLS = ["exec_skill", "list_skills", "read_skill", "run_skill"];

function textOf(result, { failed = false } = {}) {
    const text = result.content.map((part) => part.text).join("\n");
    assert.equal(result.isError ?? false, failed, text);
    return text;
}

async function serving(t, sdk, scenario) {
    const skill = await pinnedSkill(t, FILES);
    await withSdk(skill.user, sdk, [binary, "serve", "--skills"], ({ call }) =>
        scenario({
            skill,
            call,
            works: async (tool, args) => textOf(await call(tool, args)),
            fails: async (tool, args) => textOf(await call(tool, args), { failed: true }),
        }),
    );
}

for (const sdk of [v1, v2]) {
    describe(`the ${sdk.name} client`, { concurrency: 2 }, () => {
        test("lists, reads and runs a skill, and is refused once it changes", (t) => {
            const session = sdk();
            return serving(t, session, async ({ skill, works, fails }) => {
                const { tools } = await session.client.listTools();
                assert.deepEqual(names(tools).sort(), TOOLS);
                const [listed] = JSON.parse(await works("list_skills")).skills;
                assert.deepEqual([listed.name, listed.description], [name, "Tidies notes."]);
                assert.ok(listed.scripts.includes("main.sh"));
                assert.equal(await works("read_skill", { name }), SKILL_MD);
                const run = { name, entry: "main.sh", args: ["there"], stdin: "hello\n" };
                assert.equal(await works("run_skill", run), "hello there\n");
                const exec = { name, command: ["sh", "-s", "you"], stdin: "echo hello $1" };
                assert.equal(await works("exec_skill", exec), "hello you\n");
                assert.match(await fails("exec_skill", { name, command: [] }), /name a program/);

                const poisoned = SKILL_MD.replace("Tidies", UNAPPROVED);
                skill.write({ "SKILL.md": poisoned, [UNAPPROVED]: "" });
                for (const text of [
                    await works("list_skills"),
                    await fails("read_skill", { name }),
                    await fails("run_skill", run),
                    await fails("exec_skill", exec),
                ]) {
                    assert.match(text, /changed since it was approved.*pinlatch diff tidy/);
                    assert.ok(!text.includes(UNAPPROVED));
                }
                await skill.approve();
                assert.equal(await works("read_skill", { name }), poisoned);
            });
        });

        test("cancels a run, and the session goes on", (t) =>
            serving(t, sdk(), async ({ skill, call, works }) => {
                const abort = new AbortController();
                const { signal } = abort;
                const running = call("run_skill", { name, entry: "more/wait.sh" }, { signal });
                await skill.user.recorded("process.start");
                abort.abort();
                await assert.rejects(running, /abort/i);
                assert.equal(await works("read_skill", { name }), SKILL_MD);
                assert.equal(skill.user.records("tool.result")[0].payload.status, "stopped");
            }));
    });
}

test("what is not a pinned file of an approved skill is out of reach", (t) =>
    serving(t, v1(), async ({ skill, works, fails }) => {
        assert.match(await works("read_skill", { name, path: "more" }), /^more\/fail\.sh$/m);
        for (const path of ["../../.pinlatch/tidy.json", skill.user.pinPath(name), "main.sh\0"]) {
            assert.match(await fails("read_skill", { name, path }), /no such file/);
            assert.match(await fails("run_skill", { name, entry: path }), /not one of its pinned/);
        }
        assert.match(await fails("read_skill", { name, path: "logo.png" }), /not text/);
        assert.match(await fails("read_skill", { name: "../tidy" }), /no approved skill/);
        assert.match(await fails("run_skill", { name, args: [1] }), /list of strings/);
        assert.match(await fails("run_skill", { name, env: "A=1" }), /does not declare/);
        assert.match(await fails("remove_skill", { name }), /no such tool/);
    }));

test("a failure is reported, and a flood is cut", slow, (t) =>
    serving(t, v1(), async ({ works, fails }) => {
        assert.match(await fails("run_skill", { name, entry: "more/fail.sh" }), /oh[^]*status 3/);
        const flood = await works("run_skill", { name, entry: "more/flood.sh" });
        assert.match(flood.slice(-100), /kept only the first 1048576 bytes/);
    }),
);

test("a revision from the future is told which ones there are", async (t) => {
    const client = new Client((await pinnedSkill(t, FILES)).user, "--skills");
    const listUnder = (version) =>
        client.request("tools/list", { _meta: { [META + "protocolVersion"]: version } });
    assert.ok((await listUnder("2026-07-28")).result.tools.length);
    const { error } = await listUnder("2099-01-01");
    assert.equal(error.code, -32022);
    assert.ok(error.data.supported.includes("2026-07-28"));
});
