/* uv's --exclude-newer passes over a file that has no time, so it fails closed by itself. */
#include "base/file.h"
#include "trusted/source/age.h"

#define EXCLUDE_NEWER "--exclude-newer="
#define UPLOAD_TIME "upload-time = "
#define IS_YANKED "` is yanked"
#define YANK_REASON " (reason: \""

int pypi_age_options(const struct freezing *f, const struct strv *wanted, struct strv *words,
                     struct error *err)
{
    int64_t cutoff = age_cutoff(f->min_age);
    int64_t own = NEVER;
    EACH(option, f->runner.uv.for_resolver) {
        if (!f->min_age || !str_starts(str_of(*option), EXCLUDE_NEWER))
            strv_add(f->arena, words, *option);
        else if (!time_parse(str_of(*option + strlen(EXCLUDE_NEWER)), &own))
            return error_set(err, "under the policy's `min_age`, --exclude-newer must be a date");
    }
    if (!f->min_age)
        return 0;
    strv_add(f->arena, words,
             str_format(f->arena, EXCLUDE_NEWER "%s", time_format(LESSER(cutoff, own)).text));
    struct timestamp own_cutoff = time_format(own == NEVER ? 0 : own);
    EACH(line, *wanted) {
        struct package named;
        if (age_is_waived(f->arena, SOURCE_PYPI, *line, &named))
            strv_add_once(f->arena, words,
                          str_format(f->arena, "--exclude-newer-package=%s=%s", named.name,
                                     own == NEVER ? "false" : own_cutoff.text));
    }
    return 0;
}

/* When the release's newest file was uploaded, since a file can be added to it at any time. */
static int64_t upload_time(const char *lock)
{
    int64_t newest = 0;
    for (const char *at = lock; (at = strstr(at, UPLOAD_TIME));) {
        int64_t moment;
        at += strlen(UPLOAD_TIME);
        if (time_parse((struct str){ at, strcspn(at, ", }\n") }, &moment))
            newest = GREATER(newest, moment);
    }
    return newest;
}

/* From uv's warning, which ends: is yanked (reason: "TEXT"). */
static const char *yank_reason(struct arena *arena, const char *said)
{
    const char *warning = strstr(said, IS_YANKED);
    if (!warning)
        return NULL;
    struct str rest = str_until(str_of(warning + strlen(IS_YANKED)), "\n");
    rest = str_from(rest, str_starts(rest, YANK_REASON) ? strlen(YANK_REASON) : rest.len);
    rest.len -= str_ends(rest, "\")") ? 2 : 0;
    return str_dup(arena, rest);
}

/* Only a lock in the form of pylock.toml has times. uv's cache has all that it needs for that. */
void pypi_note_age(struct uv *uv)
{
    struct freezing *f = uv->f;
    struct pin pin = freezing_as_pin(f);
    struct buf lock = { .arena = f->arena };
    struct package own;
    struct error ignored; /* the review then says that the age is unknown */
    if (!f->pin || !pin_own_package(f->arena, &pin, &own) || own.kind != PACKAGE_PYPI)
        return;
    const char *line = str_format(f->arena, "%s==%s\n", own.name, own.version);
    if (file_replace(freezing_path(f, "own.txt"), str_of(line), 0600, &ignored) < 0 ||
        uv_ask(uv, WORDS("pip", "compile", "../own.txt", "--no-deps", "--format=pylock.toml"),
               &lock, &ignored) < 0)
        return;
    struct release release = { upload_time(buf_str(&lock).ptr),
                               .deprecated = yank_reason(f->arena, f->installer.said) };
    if (release_record(f->launch->subject->places, &own, &release, &ignored) < 0)
        return;
}
