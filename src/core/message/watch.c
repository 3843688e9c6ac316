#include "core/message/watch.h"

#include "base/path.h"
#include "core/message/suggestion.h"

#define NAME_BYTES ALPHANUMERIC "_-"

SHAPE(left_files, FIELD(left_files, paths), FIELD(left_files, home),
      FIELD(left_files, private_home), FIELD(left_files, starts_in_home));
SHAPE(left_search, FIELD_STRUCT(left_search, files, left_files), FIELD(left_search, text));
SHAPE(left_named, FIELD(left_named, paths));

const char *denial_note(struct arena *arena, const char *noun, const char *name, unsigned sorts)
{
    static const struct {
        enum denial_sort sort;
        const char *what;
    } phrases[] = {
        { DENIED_READ, "a file or folder that it has not been granted (it exists, though it may "
                       "have looked absent or empty)" },
        { DENIED_WRITE, "a write that it has not been granted (nothing was written there)" },
        { DENIED_GUARDED, "a write to a guarded name, which other programs run or obey (nothing "
                          "was written there)" },
        { DENIED_REPLACE,
          "the replacement or removal of a file that is granted by its own name (it can only "
          "be written in place; to allow more, grant just its folder, or if it is a guarded name, "
          "make the change by hand)" },
        { DENIED_NET, "a host that it has not been granted" },
        { DENIED_HIDDEN, "a file that the user keeps from it with --hide" },
        { DENIED_EXEC, "a child process" },
        { DENIED_REQUEST, "a request that its rules do not allow" },
        { DENIED_CREDENTIAL, "a request with a credential that is not the approved one, or is not "
                             "in the place that --secret names" },
        { DENIED_HTTP, "an exchange that is ambiguous, or is not HTTP/1.1 inside TLS (--secret and "
                       "--request need that, and --env does not)" },
        { DENIED_TRUST,
          "a connection, which it broke off on seeing pinlatch's certificate (a program that will "
          "not trust that needs --env in the place of --secret, and no --request)" },
        { DENIED_UNVERIFIED,
          "a host whose certificate cannot be verified (SSL_CERT_FILE names other authorities)" },
    };
    struct strv parts = { 0 };
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (sorts & phrases[i].sort)
            strv_add(arena, &parts, phrases[i].what);
    /* `diff` shows only what a grant would mend. */
    unsigned only_logged =
        DENIED_CREDENTIAL | DENIED_HTTP | DENIED_TRUST | DENIED_UNVERIFIED | DENIED_REPLACE;
    const char *command = sorts & ~only_logged ? "diff" : "log show --refusals";
    const char *note =
        str_format(arena,
                   "pinlatch: during this call the %s \"%s\" was denied %s. Please tell the "
                   "user, who can run `pinlatch %s %s`.",
                   noun, name, strv_join(arena, &parts, ", and "),
                   sorts == DENIED_HIDDEN ? "show" : command, name);
    return suggestions_completed(arena, note);
}

/* A full stop or a slash may follow a path, but not as the way to a longer path. */
static bool has_path(struct str text, const char *path)
{
    const char *start = text.ptr;
    for (const char *at; *path && (at = str_find(text, str_of(path)));) {
        struct str before = { start, (size_t)(at - start) };
        text = str_from(text, (size_t)(at - text.ptr) + strlen(path));
        struct str next =
            str_head(str_from(text, str_starts(text, "/") || str_starts(text, ".")), 1);
        bool begins = !before.len || str_ends(before, "\\n") || str_ends(before, "\\t") ||
                      !str_only(str_from(before, before.len - 1), NAME_BYTES ".");
        if (path[0] != '/' && str_ends(before, "/") && !str_ends(before, "./"))
            begins = false;
        if (begins && (!next.len || !str_only(next, NAME_BYTES "/")))
            return true;
    }
    return false;
}

static bool is_named(const struct left_files *files, const char *path, struct str text)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *in_home = path_below(path, files->home);
    if (has_path(text, path))
        return true;
    if (!in_home)
        return false;
    if (has_path(text, path_join(&scratch, "~", in_home)))
        return true;
    /* A bare word may be only a word, unless it is a whole string. */
    if (!strpbrk(in_home, "./"))
        return files->starts_in_home &&
               str_find(text, str_of(str_format(&scratch, "\"%s\"", in_home)));
    return files->starts_in_home && has_path(text, in_home);
}

struct strv left_files_named(struct arena *arena, const struct left_files *files, struct str text)
{
    struct strv named = { 0 };
    struct strv innermost = { 0 };
    EACH(path, files->paths)
        if (is_named(files, *path, text))
            strv_add(arena, &named, *path);
    EACH(path, named) {
        bool holds_another = false;
        EACH(other, named)
            holds_another |= str_of(path_below(*other, *path)).len > 0;
        if (!holds_another)
            strv_add(arena, &innermost, *path);
    }
    return innermost;
}

const char *left_files_note(struct arena *arena, const char *noun, const char *name,
                            const struct left_files *files, const struct strv *named)
{
    struct buf note = { .arena = arena };
    bool is_kept = false;
    bool is_passing = false;
    if (!named->len)
        return NULL;
    EACH(path, *named) {
        bool lasts = *files->private_home && path_below(*path, files->home);
        is_kept |= lasts;
        is_passing |= !lasts;
    }
    buf_printf(&note, "pinlatch: the %s \"%s\" wrote a file that stayed in its sandbox.", noun,
               name);
    if (is_kept)
        buf_printf(&note, " What it wrote in %s%s is really in %s.", files->home,
                   files->starts_in_home ? ", or by a relative path," : "", files->private_home);
    if (is_passing)
        buf_puts(&note, " Its /tmp is its own: no other program sees a file there, and the file is "
                        "gone when it ends. Have it write to a folder that it is granted.");
    return buf_str(&note).ptr;
}
