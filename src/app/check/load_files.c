#include "app/check/loads.h"

#include "app/clients/document.h"
#include "base/path.h"
#include "base/sha256.h"
#include "core/pin/autorun.h"

static const struct load_place places[] = {
    { ".claude/settings.json", "claude-code", FORM_SETTINGS, NULL },
    { ".claude/settings.local.json", "claude-code", FORM_SETTINGS, NULL },
    { ".claude/commands", "claude-code", FORM_PROMPTS, ".md" },
    { ".claude/agents", "claude-code", FORM_PROMPTS, ".md" },
    { ".github/hooks", "copilot", FORM_SETTINGS, ".json" },
    { ".github/copilot", "copilot", FORM_SETTINGS, ".json" },
    { ".github/lsp.json", "copilot", FORM_SETTINGS, NULL },
    { ".github/agents", "copilot", FORM_PROMPTS, ".md" },
    { ".github/prompts", "vscode", FORM_PROMPTS, ".md" },
    { ".github/extensions", "copilot", FORM_SCRIPTS, "js" },
    { ".vscode/settings.json", "vscode", FORM_SETTINGS, NULL },
    { ".cursor/hooks.json", "cursor", FORM_SETTINGS, NULL },
    { ".cursor/cli.json", "cursor", FORM_SETTINGS, NULL },
    { ".cursor/commands", "cursor", FORM_PROMPTS, ".md" },
    { ".cursor/agents", "cursor", FORM_PROMPTS, ".md" },
    { ".codex/hooks.json", "codex", FORM_SETTINGS, NULL },
    { ".codex/config.toml", "codex", FORM_SETTINGS, NULL },
    { ".codex/agents", "codex", FORM_PROMPTS, ".toml" },
    { ".gemini/settings.json", "gemini", FORM_SETTINGS, NULL },
    { ".gemini/commands", "gemini", FORM_PROMPTS, ".toml" },
    { ".gemini/agents", "gemini", FORM_PROMPTS, ".md" },
    { ".devin/hooks.v1.json", "windsurf", FORM_SETTINGS, NULL },
    { ".devin/config.json", "windsurf", FORM_SETTINGS, NULL },
    { ".windsurf/hooks.json", "windsurf", FORM_SETTINGS, NULL },
    { ".windsurf/workflows", "windsurf", FORM_PROMPTS, ".md" },
    { "opencode.json", "opencode", FORM_SETTINGS, NULL },
    { "opencode.jsonc", "opencode", FORM_SETTINGS, NULL },
    { ".opencode/opencode.json", "opencode", FORM_SETTINGS, NULL },
    { ".opencode/opencode.jsonc", "opencode", FORM_SETTINGS, NULL },
    { ".opencode/command", "opencode", FORM_PROMPTS, ".md" },
    { ".opencode/commands", "opencode", FORM_PROMPTS, ".md" },
    { ".opencode/agent", "opencode", FORM_PROMPTS, ".md" },
    { ".opencode/agents", "opencode", FORM_PROMPTS, ".md" },
    { ".opencode/plugin", "opencode", FORM_SCRIPTS, "s" }, /* .js and .ts */
    { ".opencode/plugins", "opencode", FORM_SCRIPTS, "s" },
    { ".opencode/tool", "opencode", FORM_SCRIPTS, "s" },
    { ".opencode/tools", "opencode", FORM_SCRIPTS, "s" },
};

const struct load_places load_places = { places, COUNT_OF(places) };

struct reading {
    struct arena *arena;
    struct inspector *scanner;
    load_list *out;
    struct error *err;
    const char *key; /* of the setting at hand */
};

static struct load *add(const struct reading *r, enum load_kind kind, size_t line, struct str name,
                        const char *what)
{
    VEC_ADD(r->arena, r->out, { kind, line, str_dup(r->arena, name), .what = what });
    return &r->out->at[r->out->len - 1];
}

static const char *text_of(const struct reading *r, const struct value *value)
{
    return str_dup(r->arena, autorun_text(r->arena, autorun_launch(r->arena, value)));
}

static void add_launch(const struct reading *r, enum load_kind kind, const char *noun,
                       struct str name, const struct value *value)
{
    const char *what = str_format(r->arena, "%s: %.*s: %s", noun, STR_ARG(name), text_of(r, value));
    add(r, kind, value->line, name, what)->command =
        str_dup(r->arena, autorun_launch(r->arena, value));
}

