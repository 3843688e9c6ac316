#include "trusted/source/playwright.h"

#include "base/file.h"
#include "base/path.h"
#include "trusted/sandbox/view.h"

/* The value of `--NAME` or of the variable that stands for it: "" if it has none, NULL if unset. */
static const char *option(struct arena *arena, const struct pin *pin, const char *name)
{
    const char *flag = str_format(arena, "--%s", name);
    const char *joined = str_format(arena, "%s=", flag);
    struct buf variable = { .arena = arena };
    EACH(word, pin->source.command) {
        if (str_is(str_of(*word), flag))
            return word[1] ? word[1] : "";
        if (str_starts(str_of(*word), joined))
            return *word + strlen(joined);
    }
    buf_puts(&variable, "PLAYWRIGHT_MCP_");
    for (const char *p = name; *p; p++)
        buf_putc(&variable, (char)(*p == '-' ? '_' : UPPER_CASE[*p - 'a']));
    const struct grant *grant = grants_variable(&pin->grants, buf_str(&variable));
    return grant ? str_of(grant->value).ptr : NULL;
}

static bool has_option(struct arena *arena, const struct pin *pin, const char *const *names)
{
    for (; *names; names++)
        if (option(arena, pin, *names))
            return true;
    return false;
}

/* A snap cannot start in a sandbox. On Ubuntu, chromium-browser is a script that starts one. */
static bool is_a_snap(struct arena *arena, const char *path)
{
    struct str text;
    struct error ignored;
    return path_below(path, "/snap") || (file_read(arena, path, 16 * KIB, &text, &ignored) == 0 &&
                                         str_find(text, STR("/snap/bin/")));
}

static const char *on_path(struct arena *arena, const struct subject *subject,
                           const char *const *names)
{
    for (; *names; names++) {
        const char *path =
            path_which(arena, *names, str_of(machine_variable(&subject->machine, "PATH")).ptr);
        if (path && !is_a_snap(arena, path))
            return path;
    }
    return NULL;
}

/* The latest that `playwright install` has fetched. */
static const char *downloaded(struct arena *arena, const struct subject *subject)
{
    const char *cache = path_join(arena, subject->machine.home, ".cache/ms-playwright");
    const char *found = NULL;
    struct strv names;
    struct error ignored;
    if (dir_list(arena, cache, &names, &ignored) < 0)
        return NULL;
    EACH(name, names) {
        const char *folders = str_format(arena, "%s/%s/chrome-linux64:%s/%s/chrome-linux", cache,
                                         *name, cache, *name);
        const char *path = path_which(arena, "chrome", folders);
        found = path ? path : found;
    }
    return found;
}

/* NULL if there is none, or if `wanted` is not of Chromium's family. */
static const char *find_browser(struct arena *arena, const struct subject *subject,
                                const char *wanted)
{
    if (wanted && strcmp(wanted, "msedge") == 0)
        return on_path(arena, subject, WORDS("microsoft-edge"));
    if (wanted && !str_among(str_of(wanted), WORDS("chrome", "chromium")))
        return NULL;
    const char *chrome = on_path(arena, subject, WORDS("google-chrome", "google-chrome-stable"));
    const char *chromium = on_path(arena, subject, WORDS("chromium", "chromium-browser"));
    chromium = chromium ? chromium : downloaded(arena, subject);
    return !chrome || (chromium && str_is(str_of(wanted), "chromium")) ? chromium : chrome;
}

/* A browser needs the files beside it. Its own folder is told from a shared one by its resources.
 */
static int show_browser(struct arena *arena, const struct subject *subject, const char *real,
                        struct pin *pin, struct error *err)
{
    const char *folder = path_parent(arena, real);
    bool is_its_own = file_exists(path_join(arena, folder, "icudtl.dat"));
    if (view_is_system(real))
        return 0;
    return grants_add(arena, &pin->grants, GRANT_READ,
                      portable_path(arena, &subject->machine, is_its_own ? folder : real), err);
}

int playwright_fit(struct arena *arena, const struct subject *subject, struct pin *pin,
                   struct error *err)
{
    const char *chosen = option(arena, pin, "executable-path");
    const char *real;
    struct error ignored;
    if (has_option(arena, pin, WORDS("cdp-endpoint", "endpoint", "extension")))
        return 0; /* it starts no browser */
    /* Two sessions at once would fight over one profile in the private home. */
    if (!has_option(arena, pin, WORDS("isolated", "user-data-dir", "config")) &&
        grants_add(arena, &pin->grants, GRANT_ENV, "PLAYWRIGHT_MCP_ISOLATED=true", err) < 0)
        return -1;
    const char *path =
        chosen ? chosen : find_browser(arena, subject, option(arena, pin, "browser"));
    if (!path || portable_expand(arena, &subject->machine, path, &path, &ignored) < 0 ||
        path_resolve(arena, path, &real, &ignored) < 0)
        return 0; /* its own error says how to get one */
    if (show_browser(arena, subject, real, pin, err) < 0)
        return -1;
    if (chosen)
        return 0;
    path = view_is_system(path) && view_is_system(real) ? path : real;
    return grants_add(arena, &pin->grants, GRANT_ENV,
                      str_format(arena, "PLAYWRIGHT_MCP_EXECUTABLE_PATH=%s",
                                 portable_path(arena, &subject->machine, path)),
                      err);
}
