/* Freezing with the user's npm: resolve to a lock, then install exactly that. */
#include "trusted/source/npm.h"

#include "base/file.h"
#include "base/path.h"
#include "trusted/source/age.h"
#include "trusted/state/builds.h"

/* A pin may be anyone's, and must not be able to name an address or a folder. */
static int check_package(struct freezing *f, const struct json *package, struct error *err)
{
    if (!str_starts(package->key, "node_modules/") || str_find(package->key, STR("\0")) ||
        !path_is_plain(str_dup(f->arena, package->key)) || json_get(package, "resolved") ||
        json_get(package, "link") ||
        !str_only(json_string(json_get(package, "version")), ALPHANUMERIC ".+-"))
        return error_refuse(err, "%.*s is not from a registry, so it cannot be pinned",
                            STR_ARG(package->key));
    if (!json_get(package, "integrity") && !json_is_true(json_get(package, "inBundle")))
        return error_refuse(err, "%.*s has no integrity hash, so it cannot be pinned",
                            STR_ARG(package->key));
    return 0;
}

static void put_dependencies(const struct npm *npm, struct json_writer *w)
{
    struct freezing *f = npm->f;
    if (npm->manifest) {
        npm_put_checkout_needs(npm, w);
        return;
    }
    json_open(w, "dependencies", '{');
    EACH(requirement, f->runner.requirements)
        json_put_str(w, requirement->name,
                     frozen_version(f->arena, &f->frozen, SOURCE_NPM, requirement->name));
    json_close(w, '}');
}

static int write_manifest(const struct npm *npm, struct error *err)
{
    struct json_writer w = json_compact(npm->f->arena);
    json_open(&w, NULL, '{');
    put_dependencies(npm, &w);
    json_close(&w, '}');
    return file_replace(freezing_path(npm->f, "tree/package.json"), json_line(&w), 0600, err);
}

static int write_project(const struct npm *npm, struct error *err)
{
    struct freezing *f = npm->f;
    struct json_writer w = json_compact(f->arena);
    if (write_manifest(npm, err) < 0)
        return -1;
    json_open(&w, NULL, '{');
    json_put_int(&w, "lockfileVersion", 3);
    json_open(&w, "packages", '{');
    json_open(&w, "", '{');
    put_dependencies(npm, &w);
    json_close(&w, '}');
    JSON_EACH(package, f->frozen.packages) {
        if (check_package(f, package, err) < 0)
            return -1;
        json_key(&w, package->key);
        json_put(&w, NULL, package);
    }
    json_close(&w, '}');
    json_close(&w, '}');
    return file_replace(freezing_path(f, "tree/package-lock.json"), json_line(&w), 0600, err);
}

/* Keeps of the lock what `npm ci` needs to build the same tree, and nothing that names a host. */
static int keep_packages(struct freezing *f, const struct json *lock, struct error *err)
{
    const char *kept = "name version integrity dependencies optionalDependencies peerDependencies "
                       "peerDependenciesMeta bundleDependencies bin optional peer inBundle "
                       "hasShrinkwrap hasInstallScript os cpu libc dev";
    struct json_writer w = json_compact(f->arena);
    json_open(&w, NULL, '{');
    JSON_EACH(package, json_get(lock, "packages")) {
        if (!package->key.len)
            continue;
        if (check_package(f, package, err) < 0)
            return -1;
        json_key(&w, package->key);
        json_open(&w, NULL, '{');
        JSON_EACH(member, package) {
            if (word_in(member->key, kept)) {
                json_key(&w, member->key);
                json_put(&w, NULL, member);
            }
        }
        json_close(&w, '}');
    }
    json_close(&w, '}');
    f->frozen.packages = json_reread(&w);
    return 0;
}

static int read_lock(struct freezing *f, struct error *err)
{
    struct json *lock;
    if (json_read_file(f->arena, freezing_path(f, "tree/package-lock.json"), &lock, err) < 0)
        return -1;
    return keep_packages(f, lock, err);
}

