/* A record is the file builds/FROM-KEY. It holds a digest, a space, and any version of Python. */
#include "trusted/state/builds.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"

#define RECORD_MAX 128

const char *platform_here(struct arena *arena)
{
    struct utsname system = { 0 };
    char libc[64] = "musl"; /* which has no version to ask for */
    uname(&system);
    confstr(_CS_GNU_LIBC_VERSION, libc, sizeof(libc));
    return str_format(arena, "%s, %s", system.machine, libc);
}

static const char *record_path(struct arena *arena, const struct places *places,
                               const struct digest *from, const char *key)
{
    return str_format(arena, "%s/builds/%s-%s", places->state, from->value.hex, key);
}

static struct str written(struct arena *arena, const struct frozen *frozen)
{
    struct json_writer w = json_compact(arena);
    frozen_write(&w, NULL, frozen);
    return json_written(&w);
}

/* Any pin can claim any digest. So a platform's build serves only the subject that it was installed
 * for, and only with the very packages that it was installed from. */
static const char *platform_record(struct arena *arena, const struct subject *subject,
                                   const struct frozen *frozen)
{
    const char *whose = path_below(subject->state, subject->places->state);
    struct hash key =
        sha256_of(str_of(str_format(arena, "%s %s", whose, written(arena, frozen).ptr)));
    return record_path(arena, subject->places, &frozen->tree, key.hex);
}

/* Changes nothing if there is no such record. */
static bool read_record(struct arena *arena, const char *path, struct build *out)
{
    struct str text;
    struct str hex;
    struct error ignored;
    if (file_read(arena, path, RECORD_MAX, &text, &ignored) < 0 || !str_next(&text, ' ', &hex))
        return false;
    struct hash value;
    if (!hash_parse(hex, &value) || !str_only(text, DIGITS "."))
        return false;
    out->tree = digest_known(PROFILE_TREE, value);
    out->python = text.len ? str_dup(arena, text) : NULL;
    return true;
}

static int write_record(struct arena *arena, const struct places *places, const char *path,
                        const struct digest *made, const char *python, struct error *err)
{
    const char *text = str_format(arena, "%s %s", made->value.hex, python ? python : "");
    if (places_make(places, path_parent(arena, path), err) < 0)
        return -1;
    return file_replace(path, str_of(text), 0600, err);
}

struct digest build_find_compiled(const struct places *places, const struct digest *tree,
                                  const char *python)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct build found;
    if (python && read_record(&scratch, record_path(&scratch, places, tree, python), &found) &&
        file_exists(store_tree(&scratch, places, &found.tree)))
        return found.tree;
    return (struct digest){ 0 };
}

int build_record_compiled(const struct places *places, const struct digest *tree,
                          const char *python, const struct digest *compiled, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    return write_record(&scratch, places, record_path(&scratch, places, tree, python), compiled,
                        python, err);
}

struct build build_find(struct arena *arena, const struct subject *subject,
                        const struct frozen *frozen)
{
    struct build build = { .tree = frozen->tree, .python = frozen->python };
    if (frozen->platform || frozen->python)
        read_record(arena, platform_record(arena, subject, frozen), &build);
    build.compiled = build_find_compiled(subject->places, &build.tree, build.python);
    return build;
}

int build_verify(struct arena *arena, const struct subject *subject, const struct limits *limits,
                 const struct frozen *frozen, struct build *out, struct error *err)
{
    *out = build_find(arena, subject, frozen);
    if (store_verify(subject->places, limits, &out->tree, err) < 0)
        return -1;
    if (out->compiled.state != DIGEST_KNOWN)
        return 0;
    return store_verify(subject->places, limits, &out->compiled, err);
}

static bool same_text(const char *a, const char *b)
{
    return str_equal(str_of(a), str_of(b));
}

int build_settle(struct arena *arena, const struct subject *subject, const struct frozen *made,
                 bool is_exact, struct frozen *pinned, struct error *err)
{
    /* A pin that names no platform has one tree everywhere, though not for one Python alone. */
    if (is_exact && pinned->tree.state == DIGEST_KNOWN &&
        (pinned->platform || digest_match(&pinned->tree, &made->tree))) {
        const char *record = platform_record(arena, subject, pinned);
        if (!same_text(pinned->platform, made->platform) ||
            !same_text(pinned->python, made->python))
            return write_record(arena, subject->places, record, &made->tree, made->python, err);
        if (dir_remove(record, err) < 0)
            return -1;
    }

    /* An update that finds nothing new must not move the team's pin to this platform, nor rewrite
     * a pin that names none. */
    struct build build = build_find(arena, subject, pinned);
    struct frozen had = *pinned;
    had.tree = build.tree;
    had.python = build.python;
    had.platform = made->platform;
    if (had.tree.state != DIGEST_KNOWN || !str_equal(written(arena, &had), written(arena, made)))
        *pinned = *made;
    return 0;
}

build_records builds_list(struct arena *arena, const struct places *places)
{
    const char *folder = path_join(arena, places->state, "builds");
    build_records records = { 0 };
    struct strv names;
    struct error ignored;
    if (dir_list(arena, folder, &names, &ignored) < 0)
        return records;
    EACH(name, names) {
        const char *path = path_join(arena, folder, *name);
        struct build build;
        if (read_record(arena, path, &build))
            VEC_ADD(arena, &records,
                    { path, str_dup(arena, str_until(str_of(*name), "-")),
                      str_dup(arena, str_of(build.tree.value.hex)) });
    }
    return records;
}
