#include "core/client/table.h"

#include <stdlib.h>

#include "base/path.h"

const struct client clients[CLIENT_COUNT] = {
    { "claude-code", "Claude Code",
      .configs = WORDS(".mcp.json", "$CLAUDE_CONFIG_DIR:-~|.claude.json"),
      .skills = WORDS(".claude/skills", "$CLAUDE_CONFIG_DIR:-~/.claude|skills"),
      .key = "mcpServers", .expansion = EXPANDS_BRACES, .env_key = "env", .local_type = "stdio",
      .remote_type = "http", .keeps_projects = true },
    { "claude-desktop", "Claude Desktop",
      .configs = WORDS("$XDG_CONFIG_HOME:-~/.config|Claude/claude_desktop_config.json"),
      .key = "mcpServers", .env_key = "env", .local_type = "stdio", .starts_anywhere = true },
    { "cursor", "Cursor", .configs = WORDS(".cursor/mcp.json", "~/.cursor/mcp.json"),
      .skills = WORDS(".cursor/skills", "~/.cursor/skills"), .key = "mcpServers",
      .expansion = EXPANDS_EDITOR, .env_key = "env", .local_type = "stdio", .starts_anywhere = true,
      .has_workspace = true },
    { "vscode", "VS Code",
      .configs = WORDS(".vscode/mcp.json", "$XDG_CONFIG_HOME:-~/.config|Code/User/mcp.json",
                       "$XDG_CONFIG_HOME:-~/.config|Code - Insiders/User/mcp.json",
                       "~/.vscode-server/data/User/mcp.json"),
      .skills = WORDS(".github/skills", ".claude/skills", ".agents/skills", "~/.copilot/skills",
                      "~/.agents/skills"),
      .key = "servers", .remote_type = "http", .expansion = EXPANDS_EDITOR, .env_key = "env",
      .local_type = "stdio", .has_workspace = true },
    { "codex", "Codex", .configs = WORDS(".codex/config.toml", "$CODEX_HOME:-~/.codex|config.toml"),
      .skills = WORDS(".agents/skills", ".codex/skills", "~/.agents/skills",
                      "$CODEX_HOME:-~/.codex|skills"),
      .key = "mcp_servers", .syntax = SYNTAX_TOML, .env_key = "env", .local_type = "stdio",
      .clears_environment = true },
    { "gemini", "Gemini CLI",
      .configs = WORDS(".gemini/settings.json", "$GEMINI_CLI_HOME:-~|.gemini/settings.json"),
      .skills = WORDS(".gemini/skills", ".agents/skills", "$GEMINI_CLI_HOME:-~|.gemini/skills",
                      "~/.agents/skills"),
      .dotenvs = WORDS(".gemini/.env", ".env"), .key = "mcpServers", .expansion = EXPANDS_SHELL,
      .url_key = "httpUrl", .env_key = "env", .local_type = "stdio" },
    { "windsurf", "Windsurf",
      .configs = WORDS(".devin/mcp_config.json", ".devin/mcp_config.local.json",
                       "$XDG_CONFIG_HOME:-~/.config|devin/mcp_config.json",
                       "~/.codeium/windsurf/mcp_config.json"),
      .skills = WORDS(".windsurf/skills", "~/.codeium/windsurf/skills"), .url_key = "serverUrl",
      .key = "mcpServers", .expansion = EXPANDS_EDITOR, .env_key = "env", .local_type = "stdio",
      .starts_anywhere = true },
    { "zed", "Zed",
      .configs = WORDS(".zed/settings.json", "$XDG_CONFIG_HOME:-~/.config|zed/settings.json"),
      .key = "context_servers", .env_key = "env", .local_type = "stdio" },
    { "opencode", "OpenCode",
      .configs =
          WORDS("opencode.json", "opencode.jsonc", ".opencode/opencode.json",
                ".opencode/opencode.jsonc", "$XDG_CONFIG_HOME:-~/.config|opencode/opencode.json",
                "$XDG_CONFIG_HOME:-~/.config|opencode/opencode.jsonc", "$OPENCODE_CONFIG"),
      .skills = WORDS(".opencode/skills", ".claude/skills", ".agents/skills",
                      "$XDG_CONFIG_HOME:-~/.config|opencode/skills", "~/.claude/skills",
                      "~/.agents/skills"),
      .key = "mcp", .expansion = EXPANDS_OPENCODE, .env_key = "environment", .local_type = "local",
      .remote_type = "remote", .command_is_list = true },
};

int client_named(const char *name, const struct client **out, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv names = { 0 };
    for (*out = clients; *out < clients + CLIENT_COUNT; (*out)++) {
        if (strcmp((*out)->name, name) == 0)
            return 0;
        strv_add(&scratch, &names, (*out)->name);
    }
    return error_set(err, "there is no client `%s`; the clients are %s", name,
                     strv_join(&scratch, &names, ", "));
}

const char *client_path(struct arena *arena, const char *pattern, const char *home,
                        const char *folder)
{
    if (pattern[0] != '~' && pattern[0] != '$')
        return folder ? path_join(arena, folder, pattern) : NULL;
    if (folder)
        return NULL;
    if (pattern[0] == '~')
        return path_join(arena, home, pattern + 2);
    struct str below = str_of(pattern + 1);
    struct str fallback = STR("");
    struct str name = STR("");
    str_next(&below, '|', &fallback);
    str_next(&fallback, ':', &name);
    const char *base = getenv(str_dup(arena, name));
    if (!base || base[0] != '/')
        base =
            fallback.len ? str_format(arena, "%s%.*s", home, STR_ARG(str_from(fallback, 2))) : NULL;
    return base && below.len ? path_join(arena, base, str_dup(arena, below)) : base;
}
