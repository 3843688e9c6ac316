/* schema.h: the one reading of JSON Schema, which says what members and elements a value may have.
 * The gate asks it about a call's arguments, and a review asks it what a changed definition newly
 * admits, so the two cannot disagree.
 *
 * This is stricter than JSON Schema, where silence allows anything. An object is closed if it is
 * the root or declares properties, unless it is explicitly open. Types and ranges are not checked.
 */
#pragma once

#include "base/json/json.h"

#define SCHEMA_STEPS_MAX ((size_t)20 * 1000 * 1000)

/* The schemas that apply to one value: a single `schema`, or several `parts` that apply all at once
 * (allOf, $ref) or as alternatives (anyOf, oneOf). */
struct schemas {
    const struct json *schema;
    bool alternatives;
    VEC(const struct schemas *) parts;
};

/* What applies where no schema does. */
extern const struct schemas schemas_none;

/* In the order in which they prevail when all apply at once. */
enum opinion {
    OPINION_IRRELEVANT, /* the schemas are for values of another type */
    OPINION_SILENT,
    OPINION_CLOSED,
    OPINION_DECLARED,
};

struct schema_answer {
    enum opinion opinion;
    const struct schemas *inner; /* what applies to the member or element */
};

struct schema_reference {
    const struct json *reference, *target;
};

/* Start one with the first four members. */
struct schema_walker {
    struct arena *arena;
    const struct json *root;
    size_t steps_max;

    /* Runs a pattern of `patternProperties`. That is a server's code of sorts, so outside a worker
     * this is NULL, and a name then matches no pattern. */
    bool (*matches)(struct schema_walker *walker, struct str pattern, struct str name);

    size_t steps;
    VEC(struct schema_reference) references; /* those that have been resolved */
};

/* What the schemas single out. All other members, or elements, are treated alike. */
struct schema_mentions {
    json_list names;    /* members of `properties`, and strings in `required` */
    json_list patterns; /* members of `patternProperties` */
    size_t tuple_len;
};

enum schema_topic {
    ABOUT_MEMBER,       /* the member `key` */
    ABOUT_PATTERN,      /* a member that is not named, and matches only the pattern `key` */
    ABOUT_OTHER_MEMBER, /* a member that is not named, and matches no pattern */
    ABOUT_ELEMENT,      /* an array's element at `index` */
};

struct schema_question {
    enum schema_topic topic;
    struct str key;
    size_t index;
    bool at_root;
    struct schema_mentions *mentions; /* added to, unless it is NULL */
};

/* The answer, and any mentions, live in `arena`. No answer counts once the walker is exhausted. */
struct schema_answer schema_ask(struct schema_walker *walker, struct arena *arena,
                                const struct schemas *schemas, struct schema_question question);

static inline bool schema_is_exhausted(const struct schema_walker *walker)
{
    return walker->steps > walker->steps_max;
}

/* What a "$ref" points at inside `root`: by pointer, by $anchor or by $id. NULL for a reference
 * that points elsewhere or nowhere; nothing is ever fetched. */
const struct json *schema_resolve(const struct json *root, const struct json *reference);
