// usage: node seeds.mjs TARGET FOLDER
//
// Fills FOLDER/seeds with the strings in our own tests of a target's parsers, and writes the words
// that those parsers look for to FOLDER/words. What no test spells out whole is in seeds/TARGET.
import fs from "node:fs";
import path from "node:path";

const root = path.dirname(import.meta.dirname);

// For each target: the paths of its sources and their tests, and the forms in which it takes a
// test's string. A target of many readers has such a pair for each, in the order of its table.
const asJson = (text) => [text.replaceAll("'", '"')];
const asIs = (text) => [text];
const asFiles = (text) => [..."0123"].map((name) => name + text);
const asTools = (text) =>
    [
        text.startsWith("{")
            ? `[{'name':'t','inputSchema':${text}},{'a':{'b':[{'c':1}]},'v':{'a':1}}]`
            : `[{'name':'t','description':${JSON.stringify(text.replaceAll("'", ""))}}]`,
    ].flatMap(asJson);
const asMessages = (text) => [`C{"jsonrpc":"2.0","method":"${text}"}\n`];
const asConfigs = (text) => [`0000${asJson(text)}`, `1000${text}`];
const asDialogues = (text) => [
    `${text}\0HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n`,
    `GET / HTTP/1.1\r\nHost: api.test\r\n${text}\r\n`,
    `GET / HTTP/1.1\r\nHost: api.test\r\n\r\n\0${text}`,
];
const asCalls = (text) => (text.startsWith("/") ? [`f0${text}`, `B2${text}`] : []);
const asWords = (text) => [text.replaceAll("|", "\n")];
const asNothing = () => []; // where only whole inputs will do
const asObjects = (text) => (text.startsWith("{") ? asJson(text) : []);
const asPolicies = (text) =>
    [`{'format':1,${text}}`, `{'format':1,'revoked':[{'match':'${text}','reason':'r'}]}`].flatMap(asJson);
