#include "core/interop/digest_set.h"

#include <math.h>

#include "base/text.h"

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

/* agentavow.mcp-tool-definition.v1. */
static struct digest agentavow_tool(const struct json *tool)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct json_writer w = json_compact(&scratch);
    struct buf text = { .arena = &scratch };
    struct error ignored;
    json_open(&w, NULL, '{');
    json_put_text(&w, "profile", profile_name(PROFILE_AGENTAVOW));
    json_open(&w, "tool", '{');
    const char *const *keys =
        WORDS("name", "title", "description", "inputSchema", "outputSchema", "annotations");
    for (const char *const *key = keys; *key; key++)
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

static int by_name(const void *a, const void *b)
{
    return json_key_order(((const struct tool_digest *)a)->name,
                          ((const struct tool_digest *)b)->name);
}

static struct digest agentavow_set(const struct set_digests *digests)
{
    AUTO_ARENA struct arena scratch = { 0 };
    VEC(struct tool_digest) keyed = { 0 };
    struct buf text = { .arena = &scratch };
    EACH(tool, digests->tools)
        VEC_ADD(&scratch, &keyed, { key_of(&scratch, tool->name), tool->digest });
    VEC_SORT(&keyed, by_name);
    EACH(tool, keyed)
        buf_printf(&text, "%stool:%s=sha256:%s", text.len ? "\n" : "", tool->name.ptr,
                   tool->digest.value.hex);
    return digest_known(PROFILE_AGENTAVOW, sha256_of(buf_str(&text)));
}

#define TSD_DEPTH_MAX 512

/* Why a value has no digest, in the order of precedence that mcp-tool-set-digest/1 gives. */
enum fault {
    FAULT_NONE,
    FAULT_TEXT,
    FAULT_NUMBER,
    FAULT_DEPTH,
    FAULT_NAME,
    FAULT_EMPTY,
    FAULT_TOOL,
    FAULTS
};

static const char *const mtl_codes[FAULTS] = { [FAULT_NUMBER] = "MTL-NUM-001",
                                               [FAULT_NAME] = "MTL-SUBJ-003",
                                               [FAULT_EMPTY] = "MTL-SUBJ-002",
                                               [FAULT_TOOL] = "MTL-SUBJ-001" };
static const char *const tsd_codes[FAULTS] = { [FAULT_TEXT] = "TSD-TEXT",
                                               [FAULT_NUMBER] = "TSD-NUMBER",
                                               [FAULT_DEPTH] = "TSD-DEPTH",
                                               [FAULT_NAME] = "TSD-NAME",
                                               [FAULT_TOOL] = "TSD-TOOL" };

struct tool_bytes {
    struct str name;
    struct str bytes; /* what it adds to the set's digest */
};

typedef VEC(struct tool_bytes) entry_list;

int profile_choose(const char *name, const char *revision, struct digest *out, struct error *err)
{
    *out = (struct digest){ .profile = profile_named(str_of(name)) };
    if (out->profile == PROFILE_UNKNOWN || out->profile == PROFILE_BYTES ||
        out->profile == PROFILE_TREE)
        return error_set(err, "the profiles are pinlatch/1, mtl/1, mcp-tool-set-digest/1, "
                              "agentavow.mcp-tool-definition.v1 and gustoms/1");
    if (out->profile != PROFILE_MTL)
        return revision ? error_set(err, "%s has no revisions", name) : 0;
    if (revision && !str_among(str_of(revision), WORDS("1.0", "1.1", "1.0.0", "1.1.0")))
        return error_set(err, "the revisions of mtl/1 that pinlatch computes are 1.0 and 1.1");
    out->revision = str_starts(str_of(revision), "1.0") ? "1.0" : "1.1";
    return 0;
}

static bool is_mtl_1_0(const struct digest *like)
{
    return like->profile == PROFILE_MTL && str_is(str_of(like->revision), "1.0");
}

static struct digest of_bytes(const struct digest *like, enum fault fault, struct str bytes)
{
    struct digest digest = { like->profile, DIGEST_NOT_DIGESTIBLE, .revision = like->revision };
    if (!fault) {
        digest.state = DIGEST_KNOWN;
        digest.value = sha256_of(bytes);
    } else if (like->profile == PROFILE_MTL) {
        digest.code = mtl_codes[fault];
    } else if (like->profile == PROFILE_TOOL_SET) {
        digest.code = tsd_codes[fault];
    }
    return digest;
}

