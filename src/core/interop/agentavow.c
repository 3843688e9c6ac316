/* agentavow.mcp-tool-definition.v1. */
#include <math.h>

#include "core/interop/profiles.h"

#define KEY_MAX 128
#define KEY_KEPT 96

/* As Python's repr prints it. */
static void add_python_number(struct buf *out, const struct json *value)
{
    double number = json_number(value);
    char digits[JSON_DIGITS_MAX];
    if (str_only(value->raw, "-" DIGITS)) {
        buf_add(out, str_is(value->raw, "-0") ? STR("0") : value->raw);
        return;
    }
    buf_puts(out, signbit(number) ? "-" : "");
    if (isinf(number)) {
        buf_puts(out, "Infinity");
        return;
    }
    int point = json_shortest_digits(fabs(number), digits);
    if (point < -3 || point > 16) {
        buf_printf(out, "%c%s%se%+03d", digits[0], digits[1] ? "." : "", digits + 1, point - 1);
        return;
    }
    json_canonical_number(out, fabs(number));
    buf_puts(out, point >= (int)strlen(digits) ? ".0" : "");
}

static int by_code_point(const void *a, const void *b)
{
    return str_compare((*(const struct json *const *)a)->key,
                       (*(const struct json *const *)b)->key);
}

/* What the issuer hashes where there is no RFC 8785 form: Python's compact, sorted JSON. */
static void add_python_json(struct buf *out, const struct json *value)
{
    json_list children = { 0 };
    bool object = value->type == JSON_OBJECT;
    if (value->type == JSON_STRING)
        json_canonical_string(out, value->string);
    else if (value->type == JSON_NUMBER)
        add_python_number(out, value);
    else if (value->type < JSON_ARRAY)
        buf_add(out, value->raw);
    if (value->type < JSON_ARRAY)
        return;
    JSON_EACH(child, value)
        VEC_ADD(out->arena, &children, child);
    if (object)
        VEC_SORT(&children, by_code_point);
    buf_putc(out, object ? '{' : '[');
    EACH(child, children) {
        buf_puts(out, child > children.at ? "," : "");
        if (object) {
            json_canonical_string(out, (*child)->key);
            buf_putc(out, ':');
        }
        add_python_json(out, *child);
    }
    buf_putc(out, object ? '}' : ']');
}

struct digest agentavow_tool(const struct json *tool)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct json_writer w = json_compact(&scratch);
    struct buf text = { .arena = &scratch };
    struct error ignored;
    json_open(&w, NULL, '{');
    json_put_text(&w, "profile", profile_name(PROFILE_AGENTAVOW));
    json_open(&w, "tool", '{');
    for (const char *const *key =
             WORDS("name", "title", "description", "inputSchema", "outputSchema", "annotations");
         *key; key++)
        if (json_get(tool, *key) && !json_is(json_get(tool, *key), JSON_NULL))
            json_put(&w, *key, json_get(tool, *key));
    json_close(&w, '}');
    json_close(&w, '}');
    const struct json *covered = json_reread(&w);
    if (json_canonical(&text, covered, &ignored) < 0) {
        text.len = 0;
        buf_printf(&text, "%s.noncanonical\n", profile_name(PROFILE_AGENTAVOW));
        add_python_json(&text, json_get(covered, "tool"));
    }
    return digest_known(PROFILE_AGENTAVOW, sha256_of(buf_str(&text)));
}

static struct str key_of(struct arena *arena, struct str name)
{
    struct buf key = { .arena = arena };
    for (size_t i = 0; i < name.len; i++) {
        unsigned char c = (unsigned char)name.ptr[i];
        if (c < 0x21 || c > 0x7e || c == '%' || c == '=')
            buf_printf(&key, "%%%02X", c);
        else
            buf_putc(&key, (char)c);
    }
    if (key.len > KEY_MAX) {
        key.len = KEY_KEPT;
        buf_printf(&key, "~%.16s", sha256_of(name).hex);
    }
    return buf_str(&key);
}

static int by_key(const void *a, const void *b)
{
    return str_compare(((const struct tool_digest *)a)->name,
                       ((const struct tool_digest *)b)->name);
}

struct digest agentavow_set(const struct set_digests *digests)
{
    AUTO_ARENA struct arena scratch = { 0 };
    VEC(struct tool_digest) keyed = { 0 };
    struct buf text = { .arena = &scratch };
    EACH(tool, digests->tools)
        VEC_ADD(&scratch, &keyed, { key_of(&scratch, tool->name), tool->digest });
    VEC_SORT(&keyed, by_key);
    EACH(tool, keyed)
        buf_printf(&text, "%stool:%s=sha256:%s", text.len ? "\n" : "", tool->name.ptr,
                   tool->digest.value.hex);
    return digest_known(PROFILE_AGENTAVOW, sha256_of(buf_str(&text)));
}
