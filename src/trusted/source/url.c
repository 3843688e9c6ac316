#include "trusted/source/url.h"

#include "base/url/url.h"

#define EXPANSIONS_MAX 8

/* A default may hold a slash, so the reference is found first and the front measured up to it. */
static const char *variable_in_front(const char *text)
{
    const char *start = strstr(text, "${");
    struct str before = { text, start ? (size_t)(start - text) : 0 };
    return start && url_front(before).len == before.len && strchr(start, '}') ? start : NULL;
}

int source_set_url(struct arena *arena, const struct subject *subject, const char *typed,
                   struct pin *pin, struct error *err)
{
    struct url url;
    const char *start;
    const char *value;
    for (int i = 0; i < EXPANSIONS_MAX && (start = variable_in_front(typed)); i++) {
        const char *end = strchr(start, '}') + 1;
        if (portable_expand(arena, &subject->machine,
                            str_dup(arena, (struct str){ start, (size_t)(end - start) }), &value,
                            err) < 0)
            return -1;
        typed = str_format(arena, "%.*s%s%s", (int)(start - typed), typed, value, end);
    }
    if (url_parse(arena, str_trim(str_of(typed)), &url, err) < 0)
        return -1;
    pin->source.kind = SOURCE_URL;
    pin->source.url = url.text;
    return 0;
}

int source_set_header(struct arena *arena, const char *typed, struct pin *pin, struct error *err)
{
    struct str line = str_trim(str_of(typed));
    struct str value = header_value(line);
    struct str name;
    if (header_check(str_dup(arena, line), err) < 0)
        return -1;
    str_next(&line, ':', &name);
    const char *key = str_dup(arena, name);
    EACH(header, pin->source.headers)
        if (header_is(str_of(*header), key)) {
            strv_remove(&pin->source.headers, *header);
            break;
        }
    if (value.len)
        strv_add(arena, &pin->source.headers,
                 str_format(arena, "%s: %s", key, str_dup(arena, value)));
    strv_sort(&pin->source.headers);
    return 0;
}
