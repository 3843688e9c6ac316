#include "confined/egress/proxy.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/ascii.h"
#include "base/encoding.h"
#include "base/units.h"
#include "base/url/address.h"

#define DEFAULT_PORT 80
#define ANSWER_TIME (30 * SECONDS)
#define HEAD_MAX (16 * KIB)

static const char *first_set(const char *const *variables)
{
    for (; *variables; variables++) {
        const char *value = getenv(*variables);
        if (value && *value)
            return value;
    }
    return NULL;
}

void egress_use_user_proxy(struct egress_setup *setup)
{
    setup->https_proxy = first_set(WORDS("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"));
    setup->http_proxy = first_set(WORDS("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"));
    setup->no_proxy = first_set(WORDS("no_proxy", "NO_PROXY"));
}

static const char *basic_authorization(struct arena *arena, struct str credentials)
{
    struct buf plain = { .arena = arena };
    buf_add(&plain, percent_decode(arena, credentials));
    if (!str_find(credentials, STR(":")))
        buf_putc(&plain, ':');
    return str_format(arena, "Proxy-Authorization: Basic %s\r\n",
                      base64_encode(arena, buf_str(&plain)));
}

/* Takes the port off HOST:PORT or [ADDRESS]:PORT, and the brackets. Leaves `port` if none is given,
 * as with a bare IPv6 address. */
static bool split_port(struct str *host, size_t *port)
{
    const char *colon = host->len ? memrchr(host->ptr, ':', host->len) : NULL;
    if (colon && (colon == str_find(*host, STR(":")) || colon[-1] == ']')) {
        struct str digits = str_from(*host, (size_t)(colon - host->ptr) + 1);
        host->len -= digits.len + 1;
        if (!unit_parse(UNIT_COUNT, digits, port) || !*port || *port > UINT16_MAX)
            return false;
    }
    if (str_starts(*host, "[") && str_ends(*host, "]"))
        *host = str_from(str_head(*host, host->len - 1), 1);
    return true;
}

/* [http://][USER[:PASSWORD]@]HOST[:PORT][/] */
static struct proxy parse_url(struct arena *arena, const char *variable, const char *url)
{
    struct proxy proxy = { .authorization = "" };
    struct str rest = str_trim(str_of(url));
    if (!rest.len)
        return proxy;
    size_t letters = strspn(rest.ptr, ALPHANUMERIC);
    if (str_starts(str_from(rest, letters), "://")) {
        struct str scheme = ascii_lowered(arena, str_head(rest, letters));
        if (!str_is(scheme, "http"))
            proxy.problem =
                str_format(arena, "%s names a %.*s:// proxy, and only http:// is supported",
                           variable, STR_ARG(scheme));
        rest = str_from(rest, letters + 3);
    }
    const char *at = memrchr(rest.ptr, '@', rest.len);
    if (at) {
        struct str credentials = str_head(rest, (size_t)(at - rest.ptr));
        proxy.authorization = basic_authorization(arena, credentials);
        rest = str_from(rest, credentials.len + 1);
    }

    struct str host = STR("");
    struct address address;
    size_t port = DEFAULT_PORT;
    rest = ascii_lowered(arena, rest);
    bool valid = str_next(&rest, '/', &host) && split_port(&host, &port) &&
                 (host_is_name(host) || address_parse(host, &address));
    if (!valid && !proxy.problem)
        proxy.problem = str_format(arena, "%s is not of the form http://HOST:PORT", variable);
    snprintf(proxy.host, sizeof(proxy.host), "%.*s", (int)host.len, host.ptr);
    proxy.port = (uint16_t)port;
    return proxy;
}

