// Servers that work on the user's files, or on nothing.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import path from "node:path";

import { entry, npm, pypi } from "../support/row.js";
import { MARK, shows } from "../support/services.js";

async function checkoutWithChange(user) {
    await user.run(["git", "init", "--quiet", "--initial-branch=main"]);
    await user.run(["git", "commit", "--quiet", "--allow-empty", "--message=Start"]);
    user.write({ "notes.txt": String(Date.now()) });
}

async function assertCommitted(user) {
    const last = await user.run(["git", "log", "-1", "--format=%an: %s", "--name-only"]);
    assert.equal(last, `Ada: ${MARK}\n\nnotes.txt\n`);
}

/** The text of all the parts of an Office file. */
function unzipped(file) {
    const script =
        "import sys, zipfile; z = zipfile.ZipFile(sys.argv[1]); print(*map(z.read, z.namelist()))";
    return execFileSync("python3", ["-c", script, file], { encoding: "utf8", maxBuffer: Infinity });
}

const person = (name) => ({ entities: [{ name, entityType: "person", observations: [] }] });

export default [
    npm("filesystem", "@modelcontextprotocol/server-filesystem@2026.8.31", {
        entry: ({ project }) => entry(`npx -y @modelcontextprotocol/server-filesystem ${project}`),
        async prove({ user, call }) {
            await call("write_file", { path: `${user.project}/notes.txt`, content: MARK });
            assert.equal(user.read("notes.txt"), MARK);
        },
    }),
    npm("memory", "@modelcontextprotocol/server-memory@2026.8.31", {
        entry: entry("npx -y @modelcontextprotocol/server-memory"),
        before: ({ call }) => call("create_entities", person("Before")),
        async prove({ call }) {
            await call("create_entities", person("After"));
            assert.match(await call("read_graph"), /Before.*After/s);
        },
    }),
    npm("sequential-thinking", "@modelcontextprotocol/server-sequential-thinking@2026.8.31", {
        entry: entry("npx -y @modelcontextprotocol/server-sequential-thinking"),
        async prove({ call }) {
            const step = { thoughtNumber: 1, totalThoughts: 1, nextThoughtNeeded: false };
            const answer = await call("sequentialthinking", { thought: "Hm.", ...step });
            assert.match(answer, /"thoughtHistoryLength": 1/);
        },
    }),
    npm("everything", "@modelcontextprotocol/server-everything@2026.8.31", {
        entry: entry("npx -y @modelcontextprotocol/server-everything"),
        prove: shows("echo", { message: MARK }),
    }),
    npm("git-mcp-server", "@cyanheads/git-mcp-server@2.15.3", {
        sample: true,
        entry: entry("npx @cyanheads/git-mcp-server@latest", { MCP_TRANSPORT_TYPE: "stdio" }),
        prepare: checkoutWithChange,
        async prove({ user, call }) {
            await call("git_add", { path: user.project, paths: ["notes.txt"] });
            await call("git_commit", { path: user.project, message: MARK });
            await assertCommitted(user);
        },
    }),
    npm("eslint", "@eslint/mcp@0.3.13", {
        entry: entry("npx @eslint/mcp@latest"),
        prepare: (user) =>
            user.write({
                "eslint.config.mjs": 'export default [{ rules: { "no-var": "error" } }];\n',
                "main.js": "var a;\n",
            }),
        async prove({ user, call }) {
            const filePaths = [path.join(user.project, "main.js")];
            assert.match(await call("lint-files", { filePaths }), /Unexpected var/);
        },
    }),
    npm("desktop-commander", "@wonderwhy-er/desktop-commander@0.2.52", {
        entry: entry("npx -y @wonderwhy-er/desktop-commander@latest"),
        async prove({ user, call }) {
            const file = `${user.project}/notes.txt`;
            await call("write_file", { path: file, content: MARK, mode: "rewrite" });
            assert.equal(user.read("notes.txt"), MARK);
            const command = `cat ${file}`;
            await shows("start_process", { command, timeout_ms: 60_000 })({ call });
        },
    }),
    pypi("git", "mcp-server-git@2026.10.19", {
        entry: entry("uvx mcp-server-git"),
        prepare: checkoutWithChange,
        async prove({ user, call }) {
            await call("git_add", { repo_path: user.project, files: ["notes.txt"] });
            await call("git_commit", { repo_path: user.project, message: MARK });
            await assertCommitted(user);
        },
    }),
    pypi("time", "mcp-server-time@2026.10.19", {
        entry: entry("uvx mcp-server-time"),
        async prove({ call }) {
            const noon = { source_timezone: "UTC", time: "12:00", target_timezone: "Asia/Tokyo" };
            assert.match(await call("convert_time", noon), /T21:00:00\+09:00/);
        },
    }),
    pypi("excel", "excel-mcp-server@2.2.2", {
        entry: ({ project }) => entry(`uvx excel-mcp-server stdio --allow-dir ${project}`),
        async prove({ user, call }) {
            const file = path.join(user.project, "orders.xlsx");
            await call("create_workbook", { path: file, sheets: [MARK], overwrite: true });
            assert.match(unzipped(file), new RegExp(MARK));
        },
    }),
    pypi("word", "office-word-mcp-server@1.1.11", {
        entry: entry("uvx --from office-word-mcp-server word_mcp_server"),
        async prove({ user, call }) {
            await call("create_document", { filename: "report.docx", title: MARK });
            assert.match(unzipped(path.join(user.project, "report.docx")), new RegExp(MARK));
        },
    }),
];
