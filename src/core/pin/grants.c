#include "core/pin/grants.h"

#include "base/path.h"
#include "base/text.h"
#include "base/url/host.h"
#include "core/pin/portable.h"

static const char *const kind_names[GRANT_KINDS] = {
    "read", "write", "net", "env", "exec", "sampling", "method",
};

static bool takes_value(enum grant_kind kind)
{
    return kind != GRANT_EXEC && kind != GRANT_SAMPLING;
}

const char *grant_kind_name(enum grant_kind kind)
{
    return kind_names[kind];
}

bool grant_kind_parse(struct str name, enum grant_kind *out)
{
    for (*out = 0; *out < GRANT_KINDS; (*out)++)
        if (str_is(name, kind_names[*out]))
            return true;
    return false;
}

const char *grant_label(struct arena *arena, enum grant_kind kind, const char *value)
{
    return *value ? str_format(arena, "%s:%s", kind_names[kind], value) : kind_names[kind];
}

struct str variable_name(const char *assignment)
{
    return (struct str){ assignment, strcspn(assignment, "=") };
}

bool is_loader_variable(struct str name)
{
    static const char *const names[] = {
        "NODE_OPTIONS",
        "NODE_PATH",
        "NODE_COMPILE_CACHE",
        "BUN_OPTIONS",
        "PYTHONPATH",
        "PYTHONHOME",
        "PYTHONSTARTUP",
        "PYTHONUSERBASE",
        "PYTHONWARNINGS",
        "PYTHONBREAKPOINT",
        "PYTHONPLATLIBDIR",
        "PYTHONPYCACHEPREFIX",
        "PERL5OPT",
        "PERL5LIB",
        "PERLLIB",
        "RUBYOPT",
        "RUBYLIB",
        "JAVA_TOOL_OPTIONS",
        "JDK_JAVA_OPTIONS",
        "_JAVA_OPTIONS",
        "CLASSPATH",
        "BASH_ENV",
        "ENV",
        "ZDOTDIR",
        "GCONV_PATH",
        "GLIBC_TUNABLES",
        "OPENSSL_CONF",
        "OPENSSL_MODULES",
        "OPENSSL_ENGINES",
        "DOTNET_STARTUP_HOOKS",
        "PHP_INI_SCAN_DIR",
        "PHPRC",
        "LUA_INIT",
        "LUA_PATH",
        "LUA_CPATH",
        "LD_PRELOAD",
        "LD_LIBRARY_PATH",
        "LD_AUDIT",
        NULL,
    };
    return str_among(name, names) || str_starts(name, "DYLD_") || str_starts(name, "BASH_FUNC_");
}

static int check_variable(struct arena *arena, const char *value, struct error *err)
{
    struct str name = variable_name(value);
    struct strv inputs = { 0 };
    portable_variables(arena, value, &inputs);
    if (!is_variable_name(name))
        return error_set(err, "a variable's name is made of letters, digits and _");
    if (is_loader_variable(name) && (!value[name.len] || inputs.len))
        return error_set(err,
                         "%.*s can load code that nobody approved, so it is never passed through; "
                         "fix its value with --env %.*s=VALUE",
                         STR_ARG(name), STR_ARG(name));
    return 0;
}

static int settle(struct arena *arena, enum grant_kind kind, const char **value, struct error *err)
{
    struct host_rule rule;
    if (!utf8_valid(str_of(*value)))
        return error_set(err, "a pin can hold only UTF-8 text");
    switch (kind) {
    case GRANT_READ:
    case GRANT_WRITE:
        return strcmp(*value, CALLER_FOLDER) == 0 ? 0 : portable_check_path(*value, err);
    case GRANT_NET:
        if (host_rule_parse(str_of(*value), &rule, err) < 0)
            return -1;
        *value = host_rule_text(arena, &rule);
        return 0;
    case GRANT_ENV:
        return check_variable(arena, *value, err);
    case GRANT_METHOD:
        if (!**value || !str_only(str_of(*value), ALPHANUMERIC "/._-$:"))
            return error_set(err, "a method's name is made of letters, digits and /._-$:");
        return 0;
    default:
        *value = "";
        return 0;
    }
}

