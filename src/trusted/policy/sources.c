#include <fnmatch.h>
#include <strings.h>

#include "base/path.h"
#include "base/url/host.h"
#include "base/url/url.h"
#include "core/pin/source.h"
#include "trusted/policy/rules.h"

/* What follows `prefix`, or NULL. */
static const char *after(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

struct url_rule {
    bool secure;
    struct str authority; /* "*", or what host_rule_parse() takes */
    const char *path;
};

/* A rule may leave out its "url:". */
static bool url_rule_split(const char *text, struct url_rule *out)
{
    text = after(text, "url:") ? after(text, "url:") : text;
    out->secure = after(text, "https://");
    const char *rest = after(text, out->secure ? "https://" : "http://");
    if (!rest)
        return false;
    out->path = text + url_front(str_of(text)).len;
    out->authority = (struct str){ rest, (size_t)(out->path - rest) };
    return true;
}

static bool url_rule_host(const struct url_rule *rule, struct host_rule *out)
{
    struct error ignored;
    if (host_rule_parse(rule->authority, out, &ignored) < 0 || out->form == HOST_ANY)
        return false;
    if (!rule->secure && (str_ends(rule->authority, "]") || !str_find(rule->authority, STR(":"))))
        out->port = 80;
    return true;
}

/* By the parser that the transport uses, so that both mean one host. */
bool pinned_url_host(const char *url, struct host_rule *out)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct error ignored;
    struct url parsed;
    struct url_rule parts;
    return url_parse_pinned(&scratch, url, &parsed, &ignored) == 0 &&
           url_rule_split(parsed.origin, &parts) && url_rule_host(&parts, out);
}

/* Whether a variable, or a server's way of reading it, could take the path somewhere else. */
static bool may_wander(const char *path)
{
    for (const char *const *trick = WORDS("/..", "${", "\\", "%2e", "%2f", "%5c"); *trick; trick++)
        if (strcasestr(path, *trick))
            return true;
    return false;
}

/* A folder may be written with "/" or a star after it. */
static const char *folder_of(struct arena *arena, struct str path)
{
    path.len -= str_ends(path, "/*");
    path.len -= path.len > 1 && str_ends(path, "/");
    return str_dup(arena, path);
}

static bool url_allows(struct arena *arena, const struct url_rule *rule, const char *url)
{
    struct host_rule wide;
    struct host_rule narrow;
    if (!after(url, rule->secure ? "https://" : "http://"))
        return false;
    if (!str_is(rule->authority, "*") &&
        !(url_rule_host(rule, &wide) && pinned_url_host(url, &narrow) &&
          host_rule_covers(&wide, &narrow)))
        return false;
    const char *folder = folder_of(arena, str_of(rule->path));
    const char *rest = url + url_front(str_of(url)).len;
    const char *path = str_dup(arena, (struct str){ rest, strcspn(rest, "?#") });
    return strlen(folder) <= 1 || (!may_wander(path) && path_below(path, folder));
}

static int check_url(struct arena *arena, const struct url_rule *rule, struct error *err)
{
    struct host_rule host;
    if (!str_is(rule->authority, "*") && !url_rule_host(rule, &host))
        return error_set(err, "a URL's host is a name, *.NAME, an address or *");
    if (strpbrk(folder_of(arena, str_of(rule->path)), "?#*"))
        return error_set(
            err, "a URL allows all that is below its path, and has no query, nor a * there");
    return 0;
}

int source_rule_check(const char *rule, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct url_rule url;
    const char *value;
    if (url_rule_split(rule, &url))
        return check_url(&scratch, &url, err);
    if ((value = after(rule, "path:"))) {
        value = folder_of(&scratch, str_of(value));
        return strchr(value, '*')
                   ? error_set(err, "a path allows all that is below it, and has no *")
                   : portable_check_path(value, err);
    }
    if ((value = after(rule, "npm:")) || (value = after(rule, "pypi:")))
        return *value && str_only(str_of(value + (*value == '@')), ALPHANUMERIC "._-/*")
                   ? 0
                   : error_set(err, "a package is a name, in which * is any text, with no version");
    if ((value = after(rule, "command:")) && *value)
        return 0;
    return error_set(err, "a source is npm:NAME, pypi:NAME, path:FOLDER, command:LINE or a URL");
}

