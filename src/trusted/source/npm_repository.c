/* An npm package that comes from a repository. Its dependencies are installed apart from it, so
 * that its own .npmrc has no say while npm holds the user's credentials. */
#include <stdio.h>

#include "base/file.h"
#include "base/path.h"
#include "trusted/source/npm.h"

static const char *in_checkout(const struct freezing *f, const char *name)
{
    return path_join(f->arena, freezing_path(f, f->checkout), name);
}

static bool has_script(const struct npm *npm, const char *name)
{
    return json_string(json_get(json_get(npm->manifest, "scripts"), name)).len;
}

int npm_open_checkout(struct npm *npm, struct error *err)
{
    struct freezing *f = npm->f;
    const char *name = f->runner.requirements.at[0].name;
    struct json *manifest;
    struct str lock;
    if (!file_is_regular(in_checkout(f, "package.json")))
        return error_set(err, "%s has no package.json", name);
    if (json_read_file(f->arena, in_checkout(f, "package.json"), &manifest, err) < 0)
        return error_prefix(err, "%s", name);
    npm->manifest = manifest;
    f->frozen.entry = npm_program_file(f->arena, manifest, f->runner.program);
    if (!f->frozen.entry)
        return error_set(err,
                         "%s has no such program; choose one of its `bin` with `npx -p %s "
                         "PROGRAM`",
                         name, name);

    /* Its own lock says which versions its authors have tried. */
    const char *own_lock = in_checkout(f, "package-lock.json");
    if (!f->requirements.len || json_get(manifest, "workspaces") || !file_is_regular(own_lock))
        return 0;
    if (file_read(f->arena, own_lock, 64 * MIB, &lock, err) < 0)
        return -1;
    return file_replace(freezing_path(f, "tree/package-lock.json"), lock, 0600, err);
}

/* npm runs `prepare`. A package that lacks its program even so usually expects `build`. */
static bool may_need_building(const struct npm *npm)
{
    return has_script(npm, "prepare") ||
           (has_script(npm, "build") && !file_exists(in_checkout(npm->f, npm->f->frozen.entry)));
}

void npm_put_checkout_needs(const struct npm *npm, struct json_writer *w)
{
    JSON_EACH(member, npm->manifest) {
        if (word_in(member->key, "dependencies optionalDependencies peerDependencies "
                                 "peerDependenciesMeta overrides") ||
            (str_is(member->key, "devDependencies") && may_need_building(npm))) {
            json_key(w, member->key);
            json_put(w, NULL, member);
        }
    }
}

static int take_the_place_of_the_tree(const struct freezing *f, struct error *err)
{
    const char *modules = freezing_path(f, "tree/node_modules");
    const char *tree = freezing_path(f, "tree");
    /* An install script may have been at work on both. */
    if (freezing_check_tree(f, f->checkout, err) < 0 || freezing_check_tree(f, "tree", err) < 0)
        return -1;
    if (file_exists(modules)) {
        if (dir_remove(in_checkout(f, "node_modules"), err) < 0)
            return -1;
        if (rename(modules, in_checkout(f, "node_modules")) < 0)
            return error_errno(err, "cannot move the packages into the checkout");
    }
    if (dir_remove(tree, err) < 0)
        return -1;
    if (rename(freezing_path(f, f->checkout), tree) < 0)
        return error_errno(err, "cannot move the checkout");
    return 0;
}

/* It runs without --install-scripts, so it gets no network, and never goes without the sandbox. */
static int run_script(const struct npm *npm, const char *name, struct error *err)
{
    struct freezing *f = npm->f;
    if (!has_script(npm, name))
        return 0;
    struct installer installer =
        *npm_step(f, "building", WORDS("run", "--ignore-scripts=false", "--offline", name));
    installer.runs_scripts = true;
    installer.may_go_unconfined &= f->frozen.scripts;
    installer.egress = (struct egress_setup){ 0 };
    return installer_run(f->arena, f->launch, &installer, err);
}

/* What only the build needed would be hashed at every launch. */
static int remove_tools(const struct freezing *f, struct error *err)
{
    JSON_EACH(package, f->frozen.packages) {
        const char *name = path_join(f->arena, "tree", str_dup(f->arena, package->key));
        if (json_is_true(json_get(package, "dev")) && file_exists(freezing_path(f, name)) &&
            (freezing_check_tree(f, name, err) < 0 || dir_remove(freezing_path(f, name), err) < 0))
            return -1;
    }
    return 0;
}

int npm_build_checkout(struct npm *npm, struct error *err)
{
    struct freezing *f = npm->f;
    const char *entry = path_join(f->arena, freezing_path(f, "tree"), f->frozen.entry);
    if (take_the_place_of_the_tree(f, err) < 0 || run_script(npm, "prepare", err) < 0)
        return -1;
    if (!file_is_regular(entry) && run_script(npm, "build", err) < 0)
        return -1;
    if (!file_is_regular(entry))
        return error_set(err, "%s has no %s, and its `prepare` and `build` scripts make none",
                         f->runner.requirements.at[0].name, f->frozen.entry);
    return remove_tools(f, err);
}
