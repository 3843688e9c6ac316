#include "app/clients/plan.h"
#include "base/file.h"
#include "base/path.h"
#include "base/url/host.h"
#include "trusted/launch/subject.h"
#include "trusted/sandbox/view.h"
#include "trusted/source/command.h"
#include "trusted/source/infer.h"
#include "trusted/source/url.h"

struct drafting {
    struct arena *arena;
    const struct subject *subject;
    const struct plan *plan;
    struct pin *pin;
};

static const struct {
    const char *scheme;
    uint16_t port;
} ports[] = {
    { "https", 443 },   { "http", 80 },       { "wss", 443 },         { "ws", 80 },
    { "mysql", 3306 },  { "postgres", 5432 }, { "postgresql", 5432 }, { "redis", 6379 },
    { "rediss", 6379 }, { "mongodb", 27017 }, { "bolt", 7687 },       { "neo4j", 7687 },
};

static bool mentions(const char *name, const char *const *parts)
{
    while (*parts && !strcasestr(name, *parts))
        parts++;
    return *parts;
}

static const char *portable(const struct drafting *d, const char *path)
{
    return portable_path(d->arena, &d->subject->machine, path);
}

/* What cannot be granted is left out, and the review shows what is. */
static void propose(const struct drafting *d, enum grant_kind kind, const char *value)
{
    struct error ignored;
    if (kind != GRANT_NET &&
        (view_is_system(value) || path_below(d->subject->places->home, value) ||
         subject_check_path(d->subject->places, value, &ignored) < 0))
        return;
    if (grants_add(d->arena, &d->pin->grants, kind, kind == GRANT_NET ? value : portable(d, value),
                   &ignored) < 0)
        return;
}

static void propose_host(const struct drafting *d, const char *text)
{
    const char *marker = strstr(text, "://");
    if (!marker)
        return;
    const char *start = marker;
    while (start > text && strchr(LOWER_CASE DIGITS, start[-1]))
        start--;
    struct str host = { marker + 3, strcspn(marker + 3, "/?# ") };
    const char *at = memrchr(host.ptr, '@', host.len);
    host = at ? str_from(host, (size_t)(at + 1 - host.ptr)) : host;
    for (size_t i = 0; i < COUNT_OF(ports); i++) {
        struct authority found;
        if (!str_is((struct str){ start, (size_t)(marker - start) }, ports[i].scheme))
            continue;
        /* A URL may propose one host, and never a wildcard. */
        if (str_only(host, ALPHANUMERIC ".-:[]") &&
            authority_parse(host, ports[i].port, &found) == AUTHORITY_OK &&
            !str_is(found.host, "any"))
            propose(d, GRANT_NET,
                    str_format(d->arena, found.bracketed ? "[%.*s]:%u" : "%.*s:%u",
                               STR_ARG(found.host), found.port));
    }
}

/* A folder is where a server works and a file holds its settings, unless the name says otherwise.
 * A database, and a file that is yet to be made, need their folder. */
static void propose_path(const struct drafting *d, const char *name, const char *path)
{
    struct error ignored;
    bool is_data = mentions(name, WORDS("MEMORY", "DB", "DATABASE", "SQLITE", "STOR", "LOG_"));
    if (path_resolve_partly(d->arena, path, &path, &ignored) < 0)
        return;
    const char *folder = path_parent(d->arena, path);
    if (file_is_dir(path))
        propose(d, mentions(name, WORDS("_HOME", "CONFIG", "CERT")) ? GRANT_READ : GRANT_WRITE,
                path);
    else if (is_data && file_is_dir(folder) && !path_below(d->subject->places->home, folder))
        propose(d, GRANT_WRITE, folder);
    else if (file_is_regular(path))
        propose(d, is_data ? GRANT_WRITE : GRANT_READ, path);
}

static void add_code(const struct drafting *d, const char *path)
{
    struct error ignored;
    if (path_resolve(d->arena, path, &path, &ignored) == 0 && !view_is_system(path) &&
        infer_check_root(d->subject, path, &ignored) == 0)
        code_add_root(d->arena, &d->pin->code, portable(d, path));
}

/* For a list of folders that modules are loaded from. Each is anchored, and is pinned as code. */
static const char *module_folders(const struct drafting *d, const char *value)
{
    struct strv folders = { 0 };
    for (struct str rest = str_of(value), part; str_next(&rest, ':', &part);) {
        const char *path = str_dup(d->arena, part);
        path = path_tidy(d->arena, path_from(d->arena, d->plan->cwd, path));
        add_code(d, path);
        /* ~ is expanded only at the start, and a variable that loads code may not use ${HOME}. */
        strv_add(d->arena, &folders,
                 folders.len && *portable(d, path) == '~' ? path : portable(d, path));
    }
    return strv_join(d->arena, &folders, ":");
}

