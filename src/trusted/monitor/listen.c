#include "trusted/monitor/listen.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "trusted/monitor/monitor.h"
#include "trusted/sandbox/linux/handover.h"
#include "trusted/worker/confine.h"

#define SESSION_GRACE (2 * SECONDS)

struct supervisor {
    struct listening *listening;
    struct arena arena;
    sigset_t mask; /* as it was before us */
    int signals, channel;
    pid_t listener; /* 0 once it has ended, with `ending` */
    int ending;
    VEC(pid_t) sessions;
    size_t stops; /* signals that asked for one */
};

static _Noreturn void run_listener(struct listener_setup setup, int channel)
{
    struct error err;
    setup.monitor = channel;
    if (confine_to_listening((int[]){ setup.socket, channel }, 2, &err) == 0) {
        if (listener_run(&setup) == 0)
            _exit(0);
        error_errno(&err, "cannot wait for clients");
    }
    confine_give_up(&err);
}

static int start_listener(struct supervisor *s, struct error *err)
{
    AUTO_CLOSE int theirs = -1;
    if (handover_pair(SOCK_STREAM, &s->channel, &theirs, err) < 0)
        return -1;
    if (fcntl(s->channel, F_SETFL, O_NONBLOCK) < 0)
        return error_errno(err, "cannot set up a socket");
    pid_t pid = confine_fork(err);
    if (pid == 0)
        run_listener(s->listening->listener, theirs);
    s->listener = GREATER(pid, 0);
    return pid < 0 ? -1 : 0;
}

static _Noreturn void run_session(const struct supervisor *s, int fd)
{
    /* A terminal's signals are for us alone, who let open calls finish. */
    if (setsid() < 0 || dup2(fd, STDIN_FILENO) < 0 || dup2(fd, STDOUT_FILENO) < 0)
        _exit(2);
    confine_close_others((int[]){ STDIN_FILENO, STDOUT_FILENO }, 2);
    sigprocmask(SIG_SETMASK, &s->mask, NULL);
    _exit(s->listening->session(s->listening->context));
}

/* Returns the listener's end of a new session, or -1. The listener keeps to the limit, but is not
 * trusted to. The margin is for the sessions that it has closed and that are still ending. */
static int start_session(struct supervisor *s)
{
    struct error ignored;
    AUTO_CLOSE int listeners = -1;
    AUTO_CLOSE int sessions = -1;
    if (s->sessions.len / 2 > s->listening->listener.limits.sessions ||
        handover_pair(SOCK_STREAM | SOCK_NONBLOCK, &listeners, &sessions, &ignored) < 0)
        return -1;
    pid_t pid = confine_fork(&ignored);
    if (pid == 0)
        run_session(s, sessions);
    if (pid < 0)
        return -1;
    VEC_ADD(&s->arena, &s->sessions, pid);
    return fd_take(&listeners);
}

static void take_request(struct supervisor *s)
{
    char byte;
    if (read(s->channel, &byte, 1) != 1) {
        fd_close(&s->channel);
        return;
    }
    AUTO_CLOSE int fd = start_session(s);
    if (handover_send(s->channel, &fd, fd >= 0) < 0)
        fd_close(&s->channel);
}

/* A signal that is blocked arrives even if it is ignored, as SIGHUP is under nohup. */
static bool asks_to_stop(int number)
{
    struct sigaction action;
    if (number == SIGHUP && sigaction(number, NULL, &action) == 0)
        return action.sa_handler != SIG_IGN;
    return number != SIGCHLD;
}

/* As a container's first process we also get orphans, which are reaped with the rest. */
static void take_signal(struct supervisor *s)
{
    struct signalfd_siginfo info;
    int ending;
    if (read(s->signals, &info, sizeof(info)) > 0 && asks_to_stop((int)info.ssi_signo))
        s->stops++;
    for (pid_t pid; (pid = waitpid(-1, &ending, WNOHANG)) > 0;) {
        if (pid == s->listener) {
            s->listener = 0;
            s->ending = ending;
        }
        EACH(session, s->sessions)
            if (*session == pid)
                *session = s->sessions.at[--s->sessions.len];
    }
}

/* Returns false at the deadline. */
static bool take_event(struct supervisor *s, int64_t deadline)
{
    struct pollfd fds[] = { { s->signals, POLLIN, 0 }, { s->channel, POLLIN, 0 } };
    int ready = poll(fds, COUNT_OF(fds), clock_timeout(deadline));
    if (fds[0].revents)
        take_signal(s);
    else if (fds[1].revents)
        take_request(s);
    return ready > 0 || (ready < 0 && errno == EINTR);
}

/* The listener finishes what is open, unless a second signal comes. Its end ends each session. */
static void stop(struct supervisor *s)
{
    fd_close(&s->channel);
    int64_t deadline = clock_now() + LISTENER_GRACE + SECONDS;
    while (s->listener && s->stops < 2 && take_event(s, deadline))
        continue;
    if (s->listener) {
        kill(s->listener, SIGKILL);
        waitpid(s->listener, NULL, 0);
    }
    /* Signal 0 leaves them to end as they do when a client has gone. */
    const int signals[] = { 0, SIGTERM, SIGKILL };
    for (size_t step = s->stops > 1; step < COUNT_OF(signals); step++) {
        EACH(session, s->sessions)
            kill(*session, signals[step]);
        deadline = clock_now() + SESSION_GRACE;
        while (s->sessions.len && take_event(s, deadline))
            continue;
    }
}

int listen_serve(struct listening *listening, struct error *err)
{
    struct supervisor s = { .listening = listening, .mask = monitor_hold_signals(), .channel = -1 };
    sigset_t held;
    sigprocmask(SIG_BLOCK, NULL, &held);
    sigaddset(&held, SIGCHLD);
    sigprocmask(SIG_BLOCK, &held, NULL);
    s.signals = signalfd(-1, &held, SFD_CLOEXEC);
    int status = s.signals < 0 ? error_errno(err, "cannot catch signals") : start_listener(&s, err);
    fd_close(&listening->listener.socket);
    if (status == 0)
        listening->announce(listening->context);
    while (s.listener && !s.stops && take_event(&s, NEVER))
        continue;
    stop(&s);
    if (status == 0 && (!s.stops || s.ending))
        status = error_set(err, "our confined listener failed (wait status %d)", s.ending);
    fd_close(&s.signals);
    arena_free(&s.arena);
    sigprocmask(SIG_SETMASK, &s.mask, NULL);
    return status;
}
