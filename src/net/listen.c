#include "net/listen.h"

#include <ctype.h>
#include <netinet/tcp.h>
#include <openssl/crypto.h>
#include <strings.h>

#include "base/file.h"
#include "base/units.h"

struct authority {
    struct str host; /* without brackets */
    struct str port; /* empty if there is none */
};

/* HOST, HOST:PORT, [HOST] or [HOST]:PORT. */
static bool authority_split(struct str text, struct authority *out)
{
    bool bracketed = str_starts(text, "[");
    const char *end = str_find(text, bracketed ? STR("]") : STR(":"));
    size_t len = end ? (size_t)(end - text.ptr) : text.len;
    struct str rest = str_from(text, len + bracketed);
    *out = (struct authority){ str_from(str_head(text, len), bracketed), str_from(rest, 1) };
    return (end || !bracketed) && str_only(out->host, ALPHANUMERIC ".-_:") &&
           (!rest.len || (rest.ptr[0] == ':' && out->port.len && str_only(out->port, DIGITS)));
}

static bool same_but_for_case(struct str a, struct str b)
{
    return a.len == b.len && (!a.len || strncasecmp(a.ptr, b.ptr, a.len) == 0);
}

static bool host_address(struct str host, struct address *out)
{
    return address_parse(same_but_for_case(host, STR("localhost")) ? STR("127.0.0.1") : host, out);
}

int endpoint_parse(struct str text, struct endpoint *out, struct error *err)
{
    struct authority parts = { .port = text };
    size_t port;
    if ((!str_only(text, DIGITS) && !authority_split(text, &parts)) ||
        !unit_parse(UNIT_COUNT, parts.port, &port) || port > UINT16_MAX ||
        !host_address(parts.host.len ? parts.host : STR("localhost"), &out->address))
        return error_set(err,
                         "cannot listen on `%.*s`; give a port, or an IP address and a port, such "
                         "as 8080, 0.0.0.0:8080 or [::1]:8080",
                         STR_ARG(text));
    address_unmap(&out->address);
    out->port = (uint16_t)port;
    return 0;
}

const char *endpoint_text(struct arena *arena, const struct endpoint *endpoint)
{
    return str_format(arena, endpoint->address.family == AF_INET6 ? "[%s]:%u" : "%s:%u",
                      address_format(&endpoint->address).text, endpoint->port);
}

int endpoint_listen(struct endpoint *endpoint, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *name = endpoint_text(&scratch, endpoint);
    union socket_address local = address_to_socket(&endpoint->address, endpoint->port);
    socklen_t size = local.any.sa_family == AF_INET ? sizeof(local.v4) : sizeof(local.v6);
    AUTO_CLOSE int fd = socket(local.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int on = 1;
    /* Each connection inherits TCP_NODELAY, without which an event would wait for the next. */
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) < 0 ||
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) < 0 ||
        bind(fd, &local.any, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, &local.any, &size) < 0)
        return error_errno(err, "cannot listen on %s", name);
    endpoint->port = ntohs(local.any.sa_family == AF_INET ? local.v4.sin_port : local.v6.sin6_port);
    return fd_take(&fd);
}

/* What follows SCHEME://, or nothing. */
static struct str after_scheme(struct str origin)
{
    const char *mark = str_find(origin, STR("://"));
    return mark && mark > origin.ptr ? str_from(origin, (size_t)(mark - origin.ptr) + 3) : STR("");
}

int admission_allow_origin(struct arena *arena, struct admission *admission, const char *origin,
                           struct error *err)
{
    struct buf lower = { .arena = arena };
    struct authority parts;
    for (const char *c = origin; *c; c++)
        buf_putc(&lower, (char)tolower((unsigned char)*c));
    lower.len -= str_ends(buf_str(&lower), "/");
    struct str text = buf_str(&lower);
    if (!authority_split(after_scheme(text), &parts) || !parts.host.len)
        return error_set(err,
                         "--allow-origin takes one origin, with no path or wildcard, such as "
                         "https://app.example.com; `%s` is none",
                         origin);
    if ((str_starts(text, "http:") && str_is(parts.port, "80")) ||
        (str_starts(text, "https:") && str_is(parts.port, "443")))
        lower.len -= parts.port.len + 1;
    strv_add(arena, &admission->origins, buf_str(&lower).ptr);
    return 0;
}

static bool names_loopback(struct str authority)
{
    struct authority parts;
    struct address address;
    return authority_split(authority, &parts) && host_address(parts.host, &address) &&
           address_is_loopback(&address);
}

/* A proxy in front of us passes on the name that its clients use. */
static bool names_allowed_host(const struct admission *admission, struct str authority)
{
    struct authority asked;
    struct authority allowed;
    EACH(origin, admission->origins)
        if (authority_split(authority, &asked) &&
            authority_split(after_scheme(str_of(*origin)), &allowed) &&
            same_but_for_case(asked.host, allowed.host))
            return true;
    return false;
}

struct rebuff admission_check_origin(const struct admission *admission, const struct inbound *in)
{
    struct str host = inbound_header(in, "host");
    struct str origin = inbound_header(in, "origin");
    /* A page can have its own name resolve to loopback. Elsewhere we cannot know our names, and
     * there is always a token. */
    if (admission->on_loopback && !names_loopback(host) && !names_allowed_host(admission, host))
        return (struct rebuff){ 403, "its Host is neither loopback nor that of an --allow-origin" };
    if (!origin.ptr || (names_loopback(host) && str_starts(origin, "http:") &&
                        same_but_for_case(after_scheme(origin), host)))
        return (struct rebuff){ 0 };
    EACH(allowed, admission->origins)
        if (same_but_for_case(origin, str_of(*allowed)))
            return (struct rebuff){ 0 };
    return (struct rebuff){ 403, "its Origin has not been allowed (see --allow-origin)" };
}

struct rebuff admission_check_token(const struct admission *admission, const struct inbound *in)
{
    const struct str scheme = STR("Bearer ");
    struct str value = inbound_header(in, "authorization");
    if (admission->open)
        return (struct rebuff){ 0 };
    if (!same_but_for_case(str_head(value, scheme.len), scheme))
        return (struct rebuff){ 401, "it lacks the header `Authorization: Bearer TOKEN`" };
    struct hash given = sha256_of(str_trim(str_from(value, scheme.len)));
    if (CRYPTO_memcmp(given.hex, admission->token.hex, SHA256_HEX_LEN) != 0)
        return (struct rebuff){ 401, "its bearer token is not this listener's" };
    return (struct rebuff){ 0 };
}
