/* Clients run each other's settings, and mix each other's names. So one table of tools serves them
 * all, and an event's own shape says who sent it. */
#include "app/hook/event.h"

#include "base/text.h"

#define PATH_KEYS WORDS("file_path", "path", "filePath", "notebook_path")
#define PATCH_START "*** Begin Patch"

static const struct {
    const char *names;
    enum action action;
    const char *const *keys; /* one of which has the text */
} tools[] = {
    { "Skill skill activate_skill", ACTION_LOAD, WORDS("skill", "name") },
    { "Bash bash PowerShell Monitor Shell run_shell_command run_in_terminal exec", ACTION_RUN,
      WORDS("command") },
    { "Read read view read_file", ACTION_READ, PATH_KEYS },
    { "Write write create write_file create_file Edit edit MultiEdit NotebookEdit replace "
      "replace_string_in_file",
      ACTION_EDIT, PATH_KEYS },
    { "Delete", ACTION_REMOVE, PATH_KEYS },
    { "apply_patch", ACTION_PATCH, WORDS("command", "patchText", "input", "patch") },
};

static const char tool_events[] = "PreToolUse preToolUse BeforeTool tool.execute.before";

/* `init` asks for none of these. They pass, since a denial would mean something else: to deny
 * Stop, for one, is to make the agent go on. */
static const char other_events[] =
    "AfterAgent AfterModel AfterTool BeforeAgent BeforeModel BeforeToolSelection ConfigChange "
    "Notification PermissionRequest PostCompact PostToolUse PostToolUseFailure PreCompact "
    "PreCompress SessionEnd Stop SubagentStart SubagentStop postToolUse preCompact sessionEnd "
    "sessionStart stop subagentStop";

static const struct json *first_of(const struct json *object, const char *const *keys)
{
    while (keys[1] && !json_get(object, *keys))
        keys++;
    return json_get(object, *keys);
}

static int read_text(struct arena *arena, const struct json *object, const char *const *keys,
                     const char **out, struct error *err)
{
    *out = json_text(arena, first_of(object, keys));
    return *out ? 0 : error_set(err, "the event has no text for \"%s\"", keys[0]);
}

static int read_tool(struct arena *arena, const struct json *event, struct hook_event *out,
                     struct error *err)
{
    const char *name;
    struct json *unpacked;
    struct error ignored;
    if (read_text(arena, event, WORDS("tool_name", "toolName"), &name, err) < 0)
        return -1;
    struct str tool = str_of(name);
    out->input = first_of(event, WORDS("tool_input", "toolArgs"));

    /* Copilot may send its arguments as a string of JSON, and calls a patch an Edit. */
    if (json_is(out->input, JSON_STRING) &&
        json_read(arena, json_string(out->input), NULL, &unpacked, &ignored) == 0)
        out->input = unpacked;
    const char *patch = json_text(arena, json_is(out->input, JSON_STRING)
                                             ? out->input
                                             : first_of(out->input, WORDS("input", "patch")));
    if (word_in(tool, "Edit apply_patch") && patch && strstr(patch, PATCH_START)) {
        out->action = ACTION_PATCH;
        out->text = patch;
        return 0;
    }
    if (str_is(tool, "Monitor") && !json_get(out->input, "command"))
        return 0;
    out->run_in =
        json_text(arena, first_of(out->input, WORDS("dir_path", "workdir", "working_directory")));
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        if (!word_in(tool, tools[i].names))
            continue;
        out->action = tools[i].action;
        if (out->action == ACTION_EDIT &&
            str_is(json_string(json_get(out->input, "command")), "view"))
            out->action = ACTION_READ; /* Copilot's str_replace_editor does both */
        return read_text(arena, out->input, tools[i].keys, &out->text, err);
    }
    return 0;
}

static int read_command(struct arena *arena, const struct json *event, struct hook_event *out,
                        struct error *err)
{
    struct str source = json_string(json_get(event, "command_source"));
    if (str_is(json_string(json_get(event, "expansion_type")), "mcp_prompt"))
        return 0; /* a gateway's business */
    out->action = strcmp(out->name, "PreSkillShellCommand") == 0 ? ACTION_INLINE : ACTION_COMMAND;
    /* Claude Code's manual does not list the sources. These are the ones known to be files. */
    out->may_be_built_in = !str_ends(source, "Settings") && !word_in(source, "plugin project user");
    return read_text(arena, event, WORDS("command_name"), &out->text, err);
}

/* Copilot, VS Code and Cursor run the hook in Claude Code's settings too, so the event has to show
 * who sent it. Only Copilot and VS Code put a timestamp in it. */
static const struct client *sender_of(const struct client *called, const struct json *event)
{
    if (called != CLAUDE_CODE)
        return called;
    if (json_get(event, "workspace_roots") ||
        word_in(json_string(json_get(event, "hook_event_name")), "preToolUse beforeSubmitPrompt"))
        return client_find("cursor");
    struct str tool = json_string(json_get(event, "tool_name"));
    bool is_claudes = str_is(tool, "Skill") || json_get(event, "command_name");
    if (str_is(tool, "skill") || (json_get(event, "timestamp") && !is_claudes))
        return client_find("copilot");
    return called;
}

