#include "base/url/endpoint.h"

#include <netinet/tcp.h>

#include "base/ascii.h"
#include "base/file.h"

static bool host_address(struct str host, struct address *out)
{
    return address_parse(ascii_same(host, STR("localhost")) ? STR("127.0.0.1") : host, out);
}

bool authority_is_loopback(struct str text)
{
    struct authority parts;
    struct address address;
    return authority_parse(text, 0, &parts) == AUTHORITY_OK && host_address(parts.host, &address) &&
           address_is_loopback(&address);
}

int endpoint_parse(struct str text, struct endpoint *out, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *colon = str_only(text, DIGITS) ? ":" : "";
    struct str full = str_of(str_format(&scratch, "%s%s", colon, str_dup(&scratch, text)));
    struct authority parts;
    if (authority_parse(full, 0, &parts) != AUTHORITY_OK || !parts.digits.len ||
        !host_address(parts.host.len ? parts.host : STR("localhost"), &out->address))
        return error_set(err,
                         "cannot listen on `%.*s`; give a port, or an IP address and a port, such "
                         "as 8080, 0.0.0.0:8080 or [::1]:8080",
                         STR_ARG(text));
    address_unmap(&out->address);
    out->port = parts.port;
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
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) < 0)
        return error_errno(err, "cannot listen on %s", name);
    if (bind(fd, &local.any, size) < 0 || listen(fd, SOMAXCONN) < 0)
        return error_errno(err, "cannot listen on %s", name);
    if (getsockname(fd, &local.any, &size) < 0)
        return error_errno(err, "cannot listen on %s", name);
    endpoint->port = ntohs(local.any.sa_family == AF_INET ? local.v4.sin_port : local.v6.sin6_port);
    return fd_take(&fd);
}
