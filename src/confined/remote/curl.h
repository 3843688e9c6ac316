/* curl.h: libcurl, loaded on first use, so that a local server's start has neither it nor its many
 * dependencies in memory. */
#pragma once

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include "core/message/role.h"

#define CURL_CALLS(X)                                                                              \
    X(global_init)                                                                                 \
    X(version_info)                                                                                \
    X(easy_init)                                                                                   \
    X(easy_setopt)                                                                                 \
    X(easy_getinfo)                                                                                \
    X(easy_perform)                                                                                \
    X(easy_cleanup)                                                                                \
    X(easy_strerror)                                                                               \
    X(share_init)                                                                                  \
    X(share_setopt)                                                                                \
    X(multi_init)                                                                                  \
    X(multi_add_handle)                                                                            \
    X(multi_remove_handle)                                                                         \
    X(multi_perform)                                                                               \
    X(multi_poll)                                                                                  \
    X(multi_info_read)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name */
#define CURL_MEMBER(name) __typeof__(curl_##name) *name;

extern struct curl_calls {
    CURL_CALLS(CURL_MEMBER)
} libcurl;

/* Sets an option, unless `code` holds the failure of an earlier one. */
#define CURL_SET(code, handle, option, value)                                                      \
    ((code) = (code) ? (code) : libcurl.easy_setopt(handle, option, value))

/* Fills in `libcurl`. Loading reads files, so this is a role's `prepare`. */
MUST_USE int libcurl_load(struct role_start *start, struct error *err);

/* Lines of the form "Name: value", for CURLOPT_HTTPHEADER. */
struct curl_slist *libcurl_headers(struct arena *arena, const struct strv *headers);