/* `depth` is that of `value`, where the list of tools is 1. */
static enum fault fault_in(const struct digest *like, const struct json *value, size_t depth)
{
    enum fault fault =
        utf8_valid(value->key) && utf8_valid(value->string) ? FAULT_NONE : FAULT_TEXT;
    if (value->type == JSON_NUMBER) {
        double number = json_number(value);
        if (!isfinite(number) ||
            (is_mtl_1_0(like) && (!str_only(value->raw, "-" DIGITS) || fabs(number) >= 0x1p53)))
            fault = FAULT_NUMBER;
    }
    if (value->type >= JSON_ARRAY && depth > TSD_DEPTH_MAX && like->profile == PROFILE_TOOL_SET)
        return FAULT_DEPTH;
    JSON_EACH(child, value) {
        enum fault inner = fault_in(like, child, depth + 1);
        fault = GREATER(fault, inner);
    }
    return fault;
}

static enum fault canonical(struct arena *arena, const struct digest *like,
                            const struct json *value, struct str *out)
{
    struct buf text = { .arena = arena };
    struct error ignored;
    enum fault fault = fault_in(like, value, 2);
    if (!fault && json_canonical(&text, value, &ignored) < 0)
        fault = FAULT_TEXT;
    *out = buf_str(&text);
    return fault;
}

/* The four members that mtl/1 covers, with a wrongly typed one as if it were absent. */
static const struct json *contract_of(struct arena *arena, const struct json *tool)
{
    struct json_writer w = json_compact(arena);
    const struct json *input = json_get(tool, "inputSchema");
    json_open(&w, NULL, '{');
    json_put(&w, "name", json_get(tool, "name"));
    json_put_str(&w, "description", json_string(json_get(tool, "description")));
    json_put_raw(&w, "inputSchema",
                 json_is(input, JSON_OBJECT) ? json_flat(arena, input) : STR("{}"));
    if (json_is(json_get(tool, "outputSchema"), JSON_OBJECT))
        json_put(&w, "outputSchema", json_get(tool, "outputSchema"));
    json_close(&w, '}');
    return json_reread(&w);
}

static enum fault bytes_of(struct arena *arena, const struct digest *like, const struct json *tool,
                           struct str *out)
{
    if (like->profile == PROFILE_DEFINITION)
        return canonical(arena, like, tool, out);
    if (like->profile != PROFILE_GUSTOMS)
        return canonical(arena, like, contract_of(arena, tool), out);
    struct buf text = { .arena = arena };
    buf_add(&text, json_string(json_get(tool, "name")));
    buf_putc(&text, 0x1f);
    buf_add(&text, json_string(json_get(tool, "description")));
    *out = buf_str(&text);
    return utf8_valid(*out) ? FAULT_NONE : FAULT_TEXT;
}

static int by_bytes(const void *a, const void *b)
{
    return str_compare(((const struct tool_bytes *)a)->bytes,
                       ((const struct tool_bytes *)b)->bytes);
}

static int by_name_then_bytes(const void *a, const void *b)
{
    int order =
        json_key_order(((const struct tool_bytes *)a)->name, ((const struct tool_bytes *)b)->name);
    return order ? order : by_bytes(a, b);
}

static struct str joined(struct arena *arena, const entry_list *entries, const char *opener,
                         char separator, const char *closer)
{
    struct buf text = { .arena = arena };
    buf_puts(&text, opener);
    EACH(entry, *entries) {
        if (entry > entries->at)
            buf_putc(&text, separator);
        buf_add(&text, entry->bytes);
    }
    buf_puts(&text, closer);
    return buf_str(&text);
}

