#include "app/clients/windows.h"

#include "base/path.h"
#include "trusted/infer/infer.h"

/* Programs that take the same command line on every system, wherever they are installed. */
#define LAUNCHERS                                                                                  \
    "npx npm pnpm pnpx yarn bun bunx node deno uv uvx pipx docker podman go java php ruby dotnet"
#define PYTHONS "python python3 py"
#define CMD_SYNTAX "&|<>^%\""

static struct str without_ending(struct str name)
{
    for (const char *const *ending = WORDS(".exe", ".cmd", ".bat"); *ending; ending++)
        if (name.len > 4 && ascii_same(str_from(name, name.len - 4), str_of(*ending)))
            return str_head(name, name.len - 4);
    return name;
}

static struct str program_name(struct arena *arena, const char *word)
{
    return ascii_lowered(arena, without_ending(after_last(after_last(str_of(word), '\\'), '/')));
}

/* The one simple command that cmd is given. Empty if there is none, or if it needs cmd to read it.
 */
static struct strv inside_cmd(struct arena *arena, const struct strv *words)
{
    struct strv inner = { 0 };
    size_t at = 1;
    while (word_in(ascii_lowered(arena, str_of(words->at[at])), "/d /s /q"))
        at++;
    if (!ascii_same(str_of(words->at[at++]), STR("/c")))
        return inner;
    for (size_t i = at; i < words->len; i++)
        if (strpbrk(words->at[i], CMD_SYNTAX))
            return inner;
    if (at + 1 != words->len || is_on_windows_drive(words->at[at]))
        strv_add_all(arena, &inner, words->at + at);
    else
        for (struct str rest = str_of(words->at[at]), word; str_next(&rest, ' ', &word);)
            if (word.len)
                strv_add(arena, &inner, str_dup(arena, word));
    return inner;
}

/* The Linux command that wsl is given, or none. Without -e a shell would read it. Where there are
 * several distributions, as under WSL, the one that -d names may not be this one. */
static struct strv inside_wsl(struct arena *arena, const struct strv *words, bool is_under_wsl)
{
    struct strv inner = { 0 };
    size_t at = 1;
    if (!is_under_wsl && words->len > 3 && word_in(str_of(words->at[at]), "-d --distribution"))
        at += 2;
    bool is_direct = word_in(str_of(words->at[at]), "-e --exec");
    at += is_direct || str_is(str_of(words->at[at]), "--");
    for (size_t i = at; i < words->len && !is_direct; i++)
        if (!str_only(str_of(words->at[i]), ALPHANUMERIC "._/@:,+=-"))
            return inner;
    if (at < words->len && words->at[at][0] != '-')
        strv_add_all(arena, &inner, words->at + at);
    return inner;
}

/* What a program is called here, or NULL. A relative path names one of the project's own, and a
 * Python in Scripts has the packages of a virtual environment that is not here. */
static const char *launcher_here(struct arena *arena, const char *word)
{
    struct str name = program_name(arena, word);
    if (strpbrk(word, "\\/") && !is_on_windows_drive(word))
        return NULL;
    if (word_in(name, PYTHONS))
        return strcasestr(word, "Scripts") || strcasestr(word, "envs") ? NULL : "python3";
    return word_in(name, LAUNCHERS) ? name.ptr : NULL;
}

bool windows_translate_launcher(struct arena *arena, const char *search, struct strv *words)
{
    const char *first = words->at[0];
    struct str name = program_name(arena, first);
    if (str_is(name, "wsl")) {
        struct strv inner = inside_wsl(arena, words, path_which(arena, "wsl.exe", search));
        *words = inner.len ? inner : *words;
        return inner.len;
    }
    bool is_cmd = str_is(name, "cmd");
    bool has_ending = without_ending(str_of(first)).len != strlen(first);
    if (!(is_cmd || has_ending || is_on_windows_drive(first) || str_is(name, "py")) ||
        (!is_on_windows_drive(first) && strchr(first, '/')) || path_which(arena, first, search))
        return false;
    struct strv meant = is_cmd ? inside_cmd(arena, words) : strv_copy(arena, words);
    const char *launcher = meant.len ? launcher_here(arena, meant.at[0]) : NULL;
    if (!launcher)
        return false;
    meant.at[0] = launcher;
    *words = meant;
    return true;
}

const char *windows_translate_path(struct arena *arena, const char *word, bool is_program)
{
    if (is_on_windows_drive(word) || word[0] == '\\' || !strpbrk(word, "\\/"))
        return word;
    word = str_replace(arena, str_of(word), "\\", "/");
    return is_program ? str_replace(arena, without_ending(str_of(word)), "/Scripts/", "/bin/")
                      : word;
}
