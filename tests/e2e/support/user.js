// A user with a scratch home and a git checkout, who runs the real binary.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { stripVTControlCharacters } from "node:util";

import { binary, node } from "./environment.js";
import { patiently, until } from "./wait.js";

const PROMPT = /(\[y\/N\]|\[[Qq]\]uarantine\?|[Uu]sername:|[Pp]assword:) $/;

const SANITIZER_REPORT = /(Address|Leak|UndefinedBehavior)Sanitizer|runtime error:/;
const INHERITED = ["PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS", "LSAN_OPTIONS"];

/** A `wrap` for third-party code: it gets a network with nothing in it. */
export const OFFLINE = ["unshare", "--map-root-user", "--net"];

/** A `wrap` in which no user namespace can be made, as in Docker. It leaves no process between. */
export const NO_NAMESPACES = [
    ...["unshare", "--map-current-user", "--keep-caps", "sh", "-c"],
    'echo 0 >/proc/sys/user/max_user_namespaces && exec setpriv --ambient-caps=-all "$@"',
    "sh",
];

const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;

export const lines = (text) => text.split("\n").filter(Boolean);

export function assertNoSanitizerReport(stderr) {
    assert.ok(!SANITIZER_REPORT.test(stderr), stderr);
}

export class User {
    #children = [];
    #lastWishes = [];

    /** Everything is ended and deleted after the test `t`. */
    constructor(t) {
        this.root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "pinlatch-")));
        this.home = this.folder("home");
        this.project = path.dirname(this.folder("home/project/.git"));
        this.state = path.join(this.home, ".local/state/pinlatch");
        this.env = { HOME: this.home, LANG: "C.UTF-8" };
        for (const name of INHERITED) if (process.env[name]) this.env[name] = process.env[name];
        this.env.PATH = `${path.dirname(node)}:${this.env.PATH}`;
        t.after(() => this.#leave());
    }

    async #leave() {
        await Promise.all(this.#children.map((child) => child.stop()));
        await Promise.all(this.#lastWishes.map((wish) => wish()));
        fs.rmSync(this.root, { recursive: true, force: true });
        for (const child of this.#children) assertNoSanitizerReport(child.errors);
    }

    /** `wish` runs once the user's programs have ended, and before their files go. */
    beforeLeaving(wish) {
        this.#lastWishes.push(wish);
    }

    folder(name) {
        const folder = path.join(this.root, name);
        fs.mkdirSync(folder, { recursive: true });
        return folder;
    }

    /** Starts any program as this user, under the command `wrap` if there is one. */
    spawn(command, { cwd = this.project, env, wrap = [] } = {}) {
        const [program, ...args] = [...wrap, ...command];
        const child = spawn(program, args, { cwd, env: { ...this.env, ...env } });
        const closed = once(child, "close").then(([status, signal]) => status ?? signal);
        child.errors = "";
        child.stderr.setEncoding("utf8").on("data", (text) => (child.errors += text));
        child.stdin.on("error", () => {}); // it may well exit without reading
        child.ended = () => patiently(`the end of ${command.join(" ")}`, closed);
        child.stop = () => {
            child.stdin.end();
            return child.ended().finally(() => child.kill("SIGKILL"));
        };
        this.#children.push(child);
        return child;
    }

    /**
     * Runs any program to its end, and insists on `status`, or on one of them. Each question that it asks gets the
     * next of `answers`, which is a line or a function that returns one.
     */
    async exec(command, { status = 0, answers, ...options } = {}) {
        const child = this.spawn(command, options);
        let stdout = "";
        child.stdout.setEncoding("utf8").on("data", (text) => {
            stdout += text;
            if (!PROMPT.test(stripVTControlCharacters(stdout.slice(-200)))) return;
            const answer = answers.shift();
            child.stdin.write(`${answer instanceof Function ? answer() : answer}\n`);
        });
        if (!answers) child.stdin.end();
        const actual = await child.ended();
        const output = stdout + child.errors;
        assert.ok(
            [status].flat().includes(actual),
            `${command.join(" ")} ended with ${actual}:\n${output}`,
        );
        return { stdout, stderr: child.errors, output };
    }

    run(args, options) {
        return this.exec([binary, ...args], options);
    }

    async json(args, options) {
        return JSON.parse((await this.run([...args, "--format", "json"], options)).stdout);
    }

    /** As run(), but at a terminal 100 columns wide. Resolves to all that it was sent. */
    async atTerminal(args, { rows = 500, env, answers = [], ...options } = {}) {
        const words = [binary, ...args].map(quote).join(" ");
        const command = `stty rows ${rows} cols 100; exec ${words}`;
        const script = ["script", "--quiet", "--return", "--command", command, "/dev/null"];
        const terminal = { ...options, answers, env: { TERM: "xterm", ...env } };
        const { stdout } = await this.exec(script, terminal);
        assertNoSanitizerReport(stdout);
        return stdout.replaceAll("\r\n", "\n");
    }

    /** The arguments that pin `server`, which has a name, a command and a data folder. */
    addArguments(server, flags = []) {
        if (server.url) return ["add", server.name, "--url", server.url, ...flags];
        return ["add", server.name, "--write", server.data, ...flags, "--", ...server.command];
    }

    async add(server, flags = [], options = {}) {
        await server.ready;
        return this.run(this.addArguments(server, ["--yes", ...flags]), options);
    }

    pinPath(name, checkout = this.project) {
        return path.join(checkout, ".pinlatch", `${name}.json`);
    }

    pinText(name) {
        return fs.readFileSync(this.pinPath(name), "utf8");
    }

    pin(name) {
        return JSON.parse(this.pinText(name));
    }

    /** Changes a pin file behind pinlatch's back. */
    editPin(name, edit) {
        const pin = this.pin(name);
        edit(pin);
        fs.writeFileSync(this.pinPath(name), JSON.stringify(pin, null, 2) + "\n");
    }

    /** The text of every file under the home folder, by path. */
    files(folder = this.home) {
        const paths = fs
            .readdirSync(folder, { recursive: true })
            .map((name) => path.join(folder, name));
        const files = paths.filter((file) => fs.statSync(file).isFile());
        return Object.fromEntries(files.map((file) => [file, fs.readFileSync(file, "utf8")]));
    }

    #logs() {
        const files = Object.entries(this.files(path.join(this.state, "log"))).sort();
        return files.filter(([file]) => file.endsWith(".jsonl")).map(([, text]) => text);
    }

    /** The evidence of each run, oldest first, as lines read without pinlatch's help. */
    runs() {
        return this.#logs().map(lines);
    }

    /** A read can see the start of a write that is still under way, so only ended lines count. */
    records(kind) {
        const ended = this.#logs().flatMap((text) => text.split("\n").slice(0, -1));
        const records = ended.map((line) => JSON.parse(line));
        return records.filter((record) => !kind || record.kind === kind);
    }

    /** For records that nothing waits on, and so may be written after the client has its answer. */
    recorded(kind, count = 1) {
        return until(`a record of kind ${kind}`, () => this.records(kind)[count - 1]);
    }
}
