/* Finding a credential in a text, by its form or by the name in front of it. */
#include "base/ascii.h"
#include "core/secret/secret.h"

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

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static struct str span(struct str text, unsigned kinds)
{
    return str_head(text, bytes_span(str_head(text, SPAN_MAX), kinds));
}

static struct str until(struct str text, const char *ends)
{
    text = str_head(text, SPAN_MAX);
    for (const char *at; *ends && text.len; ends++)
        if ((at = memchr(text.ptr, *ends, text.len)))
            text.len = (size_t)(at - text.ptr);
    return text;
}

static struct str skip(struct str text, const char *set)
{
    while (text.len && is_one_of(text.ptr[0], set))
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

static struct str private_key(struct str text)
{
    if (!str_find(str_head(text, 48), STR("PRIVATE KEY")))
        return STR("");
    const char *end = str_find(text, STR("-----END "));
    return end ? str_head(text, (size_t)(end - text.ptr)) : text;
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
    return secret_looks_generated(password) ||
                   (is_address && until(password, "/:=").len == password.len)
               ? password
               : STR("");
}

/* oracle:thin:USER/PASSWORD@ADDRESS */
static struct str oracle_password(struct str text)
{
    struct str password = before_last_at(until(text, BLANKS));
    struct str user;
    return str_next(&password, '/', &user) && !secret_is_placeholder(password) ? password : STR("");
}

/* The length of the quote that `text` starts with. In JSON within JSON it has backslashes. */
static size_t quote_at(struct str text)
{
    size_t len = 0;
    while (len < LESSER(text.len, 7U) && text.ptr[len] == '\\')
        len++;
    return len < text.len && is_one_of(text.ptr[len], "\"'") ? len + 1 : 0;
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

/* NAME=VALUE. `opener` is the byte before the name, which tells what would end the value. */
static struct str assigned(char opener, struct str name, struct str rest)
{
    if (str_starts(rest, "{") && !str_starts(rest, "{{") && opener == ';')
        return secret_under(name, until(str_from(rest, 1), "}"));
    return secret_under(name, value_at(rest, opener == ';' ? ";\"" BLANKS : "&;\"" BLANKS));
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
    return is_quoted || quote_at(rest) || found.len < value.len || secret_looks_generated(found)
               ? found
               : STR("");
}

static struct str named_value(char opener, struct str name, struct str rest)
{
    size_t quote = quote_at(rest);
    struct str after = skip(str_from(rest, quote), " ");
    if (str_starts(name, "-") && str_starts(rest, " "))
        return secret_after_flag(name, value_at(after, "\"'" BLANKS));
    if (!(after.len && is_one_of(after.ptr[0], "=:")) || !secret_name_is_telling(name))
        return STR("");
    if (str_starts(after, ":-")) /* a variable's default */
        return labelled(name, false, str_from(after, 2));
    if (str_starts(after, ":"))
        return labelled(name, quote, str_from(after, 1));
    return assigned(opener, name, skip(str_from(after, 1), after.ptr > rest.ptr ? " " : ""));
}

/* -pPASSWORD, as MySQL's programs take it. */
static struct str attached_password(struct str text)
{
    struct str value = until(str_from(text, 2), "\"'" BLANKS);
    return !str_find(value, STR("=")) && secret_looks_generated(value) ? value : STR("");
}

/* The credential that starts with `word`, which starts `text`, or that the word announces. */
static struct str credential_at(char opener, struct str word, struct str text)
{
    struct str rest = str_from(text, word.len);
    struct str found = str_is(word, "-----BEGIN") ? private_key(text) : marked_token(text);
    if (found.len)
        return found;
    if (str_starts(rest, "://"))
        return url_password(str_from(rest, 3));
    if (str_starts(text, "oracle:thin:"))
        return oracle_password(text);
    found = named_value(opener, word, rest);
    if (!found.len && str_starts(rest, ":"))
        return address_password(str_from(rest, 1));
    return !found.len && opener == ' ' && str_starts(word, "-p") ? attached_password(text) : found;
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
