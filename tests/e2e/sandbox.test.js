// What a server can do with no sandbox, and cannot do in one.
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";

import { sanitized } from "./support/environment.js";
import { Prober, echoAt, needsLandlock, probers, put, py, withLandlock } from "./support/prober.js";
import { NO_NAMESPACES, User, lines } from "./support/user.js";
import { until } from "./support/wait.js";

// Among namespaces most things are absent. Without them they are there, and forbidden.
const NAMESPACES = {
    name: "namespaces",
    unseen: "ENOENT",
    fixed: "EROFS",
    unheard: "ECONNREFUSED",
};
const LANDLOCK = { name: "landlock", unseen: "EACCES", fixed: "EACCES", unheard: "EACCES" };

const MACHINES = {
    "among namespaces": { ...NAMESPACES, wrap: [] },
    "among namespaces, with Landlock ABI 5": { ...NAMESPACES, wrap: withLandlock(5) },
    "among namespaces, with no Landlock": { ...NAMESPACES, wrap: withLandlock(0) },
    "under Landlock alone": { ...LANDLOCK, wrap: NO_NAMESPACES },
    "under Landlock ABI 3 alone": { ...LANDLOCK, wrap: [...NO_NAMESPACES, ...withLandlock(3)] },
};

const PROMISES = {
    async "it reads and writes what was granted"({ inside, readable }) {
        const note = path.join(inside.data, "notes/today");
        await inside.can(py`write(${note}, "kept")`);
        await inside.can(py`os.rename(${note}, ${path.join(inside.data, "moved")})`);
        assert.equal(fs.readFileSync(path.join(inside.data, "moved"), "utf8"), "kept");
        assert.equal(await inside.can(py`read(${readable})`), "as it was");
    },

    async "it cannot read the home folder or pinlatch's state"({ user, assertStopped, unseen }) {
        const key = put(path.join(user.home, ".ssh/id_ed25519"));
        await assertStopped(py`read(${key})`, unseen);
        await assertStopped(py`read(${user.pinPath("prober")})`, unseen);
        await assertStopped(py`os.listdir(${path.join(user.state, "log")})`, unseen);
        await assertStopped(py`os.listdir("/var")`, unseen);
    },

    async "a link in a grant leads nowhere else"({ user, inside, assertStopped, unseen }) {
        const secret = put(path.join(user.home, "diary"));
        const link = path.join(inside.data, "link");
        fs.symlinkSync(secret, link);
        await assertStopped(py`read(${link})`, unseen);
        await assertStopped(py`os.link(${secret}, ${link + "-hard"})`, "ENOENT|EXDEV");
    },

    async "it cannot change a read-only grant"({ inside, readable, assertStopped, fixed }) {
        await assertStopped(py`write(${readable}, "as it was")`, fixed);
        await assertStopped(py`os.truncate(${readable}, 9)`, fixed);
        await assertStopped(py`os.chmod(${readable}, 0o600)`, "EROFS|EPERM");
        await assertStopped(py`os.utime(${readable})`, "EROFS|EPERM");
        await assertStopped(py`os.link(${readable}, ${path.join(inside.data, "alias")})`, "EXDEV");
    },

    async "it cannot write its own code"({ assertStopped, fixed }) {
        const unlock = "os.fchmod(os.open(__file__, os.O_RDONLY), 0o600)";
        await assertStopped(`[${unlock}, open(__file__, 'a').close()]`, fixed);
    },

    async "it sees only the variables that were granted"({ user, inside, outside }) {
        const variables = "[os.getenv('GRANTED'), os.getenv('UNGRANTED')]";
        assert.deepEqual(await outside.can(variables), [user.env.GRANTED, user.env.UNGRANTED]);
        assert.deepEqual(await inside.can(variables), [user.env.GRANTED, null]);
    },

    async "other processes are out of reach"({ user, assertStopped, unseen }) {
        const { pid } = user.spawn(["cat"]);
        await assertStopped(py`read(${`/proc/${pid}/cmdline`})`, unseen);
        await assertStopped(py`os.kill(${pid}, 0)`, "ESRCH|EPERM");
        await assertStopped(py`syscall("prlimit64", ${pid}, 0, 0, 0)`, "ESRCH|EPERM");
    },

    async "it cannot reach a port on loopback"({ t, assertStopped, unheard }) {
        const { port } = await echoAt(t, 0, "127.0.0.1");
        await assertStopped(py`tcp("127.0.0.1", ${port})`, unheard);
    },

    async "it cannot reach a Unix socket outside"({ t, user, sockets, assertStopped, ...mode }) {
        const abstract = await echoAt(t, `\0${user.root}`.padEnd(108, "-"));
        await assertStopped(py`unix(${sockets.elsewhere})`, mode.unseen);
        await assertStopped(py`unix(${sockets.inGrant})`, "EACCES|ECONNREFUSED|EROFS");
        await assertStopped(py`unix(${abstract})`, "ECONNREFUSED|EACCES|EPERM");
    },

    async "it inherits three pipes, and no terminal"({ inside }) {
        const kinds = "[os.fstat(fd).st_mode >> 12 for fd in range(3)]";
        assert.deepEqual(await inside.can(kinds), Array(3).fill(fs.constants.S_IFIFO >> 12));
        // F_GETFD gives 0 for one that outlives exec, as none of Python's own does.
        const others = "[fd for fd in range(3, 256) if libc.fcntl(fd, 1) == 0]";
        assert.deepEqual(await inside.can(others), []);
        await inside.cannot("open('/dev/tty')", "ENXIO|EACCES");
    },

    async "it has no privilege, and cannot gain or leave any"({ inside, assertStopped }) {
        const status = await inside.can("read('/proc/self/status')");
        for (const name of ["CapPrm", "CapEff", "CapAmb", "SigBlk"])
            assert.match(status, new RegExp(`^${name}:\\s+0+$`, "m"));
        assert.match(status, /^NoNewPrivs:\s+1$/m);
        assert.match(await inside.can("read('/proc/self/limits')"), /core file size +0 +0 /);
        const program = put(path.join(inside.data, "program"), "");
        await assertStopped(py`os.fchmod(os.open(${program}, os.O_RDONLY), 0o4700)`, "EPERM");
    },

    async "it starts programs until exec is revoked"({ user, inside, assertStopped, wrap }) {
        assert.equal(await inside.can("run('echo', 'child')"), "child\n");
        await user.run(["approve", "prober", "--revoke", "exec", "--yes"], { wrap });
        await inside.connect({ wrap });
        await assertStopped("run('echo', 'child')", "EPERM");
        await assertStopped("in_child(int)", "EPERM");
        await inside.can("__import__('threading').Thread().start()");
    },
};

