// A pin that an allowed signer has signed, for this name and project, needs no acceptance.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import Ajv from "ajv/dist/2020.js";

import { assertStopped, say } from "./support/code.js";
import { plainOnly, source } from "./support/environment.js";
import { founder } from "./support/team.js";
import { until } from "./support/wait.js";

const SIGNATURE = ".pinlatch/tiny.sig";

async function signed(t, flags) {
    const author = await founder(t);
    const key = await author.makeKey();
    await author.addServer(flags);
    await author.approve(["--sign"]);
    await author.commit();
    const mate = await author.cloned(t);
    mate.setPolicy({ signers: [key] });
    return { author, mate, key };
}

function editSignature(user, edit) {
    const signature = JSON.parse(fs.readFileSync(user.at(SIGNATURE), "utf8"));
    user.write({ [SIGNATURE]: { ...signature, ...edit(signature) } });
}

test("a signed pin needs no prompt, for as long as its signer is allowed", async (t) => {
    const { mate, key } = await signed(t);
    assert.equal(await say(mate), "hello");
    assert.equal(mate.records("reference.pin")[0].payload.signer, "id_ed25519");
    assert.equal((await mate.run(["install"])).stdout, "tiny: ready, signed by id_ed25519\n");
    await mate.assertClean();

    mate.setPolicy({ signers: [await mate.makeKey()] });
    await assertStopped(mate, /not been accepted.*signed by a key that the policy does not allow/);
    mate.setPolicy({ signers: [{ key, projects: ["github.com/acme/*"] }] });
    await assertStopped(mate, /does not allow for this project/);
    mate.setPolicy({});
    await assertStopped(mate, /not been accepted/);
    await mate.assertFails(["install"], /no terminal/, 2);
});

test("a signed pin that is altered, renamed or beyond the policy is refused", async (t) => {
    const { author, mate, key } = await signed(t);
    const refused = async (why) => {
        await assertStopped(mate, why);
        await mate.assertFails(["install", "--yes"], why);
        await mate.git("checkout", ".");
    };
    mate.editPin("tiny", (pin) => pin.grants.net.push("any:443"));
    await refused(/altered since it was signed/);

    await author.approve(["--net", "any"]);
    const wider = author.records("pin.approval").at(-1).payload.pin_digest;
    mate.write({ ".pinlatch/tiny.json": author.pinText("tiny") });
    editSignature(mate, () => ({ pin: wider }));
    await refused(/signature does not verify/);
    editSignature(mate, () => ({ at: "2999-01-01T00:00:00.000000Z" }));
    await refused(/signature does not verify/);
    mate.write({ [SIGNATURE]: "{" });
    await refused(/signature .*tiny.sig cannot be read/);

    mate.setPolicy({ signers: [key], forbid: ["exec"] });
    await refused(/forbids `exec`, and it has the grant exec/);
    mate.setPolicy({ signers: [key] });

    fs.cpSync(mate.at(SIGNATURE), mate.at(".pinlatch/other.sig"));
    mate.write({ ".pinlatch/other.json": mate.pinText("tiny") });
    await mate.assertFails(["install", "other", "--yes"], /holds the pin of another name/);
    mate.editPin("other", (pin) => (pin.name = "other"));
    await mate.assertFails(["install", "other", "--yes"], /made for a pin of another name/);
    assert.deepEqual(mate.records("process.start"), []);
    assert.equal(await say(mate), "hello");
});

test("a signature holds for one project, by whichever address it was cloned", async (t) => {
    const { author, mate } = await signed(t);
    await author.git(
        "remote",
        "add",
        "origin",
        "https://user:hunter2@Git.example.com/acme/app.git",
    );
    const { stdout } = await author.approve(["--sign"]);
    assert.match(stdout, /Signed tiny for the project git.example.com\/acme\/app, in .pinlatch/);
    fs.cpSync(author.at(SIGNATURE), mate.at(SIGNATURE));

    await mate.git("remote", "set-url", "origin", "git@git.example.com:stranger/app.git");
    await assertStopped(
        mate,
        /signed for the project git.example.com\/acme\/app, which this is not/,
    );
    await mate.git("remote", "add", "upstream", "git@git.example.com:acme/app");
    assert.equal(await say(mate), "hello");

    const cwd = mate.folder("home/project/inner");
    for (const name of [".pinlatch", "server"])
        fs.cpSync(mate.at(name), path.join(cwd, name), { recursive: true });
    assert.match((await mate.run(["install"], { cwd, status: 2 })).stderr, /which this is not/);
});

