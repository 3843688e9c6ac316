/* pinlatch-collector posts batches of evidence to an OpenTelemetry collector, and reads the
 * answers. A collector has its own certificates, and is often plain HTTP on a private network, so
 * this does not use http.h. */
#include <stdlib.h>

#include "confined/remote/curl.h"
#include "core/message/remote.h"

#define ANSWER_MAX (64 * KIB)

struct collector_answer {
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

/* Any answer is a success. An option that libcurl refuses stops the request. */
static CURLcode post(CURL *handle, const struct collector_setup *setup, struct str body,
                     struct collector_answer *out)
{
    const struct {
        CURLoption option;
        struct str pem;
    } blobs[] = { { CURLOPT_CAINFO_BLOB, setup->authorities },
                  { CURLOPT_PROXY_CAINFO_BLOB, setup->authorities },
                  { CURLOPT_SSLCERT_BLOB, setup->certificate },
                  { CURLOPT_SSLKEY_BLOB, setup->key } };
    CURLcode code = CURLE_OK;
    CURL_SET(code, handle, CURLOPT_URL, setup->url);
    CURL_SET(code, handle, CURLOPT_USERAGENT, "pinlatch/" PINLATCH_VERSION);
    CURL_SET(code, handle, CURLOPT_HTTPHEADER, libcurl_headers(out->body.arena, &setup->headers));
    CURL_SET(code, handle, CURLOPT_PROXY, setup->proxy);
    CURL_SET(code, handle, CURLOPT_NOPROXY, setup->no_proxy);
    CURL_SET(code, handle, CURLOPT_POSTFIELDSIZE, (long)body.len);
    CURL_SET(code, handle, CURLOPT_POSTFIELDS, body.ptr);
    CURL_SET(code, handle, CURLOPT_WRITEFUNCTION, keep_answer);
    CURL_SET(code, handle, CURLOPT_WRITEDATA, &out->body);
    CURL_SET(code, handle, CURLOPT_TIMEOUT_MS, (long)setup->timeout);
    CURL_SET(code, handle, CURLOPT_NOSIGNAL, 1L);
    for (size_t i = 0; i < COUNT_OF(blobs); i++) {
        struct curl_blob blob = { (void *)blobs[i].pem.ptr, blobs[i].pem.len, CURL_BLOB_NOCOPY };
        if (blob.len)
            CURL_SET(code, handle, blobs[i].option, &blob);
    }
    if (code == CURLE_OK)
        code = libcurl.easy_perform(handle);
    libcurl.easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &out->status);
    libcurl.easy_getinfo(handle, CURLINFO_RETRY_AFTER, &out->retry_after);
    return code;
}

/* OTLP writes a 64-bit number as a string, and some collectors as a number. */
static void read_rejections(struct arena *arena, struct str answer, struct collector_reply *out)
{
    struct json *response;
    struct error ignored;
    if (json_read(arena, answer, NULL, &response, &ignored) < 0)
        return;
    const struct json *partial = json_get(response, "partialSuccess");
    const struct json *rejected = json_get(partial, "rejectedLogRecords");
    if (!json_integer(rejected, &out->rejected))
        out->rejected = strtoll(str_dup(arena, json_string(rejected)), NULL, 10);
    out->rejected = GREATER(out->rejected, 0);
    out->why = str_dup(arena, json_string(json_get(partial, "errorMessage")));
}

/* A failure that may well be over in a moment, unlike a certificate that is not trusted. */
static bool is_passing(CURLcode code)
{
    return code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_RESOLVE_PROXY ||
           code == CURLE_COULDNT_CONNECT || code == CURLE_OPERATION_TIMEDOUT ||
           code == CURLE_GOT_NOTHING || code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR;
}

/* No error quotes the URL or a header. */
static int answer_request(void *setup, struct arena *arena, const void *request, void *out,
                          struct error *err)
{
    struct collector_reply *reply = out;
    struct collector_answer got = { .body.arena = arena };
    CURL *handle = libcurl.easy_init();
    if (!handle)
        return error_set(err, "cannot start libcurl");
    CURLcode code = post(handle, setup, ((const struct collector_request *)request)->body, &got);
    libcurl.easy_cleanup(handle);

    /* A server that refuses a request may hang up before it has read the whole. */
    if (code != CURLE_OK && got.status < 400) {
        reply->why = libcurl.easy_strerror(code);
        return is_passing(code) ? 0 : error_set(err, "cannot reach the collector: %s", reply->why);
    }
    struct str answer = str_trim(buf_str(&got.body));
    reply->status = got.status;
    reply->retry_after = got.retry_after;
    if (got.status / 100 != 2)
        reply->why = str_dup(arena, str_head(answer, 200));
    else if (str_starts(answer, "<")) /* a site that answers every path has kept nothing */
        return error_set(err, "the address answered with a web page, so it is no collector");
    else
        read_rejections(arena, answer, reply);
    return 0;
}

static int run(struct role_start *start, struct error *err)
{
    static const struct request_row rows[] = {
        { &collector_request_shape, &collector_reply_shape, .answer = answer_request },
        { 0 },
    };
    struct responder responder = { .rows = rows, .context = start->setup };
    return channel_serve(start->channel, &responder, err);
}

const struct role collector_role = { "collector",  CONFINE_HTTP, &collector_setup_shape,
                                     libcurl_load, run,          .is_lean = false };
