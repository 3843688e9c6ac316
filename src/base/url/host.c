#include "base/url/host.h"

#include <arpa/inet.h>

#include "base/ascii.h"
#include "base/units.h"
#include "base/url/address.h"

enum authority_status authority_parse(struct str text, uint16_t default_port, struct authority *out)
{
    bool bracketed = str_starts(text, "[");
    const char *end = str_find(text, bracketed ? STR("]") : STR(":"));
    size_t len = end ? (size_t)(end - text.ptr) : text.len;
    struct str rest = str_from(text, len + bracketed);
    size_t port = default_port;
    *out = (struct authority){ .host = str_from(str_head(text, len), bracketed),
                               .bracketed = bracketed,
                               .digits = str_from(rest, 1) };
    if (bracketed && !end)
        return AUTHORITY_BAD_HOST;
    if (!bracketed && str_find(out->digits, STR(":")))
        return AUTHORITY_BAD_HOST;
    if (rest.len && (rest.ptr[0] != ':' || !unit_parse(UNIT_COUNT, out->digits, &port)))
        return AUTHORITY_BAD_PORT;
    out->port = (uint16_t)port;
    return port > UINT16_MAX ? AUTHORITY_BAD_PORT : AUTHORITY_OK;
}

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

/* If the rule's host is an address of `family`, gives the address its one spelling. */
static bool respell_address(struct host_rule *rule, int family)
{
    struct in6_addr address;
    rule->form = HOST_ADDRESS;
    return inet_pton(family, rule->host, &address) == 1 &&
           inet_ntop(family, &address, rule->host, sizeof(rule->host));
}

static bool parse_host(const struct authority *parts, struct host_rule *rule)
{
    bool wildcard = !parts->bracketed && str_starts(parts->host, "*.");
    struct str host = str_from(parts->host, wildcard ? 2 : 0);
    if (str_ends(host, "."))
        host.len--;
    if (host.len >= sizeof(rule->host) || str_find(host, STR("\0")))
        return false;
    *rule = (struct host_rule){ .port = parts->port };
    for (size_t i = 0; i < host.len; i++)
        rule->host[i] = ascii_lower(host.ptr[i]);

    if (parts->bracketed)
        return respell_address(rule, AF_INET6);
    if (wildcard)
        rule->form = HOST_WILDCARD;
    else if (respell_address(rule, AF_INET))
        return true;
    else
        rule->form = strcmp(rule->host, "any") == 0 ? HOST_ANY : HOST_NAME;
    return host_is_name(str_of(rule->host));
}

int host_rule_parse(struct str text, struct host_rule *out, struct error *err)
{
    struct authority parts;
    enum authority_status status = authority_parse(text, 443, &parts);
    if (str_find(text, STR("/")))
        return error_set(err, "a host is given as HOST or HOST:PORT, not as a URL or a range");
    if (status == AUTHORITY_BAD_PORT || (status == AUTHORITY_OK && !parts.port))
        return error_set(err, "a port is a number from 1 to 65535");
    if (status == AUTHORITY_BAD_HOST || !parse_host(&parts, out))
        return error_set(err, "a host is a name in ASCII, *.NAME, an IPv4 or [IPv6] address, or "
                              "`any`");
    return 0;
}

const char *host_rule_text(struct arena *arena, const struct host_rule *rule)
{
    return str_format(arena, "%s%s", rule->form == HOST_WILDCARD ? "*." : "",
                      address_with_port(arena, rule->host, rule->port));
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
