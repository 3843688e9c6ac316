#include "trusted/source/freeze.h"

#include "base/file.h"
#include "base/path.h"
#include "core/source/container.h"
#include "core/source/version.h"
#include "trusted/evidence/events.h"
#include "trusted/launch/program.h"
#include "trusted/policy/policy.h"
#include "trusted/source/age.h"
#include "trusted/source/repository.h"
#include "trusted/state/builds.h"

const char *freezing_path(const struct freezing *f, const char *name)
{
    return path_join(f->arena, f->installer.folder, name);
}

int freezing_check_tree(const struct freezing *f, const char *name, struct error *err)
{
    const char *real;
    if (path_resolve(f->arena, freezing_path(f, name), &real, err) < 0)
        return -1;
    if (strcmp(real, freezing_path(f, name)) != 0)
        return error_refuse(err, "the install has put a link in the place of %s", name);
    return 0;
}

struct pin freezing_as_pin(const struct freezing *f)
{
    struct pin pin = f->pin ? *f->pin : (struct pin){ 0 };
    pin.source.kind = f->registry;
    pin.source.runner = f->runner;
    pin.code.frozen = f->frozen;
    if (!f->is_exact)
        pin.code.frozen.tree = (struct digest){ 0 };
    return pin;
}

static int refuse_revoked(const struct freezing *f, const struct pin *pin, struct error *err)
{
    /* A signer may well read how a revoked release differs from the next. */
    if (f->is_for_reading || revoked_check_code(f->launch->subject, pin, err) == 0)
        return 0;
    record_launch_refusal(f->launch->log, err);
    return -1;
}

int freezing_check_revoked(const struct freezing *f, struct error *err)
{
    struct pin pin = freezing_as_pin(f);
    return refuse_revoked(f, &pin, err);
}

/* A resolution can run code, of a repository or of a package with no wheel. So what is known before
 * it is checked before it: the pin's folders, its commit's files, and the versions that it names.
 */
static int check_before_resolving(const struct freezing *f, struct error *err)
{
    struct pin pin = freezing_as_pin(f);
    struct json_writer w = json_compact(f->arena);
    struct strv keys = { 0 };
    json_open(&w, NULL, '{');
    EACH(text, f->requirements) {
        struct package named;
        if (f->registry == SOURCE_IMAGE || !age_is_waived(f->arena, f->registry, *text, &named))
            continue;
        const char *key = requirement_lock_key(f->arena, f->registry, named.name);
        if (strv_has(&keys, key))
            continue;
        strv_add(f->arena, &keys, key);
        json_open(&w, key, '{');
        json_put_text(&w, "version", named.version);
        json_close(&w, '}');
    }
    json_close(&w, '}');
    pin.code.frozen.packages = json_reread(&w);
    return refuse_revoked(f, &pin, err);
}

/* How each kind of source is installed. One with no row has nothing to install. */
static const struct source_ops {
    const char *tool; /* the user's own, from beside the command's launcher or else from PATH */
    int (*freeze)(struct freezing *f, struct error *err);
    int (*newest)(struct freezing *f, const char **newest, struct error *err); /* or NULL */
} source_ops[SOURCE_KINDS] = {
    [SOURCE_IMAGE] = { "skopeo", image_freeze, image_newest },
    [SOURCE_NPM] = { "npm", npm_freeze, npm_newest },
    [SOURCE_PYPI] = { "uv", pypi_freeze, pypi_newest },
};

/* The tool gets the user's credentials, and is asked for its settings outside the sandbox, even for
 * a pin that nobody has approved. So it must not be one that came with a clone. */
static bool came_with_project(struct arena *arena, const struct subject *subject, const char *tool)
{
    const char *home = subject->machine.home;
    const char *folder;
    struct error ignored;
    if (path_resolve(arena, path_parent(arena, tool), &folder, &ignored) < 0)
        return true;
    const char *const tops[] = { subject->machine.workspace, subject->checkout };
    for (size_t i = 0; i < COUNT_OF(tops); i++)
        if (tops[i] && !path_below(home, tops[i]) &&
            (path_below(folder, tops[i]) || path_below(tool, tops[i])))
            return true;
    return false;
}

