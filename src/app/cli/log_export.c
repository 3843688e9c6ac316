#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "app/cli/log.h"
#include "app/report/otlp.h"
#include "app/report/terminal.h"
#include "base/file.h"
#include "base/path.h"
#include "trusted/evidence/cursor.h"
#include "trusted/evidence/evidence.h"
#include "trusted/monitor/collector.h"

#define BATCH_BYTES MIB

struct exporter {
    const char *output; /* or NULL, for the collector */
    struct collector collector;
    const char *cursor_path;
    struct cursor cursor; /* saved only when the batch has been delivered */
    struct arena batch_arena;
    struct json_writer batch;
    int64_t batched, exported, rejected, damaged;
};

static void exporter_free(struct exporter *exporter)
{
    arena_free(&exporter->batch_arena);
}

/* A kill may have left half a request, which must not swallow this one. */
static int append(const char *path, struct str request, struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0600);
    if (fd < 0)
        return error_errno(err, "cannot open %s", path);
    off_t size = lseek(fd, 0, SEEK_END);
    char last;
    bool torn = size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n';
    if ((torn && fd_write_all(fd, STR("\n")) < 0) || fd_write_all(fd, request) < 0 ||
        (fdatasync(fd) < 0 && errno != EINVAL))
        return error_errno(err, "cannot write %s", path);
    return 0;
}

static int deliver(struct exporter *exporter, struct error *err)
{
    struct arena *arena = &exporter->batch_arena;
    struct str answer = STR("");
    struct str why = STR("");
    if (!exporter->batched)
        return 0;
    struct str request = otlp_end(&exporter->batch);
    if ((exporter->output ? append(exporter->output, request, err)
                          : collector_send(arena, &exporter->collector, request, &answer, err)) < 0)
        return error_suffix(err, "the next export resumes here");
    /* The protocol forbids sending again what a collector has rejected. */
    int64_t rejected = otlp_rejected(arena, answer, &why);
    rejected = LESSER(rejected, exporter->batched);
    if (rejected) {
        error_set(err, "the collector rejected %" PRId64 " record%s: %.*s", rejected,
                  log_plural(rejected), STR_ARG(why));
        terminal_error(err);
    }
    exporter->rejected += rejected;
    exporter->exported += exporter->batched - rejected;
    exporter->batched = 0;
    arena_free(arena);
    return cursor_save(&exporter->cursor, exporter->cursor_path, err);
}

static int add_line(struct exporter *exporter, struct str line, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct json *record;
    if (record_read(&scratch, line, &record, err) < 0)
        return -1;
    if (!exporter->batched++)
        exporter->batch = otlp_begin(&exporter->batch_arena);
    otlp_add(&exporter->batch, line, record);
    return 0;
}

static int skip_malformed(struct exporter *exporter, const struct error *err)
{
    if (err->reason != ERR_MALFORMED)
        return -1;
    terminal_error(err);
    exporter->damaged++;
    return 0;
}

/* Goes on past damage, or one bad line would hold back all later evidence. */
static int export_run(struct exporter *exporter, const char *path, struct error *err)
{
    AUTO_LOGFILE struct logfile file = LOGFILE_CLOSED;
    struct cursor_mark *mark = cursor_mark(&exporter->cursor, path_base(path));
    struct str line;
    int more;
    if (logfile_open(&file, path, mark->offset, err) < 0)
        return err->code == ENOENT ? 0 : skip_malformed(exporter, err); /* or pruned just now */
    while ((more = logfile_next(&file, &line, err)) > 0) {
        mark->offset = file.offset;
        mark->records++;
        if (add_line(exporter, line, err) < 0) {
            error_prefix(err, "%s: record %" PRId64 " is damaged", path, mark->records);
            terminal_error(err);
            exporter->damaged++;
        } else if (exporter->batch.out.len >= BATCH_BYTES && deliver(exporter, err) < 0) {
            return -1;
        }
    }
    return more < 0 ? skip_malformed(exporter, err) : 0;
}

/* Each destination has a cursor of its own. Returns a lock that keeps out a second export to it. */
static int find_destination(struct invocation *in, struct exporter *exporter, struct error *err)
{
    const char *output = flag_value(in, FLAG_OUTPUT);
    const char *endpoint = flag_value(in, FLAG_ENDPOINT);
    if (output && endpoint)
        return error_set(err, "--output and --endpoint do not go together");
    if (output && output[0] != '/')
        output = path_join(in->arena, in->places.cwd, output);
    if (output)
        exporter->output = path_tidy(in->arena, output);
    else if (collector_find(in->arena, endpoint, &exporter->collector, err) < 0)
        return -1;
    struct hash name = sha256_of(str_of(output ? exporter->output : exporter->collector.url));
    const char *folder = str_format(in->arena, "%s/export/%.16s", in->places.state, name.hex);
    exporter->cursor_path = path_join(in->arena, folder, "cursor");
    return places_make(&in->places, folder, err) < 0 ? -1 : dir_lock(folder, LOCK_EX, err);
}

static void print_result(const struct invocation *in, const struct exporter *exporter)
{
    if (in->format != FORMAT_JSON) {
        printf("Exported %" PRId64 " record%s.\n", exporter->exported,
               log_plural(exporter->exported));
        if (!exporter->exported && exporter->output && !file_exists(exporter->output) &&
            file_exists(exporter->cursor_path))
            printf("To write the earlier ones again, delete %s\n", exporter->cursor_path);
        return;
    }
    struct json_writer w = json_compact(in->arena);
    json_open(&w, NULL, '{');
    json_put_int(&w, "exported", exporter->exported);
    json_put_int(&w, "rejected", exporter->rejected);
    json_put_int(&w, "damaged", exporter->damaged);
    json_close(&w, '}');
    print_json(&w);
}

static int run(struct invocation *in, struct error *err)
{
    __attribute__((cleanup(exporter_free))) struct exporter exporter = { .cursor.arena =
                                                                             in->arena };
    struct strv paths;
    AUTO_CLOSE int lock = find_destination(in, &exporter, err);
    if (lock < 0 || evidence_runs(in->arena, &in->places, &paths, err) < 0 ||
        cursor_load(&exporter.cursor, exporter.cursor_path, &paths, err) < 0)
        return -1;
    EACH(path, paths)
        if (export_run(&exporter, *path, err) < 0)
            return -1;
    if (deliver(&exporter, err) < 0)
        return -1;
    print_result(in, &exporter);
    return exporter.rejected || exporter.damaged ? STATUS_FINDING : STATUS_CLEAN;
}

const struct command log_export_command = {
    .name = "log export",
    .usage = "[--output FILE | --endpoint URL]",
    .summary = "send new evidence to an OpenTelemetry collector or a file",
    .description =
        "Sends the records that this destination has not had yet, as OTLP/HTTP JSON logs. The\n"
        "OTEL_EXPORTER_OTLP_ variables give the address, headers, timeout and certificates.",
    .example = "pinlatch log export --endpoint https://otel.example.com:4318",
    .flags = FLAGS(FLAG_OUTPUT, FLAG_ENDPOINT, FLAG_FORMAT),
    .run = run,
};
