#include "core/pin/schema.h"

#include "base/units.h"

static struct str percent_decode(struct arena *arena, struct str text)
{
    struct buf out = { .arena = arena };
    for (size_t i = 0; i < text.len; i++) {
        int high = text.ptr[i] == '%' && i + 2 < text.len ? hex_value(text.ptr[i + 1]) : -1;
        int low = high < 0 ? -1 : hex_value(text.ptr[i + 2]);
        buf_putc(&out, (char)(low < 0 ? text.ptr[i] : high << 4 | low));
        i += low < 0 ? 0 : 2;
    }
    return buf_str(&out);
}

static const struct json *step(struct arena *arena, const struct json *value, struct str token)
{
    size_t index;
    if (json_is(value, JSON_ARRAY) && unit_parse(UNIT_COUNT, token, &index)) {
        for (value = json_first(value); value && index; index--)
            value = value->next;
        return value;
    }
    struct buf key = { .arena = arena };
    for (size_t i = 0; i < token.len; i++) {
        if (token.ptr[i] == '~' && i + 1 < token.len)
            buf_putc(&key, token.ptr[++i] == '1' ? '/' : '~');
        else
            buf_putc(&key, token.ptr[i]);
    }
    return json_member(value, buf_str(&key));
}

static const struct json *find_labelled(const struct json *value, const char *key, struct str label)
{
    if (str_equal(json_string(json_get(value, key)), label))
        return value;
    JSON_EACH(child, value) {
        const struct json *found = find_labelled(child, key, label);
        if (found)
            return found;
    }
    return NULL;
}

const struct json *schema_resolve(const struct json *root, const struct json *reference)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str fragment = json_string(reference);
    struct str document;
    if (!str_next(&fragment, '#', &document))
        return NULL;
    const struct json *target = document.len ? find_labelled(root, "$id", document) : root;
    fragment = percent_decode(&scratch, fragment);
    if (fragment.len && !str_starts(fragment, "/")) {
        const struct json *dynamic = find_labelled(target, "$dynamicAnchor", fragment);
        target = dynamic ? dynamic : find_labelled(target, "$anchor", fragment);
        return target ? target : find_labelled(root, "$id", reference->string); /* draft-07 */
    }
    fragment = str_from(fragment, 1);
    for (struct str token; target && str_next(&fragment, '/', &token);)
        target = step(&scratch, target, token);
    return target;
}

const struct json *schema_extra_members(const struct json *schema)
{
    const struct json *extra = json_get(schema, "additionalProperties");
    if (!extra)
        extra = json_get(schema, "unevaluatedProperties");
    return json_is_true(extra) || json_is(extra, JSON_OBJECT) ? extra : NULL;
}
