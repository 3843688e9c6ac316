// Python's launchers beyond a plain uvx, and what real packages expect of their surroundings.
import assert from "node:assert/strict";
import { execFile, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { promisify } from "node:util";

import { add, assertStopped, flipByte, pythonServer, say, share, slow, thorough } from "./support/code.js";
import { writeFiles } from "./support/files.js";
import { versions, withIndex } from "./support/freezing.js";
import { Repository } from "./support/repository.js";
import { follow } from "./support/suggestions.js";
import { NO_NAMESPACES } from "./support/user.js";

const skip = spawnSync("uv", ["--version"]).error && "there is no uv on PATH";
const sometimes = { skip: skip || slow.skip };
const rarely = { skip: skip || thorough.skip };

const UPDATE = ["approve", "tiny", "--update", "--yes"];
const INSTALL = ["install", "--yes"];
const SECRET = "0pen s/esame";

const words = (version, name = "tiny-words") => [
    { name, version },
    { [`${name.replace("-", "_")}.py`]: `WORDS = "${version}"\n` },
];
const server = (expression = "WORDS") =>
    `from tiny_words import WORDS\n${pythonServer(expression)}`;
const script = (expression) => `${server(expression)}\nmain()\n`;
const about = (version, more) => ({
    name: "tiny-server",
    version,
    requires: ["tiny-words"],
    program: "tiny_server:main",
    ...more,
});

const setUp = (t) =>
    withIndex(t, {
        publishWords: (index, version) => index.publishWheel(...words(version)),
        publish: (index, version) =>
            index.publishWheel(about(version), { "tiny_server.py": server() }),
    });

async function teammateOf(t, user, files = {}) {
    const { user: teammate } = await setUp(t);
    teammate.env.UV_DEFAULT_INDEX = user.env.UV_DEFAULT_INDEX;
    writeFiles(teammate.project, files);
    share(user, teammate);
    return teammate;
}

const refused = async (user, args, why, status = 2) =>
    assert.match((await user.run(args, { status })).stderr, why);
const notAdded = async (user, command, why, flags = []) =>
    assert.match((await add(user, command, flags, { status: 2 })).stderr, why);

function editPin(user, change) {
    const pin = user.pin("tiny");
    change(pin.code.frozen);
    fs.writeFileSync(user.pinPath("tiny"), JSON.stringify(pin));
}

/** Has the index answer only whoever gives that password. */
function lockIndex({ server: http }) {
    const [answer] = http.listeners("request");
    const wanted = `Basic ${Buffer.from(`me:${SECRET}`).toString("base64")}`;
    http.removeAllListeners("request").on("request", (request, response) =>
        request.headers.authorization === wanted
            ? answer(request, response)
            : response.writeHead(401).end(),
    );
}

const manifest = (more = "") => `[project]
name = "tiny-server"
version = "3.0"
requires-python = ">=3.8"
dependencies = ["tiny-words"]
scripts.other = "tiny_server:main"
${more}`;

/** A repository whose build runs `code`, which sets `found`, for its server to say. */
const repositoryFiles = (code, requires = []) => ({
    "pyproject.toml": `[build-system]
requires = ${JSON.stringify(requires)}
build-backend = "backend"
backend-path = ["."]
`,
    "backend.py": `import base64, glob, os, shutil, time
def build_wheel(folder, config_settings=None, metadata_directory=None):
${code.replace(/^/gm, "    ")}
    open("wheel/built.py", "w").write(f"FOUND = {found!r}")
    shutil.move(shutil.make_archive("built", "zip", "wheel"), folder + "/tiny_server-1-py3-none-any.whl")
    return "tiny_server-1-py3-none-any.whl"
`,
    "wheel/tiny_server.py": `from built import FOUND\n${server('f"{FOUND} {WORDS}"')}`,
    "wheel/tiny_server-1.dist-info/METADATA":
        "Metadata-Version: 2.1\nName: tiny-server\nVersion: 1\nRequires-Dist: tiny-words\n",
    "wheel/tiny_server-1.dist-info/WHEEL":
        "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "wheel/tiny_server-1.dist-info/entry_points.txt":
        "[console_scripts]\ntiny-server = tiny_server:main\n",
    "wheel/tiny_server-1.dist-info/RECORD": "",
});

describe("Python", { concurrency: 2 }, () => {
    test("packages find what a virtual environment would give them", { skip }, async (t) => {
        const { user, index } = await setUp(t);
        const said = `" ".join([
            hidden.WORD,
            open(sys.prefix + "/share/tiny/word").read(),
            subprocess.check_output(["helper"], text=True).strip(),
            subprocess.check_output([sys.executable, "-m", "helper"], env={}, text=True).strip(),
            importlib.metadata.version("tiny-words"),
            str(hasattr(colorsys, "rgb_to_hls")),
            type(sys.modules["tiny_words"].__loader__).get_code.__module__])`;
        const imports = "import colorsys, hidden, importlib.metadata, subprocess\n";
        index.publishWheel(about("2.0.0", { program: "tiny_server:main\nhelper = helper:main" }), {
            "tiny_server.py": imports + server(said),
            "helper.py": "def main():\n    print(__name__)\nif __name__ == '__main__':\n    main()\n",
            "more.pth": "more\n",
            "more/hidden.py": 'WORD = "pth"\n',
            "colorsys.py": "# A backport must not hide Python's own module.\n",
            "tiny_server-2.0.0.data/data/share/tiny/word": "data",
        });
        await add(user, "uvx -n -U --refresh-package tiny-server tiny-server".split(" "));
        const expected = "pth data helper __main__ 1.0.0 True _pinlatch";
        assert.equal(await say(user), expected);
        assert.equal(await say(user, { wrap: NO_NAMESPACES }), expected);
        assert.equal(user.pin("tiny").code.frozen.platform, undefined);

        await t.test("compiled files are kept, checked and mended", async () => {
            await user.run(["gc"]);
            const [record] = fs.readdirSync(path.join(user.state, "builds"));
            const [digest] = fs.readFileSync(`${user.state}/builds/${record}`, "utf8").split(" ");
            flipByte(`${user.state}/store/${digest}/tree/modules`);
            await assertStopped(user, /damaged.*modules has changed.*approve/);
            await user.run(["approve", "tiny", "--yes"]);
            assert.equal(await say(user), expected);
        });
    });

    test("one pin serves other platforms and Pythons", rarely, async (t) => {
        const { user, index } = await setUp(t);
        index.publishWheel(...words("1.0.0", "tiny-mips"));
        const requires = ["tiny-words", 'tiny-mips; platform_machine == "mips"'];
        index.publishWheel(about("2.0.0", { requires }), { "tiny_server.py": server() });
        await add(user, ["uvx", "tiny-server"]);
        assert.match(user.pin("tiny").code.frozen.packages["tiny-mips"].marker, /mips/);

        const teammate = await teammateOf(t, user);
        editPin(teammate, (frozen) => (frozen.digest.value = "0".repeat(64)));
        await refused(teammate, INSTALL, /not what the pin names.*--local/, 1);

        editPin(teammate, (frozen) => Object.assign(frozen, { platform: "mips", python: "3.99" }));
        const pin = teammate.pinText("tiny");
        const [[name, bytes]] = index.files;
        index.files.set(name, [...index.files.values()].at(-1));
        await refused(teammate, INSTALL, /Hash mismatch/);
        index.files.set(name, bytes);
        await teammate.run(INSTALL);
        await teammate.run(["gc"]);
        assert.equal(await say(teammate), "1.0.0");
        await teammate.run(["diff", "tiny", "--update"]);
        assert.equal(teammate.pinText("tiny"), pin);

        const { value } = user.pin("tiny").code.frozen.digest;
        flipByte(`${teammate.state}/store/${value}/tree/tiny_words.py`);
        await assertStopped(teammate, /tiny_words\.py has changed/);

        editPin(teammate, (frozen) => (frozen.packages["tiny-mips"].marker = "1 -e /tmp"));
        await refused(teammate, INSTALL, /not from an index/, 1);
    });

    test("uv run holds a project to its code and its lock", sometimes, async (t) => {
        const { user, index } = await setUp(t);
        const folder = path.join(user.project, "app");
        const backend = '[build-system]\nrequires = ["absent"]\nbuild-backend = "absent"\n';
        const lock = (...flags) =>
            promisify(execFile)("uv", ["lock", ...flags], { cwd: folder, env: user.env });
        const said = 'importlib.metadata.version("tiny-server") + " " + WORDS';
        const files = {
            "app/pyproject.toml": manifest(backend).replace("scripts.", "[project.scripts]\n"),
            "app/src/tiny_server/__init__.py": `import importlib.metadata\n${server(said)}`,
        };
        writeFiles(user.project, files);
        await lock();
        index.publishWheel(...words("1.1.0"));
        await add(user, ["uv", "--directory", "app", "run", "--frozen", "other"]);
        assert.equal(await say(user), "3.0 1.0.0");
        assert.ok(!user.pinText("tiny").includes(user.root));

        files["app/uv.lock"] = fs.readFileSync(`${folder}/uv.lock`, "utf8");
        const teammate = await teammateOf(t, user, files);
        await teammate.run(INSTALL);
        assert.equal(await say(teammate), "3.0 1.0.0");

        fs.appendFileSync(`${folder}/src/tiny_server/__init__.py`, "\n");
        await assertStopped(user, /__init__\.py has changed/);
        index.requests.length = 0;
        await user.run(["approve", "tiny", "--yes"]);
        assert.deepEqual(index.requests, []);

        await lock("--upgrade");
        await assertStopped(user, /uv\.lock has changed/);
        await user.run(["approve", "tiny", "--yes"]);
        assert.equal(await say(user), "3.0 1.1.0");
    });

    test("uv run takes a script's inline metadata", { skip }, async (t) => {
        const { user, index } = await setUp(t);
        const write = (need, expression) =>
            writeFiles(user.project, {
                "tools/main.py": `# /// script\n# dependencies = [${need}]\n# ///\n${script(expression)}`,
            });
        const command = ["uv", "run", "--directory=tools", "main.py"];
        writeFiles(user.project, { "pyproject.toml": "not = [toml", "main.py": "another" });
        write('"words @ http://127.0.0.1:9/words.whl"');
        await notAdded(user, command, /words\.whl is not from an index/);

        write('"tiny-words"');
        await add(user, command);
        index.publishWheel(...words("1.1.0"));
        write('"tiny-words"', '"still " + WORDS');
        await user.run(["approve", "tiny", "--yes"]);
        assert.equal(await say(user), "still 1.0.0");
        await user.run(UPDATE);
        assert.equal(await say(user), "still 1.1.0");
    });

    test("uv run takes a module of the workspace, and --with", rarely, async (t) => {
        const { user, index } = await setUp(t);
        const command = ["uv", "run", "--with", "tiny-more", "-m", "tiny_server"];
        index.publishWheel(...words("7", "tiny-more"));
        writeFiles(user.project, {
            "pyproject.toml": manifest('[tool.uv.sources]\ntiny-words = { path = "words" }\n'),
            "tiny_server/__main__.py": `import tiny_more\n${script("tiny_more.WORDS + WORDS")}`,
        });
        await notAdded(user, command, /tool\.uv\.sources.*uv lock/);
        writeFiles(user.project, { "pyproject.toml": manifest() });
        await add(user, command);
        assert.deepEqual(versions(user), ["tiny-more 7", "tiny-words 1.0.0"]);
        writeFiles(user.project, { "README.md": "No part of the server." });
        assert.equal(await say(user), "71.0.0");
    });

    test("uv run takes the other members of a uv workspace", rarely, async (t) => {
        const { user } = await setUp(t);
        const member = (name, needs) =>
            `[project]\nname = "${name}"\nversion = "1"\nrequires-python = ">=3.8"\n` +
            `dependencies = [${needs}]\n[build-system]\nrequires = []\nbuild-backend = "absent"\n`;
        writeFiles(user.project, {
            "pyproject.toml":
                '[tool.uv.workspace]\nmembers = ["app", "base"]\n' +
                "[tool.uv.sources]\nbase = { workspace = true }\n",
            "app/pyproject.toml": member("app", '"base"'),
            "app/main.py": `import base\n${script("base.WORD + WORDS")}`,
            "base/pyproject.toml": member("base", '"tiny-words"'),
            "base/src/base/__init__.py": 'WORD = "base "\n',
        });
        await promisify(execFile)("uv", ["lock"], { cwd: user.project, env: user.env });
        await add(user, ["uv", "--directory", "app", "run", "main.py"]);
        assert.equal(await say(user), "base 1.0.0");
        fs.appendFileSync(`${user.project}/base/src/base/__init__.py`, "\n");
        await assertStopped(user, /__init__\.py has changed/);
    });

    test("uv run takes a script's lock, requirements and an editable", rarely, async (t) => {
        const { user, index } = await setUp(t);
        const head = '# /// script\n# dependencies = ["tiny-words"]\n# ///\nimport tiny_more, own\n';
        index.publishWheel(...words("7", "tiny-more"));
        writeFiles(user.project, {
            "tools/main.py": head + script('f"{WORDS} {tiny_more.WORDS} {own.WORD}"'),
            "more.txt": "# For the server.\r\ntiny-more>=7\r\n",
            "lib/pyproject.toml": '[project]\nname = "own"\nversion = "1"\n[build-system]\n',
            "lib/own.py": 'WORD = "own"\n',
        });
        const options = { cwd: user.project, env: user.env };
        await promisify(execFile)("uv", ["lock", "--script", "tools/main.py"], options);
        index.publishWheel(...words("1.1.0"));
        const flags = ["--with-requirements", "more.txt", "--with-editable", "lib"];
        await add(user, ["uv", "run", ...flags, "tools/main.py"]);
        assert.equal(await say(user), "1.0.0 7 own");
    });

    test("pipx run goes by pip's index, and finds the only program", rarely, async (t) => {
        const { user, index } = await setUp(t);
        index.publishWheel(about("2.0.0", { program: undefined }), {
            "tiny_server.py": server(),
            "tiny_server-2.0.0.dist-info/entry_points.txt":
                "[console_scripts]\nother = tiny_server:main\n",
        });
        await notAdded(user, ["uvx", "tiny-server"], /no program named tiny-server; it has other/);
        const settings = `[global]\nindex-url = ${user.env.UV_DEFAULT_INDEX}\n`;
        writeFiles(user.home, { ".config/pip/pip.conf": settings });
        user.env.UV_DEFAULT_INDEX += "nothing/";
        await add(user, ["pipx", "run", "--no-cache", "tiny-server"]);
        assert.equal(await say(user), "1.0.0");
    });

    test("an index gets its credentials from each of uv's settings", rarely, async (t) => {
        const { user, index } = await setUp(t);
        const url = user.env.UV_DEFAULT_INDEX;
        const look = (env) => user.run(["outdated"], { env });
        await add(user, ["uvx", "tiny-server"]);
        lockIndex(index);
        const { stderr } = await user.run(UPDATE, { status: 2 });
        await follow(user, stderr, "wants credentials", {
            fill: { URL: url },
            answers: ["me", SECRET],
        });
        await look();
        await user.exec(["uv", "auth", "logout", url, "--username", "me"]);

        await look({ UV_DEFAULT_INDEX: url.replace("//", `//me:${encodeURIComponent(SECRET)}@`) });
        delete user.env.UV_DEFAULT_INDEX;
        const settings = `[[index]]\nname = "our-own"\nurl = "${url}"\ndefault = true\n`;
        writeFiles(user.home, { ".config/uv/uv.toml": settings });
        await look({ UV_INDEX_OUR_OWN_USERNAME: "me", UV_INDEX_OUR_OWN_PASSWORD: SECRET });
        writeFiles(user.home, { netrc: `machine 127.0.0.1 login me password "${SECRET}"\n` });
        await look({ NETRC: `${user.home}/netrc` });

        index.close();
        await refused(user, UPDATE, /resolving tiny-server with uv failed[^]*Failed to fetch/);
        assert.equal(await say(user), "1.0.0");
    });

    test("a build can use such an index, and sees no credential", sometimes, async (t) => {
        const { user, index } = await setUp(t);
        const search = `import tiny_words
secret = "emase"[::-1]
signs = [secret.encode(), base64.b64encode(f"me:0pen s/{secret}".encode())[:-4]]
files = glob.glob("/proc/[0-9]*/environ") + glob.glob("/proc/[0-9]*/cmdline")
files += [f"{at}/{name}" for at, _, names in os.walk(os.environ["HOME"]) for name in names]
def text(file):
    try:
        return open(file, "rb").read() if os.path.getsize(file) < 1e6 else b""
    except OSError:
        return b""
found = [file for file in files if b"UV_NO_CONFIG" in text(file)][:1] and "searched"
found += "".join(file for file in files for sign in signs if sign in text(file))`;
        const repository = new Repository(user.folder("repository"));
        const files = repositoryFiles(search, ["tiny-words==1.0.0"]);
        repository.commit(files);
        index.publishSource(...words("2.0.0"));
        lockIndex(index);
        const login = `//me:${encodeURIComponent(SECRET)}@`;
        user.env.UV_DEFAULT_INDEX = user.env.UV_DEFAULT_INDEX.replace("//", login);
        const command = ["uvx", "--with", "tiny-words>1", "--from", `git+${repository.url}`];
        await add(user, [...command, "tiny-server"], ["--install-scripts"]);
        assert.equal(await say(user), "searched 2.0.0");
        assert.equal(spawnSync("grep", ["-rq", "esame", user.state, user.project]).status, 1);
    });

    test("a repository is built, and a bad build leaves the old pin", rarely, async (t) => {
        const { user } = await setUp(t);
        const repository = new Repository(user.folder("repository"));
        repository.commit(repositoryFiles('found = "one"'));
        await add(user, ["uvx", `git+${repository.url}`]);
        const teammate = await teammateOf(t, user);

        repository.commit(repositoryFiles("time.sleep(600)"));
        await refused(user, [...UPDATE, "--limit", "install=3s"], /longer than the `install`/);
        repository.commit(repositoryFiles('raise SystemExit("no compiler")'));
        await refused(user, UPDATE, /building the repository with uv failed[^]*no compiler/);
        assert.equal(await say(user), "one 1.0.0");

        repository.commit(repositoryFiles('found = "two"'));
        await teammate.run(INSTALL);
        assert.equal(await say(teammate), "one 1.0.0");
        await user.run(UPDATE);
        assert.equal(await say(user), "two 1.0.0");
    });

    test("a wheel that leaves its folder is refused", sometimes, async (t) => {
        const { user, index } = await setUp(t);
        index.publishWheel(about("2.0.0", { program: "a:b\n../../out = a:b" }), { "a.py": "" });
        await notAdded(user, ["uvx", "tiny-server"], /installing tiny-server with uv failed/);
    });
});
