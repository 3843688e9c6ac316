#include "trusted/source/freeze.h"

#include "base/file.h"
#include "base/path.h"
#include "trusted/launch/program.h"

const char *freezing_path(const struct freezing *f, const char *name)
{
    return path_join(f->arena, f->installer.folder, name);
}

int freezing_check_tree(const struct freezing *f, const char *name, struct error *err)
{
    const char *real;
    if (path_resolve(f->arena, freezing_path(f, name), &real, err) < 0)
        return -1;
    return strcmp(real, freezing_path(f, name)) == 0
               ? 0
               : error_refuse(err, "the install has put a link in the place of %s", name);
}

struct str frozen_version(struct arena *arena, const struct frozen *frozen, const char *name)
{
    const char *key = frozen->python ? requirement_package(arena, REGISTRY_PYPI, name)
                                     : str_format(arena, "node_modules/%s", name);
    return json_string(json_get(json_get(frozen->packages, key), "version"));
}

/* npm is beside npx, and uv beside uvx. */
static int find_tool(struct freezing *f, const struct pin *pin, struct error *err)
{
    const struct subject *subject = f->launch->subject;
    const char *name = f->runner.registry == REGISTRY_NPM ? "npm" : "uv";
    const char *word;
    if (portable_expand(f->arena, &subject->machine, pin->command.at[0], &word, err) < 0)
        return -1;
    word = strchr(word, '/') ? path_join(f->arena, path_parent(f->arena, word), name) : name;
    return program_find(f->arena, subject, word, &f->tool, err);
}

int freezing_install(struct freezing *f, struct pin *pin, struct error *err)
{
    AUTO_WORKPLACE struct workplace work = WORKPLACE_NONE;
    const struct places *places = f->launch->subject->places;
    f->frozen = pin->code.frozen;
    if (find_tool(f, pin, err) < 0 || workplace_make(f->arena, places, &work, err) < 0)
        return -1;
    f->installer =
        (struct installer){ .folder = work.path, .may_go_unconfined = pin->settings.no_sandbox };
    egress_use_user_proxy(&f->installer.egress);
    if (dir_make(freezing_path(f, "tree"), 0700, err) < 0 ||
        (f->runner.registry == REGISTRY_NPM ? npm_freeze : pypi_freeze)(f, err) < 0)
        return -1;
    if (freezing_check_tree(f, "tree", err) < 0 ||
        store_import(places, &f->launch->limits, freezing_path(f, "tree"), &f->frozen.tree, err) <
            0)
        return -1;
    pin->code.frozen = f->frozen;
    return 0;
}

int freeze_restore(struct arena *arena, const struct launch *launch, struct pin *pin,
                   struct error *err)
{
    struct freezing f = { .arena = arena, .launch = launch };
    return runner_parse(arena, &pin->command, &f.runner, err) < 0 ? -1
                                                                  : freezing_install(&f, pin, err);
}

int freeze_resolve(struct arena *arena, const struct launch *launch, struct pin *pin,
                   const char *version, struct error *err)
{
    struct freezing f = { .arena = arena, .launch = launch };
    struct digest before = pin->code.frozen.tree;
    if (runner_parse(arena, &pin->command, &f.runner, err) < 0)
        return -1;
    const struct requirement *own = f.runner.requirements.at;
    if (!own)
        return error_set(err, "--update is for a pin of an npx or uvx command");
    if (version &&
        (!str_only(str_of(version), ALPHANUMERIC ".+-") || version[0] == '.' || version[0] == '-'))
        return error_set(err, "--update takes a version or a tag, such as --update=1.2.3");
    version = str_is(str_of(version), "latest") ? "" : version;
    EACH(requirement, f.runner.requirements)
        strv_add(arena, &f.requirements,
                 requirement_text(arena, f.runner.registry, requirement,
                                  requirement == own ? version : NULL));
    if (freezing_install(&f, pin, err) < 0)
        return -1;
    /* A command that names a version must not go on naming the old one. */
    if (version && *own->version && !digest_match(&before, &pin->code.frozen.tree)) {
        const char *now = str_dup(arena, frozen_version(arena, &pin->code.frozen, own->name));
        pin->command.at[own->word] = str_format(
            arena, "%s%s", own->flag, requirement_text(arena, f.runner.registry, own, now));
    }
    return 0;
}
