#include <fnmatch.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/url/host.h"
#include "trusted/policy/rules.h"

static bool has_no_sandbox(const struct pin *pin)
{
    return pin->settings.no_sandbox;
}

static bool is_dev(const struct pin *pin)
{
    return pin->settings.dev_until;
}

static bool has_waivers(const struct pin *pin)
{
    return pin->settings.waived.len;
}

static bool reuses_listings(const struct pin *pin)
{
    return pin->settings.recheck;
}

static bool runs_install_scripts(const struct pin *pin)
{
    return pin->code.frozen.scripts || pin->skill.packages[RUNTIME_PYTHON].frozen.scripts ||
           pin->skill.packages[RUNTIME_NODE].frozen.scripts;
}

static const struct setting {
    const char *rule;
    bool (*has)(const struct pin *pin);
    bool if_local;
    const char *what;
} settings[] = {
    { "no-sandbox", has_no_sandbox, false, "it has no sandbox; give it one with --sandbox" },
    { "dev", is_dev, false, "it is under --dev; approve it without that" },
    { "waive", has_waivers, false, "it has a waived finding; mend or withhold what was found" },
    { "recheck", reuses_listings, false, "it reuses listings; stop that with --recheck 0" },
    { "install-scripts", runs_install_scripts, false,
      "its packages run install scripts; pin it without --install-scripts" },
    { "local", NULL, true, "it is approved for this machine only; approve it with --shared" },
    /* Nobody can sign what is not in the file. Acceptance judges the rest. */
    { "unsigned", NULL, true,
      "an approval for one machine has no signature; approve it with --shared" },
};

static const struct setting *setting_named(const char *rule)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (strcmp(rule, settings[i].rule) == 0)
            return &settings[i];
    return NULL;
}

struct rule {
    enum grant_kind kind;
    const char *value; /* NULL for all of the kind */
};

static bool rule_parse(struct arena *arena, const char *text, struct rule *out)
{
    size_t len = strcspn(text, ":");
    if (!grant_kind_parse((struct str){ text, len }, &out->kind))
        return false;
    struct str value = str_from(str_of(text), len + 1);
    if (out->kind == GRANT_READ || out->kind == GRANT_WRITE)
        value.len -= value.len > 1 && str_ends(value, "/");
    out->value = text[len] ? str_dup(arena, value) : NULL;
    return true;
}

int forbid_rule_check(const char *text, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct host_rule host;
    struct rule rule;
    if (setting_named(text))
        return 0;
    if (!rule_parse(&scratch, text, &rule))
        return error_set(err,
                         "what can be forbidden is read, write, net, env or method, each with "
                         "an optional :VALUE, and exec, sampling, no-sandbox, install-scripts, "
                         "waive, recheck, dev, local or unsigned");
    if (!rule.value)
        return 0;
    struct str value = str_of(rule.value);
    switch (rule.kind) {
    case GRANT_READ:
    case GRANT_WRITE:
        return strchr(rule.value, '*')
                   ? error_set(err, "a path stands for all that is below it, and has no *")
                   : portable_check_path(rule.value, err);
    case GRANT_NET:
        return host_rule_parse(value, &host, err);
    case GRANT_ENV:
    case GRANT_METHOD:
        return value.len && str_only(value, rule.kind == GRANT_ENV ? ALPHANUMERIC "_*"
                                                                   : ALPHANUMERIC "/._-$:*")
                   ? 0
                   : error_set(err, "its value is a name, in which * is any text");
    default:
        return error_set(err, "%s takes no value", grant_kind_name(rule.kind));
    }
}

static bool paths_meet(struct arena *arena, const struct subject *subject, const char *forbidden,
                       const char *granted)
{
    const struct places *places = subject->places;
    bool is_callers = strcmp(granted, CALLER_FOLDER) == 0;
    if (is_callers && path_below(places->home, places->cwd))
        return false; /* it is not given a whole home */
    const char *a = rule_real_path(arena, subject, forbidden);
    const char *b = is_callers ? places->cwd : rule_real_path(arena, subject, granted);
    return a && b && (path_below(a, b) || path_below(b, a));
}

