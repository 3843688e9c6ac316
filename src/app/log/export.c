#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "app/log/log.h"
#include "app/report/terminal.h"
#include "base/file.h"
#include "base/path.h"
#include "trusted/monitor/remote.h"

enum { SEVERITY_INFO = 9, SEVERITY_WARN = 13 };

static void put_attribute(struct json_writer *w, const char *key, struct str text)
{
    json_open(w, NULL, '{');
    json_put_text(w, "key", key);
    json_open(w, "value", '{');
    json_put_str(w, "stringValue", text);
    json_close(w, '}');
    json_close(w, '}');
}

struct json_writer otlp_begin(struct arena *arena)
{
    struct json_writer w = json_compact(arena);
    char host[256] = "";
    json_open(&w, NULL, '{');
    json_open(&w, "resourceLogs", '[');
    json_open(&w, NULL, '{');
    json_open(&w, "resource", '{');
    json_open(&w, "attributes", '[');
    put_attribute(&w, "service.name", STR("pinlatch"));
    put_attribute(&w, "service.version", STR(PINLATCH_VERSION));
    if (gethostname(host, sizeof(host) - 1) == 0)
        put_attribute(&w, "host.name", str_of(host));
    json_close(&w, ']');
    json_close(&w, '}');
    json_open(&w, "scopeLogs", '[');
    json_open(&w, NULL, '{');
    json_open(&w, "scope", '{');
    json_put_text(&w, "name", "pinlatch.evidence");
    json_close(&w, '}');
    json_open(&w, "logRecords", '[');
    return w;
}

/* Numbers of 64 bits travel as strings. */
static void put_time(struct json_writer *w, struct arena *arena, const char *key, struct str time)
{
    int64_t micros;
    if (time_parse(time, &micros) && micros > 0)
        json_put_text(w, key, str_format(arena, "%" PRId64 "000", micros));
}

/* What a query would select by. The rest is in the body. */
static void put_attributes(struct json_writer *w, struct arena *arena, const struct json *object,
                           const char *const *keys)
{
    for (; *keys; keys++)
        if (record_text(object, *keys).len)
            put_attribute(w, str_format(arena, "pinlatch.%s", *keys), record_text(object, *keys));
}

void otlp_add(struct json_writer *w, struct str line, const struct json *record)
{
    AUTO_ARENA struct arena scratch = { 0 };
    bool refusal = record_is_refusal(record);
    json_open(w, NULL, '{');
    put_time(w, &scratch, "timeUnixNano", record_text(record, "event_time"));
    put_time(w, &scratch, "observedTimeUnixNano", str_of(clock_timestamp().text));
    json_put_int(w, "severityNumber", refusal ? SEVERITY_WARN : SEVERITY_INFO);
    json_put_text(w, "severityText", refusal ? "WARN" : "INFO");
    json_put_text(w, "eventName",
                  str_format(&scratch, "pinlatch.%.*s", STR_ARG(record_text(record, "kind"))));
    json_open(w, "body", '{');
    json_put_str(w, "stringValue", line);
    json_close(w, '}');
    json_open(w, "attributes", '[');
    put_attribute(w, "log.record.uid", record_text(record, "record_id"));
    put_attributes(w, &scratch, record, WORDS("kind", "subject", "run_id", "trust"));
    put_attributes(w, &scratch, json_get(record, "payload"),
                   WORDS("invocation_id", "tool_name", "decision", "reason", "status", "host"));
    json_close(w, ']');
    json_close(w, '}');
}

struct str otlp_end(struct json_writer *w)
{
    for (const char *bracket = "]}]}]}"; *bracket; bracket++)
        json_close(w, *bracket);
    return json_line(w);
}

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

    if (request->format == FORMAT_JSON) {
        struct json_writer w = json_compact(arena);
        json_open(&w, NULL, '{');
        json_put_int(&w, "exported", exporter.exported);
        json_put_int(&w, "rejected", exporter.rejected);
        json_put_int(&w, "damaged", exporter.cursor.damaged);
        json_close(&w, '}');
        print_json(&w);
    } else {
        printf("Exported %" PRId64 " record%s.\n", exporter.exported,
               log_plural(exporter.exported));
        if (!exporter.exported && output && !file_exists(exporter.output) &&
            file_exists(exporter.cursor_path))
            printf("To write the earlier ones again, delete %s\n", exporter.cursor_path);
    }
    return exporter.rejected || exporter.cursor.damaged ? STATUS_FINDING : STATUS_CLEAN;
}
