#include "confined/listen/admission.h"

#include <nettle/memops.h>

#include "base/ascii.h"
#include "base/url/endpoint.h"

/* What follows SCHEME://, or nothing. */
static struct str after_scheme(struct str origin)
{
    const char *mark = str_find(origin, STR("://"));
    return mark && mark > origin.ptr ? str_from(origin, (size_t)(mark - origin.ptr) + 3) : STR("");
}

int admission_allow_origin(struct arena *arena, struct admission *admission, const char *origin,
                           struct error *err)
{
    struct authority parts;
    struct str text = ascii_lowered(arena, str_of(origin));
    text.len -= str_ends(text, "/");
    if (!authority_split(after_scheme(text), &parts) || !parts.host.len)
        return error_set(err,
                         "--allow-origin takes one origin, with no path or wildcard, such as "
                         "https://app.example.com; `%s` is none",
                         origin);
    if ((str_starts(text, "http:") && str_is(parts.digits, "80")) ||
        (str_starts(text, "https:") && str_is(parts.digits, "443")))
        text.len -= parts.digits.len + 1;
    strv_add(arena, &admission->origins, str_dup(arena, text));
    return 0;
}

/* A proxy in front of us passes on the name that its clients use. */
static bool names_allowed_host(const struct admission *admission, struct str authority)
{
    struct authority asked;
    struct authority allowed;
    EACH(origin, admission->origins)
        if (authority_split(authority, &asked) &&
            authority_split(after_scheme(str_of(*origin)), &allowed) &&
            ascii_same(asked.host, allowed.host))
            return true;
    return false;
}

struct http_error admission_check_origin(const struct admission *admission,
                                         const struct inbound *in)
{
    struct str host = inbound_header(in, "host");
    struct str origin = inbound_header(in, "origin");
    /* A page can have its own name resolve to loopback. Elsewhere we cannot know our names, and
     * there is always a token. */
    if (admission->on_loopback && !authority_is_loopback(host) &&
        !names_allowed_host(admission, host))
        return (struct http_error){ 403,
                                    "its Host is neither loopback nor that of an --allow-origin" };
    if (!origin.ptr || (authority_is_loopback(host) && str_starts(origin, "http:") &&
                        ascii_same(after_scheme(origin), host)))
        return (struct http_error){ 0 };
    EACH(allowed, admission->origins)
        if (ascii_same(origin, str_of(*allowed)))
            return (struct http_error){ 0 };
    return (struct http_error){ 403, "its Origin has not been allowed (see --allow-origin)" };
}

struct http_error admission_check_token(const struct admission *admission, const struct inbound *in)
{
    const struct str scheme = STR("Bearer ");
    struct str value = inbound_header(in, "authorization");
    if (admission->open)
        return (struct http_error){ 0 };
    if (!ascii_same(str_head(value, scheme.len), scheme))
        return (struct http_error){ 401, "it lacks the header `Authorization: Bearer TOKEN`" };
    struct hash given = sha256_of(str_trim(str_from(value, scheme.len)));
    if (!memeql_sec(given.hex, admission->token.hex, SHA256_HEX_LEN))
        return (struct http_error){ 401, "its bearer token is not this listener's" };
    return (struct http_error){ 0 };
}
