#include "base/url/endpoint.h"

#include <netinet/tcp.h>

#include "base/ascii.h"
#include "base/file.h"
#include "base/units.h"

bool authority_split(struct str text, struct authority *out)
{
    bool bracketed = str_starts(text, "[");
    const char *end = str_find(text, bracketed ? STR("]") : STR(":"));
    size_t len = end ? (size_t)(end - text.ptr) : text.len;
    struct str rest = str_from(text, len + bracketed);
    *out = (struct authority){ str_from(str_head(text, len), bracketed), str_from(rest, 1) };
    return (end || !bracketed) && str_only(out->host, ALPHANUMERIC ".-_:") &&
           (!rest.len || (rest.ptr[0] == ':' && out->port.len && str_only(out->port, DIGITS)));
}

static bool host_address(struct str host, struct address *out)
{
    return address_parse(ascii_same(host, STR("localhost")) ? STR("127.0.0.1") : host, out);
}

bool authority_is_loopback(struct str text)
{
    struct authority parts;
    struct address address;
    return authority_split(text, &parts) && host_address(parts.host, &address) &&
           address_is_loopback(&address);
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
    return address_with_port(arena, address_format(&endpoint->address).text, endpoint->port);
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
