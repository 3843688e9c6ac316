/* Claude Code's settings have rules of their own, which claude.c knows. */
#include "app/clients/hooked.h"

#include "app/clients/claude.h"
#include "base/file.h"
#include "base/json/json.h"
#include "base/path.h"
#include "base/text.h"

#define SCRIPT_START                                                                               \
    "// Runs pinlatch%s. Written by `init`, and removed by `init --undo`.\n"                       \
    "import { spawnSync } from \"node:child_process\";\n\n"                                        \
    "const [program, ...args] = "

/* OpenCode refuses a call if a plugin throws, and shows the error. For a command it would show only
 * that something failed, so the refusal is sent in place of the command's text. */
#define SCRIPT_END                                                                                 \
    ";\n\n"                                                                                        \
    "function refusal(event) {\n"                                                                  \
    "    const options = { input: JSON.stringify(event), encoding: \"utf8\", timeout: %s };\n"     \
    "    const { status, stdout, stderr, error } = spawnSync(program, args, options);\n"           \
    "    if (status === 0) return stdout && JSON.parse(stdout).reason;\n"                          \
    "    return `pinlatch: its hook failed, so this is refused: ${error ?? stderr}`;\n"            \
    "}\n"                                                                                          \
    "\n"                                                                                           \
    "export const Pinlatch = async ({ directory: cwd }) => ({\n"                                   \
    "    async \"tool.execute.before\"({ tool: tool_name }, { args: tool_input }) {\n"             \
    "        const event = { hook_event_name: \"tool.execute.before\", cwd, tool_name };\n"        \
    "        const why = /^(%s)$/.test(tool_name) && refusal({ ...event, tool_input });\n"         \
    "        if (why) throw new Error(why);\n"                                                     \
    "    },\n"                                                                                     \
    "    async \"command.execute.before\"({ command: command_name }, { parts }) {\n"               \
    "        const event = { hook_event_name: \"command.execute.before\", cwd, command_name };\n"  \
    "        const text = refusal(event);\n"                                                       \
    "        if (!text) return;\n"                                                                 \
    "        parts.length = 0;\n"                                                                  \
    "        parts.push({ type: \"text\", text });\n"                                              \
    "    },\n"                                                                                     \
    "});\n"

const char *hook_words(struct arena *arena, const struct client *client)
{
    return str_format(arena, " hook %s", client->name);
}

struct str hook_script(struct arena *arena, const struct client *client, const struct strv *command)
{
    struct json_writer words = json_compact(arena);
    struct buf text = { .arena = arena };
    json_put_list(&words, NULL, command);
    buf_printf(&text, SCRIPT_START, hook_words(arena, client));
    buf_add(&text, json_written(&words));
    buf_printf(&text, SCRIPT_END, client->hook->timeout, client->hook->calls->matcher);
    return buf_str(&text);
}

bool hook_script_is_ours(struct arena *arena, const struct client *client, struct str text,
                         struct strv *command)
{
    const char *start = str_format(arena, SCRIPT_START, hook_words(arena, client));
    struct str line = str_until(str_from(text, LESSER(strlen(start), text.len)), "\n");
    struct json *words;
    struct error ignored;
    if (!line.len || json_read(arena, str_head(line, line.len - 1), NULL, &words, &ignored) < 0)
        return false;
    JSON_EACH(word, words)
        strv_add(arena, command, str_dup(arena, json_string(word)));
    return command->len > 2 && strcmp(path_base(command->at[0]), "pinlatch") == 0 &&
           strcmp(command->at[1], "hook") == 0 &&
           str_equal(text, hook_script(arena, client, command));
}

static size_t length_of(const struct value *list)
{
    return list && list->type == VALUE_LIST ? list->items.len : 0;
}

static bool is_ours(struct arena *arena, const struct client *client, const struct value *handler)
{
    struct str command = value_text(value_get(handler, "command"));
    return str_find(command, STR("pinlatch")) &&
           str_find(command, str_of(hook_words(arena, client)));
}

bool hook_handler_find(struct arena *arena, const struct client *client,
                       const struct document *document, const char *event, struct hook_handler *out)
{
    const struct value *groups = value_get(value_get(document->root, "hooks"), event);
    for (size_t i = 0; i < length_of(groups); i++) {
        const struct value *group = groups->items.at[i];
        const struct value *list = value_get(group, "hooks");
        size_t j = 0;
        while (j < length_of(list) && !is_ours(arena, client, list->items.at[j]))
            j++;
        if (j == length_of(list) && !is_ours(arena, client, group))
            continue;
        *out = (struct hook_handler){ .value = group, .matcher = value_get(group, "matcher") };
        strv_add_all(arena, &out->path, WORDS("hooks", event, str_format(arena, "%zu", i)));
        if (j < length_of(list)) {
            out->value = list->items.at[j];
            strv_add_all(arena, &out->path, WORDS("hooks", str_format(arena, "%zu", j)));
        }
        return true;
    }
    return false;
}

