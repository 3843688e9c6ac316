#include "sandbox/handover.h"

#include <string.h>
#include <sys/socket.h>

union one_descriptor {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

static struct msghdr envelope(struct iovec *byte, union one_descriptor *control)
{
    return (struct msghdr){
        .msg_iov = byte, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof(*control)
    };
}

int handover_send(int channel, int fd)
{
    union one_descriptor control = { .header = { .cmsg_len = CMSG_LEN(sizeof(fd)),
                                                 .cmsg_level = SOL_SOCKET,
                                                 .cmsg_type = SCM_RIGHTS } };
    struct iovec byte = { &(char){ 0 }, 1 };
    struct msghdr message = envelope(&byte, &control);
    memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
    if (fd < 0)
        message.msg_controllen = 0;
    return sendmsg(channel, &message, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

int handover_receive(int channel)
{
    union one_descriptor control;
    struct iovec byte = { &(char){ 0 }, 1 };
    struct msghdr message = envelope(&byte, &control);
    int fd = -1;
    if (recvmsg(channel, &message, MSG_CMSG_CLOEXEC) == 1 && CMSG_FIRSTHDR(&message) &&
        control.header.cmsg_len == CMSG_LEN(sizeof(fd)))
        memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
    return fd;
}
