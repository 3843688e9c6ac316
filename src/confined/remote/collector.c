#include "confined/remote/collector.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/units.h"
#include "base/url/url.h"
#include "confined/remote/curl.h"

#define PREFIX "OTEL_EXPORTER_OTLP_"
#define LOGS_PATH "/v1/logs"
#define ATTEMPTS 4
#define ANSWER_MAX (64 * KIB)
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

/* A control character could start another header. */
static bool has_control(struct str value)
{
    for (size_t i = 0; i < value.len; i++)
        if ((unsigned char)value.ptr[i] < ' ' || value.ptr[i] == 0x7f)
            return true;
    return false;
}

static int add_headers(struct arena *arena, struct strv *headers, struct error *err)
{
    struct str rest = str_of(setting(arena, "HEADERS"));
    for (struct str pair; str_next(&rest, ',', &pair);) {
        struct str name;
        pair = str_trim(pair);
        bool has_value = str_find(pair, STR("="));
        if (!str_next(&pair, '=', &name))
            continue;
        name = str_trim(name);
        struct str value = percent_decode(arena, str_trim(pair));
        if (!has_value || !header_is_name(name) || has_control(value))
            return error_set(err, PREFIX "HEADERS is not a list of NAME=VALUE");
        strv_add(arena, headers, str_format(arena, "%s: %s", str_dup(arena, name), value.ptr));
    }
    strv_add(arena, headers, "Content-Type: application/json");
    return 0;
}

int collector_find(struct arena *arena, const char *endpoint, struct collector *out,
                   struct error *err)
{
    const char *protocol = setting(arena, "PROTOCOL");
    const char *timeout = setting(arena, "TIMEOUT");
    size_t millis = 10 * SECONDS;
    *out = (struct collector){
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

struct answer {
    long status;
    curl_off_t retry_after; /* seconds, or 0 */
    struct buf body;        /* its start */
};

static size_t keep_answer(const char *bytes, size_t size, size_t count, void *context)
{
    struct buf *body = context;
    buf_add(body, str_head((struct str){ bytes, size * count }, ANSWER_MAX - body->len));
    return size * count;
}

/* A collector has its own certificates, and is often plain HTTP on a private network, so this is
 * not http_fetch(). An option that libcurl refuses stops the request. */
static CURLcode configure(struct arena *arena, CURL *handle, const struct collector *collector,
                          struct str body, struct buf *answer)
{
    const struct {
        CURLoption option;
        const void *value;
    } pointers[] = {
        { CURLOPT_URL, collector->url },
        { CURLOPT_USERAGENT, "pinlatch/" PINLATCH_VERSION },
        { CURLOPT_HTTPHEADER, libcurl_headers(arena, &collector->headers) },
        { CURLOPT_POSTFIELDS, body.ptr },
        { CURLOPT_WRITEDATA, answer },
        { CURLOPT_CAINFO, collector->authorities },
        { CURLOPT_SSLCERT, collector->certificate },
        { CURLOPT_SSLKEY, collector->key },
    };
    CURLcode code = libcurl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, keep_answer);
    code = code ? code : libcurl.easy_setopt(handle, CURLOPT_POSTFIELDSIZE, (long)body.len);
    code = code ? code : libcurl.easy_setopt(handle, CURLOPT_TIMEOUT_MS, collector->timeout);
    code = code ? code : libcurl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    for (size_t i = 0; !code && i < COUNT_OF(pointers); i++)
        if (pointers[i].value)
            code = libcurl.easy_setopt(handle, pointers[i].option, pointers[i].value);
    return code;
}

/* Any answer is a success. No error quotes the URL or a header. */
static int post(struct arena *arena, const struct collector *collector, struct str body,
                struct answer *out, struct error *err)
{
    *out = (struct answer){ .body.arena = arena };
    if (libcurl_load(err) < 0)
        return -1;
    CURL *handle = libcurl.easy_init();
    if (!handle)
        return error_set(err, "cannot start libcurl");
    CURLcode code = configure(arena, handle, collector, body, &out->body);
    code = code ? code : libcurl.easy_perform(handle);
    libcurl.easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &out->status);
    libcurl.easy_getinfo(handle, CURLINFO_RETRY_AFTER, &out->retry_after);
    libcurl.easy_cleanup(handle);
    return code ? error_set(err, "%s", libcurl.easy_strerror(code)) : 0;
}

static bool is_busy(long status)
{
    return status == 429 || status == 502 || status == 503 || status == 504;
}

int collector_send(struct arena *arena, const struct collector *collector, struct str request,
                   struct str *answer, struct error *err)
{
    for (int attempt = 1;; attempt++) {
        struct answer got;
        if (post(arena, collector, request, &got, err) < 0)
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