/* {"tools":{NAME: its members beyond the four}} */
static void add_extras(struct arena *arena, const struct digest *like, const json_list *tools,
                       enum fault fault, struct set_digests *out)
{
    entry_list entries = { 0 };
    EACH(tool, *tools) {
        struct json_writer w = json_compact(arena);
        struct buf member = { .arena = arena };
        struct str name = json_string(json_get(*tool, "name"));
        struct str bytes;
        json_open(&w, NULL, '{');
        JSON_EACH(other, fault == FAULT_TOOL ? NULL : *tool) {
            if (!word_in(other->key, "name description inputSchema outputSchema")) {
                json_key(&w, other->key);
                json_put(&w, NULL, other);
            }
        }
        json_close(&w, '}');
        if (str_is(json_written(&w), "{}"))
            continue;
        enum fault own = canonical(arena, like, json_reread(&w), &bytes);
        fault = GREATER(fault, own || utf8_valid(name) ? own : FAULT_TEXT);
        json_canonical_string(&member, name);
        buf_printf(&member, ":%s", bytes.ptr);
        VEC_ADD(arena, &entries, { name, buf_str(&member) });
    }
    VEC_SORT(&entries, by_name_then_bytes);
    for (size_t i = 1; i < entries.len; i++)
        if (str_equal(entries.at[i - 1].name, entries.at[i].name))
            fault = GREATER(fault, FAULT_NAME);
    out->has_extras = fault || entries.len;
    out->extras = of_bytes(like, fault, joined(arena, &entries, "{\"tools\":{", ',', "}}"));
}

/* A name that stands twice has no one digest. Returns whether any did. */
static bool fold_repeats(const struct digest *like, struct set_digests *out)
{
    struct digest none = { like->profile, DIGEST_NOT_DIGESTIBLE, .revision = like->revision };
    none.code = is_mtl_1_0(like) ? mtl_codes[FAULT_NAME] : NULL;
    size_t kept = 0;
    size_t count = out->tools.len;
    VEC_SORT(&out->tools, by_name);
    EACH(tool, out->tools) {
        if (kept && str_equal(out->tools.at[kept - 1].name, tool->name))
            out->tools.at[kept - 1].digest = none;
        else
            out->tools.at[kept++] = *tool;
    }
    out->tools.len = kept;
    return kept < count;
}

struct set_digests profile_digest(struct arena *arena, const struct digest *like,
                                  const json_list *tools, bool complete)
{
    struct set_digests out = { 0 };
    entry_list entries = { 0 };
    bool agentavow = like->profile == PROFILE_AGENTAVOW;
    enum fault fault = is_mtl_1_0(like) && !tools->len ? FAULT_EMPTY : FAULT_NONE;
    EACH(tool, *tools) {
        struct tool_bytes entry = { .name = json_string(json_get(*tool, "name")) };
        enum fault own = entry.name.len ? FAULT_NONE : FAULT_TOOL;
        if (!own && !agentavow)
            own = bytes_of(arena, like, *tool, &entry.bytes);
        fault = GREATER(fault, own);
        VEC_ADD(arena, &entries, entry);
        if (entry.name.len)
            VEC_ADD(arena, &out.tools,
                    { entry.name,
                      agentavow ? agentavow_tool(*tool) : of_bytes(like, own, entry.bytes) });
    }
    if (like->profile == PROFILE_TOOL_SET)
        add_extras(arena, like, tools, fault == FAULT_TOOL ? fault : FAULT_NONE, &out);
    if (fold_repeats(like, &out) && (agentavow || is_mtl_1_0(like)))
        fault = GREATER(fault, FAULT_NAME);

    bool gustoms = like->profile == PROFILE_GUSTOMS;
    VEC_SORT(&entries, gustoms ? by_bytes : by_name_then_bytes);
    struct str bytes =
        gustoms ? joined(arena, &entries, "", 0x1e, "") : joined(arena, &entries, "[", ',', "]");
    out.set = agentavow && !fault ? agentavow_set(&out) : of_bytes(like, fault, bytes);
    if (!complete && like->profile == PROFILE_TOOL_SET) {
        out.set = out.extras =
            (struct digest){ like->profile, DIGEST_NOT_DIGESTIBLE, .code = "TSD-PAGE" };
        out.has_extras = true;
    } else if (!complete) {
        out.set = (struct digest){ like->profile, DIGEST_NOT_OBSERVED, .revision = like->revision };
    }
    return out;
}