const TARGETS = {
    json: [/base\/json\//, asJson],
    egress: [/egress\/(client_hello|dns|wire)/, asIs],
    dialogue: [/confined\/tls\//, asDialogues],
    gateway: [/gate\/methods|src\/(core\/(mcp|gate)|confined\/gateway)\//, asMessages],
    left: [/core\/message\/watch/, asIs],
    denials: [/launch\/(denials|probes)\.|sandbox\/watch\.|pin\/denial\./, asCalls],
    meter: [/message\/meter|evidence\/traffic/, asIs],
    message: [/core\/message\//, asIs],
    manifest: [/scan\/(manifest|packages)|syntax\/toml/, asFiles],
    code: [/confined\/(scan|shell)\//, asFiles],
    hook: [/confined\/shell\//, asIs],
    pin: [/core\/(pin|source|interop)\//, asJson],
    definition: [/gate\/arguments|pin\/(bare|schema|widening)|lint\/patterns\./, asTools],
    listener: [/confined\/listen\/|mcp\/headers/, asIs],
    remote: [/confined\/remote\/|url\/url|mcp\/headers/, asIs],
    config: [/app\/clients\/|syntax\/(toml|jsonc)/, asConfigs],
    received: [/confined\/received\/|core\/evidence\/|log\/otlp/, asJson],
    log: [/trusted\/evidence\/|app\/log\//, asJson],
    observer: [/gateway\/(observer|lister)|mcp\/(handshake|message|notice)/, asNothing],
    skills: [/gateway\/skills|mcp\/message/, asNothing],
    bridge: [/remote\/(bridge|exchange|replies|http)\./, asIs],
    words: [
        [/source\/(source|launcher|npx|uvx|container)\.|clients\/windows/, asIs],
        [/pin\/(request_rule|value_rule|secret_grant)\.|core\/source\/repository\./, asIs],
        [/source\/version\./, asIs],
        [/base\/units\./, asIs],
        [/clients\/variables\./, asIs],
        [/source\/npm_settings\./, asIs],
        [/source\/pypi_lock\./, asIs],
        [/source\/image\./, asIs],
        [/log\/otlp\./, asIs],
        [/source\/wheel\./, asNothing],
        [/source\/uv_run\.|infer\/installed\./, asNothing],
        [/infer\/go_run\./, asNothing],
        [/source\/recipes\./, asNothing],
        [/policy\/branch\./, asNothing],
        [/launch\/keyring\./, asNothing],
    ],
    documents: [
        [/policy\/(policy|policy_file|revoked|rules)\./, asPolicies],
        [/source\/recipe\./, asObjects],
        [/policy\/signature\./, asObjects],
        [/hook\/event\./, asObjects],
        [/check\/advisories\./, asObjects],
        [/plugin\/manifest\./, asObjects],
        [/source\/registry_login\./, asNothing],
        [/remote\/(login|oauth)\./, asNothing],
        [/remote\/collector\./, asNothing],
    ],
    programs: [
        [/source\/npm_settings\./, asObjects],
        [/source\/(npm|package)\./, asObjects],
        [/source\/npm_repository\./, asNothing],
        [/source\/npm_age\./, asNothing],
        [/source\/uv\./, asNothing],
        [/source\/pypi_age\./, asNothing],
        [/launch\/program\./, asNothing],
        [/launch\/keyring\./, asNothing],
        [/policy\/signature\./, asNothing],
        [/source\/repository_access\./, asNothing],
        [/launch\/project\./, asNothing],
        [/inspect\/judge\./, asNothing],
        [/launch\/authorities\./, asNothing],
        [/url\/proxy\./, asIs],
        [/monitor\/collector\./, asNothing],
        [/launch\/image\./, asNothing],
        [/clients\/variables\./, asIs],
        [/state\/builds\./, asNothing],
        [/policy\/branch\./, asNothing],
        [/launch\/hide\./, asNothing],
        [/source\/repository_access\./, asNothing],
    ],
    subjects: [
        [/linux\/usage\./, asNothing],
        [/clients\/claude\./, asNothing],
        [/review\/draft\./, asNothing],
        [/base\/text\./, asIs],
        [/base\/edits\.|report\/change\./, asIs],
        [/source\/image_tree\./, asNothing],
        [/\/(credentials|shown)\.|secret\/find\./, asWords],
        [/pin\/portable\.|clients\/variables\./, asIs],
        [/check\/loads\./, asNothing],
        [/source\/wheel\./, asNothing],
        [/source\/pypi\./, asNothing],
        [/review\/changes\./, asNothing],
        [/source\/image_tree\./, asNothing],
        [/linux\/(reaper|namespaces)\./, asNothing],
        [/os\/linux\./, asNothing],
        [/os\/linux\./, asNothing],
    ],
};

const LITERAL = String.raw`"(?:[^"\\\n]|\\.)*"`;
const SKIPPED = String.raw`/\*[^]*?\*/|'(?:[^'\\]|\\.)+'|#include.*`;
const NAMED = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

const unescaped = (literal) =>
    literal.slice(1, -1).replace(/\\(?:x([\da-f]+)|([0-7]{1,3})|(.))/gi, (_, hex, octal, other) => {
        if (other) return NAMED[other] ?? other;
        return String.fromCharCode(hex ? parseInt(hex, 16) : parseInt(octal, 8));
    });

/** The strings of the C files whose paths match, a character for each byte. */
function strings(top, pattern) {
    const pieces = new RegExp(`${SKIPPED}|((?:${LITERAL}\\s*)+)`, "g");
    const found = fs
        .readdirSync(path.join(root, top), { recursive: true })
        .map((name) => `${top}/${name}`)
        .filter((file) => /\.[ch]$/.test(file) && pattern.test(file))
        .sort()
        .flatMap((file) => [...fs.readFileSync(path.join(root, file), "latin1").matchAll(pieces)])
        .map(([, run]) => run?.match(new RegExp(LITERAL, "g")).map(unescaped).join(""));
    return [...new Set(found)].filter(Boolean);
}

const [target, folder] = process.argv.slice(2);
if (!Object.hasOwn(TARGETS, target)) {
    console.error(`${target} is no target; they are ${Object.keys(TARGETS).join(", ")}`);
    process.exit(2);
}
const hasMany = Array.isArray(TARGETS[target][0]);
const readers = hasMany ? TARGETS[target] : [TARGETS[target]];
const seeds = path.join(folder, "seeds");
const whole = path.join(import.meta.dirname, "seeds", target);

fs.rmSync(seeds, { recursive: true, force: true });
fs.mkdirSync(seeds, { recursive: true });
if (fs.existsSync(whole)) fs.cpSync(whole, seeds, { recursive: true });
const texts = readers.flatMap(([files, forms], i) =>
    strings("tests/unit", files)
        .flatMap(forms)
        .map((text) => (hasMany ? String.fromCharCode(0x61 + i) : "") + text),
);
for (const [i, text] of texts.entries())
    fs.writeFileSync(path.join(seeds, String(i)), text, "latin1");

const hex = (word) => Buffer.from(word, "latin1").toString("hex").replace(/../g, "\\x$&");
const isWord = (text) => text.length <= 48 && !/%|\w \w/.test(text);
const sought = readers.map(([files]) => strings("src", files));
if (sought.some(({ length }) => !length)) throw new Error(`${target} names a file that has moved`);
const words = sought.flat().filter(isWord);
fs.writeFileSync(path.join(folder, "words"), words.map((word) => `"${hex(word)}"\n`).join(""));