/* A rule with no port is for every port. `net:any` forbids that grant, and not each host. */
static bool hosts_meet(const char *forbidden, const char *granted)
{
    struct host_rule rule;
    struct host_rule grant;
    struct error ignored;
    if (host_rule_parse(str_of(forbidden), &rule, &ignored) < 0 ||
        host_rule_parse(str_of(granted), &grant, &ignored) < 0)
        return true;
    if (str_ends(str_of(forbidden), "]") || !strchr(forbidden, ':'))
        rule.port = grant.port;
    return host_rule_covers(&grant, &rule) ||
           (rule.form != HOST_ANY && host_rule_covers(&rule, &grant));
}

static bool meets(struct arena *arena, const struct subject *subject, const struct rule *rule,
                  const char *value)
{
    if (!rule->value)
        return true;
    if (rule->kind == GRANT_READ || rule->kind == GRANT_WRITE)
        return paths_meet(arena, subject, rule->value, value);
    if (rule->kind == GRANT_NET)
        return hosts_meet(rule->value, value);
    return fnmatch(rule->value, str_dup(arena, variable_name(value)), FNM_NOESCAPE) == 0;
}

static const char *find_grant(struct arena *arena, const struct subject *subject,
                              const struct rule *rule, const struct pin *pin, enum grant_kind kind)
{
    EACH(value, pin->grants.of[kind]) {
        if (!meets(arena, subject, rule, *value))
            continue;
        struct buf text = { .arena = arena };
        const char *label = grant_label(
            arena, kind, kind == GRANT_ENV ? str_dup(arena, variable_name(*value)) : *value);
        bool is_pinned = subject->pin_path && file_exists(subject->pin_path);
        buf_printf(&text, "it has the grant %s; leave that out with ", label);
        if (is_pinned)
            buf_printf(&text, "`pinlatch approve %s ", subject->name);
        buf_puts(&text, "--revoke ");
        text_shell_quote(&text, label);
        buf_puts(&text, is_pinned ? "`" : "");
        return buf_str(&text).ptr;
    }
    return NULL;
}

static const char *find_variable(struct arena *arena, const struct subject *subject,
                                 const struct rule *rule, const struct pin *pin)
{
    struct strv names = pin_variables(arena, pin);
    EACH(name, names)
        if (meets(arena, subject, rule, *name))
            return str_format(arena, "it is given ${%s}; pin it without that", *name);
    return NULL;
}

/* The ways to the same reach that are no grant. */
static const char *find_other_way(struct arena *arena, const struct subject *subject,
                                  const struct rule *rule, const struct pin *pin)
{
    if (pin->settings.no_sandbox && rule->kind <= GRANT_EXEC)
        return "it has no sandbox, and so can reach that; give it one with --sandbox";
    if (rule->kind == GRANT_ENV)
        return find_variable(arena, subject, rule, pin);
    if (rule->kind == GRANT_NET && rule->value && pin->source.url) {
        struct host_rule host;
        if (!pinned_url_host(pin->source.url, &host))
            return "its URL could be on any host; write the host in the usual way";
        if (hosts_meet(rule->value, host_rule_text(arena, &host)))
            return "its URL is on such a host; pin another server";
    }
    if (rule->kind == GRANT_READ && rule->value)
        EACH(root, pin->code.roots)
            if (meets(arena, subject, rule, root->path))
                return str_format(arena, "it can read its code, %s; name a narrower folder",
                                  root->path);
    return NULL;
}

const char *forbid_rule_finds(struct arena *arena, const struct subject *subject, const char *text,
                              const struct pin *pin, bool local)
{
    const struct setting *setting = setting_named(text);
    struct rule rule;
    if (setting)
        return (setting->if_local ? local : setting->has(pin)) ? setting->what : NULL;
    if (!rule_parse(arena, text, &rule))
        return "the rule is not understood";
    const char *found = find_grant(arena, subject, &rule, pin, rule.kind);
    if (!found && rule.kind == GRANT_READ)
        found = find_grant(arena, subject, &rule, pin, GRANT_WRITE);
    return found ? found : find_other_way(arena, subject, &rule, pin);
}