static struct claude_places claude_at(struct arena *arena, const struct places *places,
                                      const char *project)
{
    struct claude_places claude = claude_places_find(arena, places);
    claude.project = project ? project : claude.project;
    return claude;
}

struct strv hook_files(struct arena *arena, const struct places *places,
                       const struct client *client, const char *project)
{
    struct strv files = { 0 };
    if (client == CLAUDE_CODE) {
        struct claude_places claude = claude_at(arena, places, project);
        return claude_settings_files(arena, &claude);
    }
    const char *checkout = project ? places_upward(arena, project, ".git") : NULL;
    const char *folders[] = { NULL, checkout, project };
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        for (const char *const *pattern = client->settings; pattern && *pattern; pattern++) {
            const char *path = client_path(arena, *pattern, places->home, folders[i]);
            if (path)
                strv_add_once(arena, &files, path);
        }
    return files;
}

bool hook_is_called(struct arena *arena, const struct client *client, struct str text)
{
    return client == CLAUDE_CODE ? settings_call_hook(arena, text)
                                 : str_find(text, str_of(hook_words(arena, client))) != NULL;
}

static const struct value *value_at(const struct value *root, const char *const *keys)
{
    for (; *keys; keys++)
        root = value_get(root, *keys);
    return root;
}

static bool value_is(const struct value *value, const char *text)
{
    return value && str_is(value->text, text);
}

/* Knows the settings of Copilot, Codex and Gemini CLI. Gemini CLI can also turn off a single hook,
 * by listing its command. */
static bool turns_hook_off(struct arena *arena, const struct client *client,
                           const struct value *root)
{
    const struct value *disabled = value_at(root, WORDS("hooksConfig", "disabled"));
    for (size_t i = 0; i < length_of(disabled); i++)
        if (hook_is_called(arena, client, value_text(disabled->items.at[i])))
            return true;
    return value_is(value_get(root, "disableAllHooks"), "true") ||
           value_is(value_at(root, WORDS("features", "hooks")), "false") ||
           value_is(value_at(root, WORDS("hooksConfig", "enabled")), "false");
}

bool hook_switch_is_named(struct str text)
{
    return str_find(text, STR("disableAllHooks")) || str_find(text, STR("hooksConfig"));
}

bool hook_is_weakened(struct arena *arena, const struct client *client, struct str before,
                      struct str after)
{
    struct document old = { 0 };
    struct document new;
    struct error ignored;
    if (client == CLAUDE_CODE)
        return settings_weaken_hook(arena, before, after);
    if (client->hook->form == HOOK_IN_SCRIPT)
        return hook_is_called(arena, client, before) && !str_equal(before, after);
    if (document_read(arena, SYNTAX_JSONC, after, &new, &ignored) < 0)
        return hook_is_called(arena, client, before) || hook_switch_is_named(after);
    if (document_read(arena, SYNTAX_JSONC, before, &old, &ignored) < 0)
        old.root = NULL;
    for (const struct hook_call *call = client->hook->calls; call->event; call++) {
        struct hook_handler was;
        struct hook_handler is;
        if (hook_handler_find(arena, client, &old, call->event, &was) &&
            !(hook_handler_find(arena, client, &new, call->event, &is) &&
              value_same(was.value, is.value) && value_same(was.matcher, is.matcher)))
            return true;
    }
    return turns_hook_off(arena, client, new.root) && !turns_hook_off(arena, client, old.root);
}

/* One client's settings, for one project. */
struct reading {
    struct arena *arena;
    const struct places *places;
    const struct client *client;
    const char *root;
};

/* A file that is missing or damaged has no root. */
static struct document read_document(const struct reading *r, enum syntax syntax, const char *path)
{
    struct document document;
    struct error ignored;
    if (!path || document_load(r->arena, syntax, path, &document, &ignored) < 0)
        return (struct document){ 0 };
    return document;
}

static const struct value *read_users(const struct reading *r, enum syntax syntax,
                                      const char *pattern)
{
    return read_document(r, syntax, client_path(r->arena, pattern, r->places->home, NULL)).root;
}

/* Codex records its user's trust in a handler as a digest of the handler, in this form. */
static const char *codex_digest(struct arena *arena, const char *event,
                                const struct hook_handler *handler)
{
    struct json_writer w = json_compact(arena);
    const struct value *timeout = value_get(handler->value, "timeout");
    json_open(&w, NULL, '{');
    json_put_text(&w, "event_name", event);
    json_open(&w, "hooks", '[');
    json_open(&w, NULL, '{');
    json_put_bool(&w, "async", false);
    json_put_str(&w, "command", value_text(value_get(handler->value, "command")));
    json_put_raw(&w, "timeout", timeout ? timeout->text : STR("600"));
    json_put_text(&w, "type", "command");
    json_close(&w, '}');
    json_close(&w, ']');
    if (handler->matcher)
        json_put_str(&w, "matcher", value_text(handler->matcher));
    json_close(&w, '}');
    return str_format(arena, "sha256:%s", sha256_of(json_written(&w)).hex);
}