/* `runner` is the command's first word. */
static int find_tool(struct freezing *f, const char *runner, struct error *err)
{
    const struct subject *subject = f->launch->subject;
    const char *tool = source_ops[f->registry].tool;
    if (portable_expand(f->arena, &subject->machine, runner, &runner, err) < 0)
        return -1;
    const char *folder =
        path_parent(f->arena, path_from(f->arena, program_folder(subject), runner));
    const char *beside = path_join(f->arena, folder, tool);
    if (strchr(runner, '/') && file_exists(beside) && !came_with_project(f->arena, subject, beside))
        tool = beside;
    return program_find(f->arena, subject, tool, &f->tool, err);
}

/* Finds the user's tool, and makes the folder that it works in. */
static int set_up(struct freezing *f, const char *runner, bool no_sandbox, struct workplace *work,
                  struct error *err)
{
    struct policy policy;
    if (policy_read(f->arena, f->launch->subject->places, &policy, err) < 0)
        return -1;
    f->min_age = policy.min_age;
    if (find_tool(f, runner, err) < 0 ||
        workplace_make(f->arena, f->launch->subject->places, work, err) < 0)
        return -1;
    f->installer = (struct installer){ .folder = work->path, .may_go_unconfined = no_sandbox };
    egress_use_user_proxy(&f->installer.egress);
    return dir_make(freezing_path(f, "tree"), 0700, err);
}

/* Fetches the commit that the pin has or, for a new resolution, the one that its ref names now. */
static int check_out(struct freezing *f, struct error *err)
{
    const struct requirement *own = f->runner.requirements.at;
    struct revision *revision = &f->frozen.revision;
    if (f->requirements.len)
        *revision = (struct revision){ 0 };
    else if (!revision->commit != !(own && own->repository.url))
        return error_refuse(err, "its command and its packages do not agree; --update installs "
                                 "what the command names");
    if (!own || !own->repository.url)
        return 0;
    struct fetching how = { f->launch, own->repository, f->installer.may_go_unconfined };
    const char *path = own->repository.path;
    f->checkout = path ? path_join(f->arena, "checkout", path) : "checkout";
    return repository_fetch(f->arena, &how, freezing_path(f, "checkout"), revision, err);
}

/* Installs into the store, and on success replaces `*frozen`. */
static int install(struct freezing *f, const char *runner, bool no_sandbox, struct frozen *frozen,
                   struct error *err)
{
    AUTO_WORKPLACE struct workplace work = WORKPLACE_NONE;
    const struct subject *subject = f->launch->subject;
    f->frozen = *frozen;
    if (set_up(f, runner, no_sandbox, &work, err) < 0 || check_out(f, err) < 0)
        return -1;
    struct digest checked_out;
    if (f->is_for_reading && f->checkout &&
        store_import(subject->places, &f->launch->limits, freezing_path(f, f->checkout),
                     &checked_out, err) < 0)
        return -1;
    if ((f->is_exact ? freezing_check_revoked : check_before_resolving)(f, err) < 0)
        return -1;
    if (source_ops[f->registry].freeze(f, err) < 0)
        return -1;

    const char *tree = freezing_path(f, "tree");
    if (freezing_check_tree(f, "tree", err) < 0)
        return -1;
    if ((f->is_whole ? store_import_whole : store_import)(subject->places, &f->launch->limits, tree,
                                                          &f->frozen.tree, err) < 0)
        return -1;
    if (f->is_for_reading)
        return 0;
    if (f->frozen.python && pypi_compile(f, err) < 0)
        return -1;
    return build_settle(f->arena, subject, &f->frozen, f->is_exact, frozen, err);
}

/* With NULL for `requirements`, installs exactly the packages that the pin lists. */
static int install_server(struct arena *arena, const struct launch *launch, struct pin *pin,
                          const struct strv *requirements, struct error *err)
{
    struct freezing f = {
        arena, launch, pin->source.kind, pin->source.runner, .pin = pin, .is_exact = !requirements
    };
    if (requirements)
        f.requirements = *requirements;
    if (!source_has_packages(&pin->source))
        return error_refuse(err, "its command and its packages do not agree");
    return install(&f, pin->source.command.at[0], pin->settings.no_sandbox, &pin->code.frozen, err);
}

