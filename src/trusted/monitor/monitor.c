#include "trusted/monitor/monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "trusted/worker/confine.h"

#define TICK 250
#define STOP_GRACE 500
#define SAID_MAX (8 * KIB)

void monitor_wake(const struct monitor *monitor)
{
    send(monitor->wake_fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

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
static bool take_stderr(struct monitor *monitor)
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
    if (monitor->role->has_client) {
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

static int handle(struct monitor *monitor, const struct packet *request, struct bundle *replies,
                  struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct packet reply = { 0 };
    uint32_t type = request->head.type;
    if (type >= PACKET_TYPES || !monitor->role->handlers[type] || request->head.kind >= ITEM_KINDS)
        return error_set(err, "our confined process made a request that it may not");
    if (monitor->role->handlers[type](monitor, &scratch, request, &reply, err) < 0)
        return -1;
    if (type < TELL_RESULT)
        bundle_add(replies, &reply);
    return 0;
}

/* Returns 1 while the confined process is there, and 0 once it has gone. */
static int take_bundle(struct monitor *monitor, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct packet first;
    struct bundle replies = { .bytes.arena = &scratch };
    const struct limits *limits = &monitor->launch->limits;
    size_t max = limits->buffers + limits->message + MIB;
    if (packet_receive(&scratch, monitor->channel, max, &first) < 0)
        return errno == EPIPE || errno == ECONNRESET
                   ? 0
                   : error_errno(err, "cannot hear our confined process");
    monitor->bundles++;
    EACH_LINKED(request, &first) {
        if (replies.bytes.len > max)
            return error_set(err, "our confined process asked for too much at once");
        if (handle(monitor, request, &replies, err) < 0)
            return -1;
    }
    if (replies.count && bundle_send(monitor->channel, &replies) < 0)
        return errno == EPIPE ? 0 : error_errno(err, "cannot answer our confined process");
    return 1;
}

static int serve(struct monitor *monitor, int signals, struct error *err)
{
    int64_t next_tick = clock_now() + TICK;
    for (int status = 1;;) {
        struct pollfd fds[] = { { monitor->channel, POLLIN, 0 },
                                { monitor->process->errors, POLLIN, 0 },
                                { signals, POLLIN, 0 },
                                { monitor->process->egress.events, POLLIN, 0 },
                                { monitor->process->tokens.channel, POLLIN, 0 } };
        if (poll(fds, COUNT_OF(fds), clock_timeout(next_tick)) < 0 && errno != EINTR)
            return error_errno(err, "poll");
        if (fds[0].revents && (status = take_bundle(monitor, err)) <= 0)
            return status;
        if (fds[1].revents)
            take_stderr(monitor);
        if (fds[3].revents)
            process_record_egress(monitor->process);
        if (fds[4].revents)
            process_serve_tokens(monitor->process);
        struct signalfd_siginfo info;
        if (fds[2].revents && read(signals, &info, sizeof(info)) > 0) {
            monitor->interrupted = true;
            return 0;
        }
        if (clock_now() >= next_tick) {
            next_tick = clock_now() + TICK;
            process_check_guard(monitor->process);
            if (monitor->role->tick)
                monitor->role->tick(monitor);
        }
    }
}

static _Noreturn void run_confined(struct monitor *monitor)
{
    int keep[] = { monitor->channel,         monitor->wake_fd, monitor->process->input,
                   monitor->process->output, STDIN_FILENO,     STDOUT_FILENO };
    struct error err;
    if (confine_to_descriptors(keep, COUNT_OF(keep) - (monitor->role->has_client ? 0 : 2), &err) ==
        0)
        _exit(monitor->role->confined(monitor));
    confine_give_up(&err);
}

static int start_and_serve(struct monitor *monitor, int signals, struct error *err)
{
    AUTO_CLOSE int channel = -1;
    AUTO_CLOSE int wake_fd = -1;
    if (channel_make(&monitor->channel, &channel, err) < 0 ||
        channel_make(&monitor->wake_fd, &wake_fd, err) < 0)
        return -1;
    pid_t pid = confine_fork(err);
    if (pid < 0)
        return -1;
    if (pid == 0) {
        monitor->channel = channel;
        monitor->wake_fd = wake_fd;
        run_confined(monitor);
    }
    fd_close(&channel);
    fd_close(&wake_fd);
    fd_close(&monitor->process->input);
    fd_close(&monitor->process->output);

    int status = serve(monitor, signals, err);
    int ending = 0;
    if (status < 0 || monitor->interrupted)
        kill(pid, SIGKILL);
    waitpid(pid, &ending, 0);
    if (status == 0 && !monitor->interrupted && ending != 0)
        return error_set(err, "our confined process failed (wait status %d)", ending);
    return status;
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
    int fd = signalfd(-1, &set, SFD_CLOEXEC);
    return fd < 0 ? error_errno(err, "cannot catch signals") : fd;
}

int monitor_run(struct monitor *monitor, struct error *err)
{
    AUTO_CLOSE int signals = monitor_catch_signals(err);
    if (signals < 0)
        return -1;
    /* Our stdout may be shared with whoever started us, so its mode is put back. */
    int flags = fcntl(STDOUT_FILENO, F_GETFL);
    bool unblock = monitor->role->has_client && !isatty(STDOUT_FILENO);
    if (unblock && (flags < 0 || fcntl(STDOUT_FILENO, F_SETFL, flags | O_NONBLOCK) < 0))
        return error_errno(err, "cannot set up stdout");
    sigset_t before = monitor_hold_signals();
    monitor->channel = monitor->wake_fd = -1;
    int status = start_and_serve(monitor, signals, err);
    fd_close(&monitor->channel);
    fd_close(&monitor->wake_fd);
    process_stop(monitor->process, STOP_GRACE);
    while (monitor->process->errors >= 0 && take_stderr(monitor))
        continue;
    if (unblock)
        fcntl(STDOUT_FILENO, F_SETFL, flags);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}