static int grant_variable(const struct drafting *d, const struct variable *variable, bool reach,
                          struct error *err)
{
    const char *name = variable->name;
    const char *value = variable->value ? variable->value : "";
    const char *fixed = NULL;
    bool overrides = variable_overrides_gate(variable, d->subject->places->home);
    bool is_relative = variable->is_literal && !d->plan->follows_caller &&
                       (str_starts(str_of(value), "./") || str_starts(str_of(value), "../"));
    if (!overrides && str_among(str_of(name), WORDS("PATH", "HOME")))
        return 0; /* the sandbox has its own */
    if (is_loader_variable(str_of(name)) && !variable->is_literal)
        return error_set(err, "%s can load code, so its entry must give its value outright", name);
    if (str_among(str_of(name), WORDS("PYTHONPATH", "NODE_PATH")))
        return grants_add(d->arena, &d->pin->grants, GRANT_ENV,
                          str_format(d->arena, "%s=%s", name, module_folders(d, value)), err);
    if (is_relative)
        value = path_tidy(d->arena, path_join(d->arena, d->plan->cwd, value));
    if (overrides || is_relative || is_loader_variable(str_of(name)))
        fixed = *value == '/' ? portable(d, value) : value;
    if (reach && *value == '/' && !is_loader_variable(str_of(name)))
        propose_path(d, name, value);
    if (reach && !strcasestr(name, "proxy"))
        propose_host(d, value);
    if (grants_add(d->arena, &d->pin->grants, GRANT_ENV,
                   fixed ? str_format(d->arena, "%s=%s", name, fixed) : name, err) < 0)
        return error_prefix(err, "%s", name);
    return 0;
}

static int draft_command(const struct drafting *d, bool reach, struct error *err)
{
    const struct strv *words = &d->plan->command;
    if (source_set_command(d->arena, d->subject, words, d->pin, err) < 0)
        return -1;
    for (size_t i = 1; i < words->len; i++) {
        const char *value = strchr(words->at[i], '=');
        value = value && words->at[i][0] == '-' ? value + 1 : words->at[i];
        if (d->plan->follows_caller && path_below(value, "."))
            d->pin->source.command.at[i] = words->at[i];
        if (reach)
            propose_host(d, words->at[i]);
    }
    if (reach && d->plan->follows_caller)
        return grants_add(d->arena, &d->pin->grants, GRANT_WRITE, CALLER_FOLDER, err);
    return 0;
}

int draft_from_plan(struct arena *arena, const struct subject *subject, const struct plan *plan,
                    bool reach, struct pin *pin, struct error *err)
{
    struct drafting d = { arena, subject, plan, pin };
    if (plan->url) {
        EACH(header, plan->headers)
            if (source_set_header(arena, *header, pin, err) < 0)
                return -1;
        return source_set_url(arena, subject, plan->url, pin, err);
    }
    EACH(variable, plan->variables)
        if (variable->for_server && grant_variable(&d, variable, reach, err) < 0)
            return -1;
    return draft_command(&d, reach, err);
}

void draft_start_folder(struct arena *arena, const struct subject *subject, const struct plan *plan,
                        struct pin *pin)
{
    struct drafting d = { arena, subject, plan, pin };
    const char *folder = portable(&d, plan->cwd);
    bool is_code = code_holds(&pin->code, folder);
    if (plan->has_cwd && !is_code && !grants_cover(&pin->grants, GRANT_READ, folder))
        propose(&d, GRANT_READ, plan->cwd);
    if (plan->has_cwd && !plan->follows_caller && !pin->source.cwd &&
        (is_code || grants_cover(&pin->grants, GRANT_READ, folder)))
        pin->source.cwd = folder;
}

bool draft_is_met(const struct pin *draft, const struct pin *pin)
{
    if (pin->kind == SUBJECT_SKILL || !strv_equal(&draft->source.command, &pin->source.command) ||
        !str_is(str_of(draft->source.url), pin->source.url) ||
        !strv_equal(&draft->source.headers, &pin->source.headers))
        return false;
    EACH_GRANT(grant, draft->grants)
        if ((grant->kind == GRANT_ENV || !pin->settings.no_sandbox) &&
            !grants_cover(&pin->grants, grant->kind, grant->text))
            return false;
    return true;
}
