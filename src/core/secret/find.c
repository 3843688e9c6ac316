/* Telling whether a named value is a credential, and finding one in a text. */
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
    return str_until(text, set).len < text.len;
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

/* What a manual, a template or a shell has where a credential would go. */
static bool secret_is_placeholder(struct str value)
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

/* Unlike a name, a number, an address, a version or a file. */
static bool secret_looks_generated(struct str value)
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

/* The first row from `from` on that fits the name, or the count of rows. */
static size_t name_row(struct str name, size_t from)
{
    name = str_from(name, bytes_span(name, BYTE_DASH));
    while (from < COUNT_OF(secret_names) && !name_ends(name, secret_names[from].ending))
        from++;
    return from;
}

/* Whether some value would be a credential under this name. */
static bool secret_name_is_telling(struct str name)
{
    return name_row(name, 0) < COUNT_OF(secret_names);
}

bool secret_is_named(struct str name, struct str value)
{
    for (size_t i = 0; (i = name_row(name, i)) < COUNT_OF(secret_names); i++) {
        enum proof proof = secret_names[i].proof;
        if (value.len < secret_names[i].least)
            continue;
        if (proof == NOT_WORDS && !has_extension(value) && !str_only(value, LOWER_CASE "_-."))
            proof = ANY_VALUE;
        if (proof == ANY_VALUE ? could_be_secret(value) : secret_looks_generated(value))
            return true;
    }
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
    if (found.len || !takes_pair)
        return found;

    /* USER:PASSWORD, as curl takes it, and not USER:GROUP or HOST:PORT. */
    struct str password = str_from(value, str_until(value, ":").len + 1);
    unsigned mix = bytes_mix(password);
    bool is_mixed = mix & BYTE_LETTER && mix & BYTE_DIGIT && !holds(password, "/:");
    if (str_starts(password, "//") || !could_be_secret(password))
        return STR("");
    return is_mixed || secret_looks_generated(password) ? password : STR("");
}

#define TOKEN_KINDS (BYTE_ALPHANUMERIC | BYTE_DASH | BYTE_UNDERSCORE)
#define SPAN_MAX (2 * KIB) /* keeps a search of a whole text linear */
#define BLANKS " \t\r\n"

/* Issuers mark their tokens so that they can be found. */
static const char *const token_prefixes[] = {
    "ghp_",    "gho_",     "ghu_",     "ghs_",     "ghr_",    "github_pat_", "glpat-",
    "sk-",     "sk_live_", "sk_test_", "rk_live_", "xoxb-",   "xoxp-",       "xoxa-",
    "xapp-",   "AKIA",     "ASIA",     "AIza",     "ya29.",   "ntn_",        "secret_",
    "hf_",     "npm_",     "pypi-",    "sbp_",     "sntrys_", "sntryu_",     "lin_api_",
    "ctx7sk-", "tvly-",    "dop_v1_",  "shpat_",   "eyJ",     "Bearer ",     NULL,
};

static struct str span(struct str text, unsigned kinds)
{
    return str_head(text, bytes_span(str_head(text, SPAN_MAX), kinds));
}

static struct str until(struct str text, const char *ends)
{
    return str_until(str_head(text, SPAN_MAX), ends);
}

static struct str skip(struct str text, const char *set)
{
    while (text.len && text.ptr[0] && strchr(set, text.ptr[0]))
        text = str_from(text, 1);
    return text;
}

static struct str marked_token(struct str text)
{
    for (const char *const *prefix = token_prefixes; *prefix; prefix++) {
        if (text.ptr[0] != (*prefix)[0] || !str_starts(text, *prefix))
            continue;
        struct str body = span(str_from(text, strlen(*prefix)), TOKEN_KINDS | BYTE_DOT);
        /* Words joined by dashes are a name, not a token. */
        if (body.len >= 16 && !str_only(body, LOWER_CASE "_-.") && !secret_is_placeholder(body))
            return str_head(text, strlen(*prefix) + body.len);
    }
    return STR("");
}

static struct str before_last_at(struct str text)
{
    const char *at = text.len ? memrchr(text.ptr, '@', text.len) : NULL;
    return str_head(text, at ? (size_t)(at - text.ptr) : 0);
}

/* Some services take a key in place of the user. */
static struct str url_password(struct str after_scheme)
{
    struct str password = before_last_at(until(after_scheme, "/?#\"" BLANKS));
    struct str user = STR("");
    str_next(&password, ':', &user);
    if (!password.len)
        return user.len >= 16 && secret_looks_generated(user) ? user : STR("");
    return secret_is_placeholder(password) ? STR("") : password;
}

/* What follows USER: where there is no scheme: PASSWORD@tcp(…) or PASSWORD@HOST:PORT. Packages and
 * images are written much the same, as in npm:NAME@1.2 and NAME:TAG@sha256:…. */
