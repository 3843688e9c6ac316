#include "core/source/version.h"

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

/* Each registry's own rules */

/* Moves the digits at the front of `rest` to `out`, less leading zeros. False if there are none. */
static bool move_number(struct str *rest, struct buf *out)
{
    struct str digits = str_head(*rest, bytes_span(*rest, BYTE_DIGIT));
    *rest = str_from(*rest, digits.len);
    while (digits.len > 1 && digits.ptr[0] == '0')
        digits = str_from(digits, 1);
    buf_add(out, digits);
    return digits.len;
}

/* Moves numbers with dots between them, and returns how many. */
static size_t move_numbers(struct str *rest, struct buf *out)
{
    size_t count = move_number(rest, out);
    for (; count && take_dot(rest); count++) {
        buf_putc(out, '.');
        move_number(rest, out);
    }
    return count;
}

static const char *normalise_npm(struct str text, struct buf *out)
{
    text = str_until(text, "+");
    if (move_numbers(&text, out) != 3 || !str_only(text, ALPHANUMERIC ".-") ||
        (text.len && (text.ptr[0] != '-' || text.len == 1)))
        return NULL;
    buf_add(out, text);
    return buf_str(out).ptr;
}

static struct str past_separator(struct str text)
{
    return str_from(text, text.len && str_only(str_head(text, 1), "._-"));
}

/* If `rest` starts with one of the `spellings` of a part, moves that and its number to `out`. */
static bool move_part(struct str *rest, const char *spellings, const char *normal, struct buf *out)
{
    struct str text = past_separator(*rest);
    for (struct str words = str_of(spellings), word; str_next(&words, ' ', &word);) {
        if (!str_equal(str_head(text, word.len), word))
            continue;
        *rest = past_separator(str_from(text, word.len));
        buf_puts(out, normal);
        if (!move_number(rest, out))
            buf_putc(out, '0');
        return true;
    }
    return false;
}

static const char *normalise_pypi(struct str text, struct buf *out)
{
    if (str_find(text, STR("!"))) {
        if (!move_number(&text, out) || !str_starts(text, "!"))
            return NULL;
        text = str_from(text, 1);
        buf_putc(out, '!');
    }
    if (!move_numbers(&text, out))
        return NULL;
    if (!move_part(&text, "alpha a", "a", out) && !move_part(&text, "beta b", "b", out))
        move_part(&text, "preview pre rc c", "rc", out);
    if (str_starts(text, "-") && bytes_span(str_from(text, 1), BYTE_DIGIT)) {
        text = str_from(text, 1);
        buf_puts(out, ".post");
        move_number(&text, out);
    } else {
        move_part(&text, "post rev r", ".post", out);
    }
    move_part(&text, "dev", ".dev", out);
    if (text.len &&
        (text.ptr[0] != '+' || text.len == 1 || !str_only(str_from(text, 1), ALPHANUMERIC "._-")))
        return NULL;
    for (size_t i = 0; i < text.len; i++)
        buf_putc(out, (char)(strchr("_-", text.ptr[i]) ? '.' : text.ptr[i]));
    return buf_str(out).ptr;
}

const char *version_normalised(struct arena *arena, enum package_kind registry, struct str text)
{
    struct buf out = { .arena = arena };
    text = str_from(text, str_starts(text, "v") || str_starts(text, "V"));
    if (registry == PACKAGE_NPM)
        return normalise_npm(text, &out);
    return normalise_pypi(ascii_lowered(arena, text), &out);
}

/* Semantic versioning puts a number before a word, and fewer parts before more. */
static int compare_prereleases(struct str a, struct str b)
{
    for (struct str x, y; a.len && b.len;) {
        str_next(&a, '.', &x);
        str_next(&b, '.', &y);
        bool x_is_number = str_only(x, DIGITS);
        if (x_is_number != str_only(y, DIGITS))
            return x_is_number ? -1 : 1;
        int order = x_is_number ? compare_numbers(&x, &y) : str_compare(x, y);
        if (order)
            return order;
    }
    return (a.len > 0) - (b.len > 0);
}

int version_order(enum package_kind registry, const char *a, const char *b)
{
    if (registry != PACKAGE_NPM)
        return version_compare(str_of(a), str_of(b));
    const char *pre_a = strchr(a, '-');
    const char *pre_b = strchr(b, '-');
    int order = version_compare(str_until(str_of(a), "-"), str_until(str_of(b), "-"));
    if (order || !pre_a || !pre_b)
        return order ? order : !pre_a - !pre_b;
    return compare_prereleases(str_of(pre_a + 1), str_of(pre_b + 1));
}
