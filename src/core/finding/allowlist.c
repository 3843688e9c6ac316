/* The hosts and the shapes of values that examples may hold. */
#include "core/finding/finding.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define SHAPE_STEPS 10000

struct lint_shapes {
    pcre2_code **at;
    size_t len, cap;
};

static void *allocate(size_t size, void *arena)
{
    return arena_alloc(arena, size);
}

static void leave_to_arena(void *memory, void *arena)
{
    (void)memory;
    (void)arena;
}

int lint_shapes_compile(struct arena *arena, const struct strv *patterns, struct lint_shapes **out,
                        struct error *err)
{
    struct lint_shapes *shapes = ARENA_NEW(arena, struct lint_shapes);
    pcre2_compile_context *in_arena =
        pcre2_compile_context_create(pcre2_general_context_create(allocate, leave_to_arena, arena));
    EACH(pattern, *patterns) {
        int code;
        PCRE2_SIZE offset;
        PCRE2_UCHAR reason[128];
        pcre2_code *compiled =
            pcre2_compile((PCRE2_SPTR)*pattern, PCRE2_ZERO_TERMINATED,
                          PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_UTF, &code, &offset, in_arena);
        if (!compiled) {
            pcre2_get_error_message(code, reason, sizeof(reason));
            return error_set(err, "the shape %s is no pattern: %s", *pattern, (const char *)reason);
        }
        VEC_ADD(arena, shapes, compiled);
    }
    *out = shapes;
    return 0;
}

bool lint_shapes_match(const struct lint_shapes *shapes, struct str value)
{
    if (!shapes->len || !value.len)
        return false;
    bool matched = false;
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    pcre2_match_context *context = pcre2_match_context_create(NULL);
    if (data && context && pcre2_set_match_limit(context, SHAPE_STEPS) == 0)
        EACH(shape, *shapes)
            matched |=
                pcre2_match(*shape, (PCRE2_SPTR)value.ptr, value.len, 0, 0, data, context) >= 0;
    pcre2_match_context_free(context);
    pcre2_match_data_free(data);
    return matched;
}

int lint_allowlist_check(const struct lint_allowlist *allowed, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct lint_shapes *unused;
    EACH(host, allowed->hosts) {
        struct str name = str_from(str_of(*host), str_starts(str_of(*host), "*.") ? 2 : 0);
        if (!name.len || !str_only(name, ALPHANUMERIC ".-_"))
            return error_set(err, "the allowed host `%s` is not NAME or *.NAME", *host);
    }
    return lint_shapes_compile(&scratch, &allowed->shapes, &unused, err);
}

bool lint_host_is_among(const struct strv *hosts, struct str host)
{
    EACH(rule, *hosts) {
        struct str name = str_of(*rule + (**rule == '*'));
        bool fits = **rule == '*' ? host.len > name.len : host.len == name.len;
        if (fits && strncasecmp(host.ptr + host.len - name.len, name.ptr, name.len) == 0)
            return true;
    }
    return false;
}
