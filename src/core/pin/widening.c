/* Which changes to a definition let more happen. A review leads with these, and `check --static`
 * fails a pull request for them, so whatever the gate would newly admit must be found here. */
#include "base/hashmap.h"
#include "core/pin/compare.h"
#include "core/pin/schema.h"

#define STEPS_LEAST ((size_t)1000 * 1000)
#define STEPS_PER_BYTE 64

enum { OLD, NEW, SIDES };

/* One argument, and the schemas that apply to it on each side. */
struct argument {
    const struct schemas *schemas[SIDES];
    const char *path;
    bool is_root;
    bool may_overlap; /* it lies in an object with patterns, so other schemas may apply too */
};

/* The old and the new schema are walked side by side, and asked the gate's questions. An argument
 * is named by its path: `a`, `a.b`, `a[].c`, and `a.*` for every member that is not named. */
struct schema_comparison {
    struct arena *arena;
    struct schema_walker walkers[SIDES];
    struct hashmap visited;     /* places, and the mentions that have been reported */
    VEC(struct str) paths;      /* of what is newly admitted */
    VEC(struct argument) queue; /* breadth first, so that an argument gets its shortest path */
};

static bool is_new_to(struct schema_comparison *c, struct str key)
{
    return !(*hashmap_at(&c->visited, key))++;
}

static void add_identity(struct buf *out, const struct schemas *schemas)
{
    buf_printf(out, "%p%c(", (const void *)schemas->schema, schemas->alternatives ? '|' : '&');
    EACH(part, schemas->parts)
        add_identity(out, *part);
    buf_putc(out, ')');
}

/* Asks both sides, and sets `inner` to the place of the member or element. */
static void ask_both(struct schema_comparison *c, const struct argument *place,
                     struct schema_question question, struct schema_mentions *mentions,
                     enum opinion opinions[SIDES], struct argument *inner)
{
    question.at_root = place->is_root;
    for (int side = 0; side < SIDES; side++) {
        question.mentions = mentions ? &mentions[side] : NULL;
        struct schema_answer answer =
            schema_ask(&c->walkers[side], c->arena, place->schemas[side], question);
        opinions[side] = answer.opinion;
        inner->schemas[side] = answer.inner;
    }
    inner->is_root = false;
    inner->may_overlap = place->may_overlap;
    if (question.topic == ABOUT_ELEMENT)
        inner->path = str_format(c->arena, "%s[]", place->path);
    else
        inner->path = str_format(c->arena, "%s%s%.*s", place->path, place->is_root ? "" : ".",
                                 STR_ARG(question.key));
    c->walkers[NEW].steps += strlen(inner->path);
}

/* No pattern is run here, so we cannot know which names and patterns apply to the same member.
 * Where some may, a change in any direction can let another schema prevail. */
static bool may_admit_more(const struct argument *place, const enum opinion opinions[SIDES])
{
    if (place->may_overlap)
        return opinions[OLD] != opinions[NEW];
    return opinions[OLD] == OPINION_CLOSED && opinions[NEW] != OPINION_CLOSED;
}

static struct str name_of(const struct json *mention)
{
    return mention->key.ptr ? mention->key : mention->string;
}

/* Asks about each name or pattern that either side mentions. A name that only the new side mentions
 * counts even in an open object, since the model is now told of it. */
static void compare_mentioned(struct schema_comparison *c, const struct argument *place,
                              enum schema_topic topic, const json_list lists[SIDES], bool is_opened)
{
    struct hashmap sides = { .arena = c->arena }; /* a bit for each side that has the name */
    for (int side = 0; side < SIDES; side++)
        EACH(mention, lists[side])
            *hashmap_at(&sides, name_of(*mention)) |= 1U << side;

    for (int side = NEW; side >= (is_opened ? NEW : OLD); side--) {
        EACH(mention, lists[side]) {
            struct schema_question question = { topic, .key = name_of(*mention) };
            size_t *pending = hashmap_at(&sides, question.key);
            size_t mentioned = *pending;
            enum opinion opinions[SIDES];
            struct argument inner;
            if (!mentioned || schema_is_exhausted(&c->walkers[NEW]))
                continue;
            *pending = 0;
            ask_both(c, place, question, NULL, opinions, &inner);
            bool is_admitted = opinions[NEW] != OPINION_CLOSED;
            bool is_new = is_admitted && mentioned == 1U << NEW;
            bool is_on_one_side = mentioned != (1U << OLD | 1U << NEW);
            if (is_new || may_admit_more(place, opinions) ||
                (place->may_overlap && is_on_one_side)) {
                if (is_new_to(c, str_of(str_format(c->arena, "%p", (const void *)*mention))))
                    VEC_ADD(c->arena, &c->paths, str_of(inner.path));
            } else if (is_admitted) {
                VEC_ADD(c->arena, &c->queue, inner);
            }
        }
    }
}

