/* The grants that `add` proposes. */
#include "base/file.h"
#include "base/path.h"
#include "core/pin/source.h"
#include "trusted/launch/subject.h"
#include "trusted/sandbox/view.h"
#include "trusted/source/command.h"
#include "trusted/source/infer.h"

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
        const char *in = path_join(arena, cache, *name);
        const char *folders = str_format(arena, "%s/chrome-linux64:%s/chrome-linux", in, in);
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
    if (wanted && !word_in(str_of(wanted), "chrome chromium"))
        return NULL;
    const char *chrome = on_path(arena, subject, WORDS("google-chrome", "google-chrome-stable"));
    const char *chromium = on_path(arena, subject, WORDS("chromium", "chromium-browser"));
    chromium = chromium ? chromium : downloaded(arena, subject);
    return !chrome || (chromium && str_is(str_of(wanted), "chromium")) ? chromium : chrome;
}

/* Finds a browser for @playwright/mcp, and lets the sandbox see it. What the user has chosen, by a
 * flag or a variable, is left as it is. */
static int playwright_fit(struct arena *arena, const struct subject *subject, struct pin *pin,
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

    /* A browser needs the files beside it. Its resources tell its own folder from a shared one. */
    const char *folder = path_parent(arena, real);
    const char *shown = file_exists(path_join(arena, folder, "icudtl.dat")) ? folder : real;
    shown = portable_path(arena, &subject->machine, shown);
    if (!view_is_system(real) && grants_add(arena, &pin->grants, GRANT_READ, shown, err) < 0)
        return -1;
    if (chosen)
        return 0;
    path = view_is_system(path) && view_is_system(real) ? path : real;
    path = portable_path(arena, &subject->machine, path);
    return grants_add(arena, &pin->grants, GRANT_ENV,
                      str_format(arena, "PLAYWRIGHT_MCP_EXECUTABLE_PATH=%s", path), err);
}

static const struct recipe {
    const char *package;
    const char *const *needs; /* fixed variables */
    const char *const *hosts; /* these two are reach */
    const char *const *secrets;
    bool works_in_project; /* unless its command names a path */
    /* For needs that depend on the machine or the command. */
    int (*fit)(struct arena *, const struct subject *, struct pin *, struct error *);
} recipes[] = {
    { "@modelcontextprotocol/server-filesystem", .works_in_project = true },
    { "mcp-server-git", .works_in_project = true },
    /* By default it writes beside its own code. */
    { "@modelcontextprotocol/server-memory",
      .needs = WORDS("MEMORY_FILE_PATH=${data}/memory.jsonl") },
    /* Chromium's own sandbox cannot nest in ours. */
    { "@playwright/mcp", .needs = WORDS("PLAYWRIGHT_MCP_SANDBOX=false"),
      .hosts = WORDS("any:443", "any:80"), .fit = playwright_fit },
    { "@notionhq/notion-mcp-server", .hosts = WORDS("api.notion.com"),
      .secrets = WORDS("NOTION_TOKEN", "OPENAPI_MCP_HEADERS") },
    { "@upstash/context7-mcp", .hosts = WORDS("context7.com"),
      .secrets = WORDS("CONTEXT7_API_KEY") },
    { "@modelcontextprotocol/server-github", .hosts = WORDS("api.github.com"),
      .secrets = WORDS("GITHUB_PERSONAL_ACCESS_TOKEN") },
    { "@modelcontextprotocol/server-brave-search", .hosts = WORDS("api.search.brave.com"),
      .secrets = WORDS("BRAVE_API_KEY") },
    { "@brave/brave-search-mcp-server", .hosts = WORDS("api.search.brave.com"),
      .secrets = WORDS("BRAVE_API_KEY") },
    { "@modelcontextprotocol/server-slack", .hosts = WORDS("slack.com"),
      .secrets = WORDS("SLACK_BOT_TOKEN", "SLACK_TEAM_ID") },
    { "@modelcontextprotocol/server-google-maps", .hosts = WORDS("maps.googleapis.com"),
      .secrets = WORDS("GOOGLE_MAPS_API_KEY") },
    { "@modelcontextprotocol/server-gitlab", .hosts = WORDS("gitlab.com"),
      .secrets = WORDS("GITLAB_PERSONAL_ACCESS_TOKEN") },
    { "@perplexity-ai/mcp-server", .hosts = WORDS("api.perplexity.ai"),
      .secrets = WORDS("PERPLEXITY_API_KEY") },
    { "@supabase/mcp-server-supabase", .hosts = WORDS("api.supabase.com", "supabase.com"),
      .secrets = WORDS("SUPABASE_ACCESS_TOKEN") },
    { "tavily-mcp", .hosts = WORDS("api.tavily.com"), .secrets = WORDS("TAVILY_API_KEY") },
    { "mcp-server-fetch", .hosts = WORDS("any:443", "any:80") },
};

