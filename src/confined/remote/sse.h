/* sse.h: reading server-sent events, as the HTML standard has them. */
#pragma once

#include "base/str.h"

#define SSE_ID_MAX 1024

/* Start one as all zero. It must not move. */
struct sse {
    char last_id[SSE_ID_MAX]; /* of the last whole event; printable ASCII */
    size_t retry;             /* milliseconds, or 0 if the server has not said */

    struct arena arena;
    struct buf held; /* the event's data so far, and from `line` on the line being read */
    size_t line;
    char id[SSE_ID_MAX], type[32];
    bool begun, after_return, delivered;
};

/* Both are valid until the next call. */
struct sse_event {
    const char *type;
    struct str data;
};

enum sse_status { SSE_TOO_LARGE = -1, SSE_MORE, SSE_EVENT };

/* Takes bytes off `input` until an event is whole, or there are none left. */
enum sse_status sse_next(struct sse *sse, struct str *input, size_t limit, struct sse_event *out);

/* Drops an unfinished event, and keeps `last_id` and `retry` for the stream that resumes it. */
void sse_reset(struct sse *sse);