/* The scan's uses in some Markdown. With `line`, they are all put there. */
static int add_autorun(const struct reading *r, struct str name, struct str markdown, size_t line)
{
    struct scan_result scan = { 0 };
    if (inspect_autorun(r->scanner, r->arena, "prompt.md", markdown, &scan, r->err) < 0)
        return -1;
    EACH(use, scan.observed) {
        struct str what = str_of(use->what);
        struct str label = str_until(what, ":");
        enum load_kind kind = str_is(label, "server") ? LOAD_SERVER : LOAD_HOOK;
        if (word_in(label, "allowed-tools permissionMode"))
            kind = LOAD_PERMISSION;
        struct load *load = add(r, kind, line ? line : use->line, name, use->what);

        /* These two are "LABEL: NAME: COMMAND". */
        const char *end = str_find(str_from(what, label.len + 1), STR(": "));
        if (kind != LOAD_PERMISSION)
            load->command = word_in(label, "hooks server") && end ? end + strlen(": ") : use->what;
    }
    return 0;
}

/* The readers of one setting. */

static int read_hooks(const struct reading *r, const struct value *value)
{
    autorun_hook_list hooks = autorun_hooks(r->arena, value);
    EACH(hook, hooks)
        add_launch(r, LOAD_HOOK, "hooks", hook->event, hook->value);
    return 0;
}

static int read_command(const struct reading *r, const struct value *value)
{
    if (autorun_launch(r->arena, value).len && !word_in(value->text, "null false"))
        add_launch(r, LOAD_HOOK, "setting", str_of(r->key), value);
    return 0;
}

static int read_commands(const struct reading *r, const struct value *table)
{
    EACH(entry, table->items)
        if (value_get(*entry, "command"))
            add_launch(r, LOAD_HOOK, r->key, (*entry)->key, *entry);
    return 0;
}

static int read_servers(const struct reading *r, const struct value *table)
{
    EACH(entry, table->items)
        add_launch(r, LOAD_SERVER, "server", (*entry)->key, *entry);
    return 0;
}

/* A list of names, or a table that turns each name on or off. */
static int read_plugins(const struct reading *r, const struct value *value)
{
    EACH(each, value->items) {
        const struct value *item = *each;
        const struct value *state = item->type == VALUE_TABLE ? value_get(item, "enabled") : item;
        const char *name =
            value->type == VALUE_LIST ? text_of(r, item) : str_dup(r->arena, item->key);
        if (!state || state->type != VALUE_OTHER || !str_is(state->text, "false"))
            add(r, LOAD_PLUGIN, item->line, str_of(name), str_format(r->arena, "plugin: %s", name));
    }
    return 0;
}

static int read_marketplaces(const struct reading *r, const struct value *table)
{
    EACH(each, table->items) {
        const struct value *source = value_get(*each, "source");
        struct str folder = value_text(value_get(source, "path"));
        const char *what =
            str_format(r->arena, "marketplace: %.*s: %s", STR_ARG((*each)->key), text_of(r, *each));
        struct load *load = add(r, LOAD_MARKETPLACE, (*each)->line, (*each)->key, what);
        if (str_is(value_text(value_get(source, "source")), "directory"))
            load->folder = str_dup(r->arena, folder);
    }
    return 0;
}

/* A mode that we do not know counts as one that does not ask. */
static int read_mode(const struct reading *r, const struct value *value)
{
    const char *asking = ASKING_MODES " false null ask deny untrusted on-request on-failure "
                                      "read-only workspace-write";
    bool is_loose = value->type < VALUE_LIST && !word_in(value->text, asking);
    if (is_loose)
        add(r, LOAD_PERMISSION, value->line, str_of(r->key),
            str_format(r->arena, "%s: %s", r->key, text_of(r, value)));
    return 0;
}

/* The scan knows which rules allow any command, and JSON is YAML. */
static int read_allowed(const struct reading *r, const struct value *list)
{
    struct json_writer w = json_compact(r->arena);
    json_open(&w, NULL, '[');
    EACH(rule, list->items)
        json_put_str(&w, NULL, value_text(*rule));
    json_close(&w, ']');
    const char *markdown =
        str_format(r->arena, "---\nallowed-tools: %s\n---\n", json_written(&w).ptr);
    return add_autorun(r, str_of(r->key), str_of(markdown), list->line);
}

static int read_templates(const struct reading *r, const struct value *table)
{
    EACH(each, table->items)
        if (add_autorun(r, (*each)->key, value_text(value_get(*each, "template")), (*each)->line) <
            0)
            return -1;
    return 0;
}