/* Run from where npm has put it: in a project, or globally and so as a root of its own. */
static bool runs_installed(struct arena *arena, const struct pin *pin, const char *package)
{
    const char *folder = str_format(arena, "/node_modules/%s", package);
    EACH(root, pin->code.roots)
        if (str_ends(str_of(root->path), folder))
            return true;
    return pin->source.command.len > 1 &&
           strstr(pin->source.command.at[1], str_format(arena, "%s/", folder));
}

static int add_all(struct arena *arena, struct pin *pin, enum grant_kind kind,
                   const char *const *values, struct error *err)
{
    for (; values && *values; values++)
        if (!(kind == GRANT_ENV && grants_variable(&pin->grants, variable_name(*values))) &&
            grants_add(arena, &pin->grants, kind, *values, err) < 0)
            return -1;
    return 0;
}

/* A folder is where a server works, and a file is more likely its settings. A database is written,
 * with its journals beside it. */
static int add_named_paths(struct arena *arena, const struct subject *subject, struct pin *pin,
                           struct error *err)
{
    for (size_t i = 1; i < pin->source.command.len; i++) {
        const char *word = pin->source.command.at[i];
        const char *path;
        struct error ignored;
        if (word[0] == '-' && strchr(word, '='))
            word = strchr(word, '=') + 1;
        if (portable_expand(arena, &subject->machine, word, &path, &ignored) < 0 || path[0] != '/')
            continue;
        bool is_database = source_is_database(path);
        const char *folder = path_parent(arena, path);
        if (is_database && subject_check_path(subject->places, folder, &ignored) == 0 &&
            !path_below(subject->machine.home, folder) && !infer_is_shared(folder))
            path = folder;
        if (path_resolve(arena, path, &path, &ignored) < 0 || view_is_system(path) ||
            !(file_is_dir(path) || file_is_regular(path)))
            continue;
        const char *portable = portable_path(arena, &subject->machine, path);
        enum grant_kind kind = is_database || file_is_dir(path) ? GRANT_WRITE : GRANT_READ;
        if (!code_holds(&pin->code, portable) &&
            grants_add(arena, &pin->grants, kind, portable, err) < 0)
            return -1;
    }
    return 0;
}

int recipes_propose(struct arena *arena, const struct subject *subject, bool reach, struct pin *pin,
                    struct error *err)
{
    const char *named = source_package(arena, &pin->source);
    const struct recipe *recipe = NULL;
    for (const struct recipe *r = recipes; !recipe && r < recipes + COUNT_OF(recipes); r++)
        if (named ? strcmp(named, r->package) == 0 : runs_installed(arena, pin, r->package))
            recipe = r;

    /* Frozen code is read-only even with no sandbox, so what goes to its data folder still must. */
    for (const char *const *need = recipe ? recipe->needs : NULL; need && *need; need++)
        if ((!pin->settings.no_sandbox || strstr(*need, "${data}")) &&
            add_all(arena, pin, GRANT_ENV, WORDS(*need), err) < 0)
            return -1;
    if (pin->settings.no_sandbox)
        return 0;
    if (recipe && recipe->fit && recipe->fit(arena, subject, pin, err) < 0)
        return -1;
    if (!reach)
        return 0;
    if (recipe && (add_all(arena, pin, GRANT_NET, recipe->hosts, err) < 0 ||
                   add_all(arena, pin, GRANT_ENV, recipe->secrets, err) < 0))
        return -1;
    if (add_named_paths(arena, subject, pin, err) < 0)
        return -1;
    bool has_paths = pin->grants.of[GRANT_READ].len || pin->grants.of[GRANT_WRITE].len;
    if (recipe && recipe->works_in_project && !has_paths)
        return grants_add(arena, &pin->grants, GRANT_WRITE, CALLER_FOLDER, err);
    return 0;
}
