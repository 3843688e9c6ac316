/* Telling from a name and a value whether that is a credential. */
#include "base/ascii.h"
#include "core/secret/secret.h"

/* The less that a name says, the more its value has to. */
enum proof { ANY_VALUE, NOT_WORDS, GENERATED };

/* How a credential's name ends, and the shortest value that we then take for one. A leading blank
 * stands for the start of a word, as in DB_PASS and dbPass. */
static const struct {
    const char *ending;
    size_t least;
    enum proof proof;
} secret_names[] = {
    { "password", 1, ANY_VALUE },   { "passwd", 1, ANY_VALUE },
    { "passphrase", 1, ANY_VALUE }, { " pass", 4, ANY_VALUE },
    { " pwd", 4, ANY_VALUE },       { "secret", 4, ANY_VALUE },
    { "token", 4, ANY_VALUE },      { "apikey", 4, ANY_VALUE },
    { "api_key", 4, ANY_VALUE },    { "api-key", 4, ANY_VALUE },
    { "secretkey", 4, ANY_VALUE },  { "secret_key", 4, ANY_VALUE },
    { "secret-key", 4, ANY_VALUE }, { " pat", 8, ANY_VALUE },
    { "credential", 8, NOT_WORDS }, { "credentials", 8, NOT_WORDS },
    { "cookie", 8, ANY_VALUE },     { "authorization", 8, ANY_VALUE },
    { "_key", 12, NOT_WORDS },      { "-key", 12, NOT_WORDS },
    { "key", 8, GENERATED },        { "keys", 8, GENERATED },
    { "tokens", 8, GENERATED },     { " pw", 8, GENERATED },
    { "auth", 8, GENERATED },       { "bearer", 8, GENERATED },
    { " sig", 8, GENERATED },       { "signature", 8, GENERATED },
};

static bool holds(struct str text, const char *set)
{
    while (*set && text.len && !memchr(text.ptr, *set, text.len))
        set++;
    return *set && text.len;
}

static size_t capitals(struct str value)
{
    size_t count = 0;
    for (size_t i = 0; i < value.len; i++)
        count += byte_is(value.ptr[i], BYTE_UPPER);
    return count;
}

/* One key in 64 that is written in base64 starts with a slash. */
static bool looks_like_base64(struct str value)
{
    return value.len >= 24 && str_only(value, ALPHANUMERIC "+/=") &&
           capitals(value) * 5 >= value.len;
}

bool secret_looks_like_path(struct str value)
{
    if (looks_like_base64(value))
        return false;
    return str_starts(value, "/") || str_starts(value, "~/") || str_starts(value, "./") ||
           str_starts(value, "../");
}

bool secret_is_placeholder(struct str value)
{
    if (str_find(value, STR("${")) || (value.len >= 3 && str_only(value, "xX*.")) ||
        (str_starts(value, "<") && str_ends(value, ">")) ||
        (str_starts(value, "{{") && str_ends(value, "}}")))
        return true;
    if (str_starts(value, "$(") || str_starts(value, "`") ||
        (str_starts(value, "$") && str_only(str_from(value, 1), UPPER_CASE "_")))
        return true;
    for (const char *const *end = WORDS("_HERE", "_KEY", "_TOKEN", "_SECRET", "PASSWORD"); *end;
         end++)
        if (str_ends(value, *end) && str_only(value, UPPER_CASE DIGITS "_"))
            return true;
    return ascii_same(str_head(value, 4), STR("your")) && holds(value, "_-") &&
           str_only(value, LOWER_CASE UPPER_CASE "_-");
}

static bool could_be_secret(struct str value)
{
    return !secret_is_placeholder(value) && !secret_looks_like_path(value) &&
           !str_among(value, WORDS("true", "false", "none", "null", "0", "1"));
}

/* How often letters and digits take turns within one word, or capitals follow small letters more
 * often than in a name. */
static size_t turns(struct str value)
{
    size_t most = 0;
    while (value.len) {
        struct str word = str_head(value, bytes_span(value, BYTE_ALPHANUMERIC));
        size_t digits = 0;
        size_t humps = 0;
        for (size_t i = 1; i < word.len; i++) {
            digits += byte_is(word.ptr[i], BYTE_DIGIT) != byte_is(word.ptr[i - 1], BYTE_DIGIT);
            humps += byte_is(word.ptr[i], BYTE_UPPER) && byte_is(word.ptr[i - 1], BYTE_LOWER);
        }
        most = GREATER(most, digits + (humps * 5 > word.len ? humps - 1 : 0));
        value = str_from(value, word.len + 1);
    }
    return most;
}

