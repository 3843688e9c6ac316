#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "app/cli/log.h"
#include "app/report/record.h"
#include "app/report/terminal.h"
#include "base/file.h"
#include "base/path.h"
#include "trusted/evidence/cursor.h"
#include "trusted/evidence/evidence.h"

struct viewer {
    const struct invocation *in;
    const char *folder;
    struct log_filter filter;
    struct cursor cursor;
    bool damaged;
};

static int show_line(const struct viewer *viewer, struct str line, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct json *record;
    if (record_read(&scratch, line, &record, err) < 0)
        return -1;
    if (!log_filter_passes(&viewer->filter, record) ||
        (flag_value(viewer->in, FLAG_REFUSALS) && !record_is_refusal(record)))
        return 0;
    struct screen screen = terminal_screen(&scratch, stdout);
    if (viewer->in->format == FORMAT_JSON)
        buf_printf(&screen.out, "%s\n", json_flat(&scratch, record).ptr);
    else
        record_show(&screen, record);
    fputs(buf_str(&screen.out).ptr, stdout);
    return 0;
}

static void complain(struct viewer *viewer, const struct error *err)
{
    terminal_error(err);
    viewer->damaged = true;
}

/* Shows what is new in a run. Goes on past damage, so that it hides nothing else. */
static void show_run(struct viewer *viewer, const char *name)
{
    AUTO_ARENA struct arena scratch = { 0 };
    AUTO_LOGFILE struct logfile file = LOGFILE_CLOSED;
    struct cursor_mark *mark = cursor_mark(&viewer->cursor, name);
    const char *path = path_join(&scratch, viewer->folder, name);
    struct error err = { 0 };
    struct str line;
    int more = logfile_open(&file, path, mark->offset, &err);
    while (more >= 0 && !ferror(stdout) && (more = logfile_next(&file, &line, &err)) > 0) {
        mark->offset = file.offset;
        mark->records++;
        if (show_line(viewer, line, &err) < 0) {
            error_prefix(&err, "%s: record %" PRId64 " is damaged", path, mark->records);
            complain(viewer, &err);
        }
    }
    if (more < 0 && err.code != ENOENT) /* it may have been pruned just now */
        complain(viewer, &err);
}

static int show_runs(struct viewer *viewer, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv paths;
    if (evidence_runs(&scratch, &viewer->in->places, &paths, err) < 0)
        return -1;
    EACH(path, paths)
        show_run(viewer, path_base(*path));
    return 0;
}

static int show_changes(struct viewer *viewer, int watch, struct error *err)
{
    _Alignas(struct inotify_event) char events[16 * (sizeof(struct inotify_event) + NAME_MAX + 1)];
    ssize_t len = read(watch, events, sizeof(events));
    if (len < 0)
        return error_errno(err, "cannot watch %s", viewer->folder);
    for (size_t at = 0; at < (size_t)len;) {
        const struct inotify_event *event = (const void *)(events + at);
        at += sizeof(*event) + event->len;
        if (event->mask & (IN_IGNORED | IN_MOVE_SELF))
            return error_set(err, "%s is gone", viewer->folder);
        if (event->mask & IN_Q_OVERFLOW && show_runs(viewer, err) < 0)
            return -1;
        if (event->len && str_ends(str_of(event->name), RUN_SUFFIX))
            show_run(viewer, event->name);
    }
    return 0;
}

/* Ends when nobody reads any more. The watch comes first, so that no record falls between. */
static int follow(struct viewer *viewer, struct error *err)
{
    if (places_make(&viewer->in->places, viewer->folder, err) < 0)
        return -1;
    AUTO_CLOSE int watch = inotify_init1(IN_CLOEXEC);
    if (watch < 0 || inotify_add_watch(watch, viewer->folder, IN_MODIFY | IN_MOVE_SELF) < 0)
        return error_errno(err, "cannot watch %s", viewer->folder);
    struct pollfd fds[] = { { .fd = watch, .events = POLLIN }, { .fd = STDOUT_FILENO } };
    int status = show_runs(viewer, err);
    while (status == 0 && fflush(stdout) == 0 && !ferror(stdout) && !fds[1].revents) {
        if (poll(fds, COUNT_OF(fds), -1) < 0 && errno != EINTR)
            return error_errno(err, "cannot watch %s", viewer->folder);
        if (fds[0].revents && !fds[1].revents)
            status = show_changes(viewer, watch, err);
    }
    return status;
}

static int run(struct invocation *in, struct error *err)
{
    struct viewer viewer = { .in = in,
                             .folder = log_folder(in->arena, &in->places),
                             .cursor.arena = in->arena };
    if (log_filter_read(in, &viewer.filter, err) < 0 ||
        (flag_value(in, FLAG_FOLLOW) ? follow(&viewer, err) : show_runs(&viewer, err)) < 0)
        return -1;
    return viewer.damaged ? STATUS_ERROR : STATUS_CLEAN;
}

const struct command log_show_command = {
    .name = "log show",
    .usage = "[NAME…]",
    .summary = "print the evidence log, a record a line",
    .description =
        "Prints approvals, decisions, calls and refusals, run by run, oldest first: of every\n"
        "subject, or of those named. Times are in UTC.",
    .example = "pinlatch log show notes --refusals --since 2h --follow",
    .most = SIZE_MAX,
    .flags = FLAGS(FLAG_SUBJECT, FLAG_SINCE, FLAG_UNTIL, FLAG_REFUSALS, FLAG_FOLLOW, FLAG_FORMAT),
    .run = run,
};
