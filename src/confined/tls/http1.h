/* http1.h: HTTP/1.1 messages, read so strictly that no two servers would read one differently.
 *
 * http-parser is not used here, because it accepts folded lines and bare line feeds, and does not
 * say that it met them. */
#pragma once

#include "base/error.h"
#include "base/str.h"

#define HTTP1_HEAD_MAX (64 * KIB)
#define HTTP1_FIELDS_MAX 256

struct http1_field {
    struct str name, value;
};

struct http1_head {
    struct str line; /* the first */
    VEC(struct http1_field) fields;
};

/* Moves bytes into `text` until that holds a whole head. Returns 1 then, and 0 if it needs more. */
MUST_USE int http1_gather(struct buf *text, struct str *bytes, struct error *err);

/* `out` borrows from `text`, which is a whole head. */
MUST_USE int http1_parse(struct arena *arena, struct str text, struct http1_head *out,
                         struct error *err);

/* Whether the field has one of `names`, which are in lower case and separated by spaces. Case does
 * not count, and neither does _ for -, since many servers fold both. */
bool http1_field_in(const struct http1_field *field, const char *names);

/* Whether a field of this name lists `item`. */
bool http1_lists(const struct http1_head *head, const char *name, const char *item);

enum http1_stage {
    BODY_DONE,
    BODY_COUNTED,
    BODY_TO_THE_END, /* of the connection */
    BODY_CHUNK_SIZE,
    BODY_CHUNK,
    BODY_CHUNK_END,
    BODY_TRAILERS,
};

struct http1_body {
    enum http1_stage stage;
    bool is_chunked;
    uint64_t left;   /* of the body or the chunk */
    char line[1024]; /* of the chunks' framing */
    size_t line_len;
    size_t trailers;
};

/* `otherwise` is the stage of a message whose head says nothing of a body. */
MUST_USE int http1_body_start(struct http1_body *body, const struct http1_head *head,
                              enum http1_stage otherwise, struct error *err);

/* Takes some of `bytes`, and sets `content` to the part of those that is no framing. Chunks'
 * extensions and trailers are dropped. */
MUST_USE int http1_body_take(struct http1_body *body, struct str *bytes, struct str *content,
                             struct error *err);

/* Adds content as the same body would frame it, and the last chunk once the body is done. */
void http1_body_put(const struct http1_body *body, struct str content, struct buf *out);
