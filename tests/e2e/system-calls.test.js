// The seccomp filter. The arguments make each call do nothing, so what is compared is who answers:
// outside it is the kernel, with success or a complaint about them, and inside it is the filter.
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import { test } from "node:test";

import { needsLandlock, probers, withLandlock } from "./support/prober.js";
import { NO_NAMESPACES, User } from "./support/user.js";

const HIGH_BIT = 2 ** 32;
const [TIOCSTI, TIOCLINUX] = [0x5412, 0x541c];
const [AF_UNIX, AF_INET, AF_NETLINK, AF_PACKET, AF_VSOCK] = [1, 2, 16, 17, 40];
const [CLONE_FS, CLONE_NEWUSER] = [0x200, 0x10000000];
const { O_DIRECTORY, O_RDWR } = fs.constants;
const [O_TMPFILE, S_ISUID] = [0o20000000 | O_DIRECTORY, 0o4000];
const [SET_MODE_FILTER, NEW_LISTENER] = [1, 8];

// The filter's answer, the call, and its arguments.
const ALWAYS = [
    ["ENOSYS", "io_uring_setup"],
    ["ENOSYS", "io_uring_enter", -1],
    ["ENOSYS", "io_uring_register", -1],
    ["ENOSYS", "clone3"],
    ["ENOSYS", "openat2", -1],
    ["EPERM", "openat", -1, 0, O_TMPFILE | O_RDWR, S_ISUID],
    ["EBUSY", "seccomp", SET_MODE_FILTER, NEW_LISTENER],
    ["EPERM", "clone", CLONE_NEWUSER | CLONE_FS],
    ["EPERM", "unshare"],
    ["EPERM", "setns", -1],
    ["EPERM", "mount"],
    ["EPERM", "umount2", 0, -1],
    ["EPERM", "open_tree", -1],
    ["EPERM", "mount_setattr", -1],
    ["EPERM", "chroot"],
    ["EPERM", "ptrace", 2, -1],
    ["EPERM", "process_vm_readv"],
    ["EPERM", "process_vm_writev"],
    ["EPERM", "pidfd_getfd", -1],
    ["EPERM", "keyctl", -1],
    ["EPERM", "add_key"],
    ["EPERM", "request_key"],
    ["EPERM", "bpf", -1],
    ["EPERM", "perf_event_open"],
    ["EPERM", "userfaultfd", -1],
    ["EPERM", "ioctl", -1, TIOCSTI],
    ["EPERM", "ioctl", -1, TIOCSTI + HIGH_BIT],
    ["EPERM", "ioctl", -1, TIOCLINUX],
    ["EAFNOSUPPORT", "socket", AF_VSOCK, -1],
    ["EAFNOSUPPORT", "socket", AF_PACKET, -1],
    ["EAFNOSUPPORT", "socket", AF_INET + HIGH_BIT, -1],
    ["EACCES", "socket", AF_NETLINK, -1, 15],
];

const WITHOUT_NAMESPACES = [
    ["EACCES", "socket", AF_INET, 1],
    ["EACCES", "socket", AF_INET, 2],
    ["EPERM", "shmctl", -1],
    ["EPERM", "msgctl", -1],
    ["EPERM", "semctl", -1],
    ["EPERM", "setpriority", -1],
    ["EPERM", "setxattr"],
    ["EPERM", "fchownat", -1],
];

const WITH_OLD_LANDLOCK = [
    ["EACCES", "socket", AF_UNIX, 1],
    ["EACCES", "socketpair", AF_UNIX, 2],
    ["EPERM", "pidfd_send_signal", -1],
    ["EPERM", "tkill", -1],
    ["EPERM", "fcntl", -1, 8],
];

async function assertFiltered(t, wrap, rows) {
    const { inside, outside } = await probers(new User(t), [], { wrap });
    for (const [answer, ...call] of rows) {
        const expression = `syscall(*${JSON.stringify(call)})`;
        await inside.cannot(expression, answer);
        if ((await outside.attempt(expression)).error === answer)
            t.diagnostic(`this machine gives ${answer} for ${call} with no sandbox too`);
    }
    assert.equal(await inside.can("syscall('getpid') == os.getpid()"), true);
}

test("among namespaces, the ways out are denied", (t) => assertFiltered(t, [], ALWAYS));

test("without them, so are the ways to other processes", needsLandlock(3), (t) =>
    assertFiltered(t, NO_NAMESPACES, [...ALWAYS, ...WITHOUT_NAMESPACES]),
);

test("the filter stands in for what an older Landlock lacks", needsLandlock(3), (t) =>
    assertFiltered(t, [...NO_NAMESPACES, ...withLandlock(3)], WITH_OLD_LANDLOCK),
);

test("it cannot make a user namespace", async (t) => {
    const { assertStopped } = await probers(new User(t));
    await assertStopped("run('unshare', '--user', 'true')", "status 1");
});

test("a call for x32 kills the caller", { skip: os.arch() !== "x64" }, async (t) => {
    const { inside, outside } = await probers(new User(t));
    const getpid = "in_child(lambda: syscall(0x40000000 + 39))";
    assert.ok((await outside.can(getpid)) >= 0);
    assert.equal(await inside.can(getpid), -os.constants.signals.SIGSYS);
});
