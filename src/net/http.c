#include "net/http.h"

#include <dlfcn.h>

#define ANSWER_MAX (64 * KIB)

/* The little that we use of libcurl's ABI, which is frozen, so that building needs no libcurl. */
enum {
    CURLOPT_POSTFIELDSIZE = 60,
    CURLOPT_NOSIGNAL = 99,
    CURLOPT_TIMEOUT_MS = 155,
    CURLOPT_WRITEDATA = 10001,
    CURLOPT_URL = 10002,
    CURLOPT_POSTFIELDS = 10015,
    CURLOPT_USERAGENT = 10018,
    CURLOPT_HTTPHEADER = 10023,
    CURLOPT_SSLCERT = 10025,
    CURLOPT_CAINFO = 10065,
    CURLOPT_SSLKEY = 10087,
    CURLOPT_WRITEFUNCTION = 20011,
    CURLINFO_RESPONSE_CODE = 0x200002,
    CURLINFO_RETRY_AFTER = 0x600039,
};

struct curl_slist {
    const char *data;
    struct curl_slist *next;
};

struct curl {
    void *(*init)(void);
    int (*setopt)(void *handle, int option, ...);
    int (*perform)(void *handle);
    int (*getinfo)(void *handle, int info, ...);
    void (*cleanup)(void *handle);
    const char *(*strerror)(int code);
};

#define FIND(library, curl, name)                                                                  \
    ((curl)->name = (__typeof__((curl)->name))dlsym(library, "curl_easy_" #name))

static int load(struct curl *curl, struct error *err)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    if (!library)
        library = dlopen("libcurl-gnutls.so.4", RTLD_NOW);
    if (!library)
        return error_set(err, "libcurl is not installed");
    if (FIND(library, curl, init) && FIND(library, curl, setopt) && FIND(library, curl, perform) &&
        FIND(library, curl, getinfo) && FIND(library, curl, cleanup) &&
        FIND(library, curl, strerror))
        return 0;
    return error_set(err, "cannot use libcurl: %s", dlerror());
}

static size_t keep_answer(const char *bytes, size_t size, size_t count, void *context)
{
    struct buf *body = context;
    buf_add(body, str_head((struct str){ bytes, size * count }, ANSWER_MAX - body->len));
    return size * count;
}

/* Returns libcurl's code. An option that it refuses, such as a certificate, stops the request. */
static int configure(struct arena *arena, const struct curl *curl, void *handle,
                     const struct http_target *target, struct str body, struct buf *answer)
{
    struct curl_slist *headers = NULL;
    EACH(header, target->headers) {
        struct curl_slist *link = ARENA_NEW(arena, struct curl_slist);
        *link = (struct curl_slist){ *header, headers };
        headers = link;
    }
    const struct {
        int option;
        const void *value;
    } pointers[] = {
        { CURLOPT_URL, target->url },
        { CURLOPT_USERAGENT, "pinlatch/" PINLATCH_VERSION },
        { CURLOPT_HTTPHEADER, headers },
        { CURLOPT_POSTFIELDS, body.ptr },
        { CURLOPT_WRITEDATA, answer },
        { CURLOPT_CAINFO, target->authorities },
        { CURLOPT_SSLCERT, target->certificate },
        { CURLOPT_SSLKEY, target->key },
    };
    int code = curl->setopt(handle, CURLOPT_WRITEFUNCTION, keep_answer);
    code = code ? code : curl->setopt(handle, CURLOPT_POSTFIELDSIZE, (long)body.len);
    code = code ? code : curl->setopt(handle, CURLOPT_TIMEOUT_MS, target->timeout);
    code = code ? code : curl->setopt(handle, CURLOPT_NOSIGNAL, 1L);
    for (size_t i = 0; !code && i < COUNT_OF(pointers); i++)
        if (pointers[i].value)
            code = curl->setopt(handle, pointers[i].option, pointers[i].value);
    return code;
}

int http_post(struct arena *arena, const struct http_target *target, struct str body,
              struct http_answer *out, struct error *err)
{
    struct curl curl;
    *out = (struct http_answer){ .body.arena = arena };
    if (load(&curl, err) < 0)
        return -1;
    void *handle = curl.init();
    if (!handle)
        return error_set(err, "cannot start libcurl");
    int code = configure(arena, &curl, handle, target, body, &out->body);
    code = code ? code : curl.perform(handle);
    curl.getinfo(handle, CURLINFO_RESPONSE_CODE, &out->status);
    curl.getinfo(handle, CURLINFO_RETRY_AFTER, &out->retry_after);
    curl.cleanup(handle);
    return code ? error_set(err, "%s", curl.strerror(code)) : 0;
}
