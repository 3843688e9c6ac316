/* The strict reader is given a copy with blanks for all that JSON does not allow, in which
 * everything is at the same offset. */
#include "base/json/json.h"
#include "base/text.h"
#include "confined/syntax/syntax.h"

#define BLANKS " \t\r\n"

static const struct json_limits limits = { .nesting = 200, .values = SIZE_MAX };

/* 0 for a comment that never ends, which is then left for the reader to refuse. */
static size_t comment_length(struct str rest)
{
    size_t len = 0;
    if (str_starts(rest, "/*")) {
        const char *end = str_find(str_from(rest, 2), STR("*/"));
        return end ? (size_t)(end - rest.ptr) + 2 : 0;
    }
    if (str_starts(rest, "//"))
        while (len < rest.len && rest.ptr[len] != '\n' && rest.ptr[len] != '\r')
            len++;
    return len;
}

/* With both quotes. It is beyond the end of `rest` if the string is not closed. */
static size_t string_length(struct str rest)
{
    size_t len = 1;
    while (len < rest.len && rest.ptr[len] != '"')
        len += rest.ptr[len] == '\\' ? 2 : 1;
    return len + 1;
}

static char *blanked(struct arena *arena, struct str text)
{
    struct buf copy = { .arena = arena };
    buf_add(&copy, text);
    buf_str(&copy);
    size_t at = text.len - text_skip_bom(text).len;
    char *comma = NULL;
    char last = '\0';
    memset(copy.ptr, ' ', at);
    while (at < text.len) {
        char c = text.ptr[at];
        size_t comment = c == '/' ? comment_length(str_from(text, at)) : 0;
        if (c == '/' && !comment)
            break;
        for (size_t end = at + comment; at < end; at++)
            copy.ptr[at] = text.ptr[at] == '\n' ? '\n' : ' ';
        if (comment)
            continue;
        if (!c || !strchr(BLANKS, c)) {
            if (comma && (c == '}' || c == ']'))
                *comma = ' ';
            comma = c == ',' && last != '{' && last != '[' ? copy.ptr + at : NULL;
            last = c;
        }
        at += c == '"' ? string_length(str_from(text, at)) : 1;
    }
    return copy.ptr;
}

struct conversion {
    struct arena *arena;
    const char *text, *copy;
    const char *counted; /* how far into the copy `line` has come */
    size_t line;
};

/* `start` is where the value's key is in the copy, or else the value itself. */
static struct value *convert(struct conversion *c, const struct json *json, const char *start,
                             struct value *parent)
{
    static const enum value_type types[] = {
        [JSON_NULL] = VALUE_OTHER,  [JSON_BOOL] = VALUE_OTHER, [JSON_NUMBER] = VALUE_OTHER,
        [JSON_STRING] = VALUE_TEXT, [JSON_ARRAY] = VALUE_LIST, [JSON_OBJECT] = VALUE_TABLE,
    };
    for (; c->counted < start; c->counted++)
        c->line += *c->counted == '\n';
    struct value *value = value_add(c->arena, parent, types[json->type], json->key, c->line);
    value->raw = (struct str){ c->text + (json->raw.ptr - c->copy), json->raw.len };
    value->text = json->type == JSON_STRING ? json->string : value->raw;
    value->key_at = c->text + (start - c->copy);
    value->member = (struct str){ value->key_at, (size_t)(json->raw.ptr - start) + json->raw.len };
    const char *next = json->raw.ptr + 1;
    JSON_EACH(child, json) {
        convert(c, child, next + strspn(next, BLANKS ","), value);
        next = child->raw.ptr + child->raw.len;
    }
    return value;
}

int jsonc_read(struct arena *arena, struct str text, struct value **out, struct error *err)
{
    struct str copy = { blanked(arena, text), text.len };
    struct conversion c = { arena, text.ptr, copy.ptr, copy.ptr, 1 };
    struct json *root;
    if (str_only(copy, BLANKS)) {
        *out = value_add(arena, NULL, VALUE_TABLE, STR(""), 1);
        return 0;
    }
    if (json_read(arena, copy, &limits, &root, err) < 0)
        return -1;
    *out = convert(&c, root, root->raw.ptr, NULL);
    if (root->type != JSON_OBJECT)
        return error_set(err, "line %zu: it is not an object", (*out)->line);
    return 0;
}