/* As npx chooses among a package's `bin`: the program that the command names, or the only one, or
 * the one that has the package's name. */
static const char *program_name(struct arena *arena, const struct json *bin, const char *package,
                                const char *named)
{
    bool all_alike = json_first(bin);
    JSON_EACH(program, bin)
        all_alike &= str_equal(json_string(program), json_string(json_first(bin)));
    if (named)
        return named;
    return all_alike ? str_dup(arena, json_first(bin)->key) : path_base(package);
}

const char *npm_program_file(struct arena *arena, const struct json *manifest, const char *named)
{
    const struct json *bin = json_get(manifest, "bin");
    const char *package = str_dup(arena, json_string(json_get(manifest, "name")));
    const char *name = program_name(arena, bin, package, named);
    bool is_namesake = json_is(bin, JSON_STRING) && strcmp(name, path_base(package)) == 0;
    const char *file = json_text(arena, is_namesake ? bin : json_get(bin, name));
    file = path_tidy(arena, str_format(arena, "/%s", str_of(file).ptr)) + 1;
    return *file ? file : NULL;
}

static int choose_entry(struct freezing *f, struct error *err)
{
    const char *package = f->runner.requirements.at[0].name;
    const struct json *bin = json_get(
        json_get(f->frozen.packages, str_format(f->arena, "node_modules/%s", package)), "bin");
    const char *name = program_name(f->arena, bin, package, f->runner.program);
    f->frozen.entry = str_format(f->arena, "node_modules/.bin/%s", name);
    if (strchr(name, '/') ||
        !file_is_regular(path_join(f->arena, freezing_path(f, "tree"), f->frozen.entry)))
        return error_set(err,
                         "%s installs no program named %s; choose one with `npx -p %s PROGRAM`",
                         package, name, package);
    return 0;
}

struct installer *npm_step(struct freezing *f, const char *doing, const char *const *words)
{
    struct installer *installer = &f->installer;
    installer->doing =
        str_format(f->arena, "%s %s with npm", doing, f->runner.requirements.at[0].name);
    installer->argv = (struct strv){ 0 };
    strv_add(f->arena, &installer->argv, f->tool);
    strv_add_all(f->arena, &installer->argv, words);
    return installer;
}

/* From what the pin keeps and nothing else, so that a teammate's install is the very same one. */
static int install(const struct npm *npm, struct error *err)
{
    struct freezing *f = npm->f;
    if (write_project(npm, err) < 0)
        return -1;
    return installer_download(f->arena, f->launch, npm_step(f, "installing", WORDS("ci")), err);
}

/* Only the registry can be reached, because here a package could name any address. */
static int resolve(const struct npm *npm, struct error *err)
{
    struct freezing *f = npm->f;
    struct strv none = { 0 };
    if (npm->manifest
            ? write_manifest(npm, err) < 0
            : file_replace(freezing_path(f, "tree/package.json"), STR("{}"), 0600, err) < 0)
        return -1;
    if (npm_resolve(npm, npm->manifest ? &none : &f->requirements, err) < 0 ||
        read_lock(f, err) < 0)
        return -1;
    return npm_check_ages(npm, err);
}

/* npm 10 can write a lock that its own `ci` turns down, and mends the lock when it resolves again.
 */
static int install_new(const struct npm *npm, struct error *err)
{
    struct freezing *f = npm->f;
    if (resolve(npm, err) < 0 || freezing_check_revoked(f, err) < 0)
        return -1;
    if (install(npm, err) == 0)
        return 0;
    if (!installer_said(err, "lock file"))
        return -1;
    if (npm_resolve(npm, &(struct strv){ 0 }, err) < 0 || read_lock(f, err) < 0 ||
        npm_check_ages(npm, err) < 0 || freezing_check_revoked(f, err) < 0)
        return -1;
    return install(npm, err);
}

