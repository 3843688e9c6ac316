/* writer.h: JSON for people and peers, and the canonical form for digests. */
#pragma once

#include "base/json/json.h"

/* Invisible characters are written as escapes, so that none can hide in a pin under review or act
 * on a terminal. Bytes that are not UTF-8 become U+FFFD. */
struct json_writer {
    struct buf out;
    bool indent;
    size_t depth;
    bool after_value, after_key;
};

struct json_writer json_compact(struct arena *arena);
struct json_writer json_indented(struct arena *arena);

/* In all of these `key` is NULL inside an array, at the root, and after json_key(). */
void json_key(struct json_writer *w, struct str key);
void json_open(struct json_writer *w, const char *key, char bracket);
void json_close(struct json_writer *w, char bracket);
void json_put_str(struct json_writer *w, const char *key, struct str text);
void json_put_text(struct json_writer *w, const char *key, const char *text); /* NULL is null */
void json_put_int(struct json_writer *w, const char *key, int64_t number);
void json_put_bool(struct json_writer *w, const char *key, bool truth);
void json_put_list(struct json_writer *w, const char *key, const struct strv *list);
void json_put_raw(struct json_writer *w, const char *key, struct str json);

/* Keeps the order of members and the spelling of numbers. NULL is null. */
void json_put(struct json_writer *w, const char *key, const struct json *value);

/* The text so far, terminated. */
struct str json_written(struct json_writer *w);

/* The same, ended with a newline. */
struct str json_line(struct json_writer *w);

/* `value` on one line. */
struct str json_flat(struct arena *arena, const struct json *value);

/* Reads back what was written, which cannot fail unless the caller left a bracket open. */
struct json *json_reread(struct json_writer *w);

/* Adds the RFC 8785 form. There is none for a lone surrogate or a number beyond a double. */
MUST_USE int json_canonical(struct buf *out, const struct json *value, struct error *err);
void json_canonical_string(struct buf *out, struct str text);

/* The fewest digits that read back as `number`, which is finite and not negative. Returns how many
 * of them come before the point. */
#define JSON_DIGITS_MAX 24
int json_shortest_digits(double number, char digits[JSON_DIGITS_MAX]);

/* Adds a finite number as ECMAScript prints it. */
void json_canonical_number(struct buf *out, double number);
