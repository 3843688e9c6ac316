/* The small syntaxes of OAuth: challenges, scopes and forms. */
#include <strings.h>

#include "base/encoding.h"
#include "confined/remote/oauth.h"

#define SCOPES_MAX 256

static void skip(struct str *rest, const char *set)
{
    while (rest->len && str_only(str_head(*rest, 1), set))
        *rest = str_from(*rest, 1);
}

static const char *take_word(struct arena *arena, struct str *rest, const char *stops)
{
    size_t len = 0;
    while (len < rest->len && !str_only((struct str){ rest->ptr + len, 1 }, stops))
        len++;
    const char *word = str_dup(arena, str_head(*rest, len));
    *rest = str_from(*rest, len);
    return word;
}

static const char *take_value(struct arena *arena, struct str *rest)
{
    struct buf value = { .arena = arena };
    size_t i = 1;
    if (!str_starts(*rest, "\""))
        return take_word(arena, rest, " ,");
    for (; i < rest->len && rest->ptr[i] != '"'; i++) {
        i += rest->ptr[i] == '\\' && i + 1 < rest->len;
        buf_putc(&value, rest->ptr[i]);
    }
    *rest = str_from(*rest, i + 1);
    return buf_str(&value).ptr;
}

const char *oauth_challenge_value(struct arena *arena, struct str header, const char *name)
{
    bool in_bearer = false;
    for (skip(&header, " ,"); header.len; skip(&header, " ,")) {
        const char *word = take_word(arena, &header, " ,=");
        skip(&header, " ");
        if (!str_starts(header, "=")) {
            in_bearer = strcasecmp(word, "Bearer") == 0;
            continue;
        }
        skip(&header, "= ");
        const char *value = take_value(arena, &header);
        if (in_bearer && strcasecmp(word, name) == 0)
            return value;
    }
    return "";
}

const char *oauth_scope_union(struct arena *arena, const char *first, const char *second)
{
    struct strv scopes = { 0 };
    struct str rest = str_of(str_format(arena, "%s %s", first, second));
    for (struct str scope; scopes.len < SCOPES_MAX && str_next(&rest, ' ', &scope);)
        if (scope.len && header_is_plain(scope))
            strv_add_once(arena, &scopes, str_dup(arena, scope));
    return strv_join(arena, &scopes, " ");
}

void oauth_form_add(struct buf *form, const char *name, const char *value)
{
    if (*value)
        buf_printf(form, "%s%s=%s", form->len ? "&" : "", name,
                   percent_encode(form->arena, str_of(value)));
}

const char *oauth_form_value(struct arena *arena, struct str form, const char *name)
{
    for (struct str pair, key; str_next(&form, '&', &pair);) {
        if (!str_next(&pair, '=', &key) || !str_is(key, name))
            continue;
        struct buf spaced = { .arena = arena };
        for (size_t i = 0; i < pair.len; i++)
            buf_putc(&spaced, (char)(pair.ptr[i] == '+' ? ' ' : pair.ptr[i]));
        return percent_decode(arena, buf_str(&spaced)).ptr;
    }
    return NULL;
}
