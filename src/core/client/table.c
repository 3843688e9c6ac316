#include "core/client/table.h"

#define AGENTS_SKILLS ".agents/skills", "~/.agents/skills"
#define CLAUDE_SKILLS ".claude/skills", "~/.claude/skills"

static const struct client clients[] = {
    { "claude-code",
      "Claude Code",
      .configs = WORDS(".mcp.json", "$CLAUDE_CONFIG_DIR:-~|.claude.json"),
      .local_config = "$CLAUDE_CONFIG_DIR:-~|.claude.json",
      .skills = WORDS(".claude/skills", "$CLAUDE_CONFIG_DIR:-~/.claude|skills", ".claude/commands",
                      "$CLAUDE_CONFIG_DIR:-~/.claude|commands"),
      .lists[CLIENT_GUARDED] =
          WORDS(".claude.json", ".claude-plugin", "CLAUDE.md", "CLAUDE.local.md"),
      .lists[CLIENT_PLUGIN_FILES] =
          WORDS(".claude-plugin/plugin.json", "hooks/hooks.json", ".mcp.json"),
      .lists[CLIENT_KEY_FILES] = WORDS("mcp.json"),
      .lists[CLIENT_AGENT_FILES] =
          WORDS("claude.md", ".claude/", "settings.json", "settings.local", "mcp.json"),
      .lists[CLIENT_LAUNCH_KEYS] = WORDS("command", "args", "env"),
      .lists[CLIENT_REMOTE_KEYS] = WORDS("url", "headers", "oauth"),
      .hook = &claude_code_hook,
      .settings = WORDS(".claude/settings.json", ".claude/settings.local.json",
                        "$CLAUDE_CONFIG_DIR:-~/.claude|settings.json"),
      .local_settings = ".claude/settings.local.json",
      .managed = "/etc/claude-code",
      .variables = WORDS("CLAUDE_PROJECT_DIR", "CLAUDE_CONFIG_DIR"),
      .key = "mcpServers",
      .expansion = EXPANDS_BRACES,
      .env_key = "env",
      .local_type = "stdio",
      .remote_type = "http",
      .keeps_projects = true,
      .reads_upward = true },
    { "claude-desktop", "Claude Desktop",
      .configs = WORDS("$XDG_CONFIG_HOME:-~/.config|Claude/claude_desktop_config.json"),
      .lists[CLIENT_KEY_FILES] = WORDS("desktop_config"), .key = "mcpServers", .env_key = "env",
      .local_type = "stdio", .starts_anywhere = true },
    { "cursor", "Cursor", .configs = WORDS(".cursor/mcp.json", "~/.cursor/mcp.json"),
      .skills = WORDS(".cursor/skills", "~/.cursor/skills"),
      .borrowed_skills = WORDS(AGENTS_SKILLS, CLAUDE_SKILLS, ".codex/skills", "~/.codex/skills"),
      .hook = &cursor_hook, .settings = WORDS(".cursor/hooks.json", "~/.cursor/hooks.json"),
      .lists[CLIENT_GUARDED] = WORDS(".cursorrules"),
      .lists[CLIENT_PLUGIN_FILES] = WORDS(".cursor-plugin/plugin.json"),
      .lists[CLIENT_AGENT_FILES] = WORDS(".cursorrules", ".cursor/"),
      .lists[CLIENT_REMOTE_KEYS] = WORDS("auth"), .key = "mcpServers", .expansion = EXPANDS_EDITOR,
      .env_key = "env", .local_type = "stdio", .starts_anywhere = true, .has_workspace = true },
    { "vscode", "VS Code",
      .configs = WORDS(".vscode/mcp.json", "$XDG_CONFIG_HOME:-~/.config|Code/User/mcp.json",
                       "$XDG_CONFIG_HOME:-~/.config|Code - Insiders/User/mcp.json",
                       "~/.vscode-server/data/User/mcp.json"),
      .skills = WORDS(".github/skills", "~/.copilot/skills", AGENTS_SKILLS),
      .borrowed_skills = WORDS(CLAUDE_SKILLS), .lists[CLIENT_GUARDED] = WORDS(".copilot"),
      .lists[CLIENT_AGENT_FILES] = WORDS("copilot-instructions"),
      .lists[CLIENT_LAUNCH_KEYS] = WORDS("envFile", "cwd"), .key = "servers", .remote_type = "http",
      .expansion = EXPANDS_EDITOR, .env_key = "env", .local_type = "stdio", .has_workspace = true },
    { "codex", "Codex", .configs = WORDS(".codex/config.toml", "$CODEX_HOME:-~/.codex|config.toml"),
      .skills = WORDS(".codex/skills", "$CODEX_HOME:-~/.codex|skills"),
      .borrowed_skills = WORDS(AGENTS_SKILLS), .hook = &codex_hook,
      .settings = WORDS(".codex/hooks.json", "$CODEX_HOME:-~/.codex|hooks.json"),
      .lists[CLIENT_GUARDED] = WORDS("AGENTS.md", "AGENTS.override.md"),
      .lists[CLIENT_PLUGIN_FILES] = WORDS(".codex-plugin/plugin.json"),
      .lists[CLIENT_AGENT_FILES] = WORDS("agents.md"),
      .lists[CLIENT_LAUNCH_KEYS] = WORDS("env_vars"),
      .lists[CLIENT_REMOTE_KEYS] =
          WORDS("http_headers", "env_http_headers", "bearer_token_env_var", "scopes",
                "oauth_resource", "http_headers_helper", "http_headers_helper_env_vars"),
      .key = "mcp_servers", .syntax = SYNTAX_TOML, .env_key = "env", .local_type = "stdio",
      .clears_environment = true },
    { "gemini", "Gemini CLI",
      .configs = WORDS(".gemini/settings.json", "$GEMINI_CLI_HOME:-~|.gemini/settings.json"),
      .skills = WORDS(".gemini/skills", "$GEMINI_CLI_HOME:-~|.gemini/skills"),
      .borrowed_skills = WORDS(".agents/skills", "$GEMINI_CLI_HOME:-~|.agents/skills"),
      .hook = &gemini_hook,
      .settings = WORDS(".gemini/settings.json", "$GEMINI_CLI_HOME:-~|.gemini/settings.json"),
      .dotenvs = WORDS(".gemini/.env", ".env"), .lists[CLIENT_GUARDED] = WORDS("GEMINI.md"),
      .lists[CLIENT_PLUGIN_FILES] = WORDS("gemini-extension.json"),
      .lists[CLIENT_AGENT_FILES] = WORDS("gemini.md"),
      .lists[CLIENT_REMOTE_KEYS] = WORDS("httpUrl"), .key = "mcpServers",
      .expansion = EXPANDS_SHELL, .url_key = "httpUrl", .env_key = "env", .local_type = "stdio" },
    { "windsurf", "Windsurf",
      .configs = WORDS(".devin/mcp_config.json", ".devin/mcp_config.local.json",
                       "$XDG_CONFIG_HOME:-~/.config|devin/mcp_config.json",
                       "~/.codeium/windsurf/mcp_config.json"),
      .local_config = ".devin/mcp_config.local.json",
      .skills = WORDS(".windsurf/skills", "~/.codeium/windsurf/skills", ".devin/skills",
                      "$XDG_CONFIG_HOME:-~/.config|devin/skills"),
      .borrowed_skills = WORDS(AGENTS_SKILLS, ".claude/skills"),
      .lists[CLIENT_GUARDED] = WORDS(".codeium", ".windsurfrules"),
      .lists[CLIENT_REMOTE_KEYS] = WORDS("serverUrl", "transport"), .url_key = "serverUrl",
      .key = "mcpServers", .expansion = EXPANDS_EDITOR, .env_key = "env", .local_type = "stdio",
      .starts_anywhere = true },
    { "zed", "Zed",
      .configs = WORDS(".zed/settings.json", "$XDG_CONFIG_HOME:-~/.config|zed/settings.json"),
      .borrowed_skills = WORDS(AGENTS_SKILLS),
      .lists[CLIENT_GUARDED] = WORDS(".rules", ".clinerules", "AGENT.md"), .key = "context_servers",
      .env_key = "env", .local_type = "stdio" },
    { "opencode", "OpenCode",
      .configs =
          WORDS("opencode.json", "opencode.jsonc", ".opencode/opencode.json",
                ".opencode/opencode.jsonc", "$XDG_CONFIG_HOME:-~/.config|opencode/opencode.json",
                "$XDG_CONFIG_HOME:-~/.config|opencode/opencode.jsonc",
                "$XDG_CONFIG_HOME:-~/.config|opencode/config.json", "~/.opencode/opencode.json",
                "~/.opencode/opencode.jsonc", "$OPENCODE_CONFIG",
                "$OPENCODE_CONFIG_DIR|opencode.json", "$OPENCODE_CONFIG_DIR|opencode.jsonc"),
      .skills = WORDS(
          ".opencode/skills", ".opencode/skill", "$XDG_CONFIG_HOME:-~/.config|opencode/skills",
          "$XDG_CONFIG_HOME:-~/.config|opencode/skill", "~/.opencode/skills", "~/.opencode/skill",
          "$OPENCODE_CONFIG_DIR|skills", "$OPENCODE_CONFIG_DIR|skill"),
      .borrowed_skills = WORDS(CLAUDE_SKILLS, AGENTS_SKILLS), .hook = &opencode_hook,
      .settings = WORDS(".opencode/plugins/pinlatch.js", ".opencode/plugins/pinlatch.local.js",
                        "$XDG_CONFIG_HOME:-~/.config|opencode/plugins/pinlatch.js"),
      .local_settings = ".opencode/plugins/pinlatch.local.js",
      .lists[CLIENT_LAUNCH_KEYS] = WORDS("environment"), .key = "mcp",
      .expansion = EXPANDS_OPENCODE, .env_key = "environment", .local_type = "local",
      .remote_type = "remote", .command_is_list = true },
    { "copilot", "Copilot CLI",
      .configs = WORDS(".github/mcp.json", "$COPILOT_HOME:-~/.copilot|mcp-config.json"),
      .skills = WORDS(".github/skills", "$COPILOT_HOME:-~/.copilot|skills",
                      "$COPILOT_HOME:-~/.copilot|installed-plugins"),
      .borrowed_skills = WORDS(AGENTS_SKILLS, ".claude/skills"), .hook = &copilot_hook,
      .settings = WORDS(".github/hooks/pinlatch.json", ".github/copilot/settings.json",
                        ".github/copilot/settings.local.json",
                        "$COPILOT_HOME:-~/.copilot|hooks/pinlatch.json",
                        "$COPILOT_HOME:-~/.copilot|settings.json"),
      .local_settings = ".github/copilot/settings.local.json", .key = "mcpServers",
      .expansion = EXPANDS_SHELL, .env_key = "env", .local_type = "stdio", .remote_type = "http" },
};