static bool has_extension(struct str value)
{
    const char *dot = value.len ? memrchr(value.ptr, '.', value.len) : NULL;
    struct str last = dot ? str_from(value, (size_t)(dot - value.ptr) + 1) : value;
    return dot && last.len <= 4 && str_only(last, LOWER_CASE);
}

bool secret_looks_generated(struct str value)
{
    struct str start = str_head(value, 128);
    unsigned mix = bytes_mix(start);
    bool has_both_cases = (mix & BYTE_LETTER) == BYTE_LETTER;
    if (value.len < 8 || !(mix & BYTE_LETTER) || mix & BYTE_BLANK || has_extension(value) ||
        (holds(value, "/:") && !looks_like_base64(value)))
        return false;
    size_t signs = turns(start) + has_both_cases + (value.len >= 10);
    if (holds(start, "!#$%^&"))
        signs += mix & BYTE_DIGIT ? 2 : 1;
    if (has_both_cases && start.len >= 16 && capitals(start) * 3 >= start.len)
        signs += 2;
    return (signs >= 4 || (value.len >= 32 && str_only(value, HEX_DIGITS "-"))) &&
           could_be_secret(value);
}

static bool name_ends(struct str name, const char *ending)
{
    struct str word = str_of(ending + (*ending == ' '));
    size_t at = name.len - LESSER(word.len, name.len);
    if (!ascii_same(str_from(name, at), word))
        return false;
    return *ending != ' ' || !at || !byte_is(name.ptr[at - 1], BYTE_LETTER) ||
           (byte_is(name.ptr[at - 1], BYTE_LOWER) && byte_is(name.ptr[at], BYTE_UPPER));
}

static bool shows(struct str value, enum proof proof)
{
    if (proof == ANY_VALUE ||
        (proof == NOT_WORDS && !has_extension(value) && !str_only(value, LOWER_CASE "_-.")))
        return could_be_secret(value);
    return secret_looks_generated(value);
}

/* The first row from `from` on that fits the name, or the count of rows. */
static size_t name_row(struct str name, size_t from)
{
    name = str_from(name, bytes_span(name, BYTE_DASH));
    while (from < COUNT_OF(secret_names) && !name_ends(name, secret_names[from].ending))
        from++;
    return from;
}

bool secret_name_is_telling(struct str name)
{
    return name_row(name, 0) < COUNT_OF(secret_names);
}

bool secret_is_named(struct str name, struct str value)
{
    for (size_t i = 0; (i = name_row(name, i)) < COUNT_OF(secret_names); i++)
        if (value.len >= secret_names[i].least && shows(value, secret_names[i].proof))
            return true;
    return false;
}

struct str secret_less_scheme(struct str value)
{
    struct str first = str_head(value, bytes_span(value, BYTE_LETTER));
    for (const char *const *scheme = WORDS("Bearer", "Basic", "Token", "ApiKey", "Bot"); *scheme;
         scheme++)
        if (ascii_same(first, str_of(*scheme)) && str_starts(str_from(value, first.len), " "))
            return str_from(value, first.len + bytes_span(str_from(value, first.len), BYTE_BLANK));
    return value;
}

struct str secret_under(struct str name, struct str value)
{
    struct str secret = secret_less_scheme(value);
    bool has_scheme = secret.len < value.len && secret_name_is_telling(name);
    return (has_scheme ? could_be_secret(secret) : secret_is_named(name, secret)) ? secret
                                                                                  : STR("");
}

/* USER:PASSWORD, as curl takes it, and not USER:GROUP or HOST:PORT. */
static struct str paired_password(struct str value)
{
    struct str user;
    if (!str_next(&value, ':', &user) || str_starts(value, "//") || !could_be_secret(value))
        return STR("");
    unsigned mix = bytes_mix(value);
    return secret_looks_generated(value) ||
                   (mix & BYTE_LETTER && mix & BYTE_DIGIT && !holds(value, "/:"))
               ? value
               : STR("");
}

struct str secret_after_flag(struct str flag, struct str value)
{
    if (!str_starts(flag, "-") || str_starts(flag, "--no-") || holds(flag, "= ") ||
        str_starts(value, "-"))
        return STR("");
    if (str_among(flag, WORDS("-p", "-P", "-k", "-t"))) {
        bool is_uuid = value.len == 36 && value.ptr[8] == '-' && value.ptr[13] == '-';
        return secret_looks_generated(value) && (!is_uuid || str_is(flag, "-k")) ? value : STR("");
    }
    struct str found = secret_under(flag, value);
    bool takes_pair = str_among(flag, WORDS("-u", "--user")) || str_ends(flag, "-auth");
    return !found.len && takes_pair ? paired_password(value) : found;
}
