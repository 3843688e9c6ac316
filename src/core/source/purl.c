#include "core/source/purl.h"

#include "base/text.h"

/* Encodes each name in a path, and keeps the slashes between them. */
static void add_path(struct buf *out, struct str path)
{
    const char *slash = "";
    for (struct str name; str_next(&path, '/', &name); slash = "/")
        buf_printf(out, "%s%s", slash, percent_encode(out->arena, name));
}

/* OWNER/NAME, for a repository on GitHub by any protocol. Otherwise empty. */
static struct str github_path(struct str url)
{
    for (const char *const *start = WORDS("https://github.com/", "ssh://git@github.com/"); *start;
         start++)
        if (str_starts(url, *start))
            return str_from(url, strlen(*start));
    return STR("");
}

/* Adds the type and the name. Returns the qualifier that says where the repository is, or "". */
static const char *add_repository(struct buf *out, const struct package *package)
{
    struct arena *arena = out->arena;
    struct str url = str_of(package->name);
    while (str_ends(url, "/"))
        url.len--;
    if (str_ends(url, ".git"))
        url.len -= strlen(".git");
    struct str path = github_path(ascii_lowered(arena, url));
    buf_puts(out, path.len ? "github/" : "generic/");
    add_path(out, path.len ? path : after_last(url, '/'));
    if (path.len)
        return "";
    const char *locator = str_format(arena, "git+%s@%s", package->name, package->version);
    return str_format(arena, "?vcs_url=%s", percent_encode(arena, str_of(locator)));
}

const char *package_purl(struct arena *arena, const struct package *package)
{
    struct buf purl = { .arena = arena };
    struct str name = str_of(package->name);
    const char *qualifier = "";
    if (package->is_built)
        return NULL;
    buf_puts(&purl, "pkg:");
    if (package->kind == PACKAGE_GIT) {
        qualifier = add_repository(&purl, package);
    } else if (package->kind == PACKAGE_IMAGE) {
        buf_printf(&purl, "oci/%s", percent_encode(arena, after_last(name, '/')));
        qualifier = str_format(arena, "?repository_url=%s", percent_encode(arena, name));
    } else {
        buf_printf(&purl, "%s/", package_kind_name(package->kind));
        add_path(&purl, name);
    }
    if (*package->version)
        buf_printf(&purl, "@%s", percent_encode(arena, str_of(package->version)));
    buf_puts(&purl, qualifier);
    if (package->folder) {
        buf_putc(&purl, '#');
        add_path(&purl, str_of(package->folder));
    }
    return buf_str(&purl).ptr;
}