_Static_assert(COUNT_OF(clients) <= 16, "`init` keeps two bits for each client in one number");

const struct client_table all_clients = { clients, COUNT_OF(clients) };

const struct client *client_find(const char *name)
{
    EACH(client, all_clients)
        if (strcmp(client->name, name) == 0)
            return client;
    return NULL;
}

int client_named(const char *name, const struct client **out, struct error *err)
{
    *out = client_find(name);
    if (*out)
        return 0;
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv names = { 0 };
    EACH(client, all_clients)
        strv_add(&scratch, &names, client->name);
    return error_set(err, "there is no client `%s`; the clients are %s", name,
                     strv_join(&scratch, &names, ", "));
}

/* Adds the name that each path in a project starts with. */
static void add_top_names(struct arena *arena, struct strv *names, const char *const *patterns)
{
    for (; patterns && *patterns; patterns++) {
        struct str top = { *patterns, strcspn(*patterns, "/") };
        if (!client_path_is_users(*patterns))
            strv_add_once(arena, names, str_dup(arena, top));
    }
}

struct strv client_names(struct arena *arena, enum client_list list)
{
    struct strv names = { 0 };
    EACH(client, all_clients) {
        for (const char *const *name = client->lists[list]; name && *name; name++)
            strv_add_once(arena, &names, *name);
        if (list == CLIENT_GUARDED) {
            add_top_names(arena, &names, client->configs);
            add_top_names(arena, &names, client->skills);
            add_top_names(arena, &names, client->settings);
        }
    }
    return names;
}

bool client_lists(enum client_list list, struct str name)
{
    EACH(client, all_clients)
        if (client->lists[list] && str_among(name, client->lists[list]))
            return true;
    return false;
}
