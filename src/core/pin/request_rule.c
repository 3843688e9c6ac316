#include "core/pin/request_rule.h"

#include "base/text.h"
#include "base/url/address.h"

#define UNRESERVED ALPHANUMERIC "-._~"
#define PLAIN_IN_PATH UNRESERVED "/!$&'()+,;=:@"
#define DECODINGS 3 /* each proxy in front of a server may decode a path once more */

int exact_host_parse(struct str text, struct host_rule *out, struct error *err)
{
    if (host_rule_parse(text, out, err) < 0)
        return -1;
    if (out->form != HOST_NAME && out->form != HOST_ADDRESS)
        return error_set(err, "the host must be one name or address, and no pattern");
    return 0;
}

static struct address_text fold_host(const char *host)
{
    struct address address = loopback_addresses[0];
    if (strcmp(host, "localhost") != 0 && !address_parse(str_of(host), &address))
        return (struct address_text){ "" };
    address_unmap(&address);
    return address_format(address_equal(&address, &loopback_addresses[1]) ? loopback_addresses
                                                                          : &address);
}

bool exact_hosts_same(const struct host_rule *a, const struct host_rule *b)
{
    if (a->port != b->port)
        return false;
    if (strcmp(a->host, b->host) == 0)
        return true;
    struct address_text folded = fold_host(a->host);
    return folded.text[0] && strcmp(folded.text, fold_host(b->host).text) == 0;
}

static int check_segments(struct str path, struct error *err)
{
    for (size_t i = 0; i < path.len; i++)
        if (path.ptr[i] == '\\' || (uint8_t)path.ptr[i] < ' ')
            return error_set(err, "the path has a backslash or a control character");
    /* Some servers drop what follows a semicolon, or the spaces around a segment. */
    for (struct str segment; str_next(&path, '/', &segment);)
        if (word_in(str_trim(str_until(segment, ";?#")), ". .."))
            return error_set(err, "the path has a dot segment");
    return 0;
}

/* Bytes among `kept` stay as they are. */
static int spell_path(struct arena *arena, struct str path, const char *kept, const char **out,
                      struct error *err)
{
    struct buf spelt = { .arena = arena };
    struct str decoded = path;
    if (!str_starts(path, "/"))
        return error_set(err, "the path does not start with a slash");
    for (int round = 0; round < DECODINGS; round++) {
        decoded = percent_decode(arena, decoded);
        if (check_segments(decoded, err) < 0)
            return -1;
    }
    for (size_t i = 0; i < path.len; i++) {
        char c = path.ptr[i];
        bool is_escape = c == '%';
        if (is_escape) {
            if (path.len - i < 3 || hex_value(path.ptr[i + 1]) < 0 ||
                hex_value(path.ptr[i + 2]) < 0)
                return error_set(err, "the path has a %% that starts no escape");
            c = (char)(hex_value(path.ptr[i + 1]) * 16 + hex_value(path.ptr[i + 2]));
            i += 2;
        }
        if (strchr(is_escape ? UNRESERVED : kept, c))
            buf_putc(&spelt, c);
        else
            buf_printf(&spelt, "%%%02X", (uint8_t)c);
    }
    *out = buf_str(&spelt).ptr;
    return 0;
}

int request_path(struct arena *arena, struct str path, const char **out, struct error *err)
{
    return spell_path(arena, path, PLAIN_IN_PATH, out, err);
}

int request_rule_parse(struct arena *arena, const char *text, struct request_rule *out,
                       struct error *err)
{
    struct str rest = str_of(text);
    struct str method = STR("");
    str_next(&rest, ' ', &method);
    struct str host = str_until(rest, "/");
    struct str path = str_from(rest, host.len);
    if (!method.len || !path.len || str_ends(host, ":"))
        return error_set(err, "write METHOD HOST[:PORT]/PATH, as in 'GET api.example.com/v1/**'");
    if (!str_is(method, "*") &&
        (!str_only(method, UPPER_CASE "-") || method.len > REQUEST_METHOD_MAX))
        return error_set(err, "the method is one word in capitals, or *");
    if (strpbrk(path.ptr, "?# "))
        return error_set(err, "a rule is for a path, with no query, fragment or space");
    if (exact_host_parse(host, &out->host, err) < 0 ||
        spell_path(arena, path, PLAIN_IN_PATH "*", &out->path, err) < 0)
        return -1;
    for (struct str segment; str_next(&path, '/', &segment);)
        if (str_find(segment, STR("**")) && !str_is(segment, "**"))
            return error_set(err, "** stands alone between slashes, for any number of segments");
    out->method = str_dup(arena, method);
    return 0;
}

const char *request_rule_text(struct arena *arena, const struct request_rule *rule)
{
    return str_format(arena, "%s %s%s", rule->method, host_rule_text(arena, &rule->host),
                      rule->path);
}

/* Both matchers go back only to the latest star, so neither takes exponential time. */
static bool segment_matches(struct str pattern, struct str segment)
{
    size_t p = 0;
    size_t after_star = 0;
    size_t resume = 0;
    if (!segment.len || str_is(segment, "**"))
        return str_equal(pattern, segment);
    for (size_t s = 0; s < segment.len;) {
        if (p < pattern.len && pattern.ptr[p] == '*') {
            after_star = ++p;
            resume = s;
        } else if (p < pattern.len && pattern.ptr[p] == segment.ptr[s]) {
            p++, s++;
        } else if (after_star) {
            p = after_star;
            s = ++resume;
        } else {
            return false;
        }
    }
    return str_only(str_from(pattern, p), "*");
}

/* Takes "/SEGMENT" off the front, or with `splits_escaped` also "%2FSEGMENT". */
static struct str take_segment(const char **path, bool splits_escaped)
{
    const char *start = *path + (**path == '/' ? 1 : strlen("%2F"));
    const char *end = start;
    while (*end && *end != '/' && !(splits_escaped && strncmp(end, "%2F", 3) == 0))
        end++;
    *path = end;
    return (struct str){ start, (size_t)(end - start) };
}

static bool path_matches(const char *pattern, const char *path, bool splits_escaped)
{
    const char *after_stars = NULL;
    const char *resume = NULL;
    while (*path) {
        bool has_more = *pattern;
        struct str wanted = has_more ? take_segment(&pattern, splits_escaped) : STR("");
        if (str_is(wanted, "**")) {
            after_stars = pattern;
            resume = path;
        } else if (!has_more || !segment_matches(wanted, take_segment(&path, splits_escaped))) {
            if (!after_stars)
                return false;
            take_segment(&resume, splits_escaped);
            pattern = after_stars;
            path = resume;
        }
    }
    while (*pattern)
        if (!str_is(take_segment(&pattern, splits_escaped), "**"))
            return false;
    return true;
}

/* Servers disagree on whether %2F ends a segment, so a path must pass in both readings. */
bool request_rule_covers(const struct request_rule *wide, const struct request_rule *narrow)
{
    return exact_hosts_same(&wide->host, &narrow->host) &&
           (strcmp(wide->method, "*") == 0 || strcmp(wide->method, narrow->method) == 0) &&
           path_matches(wide->path, narrow->path, false) &&
           path_matches(wide->path, narrow->path, true);
}