static void compare_members(struct schema_comparison *c, const struct argument *place)
{
    struct schema_question question = { ABOUT_OTHER_MEMBER, .key = STR("*") };
    struct schema_mentions mentions[SIDES] = { 0 };
    enum opinion opinions[SIDES];
    struct argument other;
    ask_both(c, place, question, mentions, opinions, &other);

    /* The gate checks no types, but a model now learns that it may pass an object. */
    bool became_object = opinions[OLD] == OPINION_IRRELEVANT &&
                         opinions[NEW] != OPINION_IRRELEVANT &&
                         place->schemas[NEW] != &schemas_none;
    bool is_opened =
        may_admit_more(place, opinions) || (became_object && opinions[NEW] != OPINION_CLOSED);
    if (is_opened)
        VEC_ADD(c->arena, &c->paths, str_of(other.path));
    else if (opinions[NEW] != OPINION_CLOSED)
        VEC_ADD(c->arena, &c->queue, other);

    struct argument named = *place;
    for (int side = 0; side < SIDES; side++)
        named.may_overlap |= mentions[side].patterns.len &&
                             mentions[side].patterns.len + mentions[side].names.len > 1;
    compare_mentioned(c, &named, ABOUT_MEMBER,
                      (json_list[]){ mentions[OLD].names, mentions[NEW].names }, is_opened);
    compare_mentioned(c, &named, ABOUT_PATTERN,
                      (json_list[]){ mentions[OLD].patterns, mentions[NEW].patterns }, is_opened);
}

static void compare_elements(struct schema_comparison *c, const struct argument *place)
{
    struct schema_mentions mentions[SIDES] = { 0 };
    for (size_t i = 0; i <= GREATER(mentions[OLD].tuple_len, mentions[NEW].tuple_len); i++) {
        struct schema_question question = { ABOUT_ELEMENT, .index = i };
        enum opinion opinions[SIDES];
        struct argument element;
        ask_both(c, place, question, i ? NULL : mentions, opinions, &element);
        if (may_admit_more(place, opinions))
            VEC_ADD(c->arena, &c->paths, str_of(element.path));
        else if (opinions[NEW] != OPINION_CLOSED)
            VEC_ADD(c->arena, &c->queue, element);
    }
}

static bool is_beyond_bounds(const struct schema_comparison *c)
{
    return schema_is_exhausted(&c->walkers[OLD]) || schema_is_exhausted(&c->walkers[NEW]);
}

static void add_tool_arguments(struct arena *arena, const struct json *before,
                               const struct json *after, struct strv *out)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct json *roots[SIDES] = { json_get(before, "inputSchema"),
                                        json_get(after, "inputSchema") };
    struct schemas schemas[SIDES] = { { .schema = roots[OLD] }, { .schema = roots[NEW] } };
    struct schema_comparison c = { .arena = &scratch, .visited.arena = &scratch };
    size_t steps = STEPS_LEAST;
    if (json_equal(roots[OLD], roots[NEW]))
        return;
    for (int side = 0; side < SIDES; side++)
        steps += roots[side] ? roots[side]->raw.len * STEPS_PER_BYTE : 0;
    steps = LESSER(steps, SCHEMA_STEPS_MAX); /* steps cost memory, and padding must not buy more */
    for (int side = 0; side < SIDES; side++)
        c.walkers[side] = (struct schema_walker){ &scratch, roots[side], .steps_max = steps };
    VEC_ADD(&scratch, &c.queue, { { &schemas[OLD], &schemas[NEW] }, .path = "", .is_root = true });
    for (size_t i = 0; i < c.queue.len && !is_beyond_bounds(&c); i++) {
        struct argument place = c.queue.at[i];
        /* Schemas refer to each other, also in circles, so many paths can lead to the same pair. */
        struct buf key = { .arena = &scratch };
        buf_printf(&key, "%d%d", place.is_root, place.may_overlap);
        add_identity(&key, place.schemas[OLD]);
        add_identity(&key, place.schemas[NEW]);
        c.walkers[NEW].steps += key.len;
        if (!is_new_to(&c, buf_str(&key)))
            continue;
        compare_members(&c, &place);
        if (!place.is_root)
            compare_elements(&c, &place);
    }
    if (is_beyond_bounds(&c)) {
        strv_add(arena, out, "may take new arguments: its schema is too large to compare");
        return;
    }

    VEC_SORT(&c.paths, str_compare_at);
    EACH(path, c.paths) {
        if (path > c.paths.at && str_equal(*path, path[-1]))
            continue;
        if (str_is(*path, "*"))
            strv_add(arena, out, "now takes any argument");
        else if (str_ends(*path, ".*"))
            strv_add(arena, out, str_format(arena, "now takes any member in %s", path->ptr));
        else
            strv_add(arena, out, str_format(arena, "new argument %s", path->ptr));
    }
}

