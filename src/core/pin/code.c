#include "core/pin/code.h"

#include "base/path.h"
#include "core/pin/portable.h"
#include "core/pin/tree.h"

/* A root inside a folder that trees leave out is not part of the outer one. */
static bool holds(const char *outer, const char *inner)
{
    const char *below = path_below(inner, outer);
    return below && !tree_ignores_path(below);
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct code_root *)a)->path, ((const struct code_root *)b)->path);
}

bool code_holds(const struct code *code, const char *path)
{
    EACH(root, code->roots)
        if (holds(root->path, path))
            return true;
    return false;
}

void code_add_root(struct arena *arena, struct code *code, const char *path)
{
    struct code kept = { 0 };
    if (code_holds(code, path))
        return;
    EACH(root, code->roots)
        if (!holds(path, root->path))
            VEC_ADD(arena, &kept.roots, *root);
    VEC_ADD(arena, &kept.roots, { path, { .profile = PROFILE_TREE } });
    VEC_SORT(&kept.roots, by_path);
    code->roots = kept.roots;
}

void code_write(struct json_writer *w, const char *key, const struct code *code)
{
    json_open(w, key, '{');
    json_open(w, "paths", '[');
    EACH(root, code->roots) {
        json_open(w, NULL, '{');
        json_put_text(w, "path", root->path);
        digest_write(w, "digest", &root->tree);
        json_close(w, '}');
    }
    json_close(w, ']');
    if (code_is_frozen(code))
        frozen_write(w, "frozen", &code->frozen);
    json_close(w, '}');
}

struct str frozen_version(struct arena *arena, const struct frozen *frozen,
                          enum source_kind registry, const char *name)
{
    if (str_starts(str_of(name), "git+"))
        return str_of(frozen->revision.commit);
    const char *key = requirement_lock_key(arena, registry, name);
    return json_string(json_get(json_get(frozen->packages, key), "version"));
}

void frozen_write(struct json_writer *w, const char *key, const struct frozen *frozen)
{
    json_open(w, key, '{');
    digest_write(w, "digest", &frozen->tree);
    if (frozen->entry)
        json_put_text(w, "entry", frozen->entry);
    if (frozen->python)
        json_put_text(w, "python", frozen->python);
    if (frozen->platform)
        json_put_text(w, "platform", frozen->platform);
    json_put_bool(w, "install_scripts", frozen->scripts);
    if (frozen->revision.commit)
        revision_write(w, "repository", &frozen->revision);
    json_put(w, "packages", frozen->packages);
    json_close(w, '}');
}

int frozen_read(struct arena *arena, const struct json *object, struct frozen *out,
                struct error *err)
{
    out->entry = json_text(arena, json_get(object, "entry"));
    out->python = json_text(arena, json_get(object, "python"));
    out->platform = json_text(arena, json_get(object, "platform"));
    out->scripts = json_is_true(json_get(object, "install_scripts"));
    out->packages = json_get(object, "packages");
    if (out->entry && (!path_is_plain(out->entry) || out->entry[0] == '/'))
        return error_set(err, "its entry is not a path inside its tree");
    if (!str_only(str_of(out->python), DIGITS ".") || !json_is(out->packages, JSON_OBJECT))
        return error_set(err, "it lists no packages, or no usable version of Python");
    const struct json *repository = json_get(object, "repository");
    if (repository && revision_read(arena, repository, &out->revision, err) < 0)
        return -1;
    return digest_read(json_get(object, "digest"), PROFILE_TREE, &out->tree, err);
}

int code_read(struct arena *arena, const struct json *object, struct code *out, struct error *err)
{
    const struct json *frozen = json_get(object, "frozen");
    *out = (struct code){ 0 };
    if (!json_is(json_get(object, "paths"), JSON_ARRAY) || json_count(object) != 1U + !!frozen)
        return error_set(err, "`code` is not as this version writes it");
    JSON_EACH(entry, json_get(object, "paths")) {
        struct code_root root = { .path = json_text(arena, json_get(entry, "path")) };
        if (portable_check_path(root.path ? root.path : "", err) < 0 ||
            digest_read(json_get(entry, "digest"), PROFILE_TREE, &root.tree, err) < 0)
            return error_prefix(err, "code.paths");
        VEC_ADD(arena, &out->roots, root);
    }
    if (frozen && frozen_read(arena, frozen, &out->frozen, err) < 0)
        return error_prefix(err, "code.frozen");
    return frozen && !out->frozen.entry
               ? error_set(err, "code.frozen: its entry is not a path inside its tree")
               : 0;
}
