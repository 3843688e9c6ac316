#include "trusted/monitor/run.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "trusted/evidence/events.h"
#include "trusted/launch/subject.h"
#include "trusted/monitor/hints.h"
#include "trusted/monitor/monitor.h"

#define TICK 100
#define STOP_GRACE 500
#define CHUNK (64 * KIB)
#define CAPTURED_MAX MIB
#define END_KEPT (4 * KIB) /* at least, of each end of an output, for the hints */

enum { IN, OUT, ERR, STREAMS };

struct script_stream {
    int from, to; /* -1 if that end is memory, or has closed */
    int *theirs;  /* the end that belongs to the script */
    size_t step;  /* how much `to` takes without blocking, once poll() says that it takes any */
    bool to_terminal;
    char *buffer;
    struct str pending;
};

struct running {
    const struct launch *launch;
    struct run *run;
    struct process process;
    struct reach reach;
    struct script_stream streams[STREAMS];
    struct sha256 output_hash;
    struct buf ends[2]; /* of its stdout and its stderr */
    bool cut[2];
};

/* Colours may pass. Other sequences can rewrite the screen, or reach the clipboard. */
static void disarm(char *text, size_t len)
{
    for (size_t i = 0; i < len; i++) {
        size_t end = i + 2;
        while (text[i] == '\033' && end < len &&
               str_only((struct str){ text + end, 1 }, DIGITS ";"))
            end++;
        bool colour = text[i] == '\033' && end < len && text[i + 1] == '[' && text[end] == 'm';
        bool wide_control = i > 0 && text[i - 1] == '\xc2' && (text[i] & 0xe0) == 0x80;
        if (wide_control || ((unsigned char)text[i] < ' ' && !colour &&
                             !str_only((struct str){ text + i, 1 }, "\n\r\t\b")))
            text[i] = '?';
    }
}

static void keep_ends(struct buf *ends, struct str bytes)
{
    if (ends->len > 3 * END_KEPT) {
        memmove(ends->ptr + END_KEPT, ends->ptr + ends->len - END_KEPT, END_KEPT);
        ends->len = 2 * END_KEPT;
    }
    buf_add(ends, bytes);
}

static void note_output(struct running *r, size_t which, struct str bytes)
{
    if (which == OUT)
        sha256_add(&r->output_hash, bytes);
    keep_ends(&r->ends[which - OUT], bytes);
    if (r->run->captured) {
        struct buf *kept = &r->run->output[which - OUT];
        r->cut[which - OUT] |= bytes.len > CAPTURED_MAX - kept->len;
        buf_add(kept, str_head(bytes, CAPTURED_MAX - kept->len));
    }
}

static void end_stream(struct script_stream *s)
{
    fd_close(s->theirs);
    s->from = s->to = -1;
    s->pending = STR("");
}

