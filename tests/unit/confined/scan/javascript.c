#include "seen.h"

#define assert_js(text, capability, expected) assert_seen("a.js", text, capability, expected)

TEST(javascript_imports_are_followed)
{
    assert_js("import net from 'node:net'\nnet.connect(p)", NETWORK, "2 net.connect");
    assert_js("import * as f from 'fs/promises'\nf.rm(p)", FILESYSTEM, "2 fs.promises.rm");
    assert_js("import { exec as x } from 'child_process'\nx(c)", EXEC, "2 child_process.exec");
    assert_js("const { default: a } = await import('axios')\na(u)", NETWORK, "2 axios");
    assert_js("import('child_process').then(({ exec }) =>\nexec(c))", EXEC, "2 child_process.exec");
}

TEST(require_and_destructuring_are_followed)
{
    assert_js("require('https').get(u)", NETWORK, "1 https.get");
    assert_js("const { promises: { rm: r } } = require('fs')\nr(p)", FILESYSTEM,
              "2 fs.promises.rm");
    assert_js("let n\nfunction a() { n = require('net') }\nfunction b() { n['connect'](p) }",
              NETWORK, "3 net.connect");
    assert_js(
        "import { createRequire } from 'module'\nconst r = createRequire(u)\nr('dns').lookup(h)",
        NETWORK, "3 dns.lookup");
    assert_js("const run = require('util').promisify(require('child_process').execFile)\n"
              "run('gh', ['api'])",
              NETWORK, "2 gh");
}

TEST(javascript_globals_are_known_by_each_spelling)
{
    assert_js("fetch(u)\nwindow.fetch(u)\nnew WebSocket(u)", NETWORK,
              "1 fetch; 2 fetch; 3 WebSocket");
    assert_js("function f(fetch) { fetch(u) }\nfetch(u)", NETWORK, "2 fetch");
    assert_js("(0, eval)(s);\nnew Function(s);\nrequire(name);\nglobalThis[name]", DYNAMIC,
              "1 eval; 2 Function; 3 a computed import; 4 a computed name in globalThis");
    assert_js("process.env.A\nprocess.env['B'].trim()", ENV, "1 A; 2 B");
}

TEST(javascript_look_alikes_are_not_calls)
{
    assert_clean("a.js", "// fetch(u)\nconst s = `fetch(u)`;\n/a/.exec(s);\ncache.fetch(k);\n"
                         "import { get } from './http';\nget(k);\ns instanceof Function;");
}

TEST(what_javascript_starts_is_judged_too)
{
    assert_js(
        "import cp from 'child_process'\ncp.execSync(`git clone ${u}`)\ncp.spawn('git', ['log'])",
        NETWORK, "2 git clone");
    assert_js("import { $ } from 'zx'\nawait $`curl ${u}`", NETWORK, "2 curl");
}

TEST(typescript_is_read_with_its_types)
{
    assert_seen("a.ts", "import n = require('net');\nconst s: n.Socket = (n as any).connect(p);",
                NETWORK, "2 net.connect");
    assert_seen("a.tsx", "const A = (p: P) => <a onClick={() => fetch(p.u)} />;", NETWORK,
                "1 fetch");
    assert_clean("a.ts",
                 "import type { Server } from 'http';\nlet s: Server;\ntype F = typeof fetch;");
}