test("an older signed pin cannot be put back to regain reach", async (t) => {
    const { author, mate } = await signed(t, ["--net", "api.example.com"]);
    const pull = async (flags) => {
        await author.approve([...flags, "--sign"]);
        await author.commit();
        await mate.git("pull", "--quiet", "origin", "main");
        assert.equal(await say(mate), "hello");
    };
    await pull(["--revoke", "net"]);
    await mate.git("checkout", "--quiet", "HEAD~");
    await assertStopped(mate, /an earlier one that reaches further/);

    await mate.git("checkout", "--quiet", "main");
    await pull(["--net", "api.example.com"]);
    await mate.git("checkout", "--quiet", "HEAD~");
    assert.equal(await say(mate), "hello");
});

test("a policy can let only signed pins run", plainOnly, async (t) => {
    const { mate, key } = await signed(t);
    const own = await mate.makeKey("own", "ecdsa");
    mate.setPolicy({ signers: [key, own], forbid: ["unsigned"] });
    assert.equal(await say(mate), "hello");
    await mate.assertFails(["approve", "tiny", "--yes", "--local"], /forbids `unsigned`/);

    assert.match((await mate.approve(["--sampling"])).stdout, /run only once it is signed/);
    assert.ok(!fs.existsSync(mate.at(SIGNATURE)));
    await assertStopped(mate, /forbids `unsigned`, and it has no signature/);
    await mate.approve(["--sign=~/.ssh/own"]);
    assert.equal(await say(mate), "hello");
    await mate.run(["remove", "tiny"]);
    assert.deepEqual(fs.readdirSync(mate.at(".pinlatch")), []);
});

test("git's key signs, also from ssh-agent, and a key that fails changes nothing", async (t) => {
    const user = await founder(t);
    await user.addServer();
    const pin = user.pinText("tiny");
    const sign = ["approve", "tiny", "--yes", "--sampling"];
    await user.assertFails([...sign, "--sign"], /no SSH key to sign with/, 2);
    await user.assertFails([...sign, "--sign=absent"], /there is no key absent/, 2);
    await user.assertFails(
        [...sign, "--sign=server/main.js"],
        /nothing was approved: cannot sign/,
        2,
    );
    await user.assertFails([...sign, "--sign", "--local"], /--sign is for the pin file/, 2);
    assert.equal(user.pinText("tiny"), pin);

    const key = await user.makeKey("work");
    user.env.SSH_AUTH_SOCK = path.join(user.root, "agent");
    const agent = user.spawn(["ssh-agent", "-D", "-a", user.env.SSH_AUTH_SOCK]);
    agent.stop = () => agent.kill() && agent.ended();
    await until("the agent", () => fs.existsSync(user.env.SSH_AUTH_SOCK));
    await user.exec(["ssh-add", path.join(user.home, ".ssh/work")]);
    await user.git("config", "gpg.format", "ssh");
    await user.git("config", "user.signingkey", `key::${key.trim()}`);
    user.setPolicy({ signers: [key], forbid: ["unsigned"] });
    await user.run([...sign, "--sign"]);
    assert.equal(await say(user), "hello");

    const read = (file) => JSON.parse(fs.readFileSync(file, "utf8"));
    const policy = path.join(user.home, ".config/pinlatch/policy.json");
    for (const [kind, file] of Object.entries({ policy, signature: user.at(SIGNATURE) })) {
        const validate = new Ajv().compile(read(source(`schemas/${kind}.schema.json`)));
        assert.ok(validate(read(file)), JSON.stringify(validate.errors));
        assert.ok(!validate({ ...read(file), signers: [""], at: "" }));
    }
});