int freeze_restore(struct arena *arena, const struct launch *launch, struct pin *pin,
                   struct error *err)
{
    return install_server(arena, launch, pin, NULL, err);
}

/* With a `ref`, the command names that one from now on. */
static int resolve_repository(struct arena *arena, const struct launch *launch, struct pin *pin,
                              const char *ref, struct error *err)
{
    struct source *source = &pin->source;
    struct strv requirements = { 0 };
    if (str_of(ref).len && strcmp(ref, "latest") != 0) {
        const struct requirement *own = source->runner.requirements.at;
        struct strv command = strv_copy(arena, &source->command);
        if (repository_check_ref(ref, err) < 0)
            return error_prefix(err, "--update");
        command.at[own->word] =
            str_format(arena, "%s%s", own->flag, requirement_text(arena, source->kind, own, ref));
        if (source_set_words(arena, source, command, err) < 0)
            return -1;
    }
    EACH(requirement, source->runner.requirements)
        strv_add(arena, &requirements, requirement_text(arena, source->kind, requirement, NULL));
    return install_server(arena, launch, pin, &requirements, err);
}

/* With a `version`, the command names that tag or digest from now on. */
static int resolve_image(struct arena *arena, const struct launch *launch, struct pin *pin,
                         const char *version, struct error *err)
{
    struct strv image = { 0 };
    if (str_of(version).len && image_set_version(arena, &pin->source, version, err) < 0)
        return -1;
    strv_add(arena, &image, pin->source.runner.requirements.at[0].name);
    return install_server(arena, launch, pin, &image, err);
}

/* `min_age` must not take a pin back from a release that it holds. So where no later one is old
 * enough, this sets `version` to the pin's own. */
static int keep_newer_release(struct arena *arena, const struct launch *launch,
                              const struct pin *pin, const char **version, struct error *err)
{
    struct policy policy;
    const char *held = pin_version(arena, pin);
    const char *newest;
    if (policy_read(arena, launch->subject->places, &policy, err) < 0)
        return -1;
    if (!policy.min_age || !held)
        return 0;
    if (freeze_newest(arena, launch, pin, &newest, err) < 0)
        return -1;
    if (!pin_is_behind(pin, newest))
        *version = held;
    return 0;
}

int freeze_resolve(struct arena *arena, const struct launch *launch, struct pin *pin,
                   const char *version, struct error *err)
{
    struct source *source = &pin->source;
    const struct requirement *own = source->runner.requirements.at;
    struct digest before = pin->code.frozen.tree;
    struct strv requirements = { 0 };
    if (source->runner.has_no_package && str_of(version).len)
        return error_set(err, "it has no package of its own, so --update takes no version");
    if (source->runner.has_no_package)
        version = NULL;
    else if (!own)
        return error_set(err, "--update is for a pin of an npx or uvx command");
    if (source->kind == SOURCE_IMAGE)
        return resolve_image(arena, launch, pin, version, err);
    if (source_repository(source))
        return resolve_repository(arena, launch, pin, version, err);
    if (version &&
        (!str_only(str_of(version), ALPHANUMERIC ".+-") || version[0] == '.' || version[0] == '-'))
        return error_set(err, "--update takes a version or a tag, such as --update=1.2.3");
    version = str_is(str_of(version), "latest") ? "" : version;
    if (version && !*version && keep_newer_release(arena, launch, pin, &version, err) < 0)
        return -1;
    EACH(requirement, source->runner.requirements)
        strv_add(arena, &requirements,
                 requirement_text(arena, source->kind, requirement,
                                  requirement == own ? version : NULL));
    if (install_server(arena, launch, pin, &requirements, err) < 0)
        return -1;
    if (!version || !*own->version || digest_match(&before, &pin->code.frozen.tree))
        return 0;

    /* A command that names a version must not go on naming the old version. */
    struct strv command = strv_copy(arena, &source->command);
    struct str now = frozen_version(arena, &pin->code.frozen, source->kind, own->name);
    command.at[own->word] = str_format(
        arena, "%s%s", own->flag, requirement_text(arena, source->kind, own, str_dup(arena, now)));
    return source_set_words(arena, source, command, err);
}

