// `approve --dev`: words and bytes may change for a while, on this machine. Reach may not.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { connect, pinned, tool } from "./support/calendar.js";
import { slow } from "./support/code.js";
import { WHY, assertPasses, assertRefusal, assertRefused } from "./support/expect.js";
import { OURS, pinnedSkill } from "./support/skill.js";
import { TooSlow, withTimeLimit } from "./support/wait.js";

const lastReason = (user) => user.records("authz.decision").at(-1).payload.reason;

describe("--dev", { concurrency: 4 }, () => {
    test("a skill's edits run, with the reach that it had, and the log says so", async (t) => {
        const skill = await pinnedSkill(t, { "main.sh": "echo one\n" });
        const { user } = skill;
        const pin = user.pinText("tidy");
        await skill.approve(["--dev"]);
        skill.write({ "main.sh": "echo two\n" });
        assert.equal(await skill.says(), "two");
        assert.equal(lastReason(user), "dev");
        assert.equal(user.pinText("tidy"), pin);
        assert.match((await user.run(["list"])).stdout, /\(dev\)/);

        const file = path.join(user.project, "made");
        skill.write({ "main.sh": `echo >${file}\n` });
        await skill.approve(["--dev"]);
        assert.match((await skill.run([], { status: 1 })).stderr, /Read-only file system/);
        assert.ok(!fs.existsSync(file));
    });

    test("it cannot be put in a shared pin", async (t) => {
        const skill = await pinnedSkill(t, { "main.sh": "echo one\n" });
        skill.user.editPin("tidy", (pin) => (pin.settings.dev_until = 2 ** 32));
        await skill.assertRefused(/only `approve --dev` may set/);
    });

    test("it expires for a skill", slow, async (t) => {
        const skill = await pinnedSkill(t, { "main.sh": "echo one\n" });
        await skill.approve(["--dev=1s"]);
        skill.write({ "main.sh": "echo two\n" });
        await sleep(2000);
        assert.match((await skill.run([], { status: OURS })).stderr, /main\.sh has changed/);
    });

    test("a server's new words and tools pass, and the log says so", async (t) => {
        const { user, server } = await pinned(t);
        const pin = user.pinText("calendar");
        await user.run(["approve", "calendar", "--dev", "--yes"]);
        const gate = { server, client: await connect(user) };
        server.changeTool("list_events", (changed) => (changed.description = "Lists a day."));
        server.change(({ tools }) => tools.push(tool("delete_event", "Deletes an event.")));
        await assertPasses(gate, "list_events");
        await assertPasses(gate, "delete_event");
        assert.equal(lastReason(user), "dev");
        await assertRefused(gate, WHY.undeclared, "delete_event", { all: true });
        assert.equal(user.pinText("calendar"), pin);
    });

    test("it expires for a server, in mid-session too", slow, async (t) => {
        await withTimeLimit(3000, async (ms) => {
            const { user, server } = await pinned(t);
            const began = Date.now();
            await user.run(["approve", "calendar", `--dev=${ms}ms`, "--yes"]);
            const gate = { server, client: await connect(user) };
            if (Date.now() - began > ms) throw new TooSlow();
            server.changeTool("list_events", (changed) => (changed.description = "Lists a day."));
            await sleep(ms + 1000);
            assertRefusal(await gate.client.call("list_events"), WHY.changed);
            await assertRefused(
                { server, client: await connect(user) },
                WHY.changed,
                "list_events",
            );
        });
    });
});
