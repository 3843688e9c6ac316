#include "base/json/json.h"

struct walk {
    struct arena *arena;
    struct buf field;
    json_differences found;
};

static bool members_equal(const struct json *a, const struct json *b)
{
    AUTO_ARENA struct arena scratch = { 0 };
    json_list x = json_sorted_members(&scratch, a);
    json_list y = json_sorted_members(&scratch, b);
    for (size_t i = 0; i < x.len && i < y.len; i++)
        if (!str_equal(x.at[i]->key, y.at[i]->key) || !json_equal(x.at[i], y.at[i]))
            return false;
    return x.len == y.len;
}

bool json_equal(const struct json *a, const struct json *b)
{
    if (!a || !b || a->type != b->type)
        return a == b;
    switch (a->type) {
    case JSON_OBJECT:
        return members_equal(a, b);
    case JSON_ARRAY:
        for (a = json_first(a), b = json_first(b); a && b; a = a->next, b = b->next)
            if (!json_equal(a, b))
                return false;
        return a == b;
    case JSON_STRING:
        return str_equal(a->string, b->string);
    case JSON_NUMBER:
        return str_equal(a->raw, b->raw) || json_number(a) == json_number(b);
    default:
        return str_equal(a->raw, b->raw);
    }
}

static bool is_leaf(const struct json *value)
{
    if (value->type == JSON_OBJECT)
        return !json_first(value);
    JSON_EACH(element, value)
        if (element->type >= JSON_ARRAY)
            return false;
    return true;
}

static void compare(struct walk *walk, const struct json *before, const struct json *after);

static void compare_member(struct walk *walk, const struct json *before, const struct json *after)
{
    struct str key = after ? after->key : before->key;
    size_t mark = walk->field.len;
    if (mark)
        buf_putc(&walk->field, '.');
    if (key.len && str_only(key, ALPHANUMERIC "_-$/@"))
        buf_add(&walk->field, key);
    else /* quoted, so that a key cannot pose as another field */
        buf_add(&walk->field, json_flat(walk->arena, json_new_string(walk->arena, key)));
    compare(walk, before, after);
    walk->field.len = mark;
}

static const struct json *find_sorted(const json_list *members, struct str key)
{
    for (size_t low = 0, high = members->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = json_key_order(members->at[middle]->key, key);
        if (order == 0)
            return members->at[middle];
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

/* In the order that the author gave them, with what was removed last. */
static void compare_objects(struct walk *walk, const struct json *before, const struct json *after)
{
    json_list old = json_sorted_members(walk->arena, before);
    json_list new = json_sorted_members(walk->arena, after);
    JSON_EACH(member, after)
        compare_member(walk, find_sorted(&old, member->key), member);
    JSON_EACH(member, before)
        if (!find_sorted(&new, member->key))
            compare_member(walk, member, NULL);
}

static void compare_arrays(struct walk *walk, const struct json *before, const struct json *after)
{
    size_t mark = walk->field.len;
    before = json_first(before);
    after = json_first(after);
    for (size_t i = 0; before || after; i++) {
        buf_printf(&walk->field, "[%zu]", i);
        compare(walk, before, after);
        walk->field.len = mark;
        before = before ? before->next : NULL;
        after = after ? after->next : NULL;
    }
}

static void compare(struct walk *walk, const struct json *before, const struct json *after)
{
    const struct json *either = after ? after : before;
    if (!either)
        return;
    bool same_type = !before || !after || before->type == after->type;
    bool has_inside = (before && !is_leaf(before)) || (after && !is_leaf(after));
    /* A long field is not taken apart further, since each leaf would repeat it. */
    if (same_type && has_inside && walk->field.len < 512) {
        if (either->type == JSON_OBJECT)
            compare_objects(walk, before, after);
        else
            compare_arrays(walk, before, after);
    } else if (!json_equal(before, after)) {
        VEC_ADD(walk->arena, &walk->found,
                { str_dup(walk->arena, buf_str(&walk->field)), before, after });
    }
}

json_differences json_diff(struct arena *arena, const struct json *before, const struct json *after)
{
    struct walk walk = { .arena = arena, .field.arena = arena };
    compare(&walk, before, after);
    return walk.found;
}
