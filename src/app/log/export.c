#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "app/log/log.h"
#include "app/log/render.h"
#include "app/report/terminal.h"
#include "base/file.h"
#include "base/path.h"
#include "trusted/monitor/collector.h"

#define BATCH_BYTES MIB

struct exporter {
    const char *output; /* or NULL, for the collector */
    struct collector collector;
    const char *cursor_path;
    struct cursor cursor; /* saved only when the batch has been delivered */
    struct arena batch_arena;
    struct json_writer batch;
    int64_t batched, exported, rejected;
};

static void exporter_free(struct exporter *exporter)
{
    collector_close(&exporter->collector);
    arena_free(&exporter->batch_arena);
}

/* A kill may have left half a request, which must not swallow this request. */
static int append(const char *path, struct str request, struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0600);
    if (fd < 0)
        return error_errno(err, "cannot open %s", path);
    off_t size = lseek(fd, 0, SEEK_END);
    char last;
    bool torn = size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n';
    if (torn && fd_write_all(fd, STR("\n")) < 0)
        return error_errno(err, "cannot write %s", path);
    if (fd_write_all(fd, request) < 0)
        return error_errno(err, "cannot write %s", path);
    if (fdatasync(fd) < 0 && errno != EINVAL) /* a pipe cannot be synced */
        return error_errno(err, "cannot write %s", path);
    return 0;
}

static int deliver(struct exporter *exporter, struct error *err)
{
    struct arena *arena = &exporter->batch_arena;
    struct collector_reply reply = { 0 };
    if (!exporter->batched)
        return 0;
    struct str request = otlp_end(&exporter->batch);
    int status = exporter->output
                     ? append(exporter->output, request, err)
                     : collector_deliver(&exporter->collector, arena, request, &reply, err);
    if (status < 0)
        return error_suffix(err, "the next export resumes here");

    /* The protocol forbids sending again what a collector has rejected. */
    int64_t rejected = LESSER(reply.rejected, exporter->batched);
    if (rejected) {
        error_set(err, "the collector rejected %" PRId64 " record%s: %.*s", rejected,
                  log_plural(rejected), STR_ARG(str_of(reply.why)));
        terminal_error(err);
    }
    exporter->rejected += rejected;
    exporter->exported += exporter->batched - rejected;
    exporter->batched = 0;
    arena_free(arena);
    return cursor_save(&exporter->cursor, exporter->cursor_path, err);
}

static int add_record(void *context, struct str line, const struct json *record, struct error *err)
{
    struct exporter *exporter = context;
    if (!exporter->batched++)
        exporter->batch = otlp_begin(&exporter->batch_arena);
    otlp_add(&exporter->batch, line, record);
    return exporter->batch.out.len < BATCH_BYTES ? 0 : deliver(exporter, err);
}

static void print_result(const struct log_request *request, const struct exporter *exporter)
{
    if (request->format != FORMAT_JSON) {
        printf("Exported %" PRId64 " record%s.\n", exporter->exported,
               log_plural(exporter->exported));
        if (!exporter->exported && exporter->output && !file_exists(exporter->output) &&
            file_exists(exporter->cursor_path))
            printf("To write the earlier ones again, delete %s\n", exporter->cursor_path);
        return;
    }
    struct json_writer w = json_compact(request->arena);
    json_open(&w, NULL, '{');
    json_put_int(&w, "exported", exporter->exported);
    json_put_int(&w, "rejected", exporter->rejected);
    json_put_int(&w, "damaged", exporter->cursor.damaged);
    json_close(&w, '}');
    print_json(&w);
}

int log_export(const struct log_request *request, const char *output, const char *endpoint,
               struct error *err)
{
    struct arena *arena = request->arena;
    const struct places *places = request->places;
    __attribute__((cleanup(exporter_free))) struct exporter exporter = {
        .cursor = { .arena = arena,
                    .visit = add_record,
                    .report_damage = terminal_error,
                    .context = &exporter },
    };
    if (output)
        exporter.output = path_tidy(arena, path_from(arena, places->cwd, output));
    else if (collector_find(arena, endpoint, &exporter.collector, err) < 0)
        return -1;

    /* Each destination has a cursor of its own, and a lock that keeps out a second export. */
    struct hash name = sha256_of(str_of(output ? exporter.output : exporter.collector.url));
    const char *folder = str_format(arena, "%s/export/%.16s", places->state, name.hex);
    exporter.cursor_path = path_join(arena, folder, "cursor");
    if (places_make(places, folder, err) < 0)
        return -1;
    AUTO_CLOSE int lock = dir_lock(folder, LOCK_EX, err);
    struct strv paths;
    if (lock < 0 || log_runs(arena, places, &paths, err) < 0)
        return -1;
    if (cursor_load(&exporter.cursor, exporter.cursor_path, &paths, err) < 0)
        return -1;

    EACH(path, paths)
        if (cursor_advance(&exporter.cursor, *path, err) < 0)
            return -1;
    if (deliver(&exporter, err) < 0)
        return -1;
    print_result(request, &exporter);
    return exporter.rejected || exporter.cursor.damaged ? STATUS_FINDING : STATUS_CLEAN;
}