void proxies_init(struct arena *arena, struct proxies *proxies, const struct egress_setup *setup)
{
    *proxies = (struct proxies){ .http = parse_url(arena, "http_proxy", setup->http_proxy),
                                 .https = parse_url(arena, "https_proxy", setup->https_proxy) };
    struct str list = ascii_lowered(arena, str_of(setup->no_proxy));
    for (struct str part; str_next(&list, ',', &part);)
        for (struct str word; str_next(&part, ' ', &word);)
            if (word.len)
                strv_add(arena, &proxies->exceptions, str_dup(arena, word));
}

/* A name stands for itself and all below it, with or without a leading "." or "*.". */
static bool exception_covers(struct str exception, const char *host, uint16_t port)
{
    struct address address;
    size_t its_port = port;
    if (!split_port(&exception, &its_port) || its_port != port)
        return false;
    if (str_is(exception, "*"))
        return true;
    if (address_parse(str_of(host), &address))
        return address_in_range(&address, exception);
    exception = str_from(exception, str_starts(exception, "*.") ? 2 : str_starts(exception, "."));
    size_t len = strlen(host);
    if (!exception.len || exception.len > len)
        return false;
    size_t start = len - exception.len;
    return str_is(exception, host + start) && (start == 0 || host[start - 1] == '.');
}

static bool is_set(const struct proxy *proxy)
{
    return proxy->host[0] || proxy->problem;
}

const struct proxy *proxies_choose(const struct proxies *proxies, const char *host, uint16_t port)
{
    struct address address;
    if (strcmp(host, "localhost") == 0 ||
        (address_parse(str_of(host), &address) && address_is_loopback(&address)))
        return NULL;
    EACH(exception, proxies->exceptions)
        if (exception_covers(str_of(*exception), host, port))
            return NULL;
    if (is_set(&proxies->http) && (port == 80 || !is_set(&proxies->https)))
        return &proxies->http;
    return is_set(&proxies->https) ? &proxies->https : NULL;
}

int proxies_check(const struct proxies *proxies, const struct host_rule *rule, struct error *err)
{
    /* An exception covers this stand-in only if it covers all that a pattern does. */
    char host[sizeof(rule->host) + 2];
    snprintf(host, sizeof(host), "%s%s", rule->form == HOST_WILDCARD ? "*." : "",
             rule->form == HOST_ANY ? "*" : rule->host);
    const struct proxy *proxy = proxies_choose(proxies, host, rule->port);
    if (proxy && proxy->problem)
        return error_set(err, "cannot reach %s: %s; change it, or add the host to no_proxy",
                         rule->form == HOST_ANY ? "any host" : host, proxy->problem);
    return 0;
}

/* A byte at a time, since a server that speaks first may be right behind the answer. */
static bool read_head(int fd, char head[static HEAD_MAX])
{
    int64_t deadline = clock_now() + ANSWER_TIME;
    struct pollfd readable = { fd, POLLIN, 0 };
    for (size_t len = 0; len < HEAD_MAX - 1;) {
        ssize_t got = read(fd, head + len, 1);
        if (got < 0 && errno == EAGAIN && poll(&readable, 1, clock_timeout(deadline)) > 0)
            continue;
        if (got != 1)
            return false;
        head[++len] = '\0';
        struct str so_far = { head, len };
        if (str_ends(so_far, "\n\r\n") || str_ends(so_far, "\n\n"))
            return true;
    }
    return false;
}

bool proxy_tunnel(const struct proxy *proxy, int fd, const char *host, uint16_t port)
{
    AUTO_ARENA struct arena scratch = { 0 };
    char head[HEAD_MAX];
    const char *target = address_with_port(&scratch, host, port);
    int len = snprintf(head, sizeof(head), "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", target,
                       target, proxy->authorization);
    /* A new connection has room for the whole request. */
    if ((size_t)len >= sizeof(head) || send(fd, head, (size_t)len, MSG_NOSIGNAL) != len ||
        !read_head(fd, head))
        return false;
    return str_starts(str_of(head), "HTTP/1.1 2") || str_starts(str_of(head), "HTTP/1.0 2");
}