/** A `wrap` that leaves a descriptor open, as a careless client does. */
const LEAKING = ["sh", "-c", 'exec "$@" 9</', "sh"];

for (const [where, machine] of Object.entries(MACHINES)) {
    if (sanitized && /with /.test(where)) continue;
    test(where, machine.name === "landlock" ? needsLandlock(3) : {}, async (t) => {
        const user = new User(t);
        const readable = put(path.join(user.home, "reading/book"));
        const sockets = {
            elsewhere: await echoAt(t, path.join(user.root, "socket")),
            inGrant: await echoAt(t, path.join(user.home, "reading/socket")),
        };
        Object.assign(user.env, { GRANTED: "one", UNGRANTED: "two" });
        const flags = ["--read", path.dirname(readable), "--env", "GRANTED"];
        const pair = await probers(user, flags, { wrap: [...LEAKING, ...machine.wrap] });
        const modes = new Set(user.records("process.start").map(({ payload }) => payload.sandbox));
        assert.deepEqual(modes, new Set([machine.name, "none"]));

        const scene = { user, readable, sockets, ...pair, ...machine };
        for (const [promise, check] of Object.entries(PROMISES))
            await t.test(promise, (t) => check({ t, ...scene }));
    });
}

test("the namespaces", async (t) => {
    const user = new User(t);
    const { inside, outside } = await probers(user);

    await t.test("are all its own", async () => {
        for (const kind of ["user", "mnt", "pid", "net", "ipc", "uts"]) {
            const identity = py`os.readlink(${`/proc/self/ns/${kind}`})`;
            assert.notEqual(await inside.can(identity), await outside.can(identity));
        }
        assert.deepEqual(await inside.can("socket.if_nameindex()"), [[1, "lo"]]);
        assert.equal(await inside.can("os.getsid(0)"), 1);
    });

    await t.test("hold one other process, which it cannot look into", async () => {
        const pids = await inside.can("[name for name in os.listdir('/proc') if name.isdigit()]");
        assert.deepEqual(pids, ["1", "2"]);
        for (const name of ["mem", "environ", "fd/0"]) {
            await inside.can(py`os.close(os.open(${`/proc/self/${name}`}, os.O_RDONLY))`);
            await inside.cannot(py`os.open(${`/proc/1/${name}`}, os.O_RDONLY)`, "EACCES");
        }
    });

    await t.test("reap its orphans", async () => {
        const pid = Number(await inside.can("run('sh', '-c', 'true & echo $!')"));
        await until("the orphan to go", () => inside.can(`not os.path.exists("/proc/${pid}")`));
    });

    await t.test("have no mount that is set-id or shared, and no disk", async () => {
        const mounts = lines(await inside.can("read('/proc/self/mountinfo')"));
        for (const mount of mounts) {
            const [, , , , point, options] = mount.split(" ");
            assert.match(options, point.startsWith("/dev/") ? /nosuid/ : /nosuid,nodev/, mount);
            assert.doesNotMatch(mount, / shared:/);
        }
        assert.equal(await inside.can("run('find', '/dev', '-type', 'b')"), "");
        assert.deepEqual(await inside.can("os.listdir('/run')"), ["pinlatch"]);
    });

    await t.test("let it write neither the system nor the kernel's settings", async () => {
        for (const name of ["/", "/usr", "/etc/passwd", "/dev", "/proc"])
            assert.ok(await inside.can(py`os.statvfs(${name}).f_flag & os.ST_RDONLY`), name);
        for (const name of ["/proc/sys/kernel/core_pattern", "/proc/sysrq-trigger"])
            assert.equal(await inside.can(py`os.access(${name}, os.W_OK)`), false, name);
    });

    await t.test("bound its processes and its /tmp", async () => {
        const limits = await inside.can("read('/proc/self/limits')");
        assert.ok(Number(limits.match(/Max processes +\S+ +(\S+)/)[1]) <= 4096);
        const memory = Math.max(2 ** 32, os.totalmem() * 0.75); // a server's default limit
        for (const name of ["/tmp", "/dev/shm"]) {
            const size = py`os.statvfs(${name}).f_blocks * os.statvfs(${name}).f_frsize`;
            assert.ok(Math.abs((await inside.can(size)) - memory) < 2 ** 21, name);
        }
    });

    await t.test("let it use Unix sockets of its own", async () => {
        const listener = "socket.create_server('/tmp/own', family=socket.AF_UNIX)";
        await inside.can(`[${listener}, socket.socket(socket.AF_UNIX).connect('/tmp/own')]`);
    });

    await t.test("give it a home that lasts, and a /tmp that does not", async () => {
        const [kept, lost] = [path.join(user.home, "kept"), `${user.root}.lost`];
        assert.equal(await inside.can("os.getcwd()"), user.home);
        for (const file of [kept, lost]) await inside.can(py`write(${file})`);
        assert.ok(!fs.existsSync(kept) && !fs.existsSync(lost));
        await inside.cannot(py`write(${path.join(user.root, "on the way to a grant")})`, "EROFS");
        await inside.connect();
        assert.equal(await inside.can(py`read(${kept})`), "written");
        await inside.cannot(py`read(${lost})`, "ENOENT");
    });
});