const char *rule_real_path(struct arena *arena, const struct subject *subject, const char *path)
{
    struct error ignored;
    const char *resolved;
    if (portable_expand(arena, &subject->machine, path, &path, &ignored) < 0 || path[0] != '/')
        return NULL;
    return path_resolve_partly(arena, path, &resolved, &ignored) == 0 ? resolved
                                                                      : path_tidy(arena, path);
}

static bool path_allows(struct arena *arena, const struct subject *subject, const char *rule,
                        const char *path)
{
    struct error ignored;
    const char *folder = rule_real_path(arena, subject, folder_of(arena, str_of(rule)));
    const char *real =
        portable_check_path(path, &ignored) < 0 ? NULL : rule_real_path(arena, subject, path);
    return folder && real && path_below(real, folder);
}

bool source_rule_allows(const struct subject *subject, const char *rule, const char *source)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct url_rule url;
    const char *pattern;
    const char *value;
    if (url_rule_split(rule, &url))
        return (value = after(source, "url:")) && url_allows(&scratch, &url, value);
    if ((pattern = after(rule, "path:")))
        return (value = after(source, "path:")) && path_allows(&scratch, subject, pattern, value);
    if ((pattern = after(rule, "pypi:")))
        return (value = after(source, "pypi:")) &&
               fnmatch(requirement_package(&scratch, SOURCE_PYPI, pattern), value, FNM_NOESCAPE) ==
                   0;
    const char *kind = after(rule, "npm:") ? "npm:" : "command:";
    return (pattern = after(rule, kind)) && (value = after(source, kind)) &&
           fnmatch(pattern, value, FNM_NOESCAPE) == 0;
}

static void add_package(struct arena *arena, enum source_kind registry, const char *name,
                        struct strv *out)
{
    strv_add_once(arena, out,
                  str_format(arena, "%s:%s", source_kind_name(registry),
                             requirement_package(arena, registry, name)));
}

static void add_packages(struct arena *arena, const struct skill *skill, struct strv *out)
{
    for (enum runtime kind = 0; kind < RUNTIMES; kind++) {
        struct strv wanted = skill_wants(arena, skill, kind);
        EACH(text, skill->packages[kind].wanted)
            strv_add_once(arena, &wanted, *text);
        EACH(text, wanted) {
            struct error ignored;
            const char *name;
            /* One that is no package is never installed. */
            if (requirement_name(arena, kind, *text, &name, &ignored) == 0)
                add_package(arena, runtime_registry(kind), name, out);
        }
    }
}

static bool is_pinned_code(const struct pin *pin, const char *word)
{
    struct error ignored;
    EACH(root, pin->code.roots)
        if (path_below(word, root->path) && portable_check_path(word, &ignored) == 0)
            return true;
    return false;
}

static bool is_the_machines(const char *program)
{
    return !strchr(program, '$') && path_is_plain(program) &&
           (!strchr(program, '/') || path_below(program, "/usr") || path_below(program, "/bin"));
}

/* Pinned code vouches only for a command that plainly runs it: `node DIR/server.js`, and not
 * `sh -c TEXT` with a folder beside it. */
static void add_command(struct arena *arena, const struct pin *pin, struct strv *out)
{
    const struct strv *words = &pin->source.command;
    bool has_packages = source_has_packages(&pin->source);
    EACH(requirement, pin->source.runner.requirements)
        add_package(arena, pin->source.kind, requirement->name, out);
    if (!has_packages && is_pinned_code(pin, words->at[0]))
        return;
    if (!has_packages && (words->len < 2 || !is_pinned_code(pin, words->at[1])))
        strv_add(arena, out, str_format(arena, "command:%s", strv_join(arena, words, " ")));
    else if (!is_the_machines(words->at[0]))
        strv_add(arena, out, str_format(arena, "path:%s", words->at[0]));
}

struct strv sources_of(struct arena *arena, const struct pin *pin)
{
    struct strv sources = { 0 };
    if (pin->source.url)
        strv_add(arena, &sources, str_format(arena, "url:%s", pin->source.url));
    EACH(root, pin->code.roots)
        strv_add(arena, &sources, str_format(arena, "path:%s", root->path));
    if (pin->source.command.len)
        add_command(arena, pin, &sources);
    if (pin->kind == SUBJECT_SKILL)
        add_packages(arena, &pin->skill, &sources);
    return sources;
}
