#include "base/url/host.h"

#include <arpa/inet.h>

#include "base/units.h"

bool host_is_name(struct str name)
{
    struct str label = STR("");
    if (name.len > 253 || str_ends(name, "."))
        return false;
    while (str_next(&name, '.', &label))
        if (!label.len || label.len > 63 || !str_only(label, LOWER_CASE DIGITS "-_"))
            return false;
    /* Resolvers read 127.1 and 0x7f000001 as addresses. */
    return !str_only(label, DIGITS) && !str_starts(label, "0x");
}

static bool settle_address(struct host_rule *rule, int family)
{
    struct in6_addr address;
    rule->form = HOST_ADDRESS;
    return inet_pton(family, rule->host, &address) == 1 &&
           inet_ntop(family, &address, rule->host, sizeof(rule->host));
}

static bool parse_host(struct str host, struct host_rule *rule)
{
    bool bracketed = str_starts(host, "[") && str_ends(host, "]");
    bool wildcard = str_starts(host, "*.");
    host = bracketed ? str_from(str_head(host, host.len - 1), 1) : str_from(host, wildcard ? 2 : 0);
    if (str_ends(host, "."))
        host.len--;
    if (host.len >= sizeof(rule->host) || str_find(host, STR("\0")))
        return false;
    for (size_t i = 0; i < host.len; i++)
        rule->host[i] =
            (char)(host.ptr[i] >= 'A' && host.ptr[i] <= 'Z' ? host.ptr[i] | 0x20 : host.ptr[i]);
    if (bracketed)
        return settle_address(rule, AF_INET6);
    if (!wildcard && settle_address(rule, AF_INET))
        return true;
    rule->form = wildcard ? HOST_WILDCARD : strcmp(rule->host, "any") == 0 ? HOST_ANY : HOST_NAME;
    return host_is_name(str_of(rule->host));
}

int host_rule_parse(struct str text, struct host_rule *out, struct error *err)
{
    struct str host = text;
    size_t port = 443;
    const char *colon = text.len && !str_ends(text, "]") ? memrchr(text.ptr, ':', text.len) : NULL;
    if (str_find(text, STR("/")))
        return error_set(err, "a host is given as HOST or HOST:PORT, not as a URL or a range");
    if (colon) {
        host.len = (size_t)(colon - text.ptr);
        if (!unit_parse(UNIT_COUNT, str_from(text, host.len + 1), &port) || !port || port > 65535)
            return error_set(err, "a port is a number from 1 to 65535");
    }
    *out = (struct host_rule){ .port = (uint16_t)port };
    if (!parse_host(host, out))
        return error_set(err, "a host is a name in ASCII, *.NAME, an IPv4 or [IPv6] address, or "
                              "`any`");
    return 0;
}

const char *host_rule_text(struct arena *arena, const struct host_rule *rule)
{
    bool bracketed = strchr(rule->host, ':');
    const char *opener = bracketed ? "[" : rule->form == HOST_WILDCARD ? "*." : "";
    return str_format(arena, "%s%s%s:%u", opener, rule->host, bracketed ? "]" : "", rule->port);
}

bool host_rule_names(const struct host_rule *rule, const char *name)
{
    size_t len = strlen(name);
    size_t tail = strlen(rule->host);
    if (rule->form == HOST_WILDCARD)
        return len > tail + 1 && name[len - tail - 1] == '.' && str_ends(str_of(name), rule->host);
    return rule->form == HOST_ANY || strcmp(rule->host, name) == 0;
}

bool host_rule_covers(const struct host_rule *wide, const struct host_rule *narrow)
{
    if (wide->port != narrow->port)
        return false;
    if (wide->form == narrow->form && strcmp(wide->host, narrow->host) == 0)
        return true;
    /* An address and localhost may be private, which a pattern never reaches. */
    return (wide->form == HOST_ANY || wide->form == HOST_WILDCARD) &&
           narrow->form != HOST_ADDRESS && narrow->form != HOST_ANY &&
           strcmp(narrow->host, "localhost") != 0 && host_rule_names(wide, narrow->host);
}
