/* Claude Code's lists of denied and allowed servers can name a server by its URL or its command.
 * A wrapped entry has neither of those any more, so the lists would judge it anew. */
#include <fnmatch.h>

#include "app/clients/claude.h"
#include "app/clients/discover.h"
#include "base/file.h"
#include "base/path.h"

/* A * stands for anything, and a pattern with no path for every path. */
static bool url_matches(struct arena *arena, struct str pattern, const char *url)
{
    struct buf glob = { .arena = arena };
    for (size_t i = 0; i < pattern.len; i++)
        buf_printf(&glob, strchr("?[\\", pattern.ptr[i]) ? "\\%c" : "%c", pattern.ptr[i]);
    const char *whole = buf_str(&glob).ptr;
    return fnmatch(whole, url, FNM_CASEFOLD | FNM_LEADING_DIR) == 0 ||
           fnmatch(whole, str_format(arena, "%s/", url), FNM_CASEFOLD) == 0;
}

static struct strv words_of(struct arena *arena, const struct value *list)
{
    struct strv words = { 0 };
    for (size_t i = 0; list && i < list->items.len; i++)
        strv_add(arena, &words, str_dup(arena, value_text(list->items.at[i])));
    return words;
}

/* Claude Code expands variables first, so with one on either side the rule may well match. */
static bool may_deny(struct arena *arena, const struct value *rule, const struct entry *entry)
{
    struct str url = value_text(value_get(rule, "serverUrl"));
    struct strv command = words_of(arena, value_get(rule, "serverCommand"));
    if (entry->url)
        return url.len && (str_find(url, STR("${")) || strstr(entry->url, "${") ||
                           url_matches(arena, url, entry->url));
    for (size_t i = 0; i < LESSER(command.len, entry->command.len); i++)
        if (strcmp(command.at[i], entry->command.at[i]) != 0 && !strstr(command.at[i], "${") &&
            !strstr(entry->command.at[i], "${"))
            return false;
    return command.len == entry->command.len;
}

/* Whether a rule allows `pinlatch serve NAME`, and so speaks of this entry once it is wrapped. */
static bool allows_wrapped(struct arena *arena, const struct value *rule, const struct entry *entry)
{
    struct strv command = words_of(arena, value_get(rule, "serverCommand"));
    return command.len > 2 && strcmp(path_base(command.at[0]), "pinlatch") == 0 &&
           strcmp(command.at[1], "serve") == 0 && strcmp(command.at[2], entry->name) == 0;
}

int claude_check_lists(struct arena *arena, const struct places *places, const struct entry *entry,
                       struct error *err)
{
    struct claude_places claude = claude_places_find(arena, places);
    struct strv files = claude_settings_files(arena, &claude);
    const char *narrowed_in = NULL; /* a file whose list allows by more than names */
    bool is_allowed = false;
    EACH(file, files) {
        struct document settings;
        struct str text;
        struct error ignored;
        if (file_read(arena, *file, CONFIG_MAX, &text, &ignored) < 0 ||
            !str_find(text, STR("McpServers")) ||
            document_read(arena, SYNTAX_JSONC, text, &settings, &ignored) < 0)
            continue;
        const struct value *denied = value_get(settings.root, "deniedMcpServers");
        const struct value *allowed = value_get(settings.root, "allowedMcpServers");
        for (size_t i = 0; denied && i < denied->items.len; i++)
            if (may_deny(arena, denied->items.at[i], entry))
                return error_set(err,
                                 "`deniedMcpServers` in %s may deny it, and would no longer know "
                                 "it once it was wrapped",
                                 *file);
        for (size_t i = 0; allowed && i < allowed->items.len; i++) {
            const struct value *rule = allowed->items.at[i];
            is_allowed |= allows_wrapped(arena, rule, entry);
            if (value_get(rule, "serverCommand") || (entry->url && value_get(rule, "serverUrl")))
                narrowed_in = *file;
        }
    }
    if (!narrowed_in || is_allowed)
        return 0;
    return error_set(err,
                     "`allowedMcpServers` in %s goes by its command or URL, which wrapping would "
                     "replace; first allow the serverCommand [\"pinlatch\", \"serve\", \"%s\"]",
                     narrowed_in, entry->name);
}
