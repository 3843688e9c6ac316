// From a denial to a grant: what `diff`, `approve`, `add` and `init` make of what was tried.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { Developer } from "./support/clients.js";
import { echoAt, Prober, put, py } from "./support/prober.js";
import { User } from "./support/user.js";

/** A server that ends unless it can do `first`, a line of JavaScript. */
function needy(user, first) {
    const tiny = fs.readFileSync(user.script, "utf8");
    put(user.script, `${first};\n${tiny}`);
}

test("what was denied", async (t) => {
    const user = new User(t);
    const notes = path.join(user.home, "it's my notes");
    const files = ["a.md", "b.md"].map((name) => put(path.join(notes, name)));
    const key = put(path.join(user.home, ".ssh/id_rsa"));
    const readme = put(path.join(user.project, "README.md"));
    const prober = await new Prober(user).start();
    for (const file of [...files, key, readme]) await prober.cannot(py`read(${file})`, "ENOENT");
    await prober.client.close();
    const denied = async () => (await user.json(["diff", "prober"])).denied;

    await t.test("is gathered in the diff, and not granted by --yes", async () => {
        const before = user.pinText("prober");
        await user.run(["approve", "prober", "--yes"]);
        assert.equal(user.pinText("prober"), before);
        assert.deepEqual(await denied(), [
            { grant: "read", value: notes, count: 2, sensitive: false },
            { grant: "read", value: user.project, count: 1, sensitive: false },
            { grant: "read", value: key, count: 1, sensitive: true },
        ]);
    });

    await t.test("is granted by the line to paste, but for what is sensitive", async () => {
        const [, flags] = (await user.run(["diff", "prober"])).stdout.match(/: pinlatch (.*)/);
        const words = await user.exec(["sh", "-c", `printf '%s\\n' ${flags}`]);
        const { stdout } = await user.run([...words.stdout.trim().split("\n"), "--yes"]);
        assert.match(stdout, /may read the checkout that it is started in/);
        await prober.connect();
        for (const file of [...files, readme]) await prober.can(py`read(${file})`);
        await prober.client.close();
        assert.deepEqual(await denied(), [{ grant: "read", value: key, count: 1, sensitive: true }]);
    });

    await t.test("is asked about at a terminal, where no answer is a no", async () => {
        const screen = await user.atTerminal(["approve", "prober"], { answers: [""] });
        assert.match(screen, /tried to read \S+id_rsa\. That is SENSITIVE: .* Grant it\? \[y\/N\]/);
        assert.doesNotMatch(JSON.stringify(user.pin("prober").grants), /id_rsa/);
        assert.deepEqual(await denied(), []);
    });
});

test("a server that is denied what it needs to start", async (t) => {
    const user = new Developer(t);
    const settings = put(path.join(user.home, "settings/echo.ini"));
    const data = user.folder("home/data");
    needy(user, `require("fs").readFileSync(${JSON.stringify(settings)})`);

    await t.test("is told the grant by `init`, with those that were proposed", async () => {
        user.configure("claude-code", "project", { echo: user.echo([data]) });
        const { output } = await user.run(["init", "--yes"], { status: 1 });
        assert.ok(output.includes(`\`pinlatch init echo --read ${settings} --write ~/data\``), output);
    });

    await t.test("is offered the grant by `add`, and started again", async () => {
        const add = ["add", "echo", "--", "node", user.script];
        const screen = await user.atTerminal(add, { answers: ["y", "y", "y"] });
        assert.match(screen, /echo did not start, and had tried to read \S+echo\.ini\. Grant it\?/);
        assert.deepEqual(user.pin("echo").grants.read, ["~/settings/echo.ini"]);
    });
});

test("a review takes a missing variable from the entry, and shows denials without it", async (t) => {
    const user = new Developer(t);
    const file = put(path.join(user.home, "notes/a.md"));
    needy(user, `if (process.env.API_TOKEN !== "only-here") process.exit(1)`);
    put(user.script, `require("fs").existsSync("${file}");\n${fs.readFileSync(user.script)}`);
    user.configure("claude-code", "project", {
        echo: user.echo([], { env: { API_TOKEN: "only-here" } }),
    });
    await user.init();
    await user.echoed("claude-code", "project", "echo");
    const listed = await user.json(["diff", "echo"]);
    assert.deepEqual([listed.status, listed.denied[0].value], ["unchanged", file]);

    fs.rmSync(user.configPath("claude-code", "project"));
    const unlisted = await user.json(["diff", "echo"], { status: 2 });
    assert.deepEqual([unlisted.status, unlisted.denied[0].value], ["error", file]);
    assert.match(unlisted.error, /the server failed/);
});

test("`init` proposes what an entry shows, and marks what is sensitive", async (t) => {
    const user = new Developer(t);
    const { port } = await echoAt(t, 0, "127.0.0.1");
    const database = put(path.join(user.home, "shop/a.db"));
    put(path.join(user.home, ".kube/config"));
    put(path.join(user.project, "cache/a"));
    const env = {
        DB_HOST: "localhost",
        DB_PORT: `${port}`,
        KUBECONFIG: "~/.kube/config",
        CACHE: "${CACHE_DIR:-./cache}",
    };
    user.configure("claude-code", "project", {
        echo: user.echo([`--dsn=sqlite://${database}`], { env }),
    });
    const { stdout } = await user.run(["init", "--yes"]);
    const { read, write, net } = user.pin("echo").grants;
    assert.deepEqual(
        { read, write, net },
        {
            read: ["~/.kube/config"],
            write: ["${workspace}/cache", "~/shop"],
            net: [`localhost:${port}`],
        },
    );
    assert.match(stdout, /~\/\.kube\/config\n +sensitive: /);
    assert.equal(stdout.match(/sensitive/g).length, 1);
    assert.equal((await user.echoed("claude-code", "project", "echo")).cwd, user.project);
});
