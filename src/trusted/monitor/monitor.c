#include "trusted/monitor/monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define TICK 250
#define SAID_MAX (8 * KIB)
#define CLIENT_BUFFER (512 * 1024)

void monitor_say(struct monitor *monitor, struct str text)
{
    struct pollfd fd = { STDERR_FILENO, POLLOUT, 0 };
    for (; text.len; text = str_from(text, PIPE_BUF)) {
        monitor->stderr_is_stuck = poll(&fd, 1, monitor->stderr_is_stuck ? 0 : TICK) <= 0 ||
                                   fd_write_all(STDERR_FILENO, str_head(text, PIPE_BUF)) < 0;
        if (monitor->stderr_is_stuck)
            return;
    }
}

/* A subject's own control characters never reach a terminal. */
static struct str for_terminal(struct arena *arena, struct str text)
{
    struct buf out = { .arena = arena };
    bool ends_line = str_ends(text, "\n");
    for (struct str line; str_next(&text, '\n', &line);) {
        text_escape(&out, line);
        if (text.len || ends_line)
            buf_putc(&out, '\n');
    }
    return buf_str(&out);
}

/* Returns whether there may be more to read now. */
static bool read_stderr(struct monitor *monitor)
{
    AUTO_ARENA struct arena scratch = { 0 };
    char bytes[16 * KIB];
    ssize_t n = read(monitor->process->errors, bytes, sizeof(bytes));
    if (n == 0)
        fd_close(&monitor->process->errors);
    if (n <= 0)
        return false;
    struct str text = { bytes, (size_t)n };
    struct buf *said = &monitor->said;
    if (monitor->has_client) {
        monitor_say(monitor, isatty(STDERR_FILENO) ? for_terminal(&scratch, text) : text);
        return true;
    }
    buf_add(said, text);
    if (said->len > SAID_MAX) {
        /* Whole lines, since half a secret would not be masked. */
        struct str rest = str_from(buf_str(said), said->len - SAID_MAX);
        str_next(&rest, '\n', &text);
        memmove(said->ptr, rest.ptr, rest.len);
        said->len = rest.len;
    }
    return true;
}

void monitor_stop_subject(struct monitor *monitor)
{
    process_stop(monitor->process, STOP_GRACE);
    while (monitor->process->errors >= 0 && read_stderr(monitor))
        continue;
    monitor->stops++;
}

static int serve_worker(struct monitor *monitor, int signals, struct error *err)
{
    struct process *process = monitor->process;
    int64_t next_tick = clock_now() + TICK;
    if (worker_ready(&monitor->worker, err) < 0)
        return -1;
    for (;;) {
        struct pollfd fds[] = { { monitor->worker.channel, POLLIN, 0 },
                                { process->errors, POLLIN, 0 },
                                { process_denials_fd(process), POLLIN, 0 },
                                { process_requests_fd(process), POLLIN, 0 },
                                { signals, POLLIN, 0 } };
        if (poll(fds, COUNT_OF(fds), clock_timeout(next_tick)) < 0 && errno != EINTR)
            return error_errno(err, "poll");
        if (fds[0].revents) {
            size_t stops = monitor->stops;
            int status = worker_answer(&monitor->worker, &monitor->responder,
                                       clock_now() + BUNDLE_PATIENCE, err);
            if (status <= 0)
                return status;
            if (monitor->stops != stops) /* the subject's descriptors have changed */
                fds[1].revents = fds[2].revents = fds[3].revents = 0;
        }
        if (fds[1].revents)
            read_stderr(monitor);
        if (fds[2].revents && monitor->drain)
            monitor->drain(monitor->responder.context);
        else if (fds[2].revents)
            process_drain_denials(process);
        if (fds[3].revents)
            process_answer(process);
        if (fds[4].revents && os_signals_read(signals) > 0) {
            monitor->interrupted = true;
            return 0;
        }
        if (clock_now() >= next_tick) {
            next_tick = clock_now() + TICK;
            process_check(process);
            if (monitor->tick)
                monitor->tick(monitor->responder.context);
        }
    }
}

static sigset_t ending_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGHUP);
    return set;
}

sigset_t monitor_hold_signals(void)
{
    sigset_t set = ending_signals();
    sigset_t before;
    sigprocmask(SIG_BLOCK, &set, &before);
    return before;
}

int monitor_catch_signals(struct error *err)
{
    sigset_t set = ending_signals();
    int fd = os_signals_open(&set);
    return fd < 0 ? error_errno(err, "cannot catch signals") : fd;
}

int monitor_run(struct monitor *monitor, struct worker_plan plan, struct error *err)
{
    AUTO_CLOSE int signals = monitor_catch_signals(err);
    if (signals < 0)
        return -1;
    /* Our stdout may be shared with whoever started us, so its mode is put back. */
    int flags = fcntl(STDOUT_FILENO, F_GETFL);
    bool unblock = monitor->has_client && !isatty(STDOUT_FILENO);
    if (unblock && (flags < 0 || fcntl(STDOUT_FILENO, F_SETFL, flags | O_NONBLOCK) < 0))
        return error_errno(err, "cannot set up stdout");
    /* Clients in Node give us a socket. With more room in it, they can go on reading a large result
     * while we wake to write more. A pipe is left as it is, since pipes count against a quota. */
    if (unblock)
        setsockopt(STDOUT_FILENO, SOL_SOCKET, SO_SNDBUF, &(int){ CLIENT_BUFFER }, sizeof(int));
    sigset_t before = monitor_hold_signals();

    /* A worker refuses a peer's excess itself, by the limit's name. This bound is for a worker that
     * has gone wrong, and leaves room for a full listing of each kind, and for the pin. */
    size_t held = LESSER(monitor->limits->buffers, SIZE_MAX / 32) + monitor->limits->message;
    plan.memory = 8 * LESSER(held, SIZE_MAX / 16) + 1024 * MIB;
    plan.bundle_max = held + MIB;
    int status = worker_start(&monitor->worker, &plan, err);
    fd_close(&monitor->process->input);
    fd_close(&monitor->process->output);
    if (status == 0)
        status = serve_worker(monitor, signals, err);
    worker_stop(&monitor->worker);

    monitor_stop_subject(monitor);
    if (unblock)
        fcntl(STDOUT_FILENO, F_SETFL, flags);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}
