#include "core/pin/version.h"

/* Whether its releases are a registry's version numbers. */
static bool is_numbered(const struct source *source)
{
    return source->kind == SOURCE_NPM || source->kind == SOURCE_PYPI;
}

const char *pin_version(struct arena *arena, const struct pin *pin)
{
    const struct source *source = &pin->source;
    if (!source->runner.requirements.len || source->runner.has_no_package)
        return source->origin.commit;
    struct str version = frozen_version(arena, &pin->code.frozen, source->kind,
                                        source->runner.requirements.at[0].name);
    return version.len ? str_dup(arena, version) : NULL;
}

bool pin_is_behind(const struct pin *pin, const char *newest)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str held = str_of(pin_version(&scratch, pin));
    if (is_numbered(&pin->source) && !source_repository(&pin->source))
        return version_compare(held, str_of(newest)) < 0;
    return !str_is(held, newest);
}

/* Takes the digits off the front of each, and compares them as numbers of any size. None is 0. */
static int compare_numbers(struct str *a, struct str *b)
{
    struct str *sides[] = { a, b };
    struct str digits[2];
    for (size_t i = 0; i < 2; i++) {
        while (str_starts(*sides[i], "0"))
            *sides[i] = str_from(*sides[i], 1);
        digits[i] = str_head(*sides[i], bytes_span(*sides[i], BYTE_DIGIT));
        *sides[i] = str_from(*sides[i], digits[i].len);
    }
    if (digits[0].len != digits[1].len)
        return digits[0].len < digits[1].len ? -1 : 1;
    return str_compare(digits[0], digits[1]);
}

/* Takes PyPI's "1!" off the front, and returns its digits. */
static struct str take_epoch(struct str *version)
{
    struct str epoch = STR("");
    if (str_find(*version, STR("!")))
        str_next(version, '!', &epoch);
    return epoch;
}

/* Takes a dot off the front, if a number follows it. */
static bool take_dot(struct str *rest)
{
    bool has_number = str_starts(*rest, ".") && bytes_span(str_from(*rest, 1), BYTE_DIGIT);
    *rest = str_from(*rest, has_number);
    return has_number;
}

enum stage { DEVELOPMENT, PRE_RELEASE, FINAL, POST_RELEASE };

static enum stage stage_of(struct str suffix)
{
    if (!suffix.len)
        return FINAL;
    if (str_starts(suffix, ".dev"))
        return DEVELOPMENT;
    return str_starts(suffix, ".post") ? POST_RELEASE : PRE_RELEASE;
}

/* What follows the numbers, such as "-beta.10" or "rc2". */
static int compare_suffixes(struct str a, struct str b)
{
    for (;;) {
        int order = compare_numbers(&a, &b);
        if (order)
            return order;
        if (stage_of(a) == DEVELOPMENT && !b.len)
            return -1;
        if (stage_of(b) == DEVELOPMENT && !a.len)
            return 1;
        if (!a.len || !b.len || *a.ptr != *b.ptr)
            return str_compare(a, b);
        a = str_from(a, 1);
        b = str_from(b, 1);
    }
}

int version_compare(struct str a, struct str b)
{
    a = str_until(a, "+"); /* what follows names a build, and has no order */
    b = str_until(b, "+");
    struct str epoch_a = take_epoch(&a);
    struct str epoch_b = take_epoch(&b);
    int order = compare_numbers(&epoch_a, &epoch_b);
    for (bool more = true; more && !order;) {
        order = compare_numbers(&a, &b);
        more = take_dot(&a);
        more |= take_dot(&b);
    }
    if (!order)
        order = (int)stage_of(a) - (int)stage_of(b);
    return order ? order : compare_suffixes(a, b);
}