test("a link that it leaves in its home does not move a mount point", async (t) => {
    const user = new User(t);
    const elsewhere = user.folder("elsewhere");
    const prober = await new Prober(user).start();
    await prober.can(py`os.symlink(${elsewhere}, ${path.join(user.home, "papers")})`);
    const paper = put(path.join(user.home, "papers/drafts/one"));
    await user.run(["approve", "prober", "--read", path.dirname(paper), "--yes"]);
    await prober.connect();
    assert.equal(await prober.can(py`read(${paper})`), "as it was");
    assert.deepEqual(fs.readdirSync(elsewhere), []);
});

test("on an older kernel, a socket that appears in a grant stops the server", async (t) => {
    const user = new User(t);
    const prober = await new Prober(user).start([], { wrap: withLandlock(8) });
    const socket = await echoAt(t, path.join(prober.data, "socket"));
    assert.equal((await user.recorded("guard.refused")).payload.path, socket);
    assert.equal(await prober.client.gate.ended(), 1);
});

test("on a newer one it is out of reach, unless granted by name", needsLandlock(9), async (t) => {
    const user = new User(t);
    const granted = await echoAt(t, path.join(user.root, "granted"));
    const { inside, assertStopped } = await probers(user, ["--write", granted]);
    const socket = await echoAt(t, path.join(inside.data, "socket"));
    await assertStopped(py`unix(${socket})`, "EACCES");
    assert.equal(await inside.can(py`unix(${granted})`), "hello\n");
});

// As on Linux 5.11, where bubblewrap has to make the mounts that are otherwise added after it.
const NO_MOUNT_SETATTR = [
    ...["/usr/bin/python3", "-c"],
    `import ctypes, errno, os, sys
lib = ctypes.CDLL("libseccomp.so.2")
lib.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(lib.seccomp_init(0x7FFF0000))
assert lib.seccomp_rule_add(rules, 0x50000 | errno.ENOSYS, 442, 0) == lib.seccomp_load(rules) == 0
os.execv(sys.argv[1], sys.argv[1:])`,
];

test("the system's folders of settings are shown read-only, whoever mounts them", async (t) => {
    const user = new User(t);
    for (const [name, flags, options] of [
        ["usual", []],
        ["old", [], { wrap: NO_MOUNT_SETATTR }],
        ["granted", ["--read", "/etc/ssl"]],
    ]) {
        const inside = await new Prober(user, name).start(flags, options);
        for (const shown of ["/sys/devices/system/cpu", "/etc/ssl/certs"]) {
            const names = await inside.can(py`os.listdir(${shown})`);
            assert.deepEqual(names.sort(), fs.readdirSync(shown).sort(), `${name}: ${shown}`);
            assert.ok(await inside.can(py`os.statvfs(${shown}).f_flag & os.ST_RDONLY`), name);
        }
        await inside.cannot("read('/etc/shadow')", "ENOENT");
    }
});
