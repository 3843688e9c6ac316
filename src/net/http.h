/* http.h: POST, through libcurl. That is loaded on first use, so that no other command, and no
 * gateway above all, has it or its many dependencies in memory. */
#pragma once

#include "base/error.h"
#include "base/str.h"

struct http_target {
    const char *url;
    struct strv headers;                         /* each as "Name: value" */
    long timeout;                                /* milliseconds; 0 for none */
    const char *authorities, *certificate, *key; /* PEM files, or NULL */
};

struct http_answer {
    long status;
    int64_t retry_after; /* seconds, or 0 */
    struct buf body;     /* its start */
};

/* Any answer is a success. Redirects are not followed. No error quotes the URL or a header. */
MUST_USE int http_post(struct arena *arena, const struct http_target *target, struct str body,
                       struct http_answer *out, struct error *err);