int freeze_newest(struct arena *arena, const struct launch *launch, const struct pin *pin,
                  const char **newest, struct error *err)
{
    AUTO_WORKPLACE struct workplace work = WORKPLACE_NONE;
    struct freezing f = { arena, launch, pin->source.kind, .runner = pin->source.runner };
    f.frozen = pin->code.frozen; /* for its Python, and a release may have no wheel */
    *newest = NULL;
    if (source_repository(&pin->source)) {
        struct fetching how = { launch, *source_repository(&pin->source),
                                pin->settings.no_sandbox };
        return repository_newest(arena, &how, pin->code.frozen.revision.commit, newest, err);
    }
    if (!source_ops[f.registry].newest || f.runner.has_no_package)
        return 0;
    if (set_up(&f, pin->source.command.at[0], pin->settings.no_sandbox, &work, err) < 0)
        return -1;
    if (source_ops[f.registry].newest(&f, newest, err) < 0) {
        *newest = pin_version(arena, pin);
        return f.is_all_too_new && *newest ? 0 : -1;
    }
    if (!**newest || !str_only(str_of(*newest), ALPHANUMERIC ".+!-:"))
        return error_set(err, "its index names no newest release");
    return 0;
}

int freeze_rehearse(struct arena *arena, const struct launch *launch, const struct pin *pin,
                    struct error *err)
{
    const struct source *source = &pin->source;
    struct freezing f = { arena, launch, source->kind, .runner = source->runner };
    const char *path;
    EACH(root, pin->code.roots) {
        AUTO_ARENA struct arena scratch = { 0 };
        struct walk_options options = { .limits = &launch->limits };
        struct tree tree;
        if (portable_expand(arena, &launch->subject->machine, root->path, &path, err) < 0 ||
            tree_walk(&scratch, path, &options, &tree, err) < 0)
            return error_prefix(err, "its code cannot be pinned");
    }
    if (!source_ops[source->kind].freeze)
        return 0;
    if (source_repository(source) && program_find(arena, launch->subject, "git", &path, err) < 0)
        return -1;
    return find_tool(&f, source->command.at[0], err);
}

static int ask_for_skill(struct freezing *f, enum runtime runtime, const struct packages *packages,
                         struct error *err)
{
    struct arena *arena = f->arena;
    struct strv names = { 0 };
    f->registry = runtime_registry(runtime);
    f->is_for_skill = true;
    EACH(text, packages->wanted) {
        const char *name;
        if (requirement_name(arena, runtime, *text, &name, err) < 0)
            return -1;
        strv_add_once(arena, &names, name);
    }
    if (!names.len)
        return error_set(err, "the pin has packages that nothing asks for");
    EACH(name, names)
        VEC_ADD(arena, &f->runner.requirements, { .name = *name, .version = "" });
    return 0;
}

int freeze_for_reading(struct arena *arena, const struct launch *launch, const struct pin *pin,
                       enum runtime runtime, struct reading *reading, struct error *err)
{
    struct freezing f = { arena, launch, pin->source.kind, .is_exact = true,
                          .is_for_reading = true };
    bool is_server = runtime == RUNTIMES;
    struct frozen locked = is_server ? pin->code.frozen : pin->skill.packages[runtime].frozen;
    locked.scripts = false;
    if (is_server && !source_has_packages(&pin->source))
        return error_refuse(err, "its command and its packages do not agree");
    if (is_server) {
        f.runner = pin->source.runner;
        f.pin = pin;
    } else if (ask_for_skill(&f, runtime, &pin->skill.packages[runtime], err) < 0) {
        return -1;
    }
    if (install(&f, is_server ? pin->source.command.at[0] : "", false, &locked, err) < 0)
        return -1;
    reading->made = f.frozen;
    reading->unread = f.unread;
    return 0;
}

int freeze_packages(struct arena *arena, const struct launch *launch, enum runtime runtime,
                    bool no_sandbox, struct packages *packages, struct error *err)
{
    struct freezing f = { arena, .launch = launch };
    if (ask_for_skill(&f, runtime, packages, err) < 0)
        return -1;
    f.is_exact = packages_are_frozen(packages);
    if (!f.is_exact)
        f.requirements = packages->wanted;
    return install(&f, "", no_sandbox, &packages->frozen, err);
}
