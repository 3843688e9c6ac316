#include "net/collector.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"

#define PREFIX "OTEL_EXPORTER_OTLP_"
#define LOGS_PATH "/v1/logs"
#define ATTEMPTS 4
#define PAUSE_MAX 30 /* seconds */

/* The standard has an empty variable count as unset. */
static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const char *setting(struct arena *arena, const char *name)
{
    const char *own = variable(str_format(arena, PREFIX "LOGS_%s", name));
    return own ? own : variable(str_format(arena, PREFIX "%s", name));
}

static const char *find_url(struct arena *arena, const char *endpoint)
{
    if (!endpoint && variable(PREFIX "LOGS_ENDPOINT"))
        return variable(PREFIX "LOGS_ENDPOINT");
    struct str base = str_of(endpoint ? endpoint : variable(PREFIX "ENDPOINT"));
    if (!base.len)
        return endpoint;
    const char *query = base.ptr + strcspn(base.ptr, "?#");
    base.len = (size_t)(query - base.ptr);
    base.len -= str_ends(base, "/");
    return str_format(arena, "%s%s%s", str_dup(arena, base),
                      endpoint && str_ends(base, LOGS_PATH) ? "" : LOGS_PATH, query);
}

/* Undoes percent-encoding. False for a control character, which could start another header. */
static bool add_header_value(struct buf *out, struct str value)
{
    for (size_t i = 0; i < value.len; i++) {
        int c = (unsigned char)value.ptr[i];
        if (c == '%' && i + 2 < value.len && hex_value(value.ptr[i + 1]) >= 0 &&
            hex_value(value.ptr[i + 2]) >= 0) {
            c = hex_value(value.ptr[i + 1]) * 16 + hex_value(value.ptr[i + 2]);
            i += 2;
        }
        if (c < ' ' || c == 0x7f)
            return false;
        buf_putc(out, (char)c);
    }
    return true;
}

static int add_headers(struct arena *arena, struct strv *headers, struct error *err)
{
    struct str rest = str_of(setting(arena, "HEADERS"));
    for (struct str pair; str_next(&rest, ',', &pair);) {
        struct buf header = { .arena = arena };
        struct str name;
        pair = str_trim(pair);
        bool has_value = str_find(pair, STR("="));
        if (!str_next(&pair, '=', &name))
            continue;
        name = str_trim(name);
        buf_add(&header, name);
        buf_puts(&header, ": ");
        if (!has_value || !name.len || !str_only(name, ALPHANUMERIC "!#$%&'*+-.^_`|~") ||
            !add_header_value(&header, str_trim(pair)))
            return error_set(err, PREFIX "HEADERS is not a list of NAME=VALUE");
        strv_add(arena, headers, buf_str(&header).ptr);
    }
    strv_add(arena, headers, "Content-Type: application/json");
    return 0;
}

int collector_find(struct arena *arena, const char *endpoint, struct http_target *out,
                   struct error *err)
{
    const char *protocol = setting(arena, "PROTOCOL");
    const char *timeout = setting(arena, "TIMEOUT");
    size_t millis = 10 * SECONDS;
    *out = (struct http_target){
        .url = find_url(arena, endpoint),
        .authorities = setting(arena, "CERTIFICATE"),
        .certificate = setting(arena, "CLIENT_CERTIFICATE"),
        .key = setting(arena, "CLIENT_KEY"),
    };
    if (!out->url)
        return error_set(err, "say where to: --output, --endpoint or " PREFIX "ENDPOINT");
    if (!str_starts(str_of(out->url), "http://") && !str_starts(str_of(out->url), "https://"))
        return error_set(err, "a collector's address starts with http:// or https://");
    /* A collector takes both encodings at one address, so http/protobuf is no obstacle. */
    if (protocol && !str_starts(str_of(protocol), "http/"))
        return error_set(err, PREFIX "PROTOCOL is %s, but pinlatch speaks http/json", protocol);
    if (timeout && !unit_parse(UNIT_COUNT, str_of(timeout), &millis))
        return error_set(err, PREFIX "TIMEOUT is not a number of milliseconds");
    out->timeout = (long)millis;
    return add_headers(arena, &out->headers, err);
}

static bool is_busy(long status)
{
    return status == 429 || status == 502 || status == 503 || status == 504;
}

int collector_send(struct arena *arena, const struct http_target *collector, struct str request,
                   struct str *answer, struct error *err)
{
    for (int attempt = 1;; attempt++) {
        struct http_answer got;
        if (http_post(arena, collector, request, &got, err) < 0)
            return error_prefix(err, "cannot reach the collector");
        *answer = buf_str(&got.body);
        if (got.status / 100 == 2)
            return 0;
        int64_t pause = got.retry_after > 0 ? got.retry_after : 1 << (attempt - 1);
        if (!is_busy(got.status) || attempt == ATTEMPTS || pause > PAUSE_MAX)
            return error_set(err, "the collector answered %ld%s%.*s", got.status,
                             answer->len ? ": " : "", STR_ARG(*answer));
        sleep((unsigned)pause);
    }
}
