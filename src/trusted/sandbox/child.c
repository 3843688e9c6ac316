#include "trusted/sandbox/child.h"

#include <unistd.h>

#include "base/file.h"
#include "base/os/os.h"
#include "core/message/msg.h"

#define REPORT_MAX (2 * sizeof(struct error))

pid_t child_fork(struct error *err)
{
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid < 0)
        return error_errno(err, "cannot start a process");
    if (pid == 0 && os_die_with_parent(parent) < 0)
        _exit(127);
    return pid;
}

void child_fail(int report, const struct error *err)
{
    char room[REPORT_MAX];
    struct buf bundle = { .ptr = room, .cap = sizeof(room) };
    struct error brief = *err;
    brief.detail = NULL;
    msg_add(&bundle, MSG(error, &brief));
    _exit(fd_write_all(report, buf_str(&bundle)) < 0 ? 126 : 127);
}

bool child_failed(int report, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str bundle;
    struct error reported;
    if (fd_read_all(&scratch, report, "a child's report", REPORT_MAX, &bundle, err) < 0)
        return true;
    if (!bundle.len)
        return false;
    if (msg_take(&scratch, &bundle, MSG(error, &reported), err) == 0)
        *err = reported;
    err->detail = NULL;
    return true;
}