int event_read(struct arena *arena, struct str text, struct hook_event *out, struct error *err)
{
    struct json *event;
    if (json_read(arena, text_skip_bom(text), NULL, &event, err) < 0)
        return -1;
    out->client = sender_of(out->client, event);
    out->cwd = json_text(arena, json_get(event, "cwd"));
    if (!out->cwd || !*out->cwd)
        out->cwd = json_text(arena, json_first(json_get(event, "workspace_roots")));
    if (json_get(event, "toolName"))
        out->name = "preToolUse"; /* Copilot's own form does not say */
    else if (read_text(arena, event, WORDS("hook_event_name"), &out->name, err) < 0)
        return -1;

    struct str name = str_of(out->name);
    if (word_in(name, tool_events))
        return read_tool(arena, event, out, err);
    if (word_in(name, "UserPromptExpansion PreSkillShellCommand command.execute.before"))
        return read_command(arena, event, out, err);
    if (word_in(name, "UserPromptSubmit beforeSubmitPrompt")) {
        out->action = ACTION_PROMPT;
        return read_text(arena, event, WORDS("prompt"), &out->text, err);
    }
    if (str_is(name, "beforeShellExecution")) {
        out->action = ACTION_RUN;
        return read_text(arena, event, WORDS("command"), &out->text, err);
    }
    if (str_is(name, "beforeReadFile")) {
        out->action = ACTION_READ;
        return read_text(arena, event, PATH_KEYS, &out->text, err);
    }
    if (str_is(name, "SessionStart")) {
        out->action = ACTION_START;
        out->occasion = json_string(json_get(event, "session_id"));
        return 0;
    }
    if (word_in(name, other_events))
        return 0;
    return error_set(err, "the event \"%.*s\" is not one that pinlatch knows",
                     STR_ARG(text_clip(name, 60)));
}

static struct str edit_applied(struct arena *arena, struct str text, const struct json *edit,
                               size_t max)
{
    const struct json *target = first_of(edit, WORDS("old_string", "old_str", "oldString"));
    struct str old = json_string(target);
    struct str new = json_string(first_of(edit, WORDS("new_string", "new_str", "newString")));
    bool all = json_is_true(first_of(edit, WORDS("replace_all", "replaceAll", "allow_multiple")));
    struct buf out = { .arena = arena };

    /* Some clients look for a near match, and we cannot tell where they would find one. */
    if (!old.len || !str_find(text, old))
        return new;
    for (const char *at; out.len < max && (at = str_find(text, old));) {
        buf_add(&out, str_head(text, (size_t)(at - text.ptr)));
        buf_add(&out, new);
        text = str_from(text, (size_t)(at - text.ptr) + old.len);
        if (!all)
            break;
    }
    buf_add(&out, text);
    return buf_str(&out);
}

struct str event_edited(struct arena *arena, const struct hook_event *event, struct str text,
                        size_t max)
{
    const struct json *whole = first_of(event->input, WORDS("content", "contents", "file_text"));
    const struct json *edits = json_get(event->input, "edits");
    if (whole)
        return json_string(whole);
    if (!edits)
        return edit_applied(arena, text, event->input, max);
    JSON_EACH(edit, edits)
        text = edit_applied(arena, text, edit, max);
    return text;
}

struct strv event_patched(struct arena *arena, const struct hook_event *event)
{
    struct strv paths = { 0 };
    for (struct str rest = str_of(event->text), line; str_next(&rest, '\n', &line);)
        for (const char *const *start =
                 WORDS("*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:");
             *start; start++)
            if (str_starts(str_trim(line), *start))
                strv_add(arena, &paths,
                         str_dup(arena, str_trim(str_from(str_trim(line), strlen(*start)))));
    return paths;
}

static void put_decision(struct json_writer *out, const char *reason)
{
    json_put_text(out, "permissionDecision", "deny");
    json_put_text(out, "permissionDecisionReason", reason);
}

void event_deny(const struct hook_event *event, const char *to_model, const char *to_user,
                struct json_writer *out)
{
    const struct client_hook *hook = event->client->hook;
    bool is_typed = event->action == ACTION_COMMAND || event->action == ACTION_PROMPT;
    const char *shown = to_user ? to_user : to_model;
    json_open(out, NULL, '{');
    if (hook == &cursor_hook) {
        if (is_typed)
            json_put_bool(out, "continue", false);
        else
            json_put_text(out, "permission", "deny");
        json_put_text(out, "user_message", shown);
        json_put_text(out, "agent_message", to_model);
    } else if (is_typed && hook != &opencode_hook) {
        json_put_text(out, "decision", "block");
        json_put_text(out, "reason", shown);
    } else {
        if (to_user)
            json_put_text(out, "systemMessage", to_user);
        if (hook == &gemini_hook || hook == &opencode_hook) {
            json_put_text(out, "decision", "deny");
            json_put_text(out, "reason", to_model);
        } else {
            /* Copilot documents the outer form, and VS Code, which shares its hooks, the inner. */
            if (hook == &copilot_hook)
                put_decision(out, to_model);
            json_open(out, "hookSpecificOutput", '{');
            json_put_text(out, "hookEventName",
                          event->action == ACTION_INLINE ? event->name : "PreToolUse");
            put_decision(out, to_model);
            json_close(out, '}');
        }
    }
    json_close(out, '}');
}

bool event_hint(const struct hook_event *event, const char *to_model, struct json_writer *out)
{
    if (event->client != CLAUDE_CODE ||
        (event->action != ACTION_LOAD && event->action != ACTION_COMMAND))
        return false;
    json_open(out, NULL, '{');
    json_open(out, "hookSpecificOutput", '{');
    json_put_text(out, "hookEventName", event->name);
    json_put_str(out, "additionalContext", str_trim(str_of(to_model)));
    json_close(out, '}');
    json_close(out, '}');
    return true;
}
