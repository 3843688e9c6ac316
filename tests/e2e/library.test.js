// libpinlatch, as a program outside the project would use it.
import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";

import { binary, plainOnly, source } from "./support/environment.js";
import { User, lines } from "./support/user.js";

const build = path.dirname(binary);
const library = path.join(build, "libpinlatch.so.1");
const example = (name) => source(`examples/library/${name}`);

test(
    "the C example builds by pkg-config, and gets both digests of a change",
    plainOnly,
    async (t) => {
        const user = new User(t);
        const DESTDIR = user.folder("installed");
        const program = path.join(user.root, "calendar");
        await user.exec(["meson", "install", "-C", build, "--no-rebuild"], { env: { DESTDIR } });
        const [file] = lines((await user.exec(["find", DESTDIR, "-name", "pinlatch.pc"])).stdout);
        const env = { PKG_CONFIG_SYSROOT_DIR: DESTDIR, PKG_CONFIG_LIBDIR: path.dirname(file) };
        const flags = (await user.exec(["pkg-config", "--cflags", "--libs", "pinlatch"], { env }))
            .stdout;
        await user.exec(["cc", "-o", program, example("calendar.c"), ...flags.trim().split(" ")]);

        const { stdout, stderr } = await user.exec([program], {
            env: { LD_LIBRARY_PATH: path.dirname(path.dirname(file)) },
        });
        const [before, after] = lines(stdout).map((line) => JSON.parse(line));
        assert.deepEqual([before.verdict, after.verdict, stderr], ["ok", "changed", ""]);
        assert.deepEqual(after.approved_digest, before.observed_digest);
        assert.notEqual(after.observed_digest.value, after.approved_digest.value);
        assert.deepEqual(after.widens, ["new argument share_with", "new capability write"]);
    },
);

test("the Python example gets a distinct verdict for each fault", plainOnly, async (t) => {
    const { stdout } = await new User(t).exec(["python3", example("gate.py"), library]);
    assert.deepEqual(lines(stdout), [
        "ok",
        "undeclared-argument",
        "capability-exceeded",
        "changed",
    ]);
});

test("it exports only its own symbols, with versions", plainOnly, async (t) => {
    const { stdout } = await new User(t).exec(["nm", "--dynamic", "--defined-only", library]);
    const symbols = lines(stdout).filter((line) => / [TDB] /.test(line));
    assert.equal(symbols.length, 7);
    for (const symbol of symbols) assert.match(symbol, / pinlatch_\w+@@PINLATCH_1$/);
});
