#include "core/source/package.h"

#define NODE_MODULES "node_modules/"

const char *package_kind_name(enum package_kind kind)
{
    static const char *const names[PACKAGE_KINDS] = { "npm", "pypi", "git", "image" };
    return names[kind];
}

const char *package_text(struct arena *arena, const struct package *package)
{
    return str_format(arena, "%s:%s%s%s", package_kind_name(package->kind), package->name,
                      *package->version ? "@" : "", package->version);
}

static enum package_kind kind_of(enum source_kind registry)
{
    if (registry == SOURCE_IMAGE)
        return PACKAGE_IMAGE;
    return registry == SOURCE_NPM ? PACKAGE_NPM : PACKAGE_PYPI;
}

/* npm's key is a path, which ends in the name. An alias has the real name as a member. */
static struct str npm_name(const struct json *entry)
{
    struct str name = json_string(json_get(entry, "name"));
    if (name.len)
        return name;
    name = str_from(entry->key, strlen(NODE_MODULES));
    for (const char *inner; (inner = str_find(name, STR("/" NODE_MODULES)));)
        name = str_from(name, (size_t)(inner - name.ptr) + strlen("/" NODE_MODULES));
    return name;
}

static struct package read_entry(struct arena *arena, const struct pin *holder,
                                 enum source_kind registry, const struct json *entry)
{
    const struct json *integrity = json_get(entry, "integrity");
    struct str name = registry == SOURCE_NPM ? npm_name(entry) : str_until(entry->key, "@");
    struct package package = {
        .kind = kind_of(registry),
        .name = requirement_package(arena, registry, str_dup(arena, name)),
        .version = str_dup(arena, json_string(json_get(entry, "version"))),
        .is_built = registry == SOURCE_PYPI && json_is_true(json_get(entry, "built")),
        .holder = holder,
        .entry = entry,
    };
    for (struct str rest = json_string(integrity), hash; str_next(&rest, ' ', &hash);)
        strv_add(arena, &package.integrity, str_dup(arena, hash));
    JSON_EACH(hash, integrity)
        strv_add(arena, &package.integrity, str_dup(arena, json_string(hash)));
    return package;
}

/* `asked` has the lock's keys for the packages that were asked for. */
static void add_frozen(struct arena *arena, const struct pin *holder, enum source_kind registry,
                       const struct frozen *frozen, const struct strv *asked, package_list *out)
{
    JSON_EACH(entry, frozen->packages) {
        struct package package = read_entry(arena, holder, registry, entry);
        package.is_asked =
            strv_has(asked, registry == SOURCE_NPM ? str_dup(arena, entry->key) : package.name);
        VEC_ADD(arena, out, package);
    }
}

static bool own_repository(const struct pin *pin, struct package *out)
{
    const struct repository *repository = &pin->source.origin.repository;
    const char *commit = pin->source.origin.commit;
    if (!repository->url) {
        repository = source_repository(&pin->source);
        commit = pin->code.frozen.revision.commit;
    }
    if (!repository)
        return false;
    *out = (struct package){ PACKAGE_GIT,      repository->url,  str_of(commit).ptr,
                             repository->path, .is_asked = true, .holder = pin };
    return true;
}

static void add_scripts_packages(struct arena *arena, const struct pin *pin, enum runtime runtime,
                                 package_list *out)
{
    const struct packages *packages = &pin->skill.packages[runtime];
    enum source_kind registry = runtime_registry(runtime);
    struct strv asked = { 0 };
    EACH(text, packages->wanted) {
        struct error ignored;
        const char *name;
        if (requirement_name(arena, runtime, *text, &name, &ignored) == 0)
            strv_add(arena, &asked, requirement_lock_key(arena, registry, name));
    }
    add_frozen(arena, pin, registry, &packages->frozen, &asked, out);
}

static void add_packages(struct arena *arena, const struct pin *pin, package_list *out)
{
    const struct source *source = &pin->source;
    struct package repository;
    struct strv asked = { 0 };
    if (own_repository(pin, &repository))
        VEC_ADD(arena, out, repository);
    if (source_has_packages(source)) {
        EACH(requirement, source->runner.requirements)
            strv_add(arena, &asked, requirement_lock_key(arena, source->kind, requirement->name));
        add_frozen(arena, pin, source->kind, &pin->code.frozen, &asked, out);
    }
    for (enum runtime runtime = 0; runtime < RUNTIMES; runtime++)
        add_scripts_packages(arena, pin, runtime, out);
    EACH(server, pin->plugin.servers)
        add_packages(arena, *server, out);
}

package_list pin_packages(struct arena *arena, const struct pin *pin)
{
    package_list packages = { 0 };
    add_packages(arena, pin, &packages);
    return packages;
}

bool pin_own_package(struct arena *arena, const struct pin *pin, struct package *out)
{
    const struct source *source = &pin->source;
    if (own_repository(pin, out))
        return true;
    const char *name = source_package(arena, source);
    if (!name)
        return false;
    const struct json *entry =
        json_get(pin->code.frozen.packages, requirement_lock_key(arena, source->kind, name));
    if (entry)
        *out = read_entry(arena, pin, source->kind, entry);
    else
        *out = (struct package){ kind_of(source->kind), name, "", .holder = pin };
    out->is_asked = true;
    return true;
}
