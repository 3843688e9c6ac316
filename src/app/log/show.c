#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "app/log/log.h"
#include "app/log/render.h"
#include "app/report/terminal.h"
#include "base/file.h"
#include "base/os/os.h"
#include "base/path.h"

struct log_viewer {
    const struct log_request *request;
    bool only_refusals;
    const char *folder;
    struct cursor cursor;
};

bool log_selects(const struct log_request *request, const struct json *record)
{
    struct str time = record_text(record, "event_time");
    if (request->subjects.len && !str_among(record_text(record, "subject"), request->subjects.at))
        return false;
    if (request->until.text[0] && str_compare(time, str_of(request->until.text)) >= 0)
        return false;
    return str_compare(time, str_of(request->since.text)) >= 0;
}

static int show_record(void *context, struct str line, const struct json *record, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct log_viewer *viewer = context;
    (void)line; /* it may hold characters that act on a terminal */
    if (!log_selects(viewer->request, record))
        return 0;
    if (viewer->only_refusals && !record_is_refusal(record))
        return 0;
    struct screen screen = terminal_screen(&scratch, stdout);
    if (viewer->request->format == FORMAT_JSON)
        buf_printf(&screen.out, "%s\n", json_flat(&scratch, record).ptr);
    else
        render_record(&screen, record);
    fputs(buf_str(&screen.out).ptr, stdout);
    return ferror(stdout) ? error_set(err, "cannot write the output") : 0;
}

/* A run that cannot be read hides no other run. A failure of stdout is reported at exit. */
static void show_run(struct log_viewer *viewer, const char *path)
{
    struct error err = { 0 };
    if (cursor_advance(&viewer->cursor, path, &err) < 0 && !ferror(stdout)) {
        terminal_error(&err);
        viewer->cursor.damaged++;
    }
}

static int show_runs(struct log_viewer *viewer, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv paths;
    if (log_runs(&scratch, viewer->request->places, &paths, err) < 0)
        return -1;
    EACH(path, paths)
        show_run(viewer, *path);
    return 0;
}

static int show_changes(struct log_viewer *viewer, int watcher, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct os_changes changes;
    if (os_watch_read(&scratch, watcher, &changes) < 0)
        return error_errno(err, "cannot watch %s", viewer->folder);
    EACH(change, changes.list) {
        if (change->kind == OS_FOLDER_GONE)
            return error_set(err, "%s is gone", viewer->folder);
        if (change->kind == OS_CHANGES_LOST && show_runs(viewer, err) < 0)
            return -1;
        if (change->kind == OS_FILE_WRITTEN && str_ends(str_of(change->name), RUN_SUFFIX))
            show_run(viewer, path_join(&scratch, viewer->folder, change->name));
    }
    return 0;
}

/* The watch comes first, so that no record falls between the listing and the watch. */
static int follow_runs(struct log_viewer *viewer, struct error *err)
{
    if (places_make(viewer->request->places, viewer->folder, err) < 0)
        return -1;
    AUTO_CLOSE int watcher = os_watch_open();
    if (watcher < 0 || os_watch_add(watcher, viewer->folder, 0) < 0)
        return error_errno(err, "cannot watch %s", viewer->folder);
    if (show_runs(viewer, err) < 0)
        return -1;
    while (fflush(stdout) == 0 && !ferror(stdout)) {
        struct pollfd fds[] = { { .fd = watcher, .events = POLLIN }, { .fd = STDOUT_FILENO } };
        if (poll(fds, COUNT_OF(fds), -1) < 0 && errno != EINTR)
            return error_errno(err, "cannot watch %s", viewer->folder);
        if (fds[1].revents) /* the reader has gone */
            break;
        if (fds[0].revents && show_changes(viewer, watcher, err) < 0)
            return -1;
    }
    return 0;
}

int log_show(const struct log_request *request, bool only_refusals, bool follow, struct error *err)
{
    struct log_viewer viewer = {
        .request = request,
        .only_refusals = only_refusals,
        .folder = log_folder(request->arena, request->places),
        .cursor = { .arena = request->arena,
                    .visit = show_record,
                    .report_damage = terminal_error,
                    .context = &viewer },
    };
    int status = follow ? follow_runs(&viewer, err) : show_runs(&viewer, err);
    if (status < 0)
        return -1;
    return viewer.cursor.damaged ? STATUS_ERROR : STATUS_CLEAN;
}
