#include "app/log/render.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/timeparse.h"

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
