/* Building a repository's wheel, and making a tree of installed wheels the same for every user. */
#include "base/file.h"
#include "base/path.h"
#include "trusted/source/uv.h"

#define GENERATOR "Generator:"

int wheel_build(struct uv *uv, struct wheel *out, struct error *err)
{
    struct freezing *f = uv->f;
    struct strv names;
    struct str name;
    struct str version;
    const char *checkout = path_join(f->arena, "..", f->checkout);
    f->installer.doing = "building the repository with uv";
    if (uv_build(uv, WORDS("build", "--wheel", "--no-sources", "--out-dir", "../wheel", checkout),
                 err) < 0)
        return -1;
    if (freezing_check_tree(f, "wheel", err) < 0 ||
        dir_list(f->arena, freezing_path(f, "wheel"), &names, err) < 0)
        return -1;
    EACH(file, names) {
        struct str rest = str_of(*file);
        if (!str_ends(rest, ".whl") || !str_only(rest, ALPHANUMERIC "._+!-") ||
            !str_next(&rest, '-', &name) || !name.len || !str_next(&rest, '-', &version))
            continue;
        *out = (struct wheel){ path_join(f->arena, "../wheel", *file),
                               requirement_package(f->arena, SOURCE_PYPI, str_dup(f->arena, name)),
                               str_dup(f->arena, version) };
        return 0;
    }
    return error_set(err, "the repository's build made no wheel");
}

/* uv writes this machine's Python into each script, on one line or, if it is long, on three. */
static struct str portable_script(struct arena *arena, struct str text)
{
    struct str rest = text;
    struct str line;
    if (!str_starts(text, "#!") || !str_next(&rest, '\n', &line))
        return text;
    if (str_starts(rest, "'''exec' ")) {
        str_next(&rest, '\n', &line);
        str_next(&rest, '\n', &line);
    } else if (!str_find(line, STR("/python")) && !str_find(line, STR("/pypy"))) {
        return text;
    }
    struct buf out = { .arena = arena };
    buf_puts(&out, "#!/usr/bin/env python3\n");
    buf_add(&out, rest);
    return buf_str(&out);
}

/* A package's RECORD lists the hashes of its scripts, which vary with that Python too. */
static struct str portable_record(struct arena *arena, struct str text)
{
    struct buf out = { .arena = arena };
    for (struct str line; str_next(&text, '\n', &line);) {
        if (!str_starts(line, "bin/") && !str_starts(line, "../")) {
            buf_add(&out, line);
            buf_putc(&out, '\n');
        }
    }
    return buf_str(&out);
}

static int read_in_tree(struct arena *arena, const struct freezing *f, const char *name,
                        struct str *out, struct error *err)
{
    if (freezing_check_tree(f, name, err) < 0)
        return -1;
    return file_read(arena, freezing_path(f, name), 1024 * MIB, out, err);
}

static int rewrite(struct freezing *f, const char *name,
                   struct str (*change)(struct arena *, struct str), mode_t mode, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str text;
    if (read_in_tree(&scratch, f, name, &text, err) < 0)
        return -1;
    return file_replace(freezing_path(f, name), change(&scratch, text), mode, err);
}

/* `info` is a package's .dist-info folder. That of a local project has no WHEEL. */
static int note_wheel(struct freezing *f, const char *info, const struct wheel *own,
                      struct installed *out, struct error *err)
{
    const char *file = str_format(f->arena, "tree/%s/WHEEL", info);
    const char *name = str_dup(f->arena, str_until(str_of(info), "-"));
    bool is_own = own && strcmp(requirement_package(f->arena, SOURCE_PYPI, name), own->name) == 0;
    struct str text;
    if (!file_exists(freezing_path(f, file)))
        return 0;
    if (read_in_tree(f->arena, f, file, &text, err) < 0)
        return -1;
    out->is_native |= !str_find(text, STR("-none-any"));
    for (struct str line; is_own && str_next(&text, '\n', &line);)
        if (str_starts(line, GENERATOR) && str_only(str_trim(line), ALPHANUMERIC " .:()_-"))
            out->builder = str_dup(f->arena, str_trim(str_from(line, strlen(GENERATOR))));
    return 0;
}

int wheels_make_portable(struct freezing *f, const struct wheel *own, struct installed *out,
                         struct error *err)
{
    struct strv scripts;
    struct strv names;
    if (freezing_check_tree(f, "tree", err) < 0)
        return -1;
    if (dir_remove(freezing_path(f, "tree/.lock"), err) < 0)
        return -1;
    if (dir_list(f->arena, freezing_path(f, "tree/bin"), &scripts, err) < 0 ||
        dir_list(f->arena, freezing_path(f, "tree"), &names, err) < 0)
        return -1;
    EACH(script, scripts) {
        const char *name = str_format(f->arena, "tree/bin/%s", *script);
        if (file_is_regular(freezing_path(f, name)) &&
            rewrite(f, name, portable_script, 0700, err) < 0)
            return -1;
    }
    EACH(name, names) {
        const char *record = str_format(f->arena, "tree/%s/RECORD", *name);
        if (!str_ends(str_of(*name), ".dist-info"))
            continue;
        if (rewrite(f, record, portable_record, 0600, err) < 0 ||
            note_wheel(f, *name, own, out, err) < 0)
            return -1;
    }
    return 0;
}
