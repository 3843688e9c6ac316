#include "core/client/table.h"
#include "unit.h"

static bool names_are(enum client_list list, const char *sorted)
{
    struct strv names = client_names(arena, list);
    strv_sort(&names);
    return strcmp(strv_join(arena, &names, " "), sorted) == 0;
}

TEST(the_top_of_every_path_in_a_project_is_guarded)
{
    assert_true(
        names_are(CLIENT_GUARDED,
                  ".agents .claude .claude-plugin .claude.json .clinerules .codeium .codex "
                  ".copilot .cursor .cursorrules .devin .gemini .github .mcp.json .opencode .rules "
                  ".vscode .windsurf .windsurfrules .zed AGENT.md AGENTS.md AGENTS.override.md "
                  "CLAUDE.local.md CLAUDE.md GEMINI.md opencode.json opencode.jsonc"));
}

TEST(a_name_counts_whichever_client_lists_it)
{
    assert_true(names_are(CLIENT_KEY_FILES, "desktop_config mcp.json"));
    assert_true(client_lists(CLIENT_PLUGIN_FILES, STR("hooks/hooks.json")));
    assert_true(client_lists(CLIENT_PLUGIN_FILES, STR("gemini-extension.json")));
    assert_false(client_lists(CLIENT_PLUGIN_FILES, STR("hooks.json")));
}

TEST(a_client_is_found_by_its_name_alone)
{
    EACH(client, all_clients)
        assert_true(client_find(client->name) == client);
    assert_false(client_find("Claude Code"));
    assert_true(CLAUDE_CODE->settings && CLAUDE_CODE->managed);
}