static struct str address_password(struct str text)
{
    struct str password = before_last_at(until(text, "\"" BLANKS));
    struct str address = str_from(text, password.len + 1);
    struct str host = span(address, TOKEN_KINDS | BYTE_DOT);
    struct str rest = str_from(address, host.len);
    struct str port = span(str_from(rest, 1), BYTE_ALPHANUMERIC);
    if (!password.len || secret_is_placeholder(password) || str_is(host, "sha256"))
        return STR("");
    if (str_starts(rest, "(") && str_among(host, WORDS("tcp", "tcp4", "tcp6", "unix", "")))
        return password;
    bool has_port = str_starts(rest, ":") && port.len && str_only(port, DIGITS);
    bool is_address = has_port || str_starts(address, "/");
    bool is_one_word = until(password, "/:=").len == password.len;
    return secret_looks_generated(password) || (is_address && is_one_word) ? password : STR("");
}

/* The length of the quote that `text` starts with. In JSON within JSON it has backslashes. */
static size_t quote_at(struct str text)
{
    size_t len = 0;
    while (len < LESSER(text.len, 7U) && text.ptr[len] == '\\')
        len++;
    return len < text.len && (text.ptr[len] == '"' || text.ptr[len] == '\'') ? len + 1 : 0;
}

/* With its escapes as they are written. */
static struct str between_quotes(struct str text)
{
    struct str quote = str_head(text, quote_at(text));
    struct str inside = str_from(text, quote.len);
    size_t len = 0;
    while (len < inside.len && !str_equal(str_head(str_from(inside, len), quote.len), quote))
        len += inside.ptr[len] == '\\' ? 2 : 1;
    return str_head(inside, len);
}

static struct str value_at(struct str text, const char *ends)
{
    if (quote_at(text))
        return between_quotes(text);
    size_t scheme = text.len - secret_less_scheme(text).len;
    return str_head(text, scheme + until(str_from(text, scheme), ends).len);
}

/* NAME: VALUE. Prose and an image's tag are written so too, so without quotes or a scheme the
 * value has to speak for itself. */
static struct str labelled(struct str name, bool is_quoted, struct str rest)
{
    rest = skip(rest, BLANKS "[");
    struct str value = value_at(rest, ",;}]\"'" BLANKS);
    struct str found = secret_under(name, value);
    if (str_starts(rest, "{"))
        return STR("");
    bool is_marked = is_quoted || quote_at(rest) || found.len < value.len;
    return is_marked || secret_looks_generated(found) ? found : STR("");
}

static struct str named_value(char opener, struct str name, struct str rest)
{
    size_t quote = quote_at(rest);
    struct str after = skip(str_from(rest, quote), " ");
    if (str_starts(name, "-") && str_starts(rest, " "))
        return secret_after_flag(name, value_at(after, "\"'" BLANKS));
    if (!(str_starts(after, "=") || str_starts(after, ":")) || !secret_name_is_telling(name))
        return STR("");
    if (str_starts(after, ":-")) /* a variable's default */
        return labelled(name, false, str_from(after, 2));
    if (str_starts(after, ":"))
        return labelled(name, quote, str_from(after, 1));

    /* NAME=VALUE. `opener` is the byte before the name, which tells what would end the value. */
    rest = skip(str_from(after, 1), after.ptr > rest.ptr ? " " : "");
    if (str_starts(rest, "{") && !str_starts(rest, "{{") && opener == ';')
        return secret_under(name, until(str_from(rest, 1), "}"));
    return secret_under(name, value_at(rest, opener == ';' ? ";\"" BLANKS : "&;\"" BLANKS));
}

/* The credential that starts with `word`, which starts `text`, or that the word announces. */
static struct str credential_at(char opener, struct str word, struct str text)
{
    struct str rest = str_from(text, word.len);
    if (str_is(word, "-----BEGIN") && str_find(str_head(text, 48), STR("PRIVATE KEY"))) {
        const char *end = str_find(text, STR("-----END "));
        return end ? str_head(text, (size_t)(end - text.ptr)) : text;
    }
    struct str found = marked_token(text);
    if (found.len)
        return found;
    if (str_starts(rest, "://"))
        return url_password(str_from(rest, 3));
    if (str_starts(text, "oracle:thin:")) { /* and then USER/PASSWORD@ADDRESS */
        struct str login = before_last_at(until(text, BLANKS));
        found = str_from(login, str_until(login, "/").len + 1);
        return secret_is_placeholder(found) ? STR("") : found;
    }
    found = named_value(opener, word, rest);
    if (!found.len && str_starts(rest, ":"))
        return address_password(str_from(rest, 1));
    if (found.len || opener != ' ' || !str_starts(word, "-p"))
        return found;
    found = until(str_from(text, 2), "\"'" BLANKS); /* -pPASSWORD, as MySQL's programs take it */
    return !holds(found, "=") && secret_looks_generated(found) ? found : STR("");
}

struct str secret_find(struct str text)
{
    for (char opener = ' '; text.len;) {
        struct str word = span(text, TOKEN_KINDS);
        struct str found = word.len ? credential_at(opener, word, text) : word;
        if (found.len >= SPAN_MAX) /* it may have been cut short */
            found.len += bytes_span(str_from(text, (size_t)(found.ptr - text.ptr) + found.len),
                                    TOKEN_KINDS | BYTE_DOT);
        if (found.len)
            return found;
        if (word.len < text.len && (word.len || opener != ';' || text.ptr[0] != ' '))
            opener = text.ptr[word.len];
        text = str_from(text, word.len + 1);
    }
    return STR("");
}