static void pump(struct running *r, size_t which)
{
    struct script_stream *s = &r->streams[which];
    bool writing = s->pending.len;
    ssize_t n = writing ? write(s->to, s->pending.ptr, LESSER(s->pending.len, s->step))
                        : read(s->from, s->buffer, CHUNK);
    if (n < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (n <= 0) {
        end_stream(s);
    } else if (writing) {
        s->pending = str_from(s->pending, (size_t)n);
    } else {
        if (which != IN)
            note_output(r, which, (struct str){ s->buffer, (size_t)n });
        if (s->to_terminal)
            disarm(s->buffer, (size_t)n);
        s->pending = (struct str){ s->buffer, s->to < 0 ? 0 : (size_t)n };
    }
}

static void connect_streams(struct arena *arena, struct running *r)
{
    struct process *p = &r->process;
    bool own = !r->run->captured;
    r->streams[IN] = (struct script_stream){ own ? STDIN_FILENO : -1, p->input, &p->input,
                                             .pending = r->run->input };
    r->streams[OUT] =
        (struct script_stream){ p->output, own ? STDOUT_FILENO : -1, &p->output, .step = 0 };
    r->streams[ERR] =
        (struct script_stream){ p->errors, own ? STDERR_FILENO : -1, &p->errors, .step = 0 };
    for (struct script_stream *s = r->streams; s < r->streams + STREAMS; s++) {
        struct stat st;
        size_t room = 0;
        s->buffer = arena_reserve(arena, NULL, &room, CHUNK, 1);
        s->step = s == &r->streams[IN] || (fstat(s->to, &st) == 0 && S_ISREG(st.st_mode))
                      ? CHUNK
                      : PIPE_BUF;
        s->to_terminal = isatty(s->to);
    }
}

static int check_limits(struct running *r, int64_t began, struct error *err)
{
    const struct limits *limits = &r->launch->limits;
    struct tree_usage usage = sandbox_usage(&r->process.sandbox);
    process_check_guard(&r->process);
    if (clock_now() - began >= (int64_t)r->run->timeout)
        return error_refuse(err, "it was stopped at its time limit of %s; --timeout sets another",
                            unit_format(UNIT_TIME, r->run->timeout).text);
    if (usage.memory > limits->memory)
        return error_refuse(err, "it was stopped at the `memory` limit of %s",
                            unit_format(UNIT_BYTES, limits->memory).text);
    if (usage.processes > limits->processes)
        return error_refuse(err, "it was stopped at the `processes` limit of %zu",
                            limits->processes);
    return 0;
}

static struct pollfd next_wait(struct script_stream *s)
{
    if (s->pending.len)
        return (struct pollfd){ s->to, POLLOUT, 0 };
    if (s->from < 0)
        end_stream(s);
    return (struct pollfd){ s->from, POLLIN, 0 };
}

static int relay(struct running *r, struct error *err)
{
    AUTO_CLOSE int signals = monitor_catch_signals(err);
    if (signals < 0)
        return -1;
    struct reaper *reaper = &r->process.sandbox.reaper;
    int64_t began = clock_now();
    int64_t next_tick = began + (int64_t)LESSER(TICK, r->run->timeout);
    while (reaper->lifeline >= 0 || r->process.output >= 0 || r->process.errors >= 0) {
        struct pollfd fds[] = { [STREAMS] = { signals, POLLIN, 0 },
                                { r->run->abort, POLLIN, 0 },
                                { reaper->lifeline, POLLIN, 0 },
                                { r->process.egress.events, POLLIN, 0 } };
        for (size_t i = 0; i < STREAMS; i++)
            fds[i] = next_wait(&r->streams[i]);
        if (poll(fds, COUNT_OF(fds), reaper->ended ? -1 : clock_timeout(next_tick)) < 0 &&
            errno != EINTR)
            return error_errno(err, "poll");
        if (fds[STREAMS].revents || fds[STREAMS + 1].revents)
            return error_set(err, "it was interrupted");
        for (size_t i = 0; i < STREAMS; i++)
            if (fds[i].revents)
                pump(r, i);
        if (fds[STREAMS + 2].revents)
            process_wait(&r->process, 0);
        if (fds[STREAMS + 3].revents)
            process_record_egress(&r->process);
        if (!reaper->ended && clock_now() >= next_tick) {
            if (check_limits(r, began, err) < 0)
                return -1;
            next_tick = clock_now() + TICK;
        }
    }
    return 0;
}

static int supervise(struct arena *arena, struct running *r, const struct open_skill *skill,
                     struct error *err)
{
    struct run *run = r->run;
    connect_streams(arena, r);
    int status = relay(r, err);
    if (status < 0 && err->refusal)
        process_kill(&r->process); /* what is over a limit gets no grace */
    process_terminate(&r->process);
    process_stop(&r->process, STOP_GRACE);
    if (r->process.violation)
        status = error_refuse(err, "%s", r->process.violation);
    run->status = process_status(&r->process);
    run->denied_host = r->process.denials;
    record_script_result(r->launch->log, run->status, sha256_finish(&r->output_hash),
                         status < 0 ? err : NULL);
    for (size_t i = 0; i < COUNT_OF(r->cut); i++)
        if (r->cut[i])
            buf_printf(&run->output[i], "\n[pinlatch kept only the first %zu bytes]", CAPTURED_MAX);
    if (status == 0)
        run->hints = hints_for_run(arena, skill, &r->process, &r->reach, &run->arguments,
                                   buf_str(&r->ends[0]), buf_str(&r->ends[1]));
    return status;
}

int skill_run(struct arena *arena, const struct launch *launch, const struct open_skill *skill,
              struct run *run, struct error *err)
{
    struct running r = { launch, run, PROCESS_NONE,
                         .ends = { { .arena = arena }, { .arena = arena } } };
    struct start_request request = { .code = skill->code,
                                     .reach = &r.reach,
                                     .packages = skill->packages };
    const char *script;
    run->output[0].arena = run->output[1].arena = arena;
    sha256_start(&r.output_hash);
    if (skill_choose_script(arena, skill, launch->subject->places, run->entry, &script, err) < 0)
        return -1;
    request.modules = skill_module_folder(arena, skill, script);
    if (skill_command(arena, launch->subject, skill, script, &request.argv, err) < 0)
        return error_prefix(err, "%s", launch->subject->name);
    strv_add_all(arena, &request.argv, run->arguments.at);
    if (skill_record_use(launch, skill, "script", script, &run->arguments, err) < 0)
        return error_prefix(err, "%s", launch->subject->name);

    int status = subject_start(launch, &request, &r.process, err);
    if (status < 0)
        record_launch_refusal(launch->log, err);
    else
        status = supervise(arena, &r, skill, err);
    process_free(&r.process);
    return status < 0 ? error_prefix(err, "%s", launch->subject->name) : 0;
}
