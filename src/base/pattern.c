#include "base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define HEAP_KIB 20000

static void *allocate(size_t size, void *arena)
{
    return arena_alloc(arena, size);
}

static void leave_to_arena(void *memory, void *arena)
{
    (void)memory, (void)arena;
}

const struct pattern *pattern_compile(struct arena *arena, struct str text, enum pattern_kind kind,
                                      struct error *err)
{
    uint32_t options =
        PCRE2_UTF | PCRE2_DOLLAR_ENDONLY |
        (kind == PATTERN_WHOLE ? PCRE2_ANCHORED | PCRE2_ENDANCHORED : PCRE2_ALT_BSUX);
    pcre2_compile_context *in_arena =
        pcre2_compile_context_create(pcre2_general_context_create(allocate, leave_to_arena, arena));
    int code;
    PCRE2_SIZE offset;
    const pcre2_code *compiled =
        pcre2_compile((PCRE2_SPTR)text.ptr, text.len, options, &code, &offset, in_arena);
    if (!compiled) {
        PCRE2_UCHAR why[128];
        pcre2_get_error_message(code, why, sizeof(why));
        error_set(err, "%s", (const char *)why);
    }
    return (const struct pattern *)compiled;
}

enum match pattern_match(const struct pattern *pattern, struct str text, uint32_t steps)
{
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    pcre2_match_context *context = pcre2_match_context_create(NULL);
    int status = PCRE2_ERROR_NOMEMORY;
    if (data && context && pcre2_set_match_limit(context, steps) == 0 &&
        pcre2_set_heap_limit(context, HEAP_KIB) == 0)
        status = pcre2_match((const pcre2_code *)pattern, (PCRE2_SPTR)(text.len ? text.ptr : ""),
                             text.len, 0, 0, data, context);
    pcre2_match_context_free(context);
    pcre2_match_data_free(data);
    if (status == PCRE2_ERROR_MATCHLIMIT)
        return MATCH_OUT_OF_STEPS;
    return status >= 0 ? MATCH_FOUND : MATCH_NONE;
}