int grants_add(struct arena *arena, struct grants *grants, enum grant_kind kind, const char *value,
               struct error *err)
{
    if (settle(arena, kind, &value, err) < 0)
        return -1;
    grants_revoke(arena, grants, kind, value);
    strv_add(arena, &grants->of[kind], value);
    strv_sort(&grants->of[kind]);
    return 0;
}

bool grants_revoke(struct arena *arena, struct grants *grants, enum grant_kind kind,
                   const char *value)
{
    struct strv *list = &grants->of[kind];
    struct host_rule rule;
    struct error ignored;
    if (!value) {
        bool had = list->len;
        *list = (struct strv){ 0 };
        return had;
    }
    if (kind == GRANT_NET && host_rule_parse(str_of(value), &rule, &ignored) == 0)
        value = host_rule_text(arena, &rule);
    if (kind == GRANT_ENV)
        EACH(granted, *list)
            if (str_equal(variable_name(*granted), variable_name(value)))
                return strv_remove(list, *granted);
    return strv_remove(list, value);
}

static bool paths_cover(const struct strv *paths, const char *path)
{
    EACH(granted, *paths)
        if (path_below(path, *granted))
            return true;
    return false;
}

static bool hosts_cover(const struct strv *hosts, const char *host)
{
    struct host_rule wide;
    struct host_rule narrow;
    struct error ignored;
    if (host_rule_parse(str_of(host), &narrow, &ignored) == 0)
        EACH(granted, *hosts)
            if (host_rule_parse(str_of(*granted), &wide, &ignored) == 0 &&
                host_rule_covers(&wide, &narrow))
                return true;
    return false;
}

bool grants_cover(const struct grants *grants, enum grant_kind kind, const char *value)
{
    if (kind == GRANT_READ)
        return paths_cover(&grants->of[GRANT_READ], value) ||
               paths_cover(&grants->of[GRANT_WRITE], value);
    if (kind == GRANT_NET)
        return hosts_cover(&grants->of[kind], value);
    /* A write inside another is not covered: naming .git is what makes it writable. */
    return strv_has(&grants->of[kind], value);
}

struct grants grants_copy(struct arena *arena, const struct grants *grants)
{
    struct grants copy;
    for (enum grant_kind kind = 0; kind < GRANT_KINDS; kind++)
        copy.of[kind] = strv_copy(arena, &grants->of[kind]);
    return copy;
}

void grants_write(struct json_writer *w, const char *key, const struct grants *grants)
{
    json_open(w, key, '{');
    for (enum grant_kind kind = 0; kind < GRANT_KINDS; kind++) {
        if (takes_value(kind))
            json_put_list(w, kind_names[kind], &grants->of[kind]);
        else
            json_put_bool(w, kind_names[kind], grants->of[kind].len);
    }
    json_close(w, '}');
}

static int read_kind(struct arena *arena, const struct json *member, enum grant_kind kind,
                     struct grants *out, struct error *err)
{
    if (member->type != (takes_value(kind) ? JSON_ARRAY : JSON_BOOL))
        return error_set(err, takes_value(kind) ? "it is not a list" : "it is not true or false");
    if (json_is_true(member))
        return grants_add(arena, out, kind, "", err);
    JSON_EACH(element, member) {
        const char *value = json_text(arena, element);
        if (!value)
            return error_set(err, "a value is not a string");
        if (grants_add(arena, out, kind, value, err) < 0)
            return -1;
    }
    return 0;
}

int grants_read(struct arena *arena, const struct json *object, struct grants *out,
                struct error *err)
{
    *out = (struct grants){ 0 };
    if (!json_is(object, JSON_OBJECT))
        return error_set(err, "`grants` is not an object");
    JSON_EACH(member, object) {
        enum grant_kind kind;
        if (!grant_kind_parse(member->key, &kind))
            return error_set(err, "`grants` has a kind that this version does not know");
        if (read_kind(arena, member, kind, out, err) < 0)
            return error_prefix(err, "grants.%s", kind_names[kind]);
    }
    return 0;
}