/* Gemini CLI runs each !{COMMAND} in a prompt. The command's own braces are balanced. */
static int read_injections(const struct reading *r, const struct value *prompt)
{
    struct str rest = value_text(prompt);
    for (const char *start; (start = str_find(rest, STR("!{")));) {
        size_t len = 2;
        rest = str_from(rest, (size_t)(start - rest.ptr));
        for (size_t depth = 1; depth && len < rest.len; len++)
            depth += (size_t)((rest.ptr[len] == '{') - (rest.ptr[len] == '}'));
        const char *what = str_dup(r->arena, autorun_text(r->arena, str_head(rest, len)));
        add(r, LOAD_HOOK, prompt->line, STR("prompt"), what)->command = what;
        rest = str_from(rest, len);
    }
    return 0;
}

static const struct setting {
    const char *clients;
    const char *keys; /* each is a path, with / between a table and its member */
    int (*read)(const struct reading *r, const struct value *value);
} settings[] = {
    { "claude-code copilot cursor codex gemini windsurf", "hooks", read_hooks },
    { "claude-code copilot",
      "statusLine subagentStatusLine fileSuggestion apiKeyHelper awsAuthRefresh "
      "awsCredentialExport gcpAuthRefresh otelHeadersHelper",
      read_command },
    { "claude-code copilot", "enabledPlugins", read_plugins },
    { "claude-code copilot", "extraKnownMarketplaces", read_marketplaces },
    { "claude-code", "permissions/defaultMode enableAllProjectMcpServers", read_mode },
    { "claude-code cursor windsurf", "permissions/allow", read_allowed },
    { "copilot", "lspServers", read_commands },
    { "vscode", "chat.tools.autoApprove chat.tools.global.autoApprove", read_mode },
    { "codex", "notify", read_command },
    { "codex", "plugins", read_plugins },
    { "codex", "marketplaces", read_marketplaces },
    { "codex", "approval_policy sandbox_mode", read_mode },
    { "gemini", "tools/discoveryCommand tools/callCommand mcp/serverCommand", read_command },
    { "gemini", "general/defaultApprovalMode", read_mode },
    { "gemini", "tools/allowed", read_allowed },
    { "gemini", "prompt", read_injections },
    { "opencode", "plugin", read_plugins },
    { "opencode", "formatter lsp", read_commands },
    { "opencode", "command", read_templates },
    { "opencode", "permission permission/* permission/bash permission/bash/*", read_mode },
};

static int read_settings(struct reading *r, const char *client, const struct value *root)
{
    for (const struct setting *row = settings; row < settings + COUNT_OF(settings); row++) {
        if (!word_in(str_of(client), row->clients))
            continue;
        for (struct str keys = str_of(row->keys), path; str_next(&keys, ' ', &path);) {
            const struct value *value = root;
            r->key = str_dup(r->arena, path);
            for (struct str key; str_next(&path, '/', &key);)
                value = value_member(value, key);
            if (value && row->read(r, value) < 0)
                return -1;
        }
    }
    return 0;
}

int loads_read(struct arena *arena, struct inspector *scanner, const struct load_place *place,
               const char *path, struct str text, load_list *out, struct error *err)
{
    struct reading r = { arena, scanner, out, .err = err };
    struct str name = str_until(str_of(path_base(path)), ".");
    struct document document;
    if (place->form != FORM_SETTINGS) {
        bool is_script = place->form == FORM_SCRIPTS;
        struct hash hash = sha256_of(text);
        add(&r, is_script ? LOAD_PLUGIN : LOAD_PROMPT, 0, name,
            str_format(arena, "%s: %.*s (sha256:%.32s)", is_script ? "script" : "prompt",
                       STR_ARG(name), hash.hex));
        if (is_script)
            return 0;
    }
    if (str_ends(str_of(path), ".md"))
        return add_autorun(&r, name, text, 0);

    bool is_toml = str_ends(str_of(path), ".toml");
    if (document_read(arena, is_toml ? SYNTAX_TOML : SYNTAX_JSONC, text, &document, err) < 0)
        return -1;
    const struct value *servers = value_get(document.root, "mcp_servers");
    if (place->form == FORM_PROMPTS && servers)
        read_servers(&r, servers);
    if (strcmp(path_base(path), "hooks.v1.json") == 0) /* its events are at the top */
        read_hooks(&r, document.root);
    return read_settings(&r, place->client, document.root);
}
