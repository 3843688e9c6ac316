#include "base/url/url.h"

#include <arpa/inet.h>
#include <strings.h>

#include "base/ascii.h"
#include "base/url/host.h"

#define URL_MAX (16 * KIB)

/* The start of `text` up to any of `stops`. */
static struct str up_to(struct str text, const char *stops)
{
    size_t len = 0;
    while (len < text.len && !(text.ptr[len] && strchr(stops, text.ptr[len])))
        len++;
    return str_head(text, len);
}

struct str url_after_scheme(struct str text)
{
    const char *mark = str_find(text, STR("://"));
    return mark && mark > text.ptr ? str_from(text, (size_t)(mark - text.ptr) + 3) : STR("");
}

struct str url_front(struct str text)
{
    const char *slashes = str_find(text, STR("://"));
    size_t start = slashes ? (size_t)(slashes - text.ptr) + 3 : 0;
    return str_head(text, start + up_to(str_from(text, start), "/?#").len);
}

struct str url_find_authority(struct str value)
{
    struct str scheme = up_to(value, ":");
    struct str mailbox = up_to(value, "@");
    bool is_url = str_starts(str_from(value, scheme.len), "://");
    for (size_t i = 0; i < value.len; i++)
        if ((unsigned char)value.ptr[i] <= ' ' || value.ptr[i] == '\\')
            return STR("");
    if (is_url && !str_among(scheme, WORDS("http", "https", "ws", "wss", "ftp", "ftps", "sftp",
                                           "ssh", "git")))
        return STR("");
    if (mailbox.len == value.len)
        return up_to(is_url ? url_after_scheme(value) : value, "/?#");

    struct str domain = str_from(value, mailbox.len + 1);
    if (!mailbox.len || !str_only(mailbox, ALPHANUMERIC "._+-'") || str_find(domain, STR(":")))
        return STR("");
    return domain;
}

bool url_is_loopback(const struct url *url)
{
    struct str host = str_of(url->host);
    struct in_addr address;
    return str_is(host, "localhost") || str_is(host, "::1") ||
           (str_starts(host, "127.") && inet_pton(AF_INET, url->host, &address) == 1);
}

static bool is_url_host(const struct authority *parts, const char *host)
{
    struct in6_addr address;
    if (parts->bracketed)
        return inet_pton(AF_INET6, host, &address) == 1;
    return parts->host.len && parts->host.len <= 253 &&
           str_only(parts->host, LOWER_CASE DIGITS ".-_");
}

static int parse_origin(struct arena *arena, struct str authority, struct url *out,
                        struct error *err)
{
    uint16_t usual = out->secure ? 443 : 80;
    struct authority parts;
    enum authority_status status = authority_parse(authority, usual, &parts);
    out->host = str_dup(arena, parts.host);
    out->port = parts.port;
    if (str_find(authority, STR("@")))
        return error_set(err, "a URL may not hold a user or a password; send those in a header");
    if (status == AUTHORITY_BAD_HOST || !is_url_host(&parts, out->host))
        return error_set(err, "the URL's host is neither a name in ASCII nor an address");
    if (status == AUTHORITY_BAD_PORT || !parts.port)
        return error_set(err, "the URL's port is not a number from 1 to 65535");
    out->origin = str_format(arena, parts.bracketed ? "http%s://[%s]%s" : "http%s://%s%s",
                             out->secure ? "s" : "", out->host,
                             parts.port == usual ? "" : str_format(arena, ":%u", parts.port));
    return 0;
}

int url_parse(struct arena *arena, struct str text, struct url *out, struct error *err)
{
    struct url url = { 0 };
    text = up_to(text, "#");
    if (text.len > URL_MAX || !header_is_plain(text) || up_to(text, " \\").len != text.len)
        return error_set(err, "a URL is at most 16KiB of ASCII, with no space or backslash");
    struct str front = ascii_lowered(arena, url_front(text));
    struct str path = up_to(str_from(text, front.len), "?");
    url.secure = str_starts(front, "https://");
    if (!url.secure && !str_starts(front, "http://"))
        return error_set(err, "a URL starts with https://, or for this machine http://");
    if (parse_origin(arena, url_after_scheme(front), &url, err) < 0)
        return -1;
    if (!url.secure && !url_is_loopback(&url))
        return error_set(err,
                         "plain HTTP is for loopback only; any other URL starts with https://");
    url.path = str_dup(arena, path);
    url.query = str_dup(arena, str_from(text, front.len + path.len));
    url.text = str_format(arena, "%s%s%s", url.origin, url.path, url.query);
    *out = url;
    return 0;
}

int url_resolve(struct arena *arena, const struct url *base, struct str reference, struct url *out,
                struct error *err)
{
    struct buf text = { .arena = arena };
    if (str_starts(reference, "//")) {
        buf_puts(&text, base->secure ? "https:" : "http:");
    } else if (!str_find(up_to(reference, "/?#"), STR(":"))) {
        const char *slash = strrchr(base->path, '/');
        buf_puts(&text, base->origin);
        if (!up_to(reference, "?#").len)
            buf_puts(&text, base->path);
        else if (reference.ptr[0] != '/')
            buf_printf(&text, "%.*s/", slash ? (int)(slash - base->path) : 0, base->path);
    }
    buf_add(&text, reference);
    return url_parse(arena, buf_str(&text), out, err);
}

int url_parse_pinned(struct arena *arena, const char *portable, struct url *out, struct error *err)
{
    return url_parse(arena, url_front(str_of(portable)), out, err);
}

bool header_is_name(struct str name)
{
    return name.len && str_only(name, ALPHANUMERIC "!#$%&'*+-.^_`|~");
}

bool header_is_plain(struct str value)
{
    for (size_t i = 0; i < value.len; i++)
        if ((unsigned char)value.ptr[i] < ' ' || (unsigned char)value.ptr[i] > '~')
            return false;
    return true;
}

bool header_is(struct str line, const char *name)
{
    size_t len = strlen(name);
    return line.len > len && line.ptr[len] == ':' && strncasecmp(line.ptr, name, len) == 0;
}

struct str header_value(struct str line)
{
    return str_trim(str_from(line, up_to(line, ":").len + 1));
}

int header_check(const char *line, struct error *err)
{
    struct str text = str_of(line);
    struct str name = up_to(text, ":");
    if (name.len == text.len || !header_is_name(name))
        return error_set(err, "a header is written 'Name: value'");
    if (!header_is_plain(text))
        return error_set(err,
                         "the header %.*s holds a line break or something else that is not "
                         "printable ASCII",
                         STR_ARG(name));
    for (const char *const *own =
             WORDS("Host", "Content-Length", "Transfer-Encoding", "Connection", "Upgrade",
                   "Last-Event-ID", "Mcp-Session-Id", "Mcp-Method", "Mcp-Name");
         *own; own++)
        if (header_is(text, *own))
            return error_set(err, "pinlatch sets the header %s itself", *own);
    return 0;
}
