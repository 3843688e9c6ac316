#include "trusted/sandbox/linux/handover.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"

union descriptors {
    struct cmsghdr header;
    char room[CMSG_SPACE(HANDOVER_MAX * sizeof(int))];
};

int handover_pair(int type, int *one, int *other, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, "cannot make a socket");
    *one = ends[0];
    *other = ends[1];
    return 0;
}

int handover_send(int channel, const int *fds, size_t count)
{
    size_t size = LESSER(count, HANDOVER_MAX) * sizeof(*fds);
    union descriptors control = {
        .header = { .cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS }
    };
    struct msghdr message = { .msg_iov = &(struct iovec){ &(char){ 0 }, 1 },
                              .msg_iovlen = 1,
                              .msg_control = &control,
                              .msg_controllen = size ? CMSG_SPACE(size) : 0 };
    memcpy(CMSG_DATA(&control.header), fds, size);
    return sendmsg(channel, &message, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

int handover_receive(int channel, int *fds, size_t count)
{
    size_t size = LESSER(count, HANDOVER_MAX) * sizeof(*fds);
    union descriptors control = { 0 };
    struct msghdr message = { .msg_iov = &(struct iovec){ &(char){ 0 }, 1 },
                              .msg_iovlen = 1,
                              .msg_control = &control,
                              .msg_controllen = sizeof(control) };
    if (TEMP_FAILURE_RETRY(recvmsg(channel, &message, MSG_CMSG_CLOEXEC)) != 1 ||
        message.msg_flags & MSG_CTRUNC)
        return -1;
    if (!message.msg_controllen)
        return 0;
    if (control.header.cmsg_len != CMSG_LEN(size))
        return -1;
    memcpy(fds, CMSG_DATA(&control.header), size);
    return 1;
}

void handover_fail(int report, const struct error *err)
{
    struct error copy = *err;
    copy.detail = NULL; /* it would point into this process */
    _exit(fd_write_all(report, (struct str){ (const char *)&copy, sizeof(copy) }) < 0 ? 126 : 127);
}

bool handover_failure(int report, struct error *err)
{
    struct error failure;
    if (fd_read_exactly(report, &failure, sizeof(failure)) < 0)
        return false;
    *err = failure;
    return true;
}