static void add_prompt_arguments(struct arena *arena, const struct json *before,
                                 const struct json *after, struct strv *out)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct hashmap known = { .arena = &scratch };
    JSON_EACH(argument, json_get(before, "arguments"))
        *hashmap_at(&known, json_string(json_get(argument, "name"))) = 1;
    JSON_EACH(argument, json_get(after, "arguments")) {
        struct str name = json_string(json_get(argument, "name"));
        if (!(*hashmap_at(&known, name))++)
            strv_add(arena, out, str_format(arena, "new argument %.*s", STR_ARG(name)));
    }
}

/* Every list named "capabilities", wherever a definition declares one outside its schemas. */
static void add_new_capabilities(struct arena *arena, const struct json *before,
                                 const struct json *after, struct strv *out)
{
    size_t looked = 0; /* bounded, as each look-up is linear */
    JSON_EACH(member, after) {
        if (++looked > 1000) {
            strv_add_once(arena, out,
                          "may have new capabilities: it has too many fields to compare");
            return;
        }
        if (str_ends(member->key, "Schema"))
            continue;
        const struct json *old = json_member(before, member->key);
        if (!str_ends(member->key, "capabilities")) {
            if (member->type == JSON_OBJECT)
                add_new_capabilities(arena, old, member, out);
            continue;
        }
        JSON_EACH(entry, member) {
            struct str name = member->type == JSON_OBJECT ? entry->key : json_string(entry);
            const struct json *had = json_member(old, name);
            if (out->len < 1000 && name.len && !json_is_false(entry) &&
                !json_has_string(old, name) && (!had || json_is_false(had)))
                strv_add(arena, out, str_format(arena, "new capability %.*s", STR_ARG(name)));
        }
    }
}

/* Each of these is unsafe when absent. */
static const struct hint {
    const char *group, *key;
    bool (*is_safe)(const struct json *value);
    const char *loss;
} hints[] = {
    { "annotations", "readOnlyHint", json_is_true, "no longer read-only" },
    { "annotations", "destructiveHint", json_is_false, "may now be destructive" },
    { "annotations", "idempotentHint", json_is_true, "no longer idempotent" },
    { "annotations", "openWorldHint", json_is_false, "may now reach the open world" },
    { "_meta", "anthropic/requiresUserInteraction", json_is_true,
      "no longer makes the client ask first" },
};

void definition_widenings(struct arena *arena, enum item_kind kind, const struct json *before,
                          const struct json *after, struct strv *out)
{
    if (kind == ITEM_TOOL)
        add_tool_arguments(arena, before, after, out);
    else if (kind == ITEM_PROMPT)
        add_prompt_arguments(arena, before, after, out);
    else if (kind == ITEM_SKILL)
        for (const char *const *key = WORDS("allowed-tools", "hooks"); *key; key++) {
            const struct json *has = json_get(json_get(after, "frontmatter"), *key);
            if (has && !json_equal(json_get(json_get(before, "frontmatter"), *key), has))
                strv_add(arena, out, str_format(arena, "new or other %s", *key));
        }
    add_new_capabilities(arena, before, after, out);
    for (const struct hint *hint = hints; hint < hints + COUNT_OF(hints); hint++)
        if (hint->is_safe(json_get(json_get(before, hint->group), hint->key)) &&
            !hint->is_safe(json_get(json_get(after, hint->group), hint->key)))
            strv_add(arena, out, str_format(arena, "%s (%s)", hint->loss, hint->key));
}
