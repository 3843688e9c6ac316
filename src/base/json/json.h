/* json/ owns JSON: a strict reader that keeps byte ranges, two writers and a structural diff.
 *
 * The reader takes RFC 8259 in valid UTF-8 and refuses a repeated key, which two parsers could read
 * differently. A lone surrogate escape or a huge number is merely odd, and is read. */
#pragma once

#include "base/error.h"
#include "base/str.h"

enum json_type { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

/* A value. It borrows from the text that it was read from. */
struct json {
    enum json_type type;
    bool folded;       /* a container that was checked but whose children were not kept */
    struct str raw;    /* its exact bytes */
    struct str key;    /* decoded, if it is an object's member */
    struct str string; /* decoded, if it is a string */
    struct json *first, *next;
};

struct json_limits {
    size_t nesting; /* containers within each other */
    size_t values;  /* values and keys held in memory at once */
    size_t keep;    /* if not 0, containers this far below the root are folded */
};

#define JSON_NESTING_MAX 8192 /* the reader and the writers recurse */

/* `limits` may be NULL for files of our own. An error gives the line and column, and quotes nothing
 * of the text. */
MUST_USE int json_read(struct arena *arena, struct str text, const struct json_limits *limits,
                       struct json **out, struct error *err);

/* Reads a file, which may start with a byte order mark. An error names it. */
MUST_USE int json_read_file(struct arena *arena, const char *path, struct json **out,
                            struct error *err);

/* Reads one level of a folded container's children. Does nothing to any other value, or NULL. */
MUST_USE int json_unfold(struct arena *arena, struct json *value, const struct json_limits *limits,
                         struct error *err);

/* The accessors take NULL, and a value of the wrong type, as absent. Looking inside a folded value
 * is a bug that would pass for absence, so it aborts. */
struct json *json_first(const struct json *container);
struct json *json_member(const struct json *object, struct str key);
struct json *json_get(const struct json *object, const char *key);
size_t json_count(const struct json *container);

#define JSON_EACH(it, container) for (struct json *it = json_first(container); it; it = it->next)

static inline bool json_is(const struct json *value, enum json_type type)
{
    return value && value->type == type;
}

static inline struct str json_string(const struct json *value)
{
    return value && value->type == JSON_STRING ? value->string : STR("");
}

static inline bool json_is_true(const struct json *value)
{
    return json_is(value, JSON_BOOL) && value->raw.ptr[0] == 't';
}

static inline bool json_is_false(const struct json *value)
{
    return json_is(value, JSON_BOOL) && value->raw.ptr[0] == 'f';
}

/* A string as a C string; NULL for anything else, or one with a NUL in it. */
const char *json_text(struct arena *arena, const struct json *value);

/* Adds to `out` a member that must be a list of such strings. */
MUST_USE int json_get_list(struct arena *arena, const struct json *object, const char *key,
                           struct strv *out, struct error *err);

/* Whether `array` holds the string `text`. */
bool json_has_string(const struct json *array, struct str text);

/* The nearest double, which is infinite if the number is too large. */
double json_number(const struct json *number);

/* A whole number within 2^53 of zero, however it is spelled. */
bool json_integer(const struct json *value, int64_t *out);

/* An object's members in the order of RFC 8785, which is by UTF-16 code units. */
typedef VEC(const struct json *) json_list;
json_list json_sorted_members(struct arena *arena, const struct json *object);
int json_key_order(struct str a, struct str b);

/* A string value that borrows `text`. It has no raw bytes. */
struct json *json_new_string(struct arena *arena, struct str text);
