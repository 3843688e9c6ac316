/* On the socket, a bundle follows its size. Only calls that every worker may make are used. */
#include "core/message/msg.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define JOINED_MAX (64 * KIB)

/* Reads or writes all of `len` bytes, as `event` says. */
static int transfer(int fd, short event, char *bytes, size_t len, int64_t deadline,
                    struct error *err)
{
    while (len) {
        ssize_t count = event == POLLIN ? read(fd, bytes, len) : write(fd, bytes, len);
        if (count > 0) {
            bytes += count;
            len -= (size_t)count;
            continue;
        }
        if (count == 0 || errno == ECONNRESET)
            errno = EPIPE;
        if (errno == EAGAIN) {
            int ready = poll(&(struct pollfd){ fd, event, 0 }, 1, clock_timeout(deadline));
            if (ready > 0 || (ready == 0 && clock_now() < deadline))
                continue;
            if (ready == 0)
                errno = ETIMEDOUT;
        }
        if (errno != EINTR)
            return error_errno(err, "cannot %s a message", event == POLLIN ? "receive" : "send");
    }
    return 0;
}

int channel_write(int fd, struct str bundle, int64_t deadline, struct error *err)
{
    /* The size and the start go in one piece, as each piece wakes the other process. */
    AUTO_ARENA struct arena scratch = { 0 };
    struct buf start = { .arena = &scratch };
    struct str rest = str_from(bundle, JOINED_MAX);
    buf_add(&start, (struct str){ (const char *)&bundle.len, sizeof(bundle.len) });
    buf_add(&start, str_head(bundle, JOINED_MAX));
    if (transfer(fd, POLLOUT, start.ptr, start.len, deadline, err) < 0)
        return -1;
    return transfer(fd, POLLOUT, (char *)rest.ptr, rest.len, deadline, err);
}

int channel_read(struct arena *arena, int fd, size_t max, int64_t deadline, struct str *bundle,
                 struct error *err)
{
    size_t len;
    size_t cap = 0;
    if (transfer(fd, POLLIN, (char *)&len, sizeof(len), deadline, err) < 0)
        return -1;
    if (len > max) {
        errno = EMSGSIZE;
        return error_errno(err, "cannot receive a message");
    }
    char *bytes = arena_reserve(arena, NULL, &cap, len, 1);
    *bundle = (struct str){ bytes, len };
    return transfer(fd, POLLIN, bytes, len, deadline, err);
}

int channel_send(int fd, struct msg msg, int64_t deadline, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct buf bundle = { .arena = &scratch };
    msg_add(&bundle, msg);
    return channel_write(fd, buf_str(&bundle), deadline, err);
}

int channel_receive(struct arena *arena, int fd, struct msg out, struct error *err)
{
    struct str bundle;
    if (channel_read(arena, fd, CHANNEL_NO_MAX, NEVER, &bundle, err) < 0)
        return -1;
    return msg_take(arena, &bundle, out, err);
}

int channel_ask(struct arena *arena, int fd, struct msg request, struct msg reply,
                struct error *err)
{
    if (channel_send(fd, request, NEVER, err) < 0)
        return -1;
    return channel_receive(arena, fd, reply, err);
}

int channel_serve(int fd, struct responder *responder, struct error *err)
{
    for (;;) {
        AUTO_ARENA struct arena scratch = { 0 };
        struct buf replies = { .arena = &scratch };
        struct str bundle;
        if (channel_read(&scratch, fd, CHANNEL_NO_MAX, NEVER, &bundle, err) < 0)
            return err->code == EPIPE ? 0 : -1;
        if (msg_answer(responder, bundle, CHANNEL_NO_MAX, &replies, err) < 0)
            return -1;
        if (replies.len && channel_write(fd, buf_str(&replies), NEVER, err) < 0)
            return -1;
    }
}
