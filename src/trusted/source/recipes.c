#include "trusted/source/recipes.h"

#include "base/file.h"
#include "base/path.h"
#include "core/pin/source.h"
#include "trusted/launch/subject.h"
#include "trusted/sandbox/view.h"
#include "trusted/source/command.h"
#include "trusted/source/infer.h"
#include "trusted/source/playwright.h"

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

static const struct recipe *recipe_for(struct arena *arena, const struct pin *pin)
{
    const char *named = source_package(arena, &pin->source);
    for (const struct recipe *recipe = recipes; recipe < recipes + COUNT_OF(recipes); recipe++)
        if (named ? strcmp(named, recipe->package) == 0
                  : runs_installed(arena, pin, recipe->package))
            return recipe;
    return NULL;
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

static bool may_hold_database(const struct subject *subject, const char *folder)
{
    struct error ignored;
    return subject_check_path(subject->places, folder, &ignored) == 0 &&
           !path_below(subject->machine.home, folder) && !infer_is_shared(folder);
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
        if (is_database && may_hold_database(subject, path_parent(arena, path)))
            path = path_parent(arena, path);
        if (path_resolve(arena, path, &path, &ignored) < 0 || view_is_system(path) ||
            !(file_is_dir(path) || file_is_regular(path)))
            continue;
        const char *portable = portable_path(arena, &subject->machine, path);
        if (!code_holds(&pin->code, portable) &&
            grants_add(arena, &pin->grants,
                       is_database || file_is_dir(path) ? GRANT_WRITE : GRANT_READ, portable,
                       err) < 0)
            return -1;
    }
    return 0;
}

int recipes_propose(struct arena *arena, const struct subject *subject, bool reach, struct pin *pin,
                    struct error *err)
{
    const struct recipe *recipe = recipe_for(arena, pin);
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
    return recipe && recipe->works_in_project && !has_paths
               ? grants_add(arena, &pin->grants, GRANT_WRITE, CALLER_FOLDER, err)
               : 0;
}
