#include "core/pin/secret_grant.h"

#include "core/pin/grants.h"
#include "core/pin/portable.h"

static const char *const place_names[SECRET_PLACES] = { "bearer", "header", "query", "basic" };

static bool has_field(enum secret_place place)
{
    return place == PLACE_HEADER || place == PLACE_QUERY;
}

static int parse_place(struct arena *arena, struct str text, struct secret_grant *out,
                       struct error *err)
{
    struct str name = str_until(text, ":");
    struct str field = str_from(text, name.len + 1);
    for (out->place = 0; out->place < SECRET_PLACES; out->place++)
        if (str_is(name, place_names[out->place]))
            break;
    if (out->place == SECRET_PLACES || (has_field(out->place) ? !field.len : name.len < text.len))
        return error_set(err, "the place is bearer, header:NAME, query:NAME or basic");
    if (!str_only(field, ALPHANUMERIC "-_."))
        return error_set(err, "a header's or parameter's name is made of letters, digits and -_.");
    out->field =
        out->place == PLACE_QUERY ? str_dup(arena, field) : ascii_lowered(arena, field).ptr;
    if (!has_field(out->place))
        out->field = "authorization";
    if (out->place == PLACE_HEADER &&
        word_in(str_of(out->field),
                "host content-length transfer-encoding connection upgrade accept-encoding"))
        return error_set(err, "that header belongs to the transport");
    return 0;
}

int secret_grant_parse(struct arena *arena, const char *text, struct secret_grant *out,
                       struct error *err)
{
    struct str rest = str_of(text);
    struct str variable = STR("");
    if (!str_next(&rest, '@', &variable) || !rest.len || !is_variable_name(variable))
        return error_set(err, "write NAME@HOST[:PORT][=PLACE], as in API_TOKEN@api.example.com");
    if (is_loader_variable(variable) || word_in(variable, "HOME PATH"))
        return error_set(err, "%.*s is no credential", STR_ARG(variable));
    struct str host = str_until(rest, "=");
    out->variable = str_dup(arena, variable);
    if (exact_host_parse(host, &out->host, err) < 0)
        return -1;
    return parse_place(arena, host.len < rest.len ? str_from(rest, host.len + 1) : STR("bearer"),
                       out, err);
}

const char *secret_grant_text(struct arena *arena, const struct secret_grant *secret)
{
    struct buf text = { .arena = arena };
    buf_printf(&text, "%s@%s", secret->variable, host_rule_text(arena, &secret->host));
    if (secret->place != PLACE_BEARER)
        buf_printf(&text, "=%s", place_names[secret->place]);
    if (has_field(secret->place))
        buf_printf(&text, ":%s", secret->field);
    return buf_str(&text).ptr;
}
