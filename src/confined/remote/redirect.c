#include "confined/remote/redirect.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

#include "base/file.h"
#include "confined/remote/oauth.h"
#include "trusted/sandbox/linux/netns.h"

#define VISITORS_MAX 8 /* browsers open connections that they never use */
#define HEAD_MAX (64 * KIB)
#define REPLY(status, text)                                                                        \
    STR("HTTP/1.1 " status "\r\nContent-Type: text/plain\r\nCache-Control: no-store\r\n"           \
        "Connection: close\r\n\r\n" text "\n")

/* A connection, or the person's own input. */
struct visitor {
    int fd;
    struct buf said;
};

int redirect_listen(struct arena *arena, uint16_t port, const char **uri, struct error *err)
{
    union socket_address address = { .v4 = { .sin_family = AF_INET,
                                             .sin_port = htons(port),
                                             .sin_addr.s_addr = htonl(INADDR_LOOPBACK) } };
    socklen_t size = sizeof(address.v4);
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
        bind(fd, &address.any, size) < 0 || listen(fd, VISITORS_MAX) < 0 ||
        getsockname(fd, &address.any, &size) < 0)
        return error_errno(err, "cannot listen on port %u for the browser", port);
    *uri = str_format(arena, "http://127.0.0.1:%u/callback", ntohs(address.v4.sin_port));
    return fd_take(&fd);
}

/* `line` is a request's first, or an address. */
static bool has_state(struct arena *arena, struct str line, const char *state, struct str *query)
{
    struct str before;
    str_next(&line, '?', &before);
    line = str_copy(arena, line);
    *query = str_head(line, strcspn(line.ptr, " #\r\n"));
    return str_is(str_of(oauth_form_value(arena, *query, "state")), state);
}

/* Returns false at the end of its input. */
static bool hear(struct visitor *visitor)
{
    ssize_t n = read(visitor->fd, buf_room(&visitor->said, 4 * KIB), 4 * KIB);
    visitor->said.len += n > 0 ? (size_t)n : 0;
    return n > 0 && visitor->said.len < HEAD_MAX;
}

static bool hear_browser(struct arena *arena, struct visitor *visitor, const char *state,
                         struct str *query)
{
    bool open = hear(visitor);
    struct str rest = buf_str(&visitor->said);
    struct str line;
    if (open && !str_find(rest, STR("\r\n\r\n")))
        return false;
    bool found = open && str_next(&rest, '\n', &line) && has_state(arena, line, state, query);
    struct str reply =
        found ? REPLY("200 OK", "pinlatch has the answer. You can close this page.")
              : REPLY("404 Not Found", "This is not the answer that pinlatch is waiting for.");
    send(visitor->fd, reply.ptr, reply.len, MSG_NOSIGNAL | MSG_DONTWAIT);
    fd_close(&visitor->fd);
    return found;
}

static bool hear_person(struct arena *arena, struct visitor *person, const char *state,
                        struct str *query)
{
    if (!hear(person))
        person->fd = -1;
    struct str rest = buf_str(&person->said);
    if (person->fd >= 0 && !str_ends(rest, "\n"))
        return false;
    person->said.len = 0;
    for (struct str line; str_next(&rest, '\n', &line);) {
        if (has_state(arena, line, state, query))
            return true;
        if (str_trim(line).len &&
            fd_write_all(STDERR_FILENO, STR("That is not the whole address at which this login "
                                            "ended. Paste it again:\n")) < 0)
            break;
    }
    return false;
}

int redirect_await(struct arena *arena, int listener, int pasted, const char *state,
                   int64_t patience, struct str *query, struct error *err)
{
    struct visitor person = { pasted, { .arena = arena } };
    struct visitor visitors[VISITORS_MAX];
    struct pollfd fds[VISITORS_MAX + 2];
    bool found = false;
    size_t arrivals = 0;
    for (size_t i = 0; i < VISITORS_MAX; i++)
        visitors[i] = (struct visitor){ -1, { .arena = arena } };
    for (int64_t deadline = clock_now() + patience; !found && clock_now() < deadline;) {
        for (size_t i = 0; i < VISITORS_MAX; i++)
            fds[i] = (struct pollfd){ visitors[i].fd, POLLIN, 0 };
        fds[VISITORS_MAX] = (struct pollfd){ person.fd, POLLIN, 0 };
        fds[VISITORS_MAX + 1] = (struct pollfd){ listener, POLLIN, 0 };
        if (poll(fds, COUNT_OF(fds), clock_timeout(deadline)) < 0 && errno != EINTR)
            break;
        for (size_t i = 0; i < VISITORS_MAX && !found; i++)
            found = fds[i].revents && hear_browser(arena, &visitors[i], state, query);
        found = found || (fds[VISITORS_MAX].revents && hear_person(arena, &person, state, query));
        if (fds[VISITORS_MAX + 1].revents) {
            struct visitor *oldest = &visitors[arrivals++ % VISITORS_MAX];
            fd_close(&oldest->fd);
            oldest->fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
            oldest->said.len = 0;
        }
    }
    for (size_t i = 0; i < VISITORS_MAX; i++)
        fd_close(&visitors[i].fd);
    return found ? 0
                 : error_set(err, "the login was not finished within %s (see --timeout)",
                             unit_format(UNIT_TIME, (size_t)patience).text);
}