static bool codex_trusts(const struct reading *r, const char *file, bool is_users,
                         const struct hook_handler *handler)
{
    const struct value *config = read_users(r, SYNTAX_TOML, "$CODEX_HOME:-~/.codex|config.toml");
    const char **path = handler->path.at;
    struct buf event = { .arena = r->arena }; /* PreToolUse becomes pre_tool_use */
    for (const char *c = path[1]; *c; c++)
        buf_printf(&event, event.len && *c != ascii_lower(*c) ? "_%c" : "%c", ascii_lower(*c));
    const char *name = buf_str(&event).ptr;
    const char *key =
        str_format(r->arena, "%s:%s:%s:%s", file, name, path[2], path[handler->path.len - 1]);
    const struct value *state = value_at(config, WORDS("hooks", "state", key));
    const char *project = r->root ? places_main_path(r->arena, r->root) : "";
    return value_is(value_get(state, "trusted_hash"), codex_digest(r->arena, name, handler)) &&
           !value_is(value_get(state, "enabled"), "false") &&
           (is_users ||
            value_is(value_at(config, WORDS("projects", project, "trust_level")), "trusted"));
}

/* Copilot loads a project's skills whether or not it runs the project's hooks. */
static bool copilot_trusts_project(const struct reading *r)
{
    const struct value *folders = value_get(
        read_users(r, SYNTAX_JSONC, "$COPILOT_HOME:-~/.copilot|config.json"), "trustedFolders");
    for (size_t i = 0; i < length_of(folders); i++) {
        const char *folder = str_dup(r->arena, value_text(folders->items.at[i]));
        if (*folder == '/' && path_below(r->root, folder))
            return true;
    }
    return false;
}

const char *hook_gap_for_user(struct arena *arena, const struct places *places,
                              const struct client *client)
{
    struct reading r = { arena, places, client, NULL };
    if (client->hook != &gemini_hook)
        return NULL;
    const struct value *settings =
        read_users(&r, SYNTAX_JSONC, "$GEMINI_CLI_HOME:-~|.gemini/settings.json");
    const struct value *rules =
        read_users(&r, SYNTAX_JSONC, "$GEMINI_CLI_HOME:-~|.gemini/trustedFolders.json");
    const struct value *closest = NULL;
    if (value_is(value_at(settings, WORDS("security", "folderTrust", "enabled")), "false"))
        return NULL;
    for (size_t i = 0; rules && i < rules->items.len; i++) {
        const struct value *rule = rules->items.at[i];
        const char *folder = str_dup(arena, rule->key);
        if (*folder == '/' &&
            path_below(places->cwd,
                       value_is(rule, "TRUST_PARENT") ? path_parent(arena, folder) : folder) &&
            (!closest || rule->key.len > closest->key.len))
            closest = rule;
    }
    return closest && !value_is(closest, "DO_NOT_TRUST")
               ? NULL
               : "Gemini CLI runs the hook only once you trust this folder";
}

/* What the user has yet to do before the client runs a handler, or NULL. */
static const char *missing_trust(const struct reading *r, const char *file,
                                 const struct hook_handler *handler)
{
    struct strv users = hook_files(r->arena, r->places, r->client, NULL);
    bool is_users = strv_has(&users, file);
    if (r->client->hook == &codex_hook && !codex_trusts(r, file, is_users, handler))
        return "Codex runs the hook only once you trust it in `/hooks`";
    if (r->client->hook == &copilot_hook && !is_users && !copilot_trusts_project(r))
        return "Copilot runs the hook only once you trust this folder";
    return NULL;
}

static struct hook_gap gap_in_file(const struct reading *r, const char *file, struct str text)
{
    const struct client_hook *hook = r->client->hook;
    struct hook_gap gap = { 0 };
    struct json *plain;
    struct error err;
    if (hook->form == HOOK_IN_SCRIPT) {
        if (!hook_script_is_ours(r->arena, r->client, text, &(struct strv){ 0 }))
            gap.why = str_format(r->arena, "%s is not as `init` writes it", file);
        return gap;
    }
    /* Only Gemini CLI is known to take comments. */
    if (hook != &gemini_hook && json_read(r->arena, text, NULL, &plain, &err) < 0)
        return (struct hook_gap){ .why = str_format(r->arena, "%s is not plain JSON", file) };
    struct document document = read_document(r, SYNTAX_JSONC, file);
    for (const struct hook_call *call = hook->calls; call->event; call++) {
        struct hook_handler handler;
        if (!call->is_needed)
            continue;
        if (!hook_handler_find(r->arena, r->client, &document, call->event, &handler) ||
            (handler.matcher && !(call->matcher && value_is(handler.matcher, call->matcher))) ||
            value_is(value_get(handler.value, "async"), "true"))
            return (struct hook_gap){
                .why = str_format(r->arena, "%s does not call the hook for %s as `init` would",
                                  file, call->event)
            };
        if (!gap.why)
            gap = (struct hook_gap){ missing_trust(r, file, &handler), true };
    }
    return gap;
}