static int advise_login(const struct npm *npm, struct error *err)
{
    if (!installer_said(err, "code E401") && !installer_said(err, "code E403"))
        return -1;
    if (npm->rerouted_by)
        return error_advise(err,
                            "your credentials were withheld, because the project's .npmrc sets "
                            "`%s`; if you trust that setting, copy it to ~/.npmrc",
                            npm->rerouted_by);
    return error_advise(err, "the registry wants credentials; run `npm login`, or put them in "
                             "~/.npmrc, since a project's .npmrc is not read for them");
}

static int build(struct npm *npm, struct error *err)
{
    struct freezing *f = npm->f;
    if (f->is_for_reading || (!f->frozen.scripts && !npm->manifest))
        return 0;
    if (npm_allow_scripts(npm, err) < 0)
        return -1;
    f->installer.runs_scripts = true;
    struct installer *installer =
        npm_step(f, "building", WORDS("rebuild", "--ignore-scripts=false"));
    if (f->frozen.scripts && installer_run(f->arena, f->launch, installer, err) < 0)
        return -1;
    return npm->manifest ? npm_build_checkout(npm, err) : 0;
}

/* A lock lists the packages of every platform, and npm installs those that fit. */
static bool differs_by_platform(const struct frozen *frozen)
{
    JSON_EACH(package, frozen->packages)
        if (json_get(package, "os") || json_get(package, "cpu") || json_get(package, "libc"))
            return true;
    return frozen->scripts;
}

/* These vary with npm's version and with the index, and nothing reads them at run time. */
static int remove_records(const struct npm *npm, struct error *err)
{
    const struct freezing *f = npm->f;
    bool is_checkout = npm->manifest && !f->is_for_reading;
    if (npm->manifest && !file_exists(freezing_path(f, "tree/node_modules"))) {
        if (is_checkout)
            return 0;
    } else if (freezing_check_tree(f, "tree/node_modules", err) < 0) {
        return -1;
    }
    for (const char *const *name =
             WORDS("tree/node_modules/.package-lock.json", is_checkout ? NULL : "tree/package.json",
                   "tree/package-lock.json");
         *name; name++)
        if (dir_remove(freezing_path(f, *name), err) < 0)
            return -1;
    return 0;
}

int npm_freeze(struct freezing *f, struct error *err)
{
    struct npm npm = { .f = f };
    bool is_new = f->requirements.len;
    f->installer.npm_cache = is_new && !f->checkout ? f->launch->npm_cache : NULL;
    if (f->checkout && f->runner.requirements.len > 1)
        return error_set(err, "a package from a repository cannot have others installed beside it");
    if (npm_configure(&npm, err) < 0 || (f->checkout && npm_open_checkout(&npm, err) < 0))
        return -1;
    if ((is_new ? install_new(&npm, err) : install(&npm, err)) < 0)
        return advise_login(&npm, err);
    if (!is_new)
        npm_note_age(&npm);
    if (build(&npm, err) < 0 || remove_records(&npm, err) < 0)
        return -1;
    if (is_new ? differs_by_platform(&f->frozen) : f->frozen.platform != NULL)
        f->frozen.platform = str_format(f->arena, "%s%s", platform_here(f->arena), npm.target);
    else
        f->frozen.platform = NULL;
    return is_new && !f->is_for_skill && !f->checkout ? choose_entry(f, err) : 0;
}

int npm_newest(struct freezing *f, const char **newest, struct error *err)
{
    struct npm npm = { .f = f };
    const char *name = f->runner.requirements.at[0].name;
    if (npm_configure(&npm, err) < 0)
        return -1;

    /* `npm view` is one request, but it would name a release that an install passes over. */
    if (f->holds_back || f->min_age) {
        strv_add(f->arena, &f->requirements, name);
        if (resolve(&npm, err) < 0)
            return -1;
        *newest = str_dup(f->arena, frozen_version(f->arena, &f->frozen, SOURCE_NPM, name));
        return 0;
    }
    struct installer *installer =
        npm_step(f, "looking up", WORDS("view", "--loglevel=error", "--", name, "version"));
    if (installer_run(f->arena, f->launch, installer, err) < 0)
        return -1;
    *newest = str_dup(f->arena, after_last(str_trim(str_of(installer->said)), '\n'));
    return 0;
}
