#include "core/client/hooks.h"

#define CALLS(...) ((const struct hook_call[]){ __VA_ARGS__, { 0 } })

/* Copilot runs these settings too, and calls its tool `skill`. */
const struct client_hook claude_code_hook = {
    HOOK_IN_GROUPS,
    CALLS({ "PreToolUse",
            "Skill|skill|Bash|PowerShell|Monitor|Read|Write|Edit|MultiEdit|NotebookEdit",
            .old_matcher = "Skill|Bash|Monitor|Read|Write|Edit|MultiEdit|NotebookEdit" },
          { .event = "UserPromptExpansion" }, { .event = "PreSkillShellCommand" },
          { "SessionStart", "startup|resume|fork", .old_matcher = "startup|resume" }),
    .timeout = "60",
    .bundled =
        "batch checkup claude-api claude-in-chrome code-review compact dataviz debug deep-research "
        "design-sync doctor fewer-permission-prompts init insights keybindings-help "
        "less-permission-prompts loop pr-comments proactive review run run-skill-generator "
        "schedule security-review simplify statusline team-onboarding update-config verify "
        "plugin-authoring workflow-authoring",
    .is_tested = true,
};

const struct hook_need hook_needs[HOOK_NEEDS] = {
    { "PreToolUse", "Skill" },
    { "PreToolUse", "Bash" },
    { "UserPromptExpansion", NULL },
};

const struct client_hook codex_hook = {
    HOOK_IN_GROUPS,
    CALLS({ "PreToolUse", "Bash|apply_patch", .is_needed = true },
          { "UserPromptSubmit", .is_needed = true },
          { "SessionStart", .matcher = "startup|resume" }),
    .timeout = "60",
    .bundled = "",
    .mention = '$',
    .loads_by_reading = true,
    .is_tested = true,
};

/* An event that is spelled as Claude Code spells it comes with Claude Code's names for tools. */
const struct client_hook copilot_hook = {
    HOOK_IN_GROUPS,
    CALLS({ "PreToolUse", "skill|Bash|Read|Write|Edit", .is_needed = true }),
    .timeout = "60",
    .bundled = "activate browser-use customize-cloud-agent deactivate discover-resources doctor "
               "github-pr-media",
    .hides_errors = true,
    .is_tested = true,
};

/* With "failClosed", Cursor would take our silence for a failure, and refuse every call. */
const struct client_hook cursor_hook = {
    HOOK_IN_LIST,
    CALLS({ "preToolUse", "Shell|Read|Write|Delete", .is_needed = true },
          { "beforeSubmitPrompt", .is_needed = true }),
    .timeout = "60",
    .bundled = "",
    .mention = '/',
    .loads_by_reading = true,
};

const struct client_hook gemini_hook = {
    HOOK_IN_GROUPS,
    CALLS({ "BeforeTool", "^(activate_skill|run_shell_command|read_file|write_file|replace)$",
            .is_needed = true },
          { .event = "SessionStart" }),
    .timeout = "60000",
    .bundled = "antigravity-support skill-creator",
    .is_tested = true,
};

const struct client_hook opencode_hook = {
    HOOK_IN_SCRIPT,
    CALLS({ "tool.execute.before", "skill|bash|read|write|edit|apply_patch", .is_needed = true }),
    .timeout = "60000",
    .bundled = "customize-opencode",
    .is_tested = true,
};
