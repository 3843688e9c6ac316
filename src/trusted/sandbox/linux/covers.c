#include "trusted/sandbox/linux/covers.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/os/os.h"
#include "trusted/sandbox/child.h"

#define BATCH 32 /* of copies that are open at once */

/* A read-only mount of `path` that is attached nowhere, or -1 with errno set. */
static int read_only_copy(const char *path, unsigned how)
{
    struct mount_attr read_only = { .attr_set =
                                        MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV };
    const unsigned whole = AT_EMPTY_PATH | AT_RECURSIVE;
    AUTO_CLOSE int source = os_open(AT_FDCWD, path, 0, OS_HANDLE | how);
    if (source < 0)
        return -1;
    AUTO_CLOSE int copy =
        (int)syscall(SYS_open_tree, source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | whole);
    if (copy < 0 || syscall(SYS_mount_setattr, copy, "", whole, &read_only, sizeof(read_only)) < 0)
        return -1;
    return fd_take(&copy);
}

/* Closes `copy`. Returns -1 with errno set. */
static int attach(int copy, const char *path)
{
    AUTO_CLOSE int mount = copy;
    AUTO_CLOSE int place = os_open(AT_FDCWD, path, 0, OS_HANDLE | OS_NO_LINKS);
    if (place < 0)
        return -1;
    return (int)syscall(SYS_move_mount, mount, "", place, "",
                        MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

/* Mounts in the namespace `sandbox` what each path is in the namespace that we are in, and leaves
 * us in `sandbox`. The copies come from a namespace of our own. We have no rights in the machine's.
 * And to copy a part of a mount, the kernel goes through all the mounts that are attached to it, so
 * the sandbox's would get slower with each cover. */
static int copy_into(int sandbox, int self, const struct strv *paths, unsigned how,
                     struct error *err)
{
    AUTO_CLOSE int plain =
        unshare(CLONE_NEWNS) < 0 ? -1 : openat(self, "ns/mnt", O_RDONLY | O_CLOEXEC);
    for (size_t first = 0; first < paths->len; first += BATCH) {
        const char *const *batch = paths->at + first;
        size_t count = LESSER(paths->len - first, BATCH);
        int copies[BATCH];
        if (plain < 0 || setns(plain, CLONE_NEWNS) < 0)
            return error_errno(err, "cannot copy the sandbox's mounts");
        for (size_t i = 0; i < count; i++)
            if ((copies[i] = read_only_copy(batch[i], how)) < 0)
                return error_errno(err, "cannot make %s read-only", batch[i]);
        if (setns(sandbox, CLONE_NEWNS) < 0)
            return error_errno(err, "cannot join the sandbox's mounts");
        for (size_t i = 0; i < count; i++)
            if (attach(copies[i], batch[i]) < 0)
                return error_errno(err, "cannot make %s read-only", batch[i]);
    }
    return 0;
}

static int mount_inside(int proc, const struct strv *covers, const struct strv *folders,
                        struct error *err)
{
    AUTO_CLOSE int self = open("/proc/self", O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int sandbox = openat(proc, "1/ns/mnt", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int owner = sandbox < 0 ? -1 : ioctl(sandbox, NS_GET_USERNS);
    if (owner < 0 || setns(owner, CLONE_NEWUSER) < 0)
        return error_errno(err, "cannot join the sandbox's mounts");
    if (folders->len && copy_into(sandbox, self, folders, 0, err) < 0)
        return -1;
    if (!covers->len)
        return 0;
    if (setns(sandbox, CLONE_NEWNS) < 0)
        return error_errno(err, "cannot join the sandbox's mounts");
    return copy_into(sandbox, self, covers, OS_NO_LINKS, err);
}

bool covers_are_possible(void)
{
    return syscall(SYS_mount_setattr, -1, "", 0, NULL, 0) < 0 && errno == EINVAL;
}

int covers_mount(int proc, const struct view *view, const struct strv *folders, struct error *err)
{
    AUTO_CLOSE int failure = -1;
    AUTO_CLOSE int report = -1;
    int status;
    if (!view->more_covers.len && !folders->len)
        return 0;
    if (fd_pipe(&failure, &report, err) < 0)
        return -1;

    /* There is no way back out of a user namespace, so another process goes in. */
    pid_t helper = child_fork(err);
    if (helper < 0)
        return -1;
    if (helper == 0) {
        if (mount_inside(proc, &view->more_covers, folders, err) < 0)
            child_fail(report, err);
        _exit(0);
    }
    fd_close(&report);
    bool failed = child_failed(failure, err);
    if ((os_wait(helper, &status) < 0 || status != 0) && !failed)
        return error_set(err,
                         "the process that adds the sandbox's read-only mounts did not finish");
    return failed ? -1 : 0;
}
