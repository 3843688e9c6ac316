#include "state/policy.h"

#include "base/file.h"
#include "base/path.h"
#include "model/pin.h"

#define POLICY_FORMAT 1
#define SYSTEM_POLICY "/etc/pinlatch/policy.json"

/* A list that a file leaves out is not limited by it. An empty one allows nothing. */
struct policy_file {
    struct lint_allowlist examples;
    bool has_hosts, has_shapes;
};

/* A misspelled member would otherwise set nothing, in silence. */
static int check_members(const struct json *object, const char *what, const char *const *known,
                         struct error *err)
{
    if (!json_is(object, JSON_OBJECT))
        return error_set(err, "%s is not an object", what);
    JSON_EACH(member, object)
        if (!str_among(member->key, known))
            return error_set(err, "%s has the unknown member `%.*s`", what, STR_ARG(member->key));
    return 0;
}

static int parse(struct arena *arena, const struct json *document, struct policy_file *out,
                 struct error *err)
{
    const struct json *examples = json_get(document, "examples");
    if (format_check(document, POLICY_FORMAT, err) < 0 ||
        check_members(document, "it", WORDS("format", "examples"), err) < 0 ||
        (examples && check_members(examples, "`examples`", WORDS("hosts", "shapes"), err) < 0))
        return -1;
    out->has_hosts = json_get(examples, "hosts") != NULL;
    out->has_shapes = json_get(examples, "shapes") != NULL;
    if ((out->has_hosts &&
         json_get_list(arena, examples, "hosts", &out->examples.hosts, err) < 0) ||
        (out->has_shapes &&
         json_get_list(arena, examples, "shapes", &out->examples.shapes, err) < 0))
        return -1;
    return lint_allowlist_check(&out->examples, err);
}

static int read_file(struct arena *arena, const char *path, struct policy_file *out,
                     struct error *err)
{
    struct json *document;
    *out = (struct policy_file){ 0 };
    if (!file_exists(path))
        return 0;
    if (json_read_file(arena, path, &document, err) < 0)
        return -1;
    return parse(arena, document, out, err) < 0 ? error_prefix(err, "the policy %s", path) : 0;
}

static bool has_host(const struct strv *hosts, const char *host)
{
    return lint_host_is_among(hosts, str_of(host));
}

static struct strv narrow(struct arena *arena, const struct strv *system, const struct strv *user,
                          bool (*covers)(const struct strv *, const char *))
{
    struct strv both = { 0 };
    EACH(entry, *user)
        if (covers(system, *entry))
            strv_add_once(arena, &both, *entry);
    EACH(entry, *system)
        if (covers(user, *entry))
            strv_add_once(arena, &both, *entry);
    return both;
}

int policy_read(struct arena *arena, const struct places *places, struct policy *out,
                struct error *err)
{
    return policy_read_files(arena, SYSTEM_POLICY,
                             path_join(arena, path_parent(arena, places->user_pins), "policy.json"),
                             out, err);
}

int policy_read_files(struct arena *arena, const char *system_path, const char *user_path,
                      struct policy *out, struct error *err)
{
    struct policy_file system;
    struct policy_file user;
    if (read_file(arena, system_path, &system, err) < 0 ||
        read_file(arena, user_path, &user, err) < 0)
        return -1;
    struct lint_allowlist *allowed = &out->examples;
    allowed->hosts = system.has_hosts ? system.examples.hosts : user.examples.hosts;
    allowed->shapes = system.has_shapes ? system.examples.shapes : user.examples.shapes;
    if (system.has_hosts && user.has_hosts)
        allowed->hosts = narrow(arena, &system.examples.hosts, &user.examples.hosts, has_host);
    if (system.has_shapes && user.has_shapes)
        allowed->shapes = narrow(arena, &system.examples.shapes, &user.examples.shapes, strv_has);
    return 0;
}
