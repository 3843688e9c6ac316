#include "core/secret/placeholder.h"

#define DRAWN_LEAST 8

/* Only known marks are kept: the start of any other value may be a part of the secret. */
static const char vendor_marks[] =
    "ghp_ gho_ ghu_ ghs_ github_pat_ glpat- xoxb- xoxp- xapp- ntn_ secret_ sk_live_ sk_test_ "
    "rk_live_ rk_test_ sk-ant- sk-proj- sk- sk_ rk_ sbp_ sntrys_ sntryu_ figd_ tvly- pplx- fc- "
    "ctx7sk- pat- lin_api_ hf_ npm_ CCIPAT_ AIza BSA eyJ";

size_t placeholder_prefix(struct str value)
{
    for (struct str rest = str_of(vendor_marks), mark; str_next(&rest, ' ', &mark);)
        if (str_equal(str_head(value, mark.len), mark) && value.len >= mark.len + DRAWN_LEAST)
            return mark.len;
    return 0;
}

int placeholder_check(struct str value, struct error *err)
{
    size_t drawn = 0;
    for (size_t i = 0; i < value.len; i++) {
        if (value.ptr[i] < ' ' || value.ptr[i] > '~')
            return error_set(err, "its value has a line break or another byte that is no plain "
                                  "ASCII, which a request cannot carry");
        drawn += byte_is(value.ptr[i], BYTE_ALPHANUMERIC);
    }
    if (value.len > PLACEHOLDER_MAX)
        return error_set(err, "its value is longer than %zu bytes", PLACEHOLDER_MAX);
    if (drawn < DRAWN_LEAST)
        return error_set(err,
                         "its value has fewer than %d letters and digits, so an echo of it "
                         "could not be told from other text",
                         DRAWN_LEAST);
    return 0;
}

/* One alphabet for the whole value, so that no position tells what kind of byte it had. */
static const char *alphabet_of(struct arena *arena, struct str secret)
{
    unsigned mix = bytes_mix(secret);
    bool is_hex = true;
    for (size_t i = 0; i < secret.len; i++)
        is_hex &= !byte_is(secret.ptr[i], BYTE_LETTER) || hex_value(secret.ptr[i]) >= 0;
    int letters = is_hex ? 6 : 26;
    return str_format(arena, "%s%.*s%.*s", mix & BYTE_DIGIT || !(mix & BYTE_LETTER) ? DIGITS : "",
                      mix & BYTE_LOWER ? letters : 0, LOWER_CASE, mix & BYTE_UPPER ? letters : 0,
                      UPPER_CASE);
}

struct str placeholder_make(struct arena *arena, struct str value, const char *random)
{
    size_t prefix = placeholder_prefix(value);
    const char *alphabet = alphabet_of(arena, str_from(value, prefix));
    char *made = (char *)str_dup(arena, value);
    for (size_t i = prefix; i < value.len; i++) {
        size_t number =
            (size_t)hex_value(random[2 * i]) * 16 + (size_t)hex_value(random[2 * i + 1]);
        if (byte_is(made[i], BYTE_ALPHANUMERIC))
            made[i] = alphabet[number % strlen(alphabet)];
    }
    return str_of(made);
}