/* The config or the file of settings that turns the hook off, or NULL. */
static const char *turned_off_in(const struct reading *r, struct strv files)
{
    for (const char *const *pattern = r->client->configs; *pattern; pattern++) {
        const char *path = client_path(r->arena, *pattern, r->places->home,
                                       client_path_is_users(*pattern) ? NULL : r->root);
        if (turns_hook_off(r->arena, r->client, read_document(r, r->client->syntax, path).root))
            return path;
    }
    EACH(file, files)
        if (turns_hook_off(r->arena, r->client, read_document(r, SYNTAX_JSONC, *file).root))
            return *file;
    return NULL;
}

struct hook_gap hook_gap(struct arena *arena, const struct places *places,
                         const struct client *client, const char *root)
{
    struct reading r = { arena, places, client, root };
    struct hook_gap gap = { .why = "the hook is not installed; run `pinlatch init`" };
    if (client == CLAUDE_CODE) {
        struct claude_places claude = claude_at(arena, places, root);
        return (struct hook_gap){ .why = claude_hook_gap(arena, &claude) };
    }
    struct strv files = hook_files(arena, places, client, root);
    EACH(file, files) {
        struct str text;
        struct error ignored;
        if (gap.why && file_read(arena, *file, CONFIG_MAX, &text, &ignored) == 0 &&
            hook_is_called(arena, client, text))
            gap = gap_in_file(&r, *file, text);
    }
    const char *off = !gap.why || gap.awaits_trust ? turned_off_in(&r, files) : NULL;
    if (off)
        return (struct hook_gap){ .why = str_format(arena, "hooks are turned off in %s", off) };
    return gap;
}

/* The whole text stands in for a handler of a form that `init` does not write. */
static const char *command_in(const struct reading *r, const char *file, struct str text)
{
    struct buf line = { .arena = r->arena };
    struct strv words = { 0 };
    struct hook_handler handler;
    if (r->client->hook->form != HOOK_IN_SCRIPT) {
        struct document document = read_document(r, SYNTAX_JSONC, file);
        if (hook_handler_find(r->arena, r->client, &document, r->client->hook->calls->event,
                              &handler))
            text = value_text(value_get(handler.value, "command"));
    } else if (hook_script_is_ours(r->arena, r->client, text, &words)) {
        EACH(word, words) {
            buf_putc(&line, ' ');
            text_shell_quote(&line, *word);
        }
        text = buf_str(&line);
    }
    return str_format(r->arena, "%.*s ", STR_ARG(text));
}

struct strv hook_commands(struct arena *arena, const struct places *places,
                          const struct client *client, const char *root)
{
    struct reading r = { arena, places, client, root };
    struct strv files = hook_files(arena, places, client, root);
    struct strv commands = { 0 };
    EACH(file, files) {
        struct str text;
        struct error ignored;
        if (file_read(arena, *file, CONFIG_MAX, &text, &ignored) == 0 &&
            hook_is_called(arena, client, text))
            strv_add(arena, &commands, command_in(&r, *file, text));
    }
    return commands;
}

/* Whether a command uses `folder`: by naming it, or if it `is_usual`, by naming none. */
static bool uses(struct arena *arena, const char *command, const char *flag, const char *folder,
                 bool is_usual)
{
    if (!strstr(command, flag))
        return is_usual;
    struct buf word = { .arena = arena };
    text_shell_quote(&word, folder);
    return strstr(command, str_format(arena, " %s %s ", flag, buf_str(&word).ptr));
}

const char *hook_gap_in_places(const struct places *places, const struct strv *commands,
                               const char *pins)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct places usual = places_without_flags(&scratch, places);
    struct strv folders = places_pin_folders(&scratch, &usual);
    const char *why = "the hook reads another folder of pins";
    EACH(command, *commands) {
        if (!uses(&scratch, *command, "--pins", pins, strv_has(&folders, pins)))
            continue;
        if (uses(&scratch, *command, "--state", places->state, !strcmp(usual.state, places->state)))
            return NULL;
        why = "the hook uses another state";
    }
    return why;
}
