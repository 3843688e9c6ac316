#include "app/plugin/manifest.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "core/finding/skill_file.h"
#include "trusted/state/store.h"

#define CLAUDE_MANIFEST ".claude-plugin/plugin.json"
#define GEMINI_MANIFEST "gemini-extension.json"
#define ENTRY_FILE "marketplace.json"
#define MANIFEST_MAX (4 * MIB)

/* Members that only describe a plugin to a person. */
#define DESCRIBING                                                                                 \
    "$schema name displayName version description author homepage repository license keywords "    \
    "category tags icon metadata documentationUrl supportUrl privacyPolicyUrl termsOfServiceUrl "  \
    "defaultEnabled"

/* Members that run nothing: they name pinned files, ask the user for values, or restrict. */
#define CLAUDE_INERT "strict skills outputStyles themes evals userConfig channels dependencies"
#define GEMINI_INERT "excludeTools settings themes plan migratedTo"

#define COMMAND_HOOK_MEMBERS                                                                       \
    "type command args shell timeout if once async asyncRewake rewakeMessage rewakeSummary "       \
    "statusMessage name description"

struct survey {
    struct arena *arena;
    const struct places *places;
    const struct digest *digest;
    struct tree tree;
    struct manifest *out;
    struct hashmap seen;                            /* the files that have been read */
    bool has_searched;                              /* for these: */
    VEC(const struct tree_entry *) session_scripts; /* see names_session() */
    const char *file;                               /* the one that is being walked */
};

typedef int part_reader(struct survey *s, struct value *value, struct error *err);

const struct client *manifest_client(struct arena *arena, const char *folder)
{
    if (file_exists(path_join(arena, folder, CLAUDE_MANIFEST)))
        return CLAUDE_CODE;
    if (file_exists(path_join(arena, folder, GEMINI_MANIFEST)))
        return client_find("gemini");
    for (const char *const *usual =
             WORDS("skills", "commands", "agents", "hooks", ".mcp.json", ".lsp.json");
         *usual; usual++)
        if (file_exists(path_join(arena, folder, *usual)))
            return CLAUDE_CODE; /* which needs no manifest */
    return NULL;
}

void manifest_drop(struct value *table, struct str key)
{
    size_t kept = 0;
    EACH(member, table->items)
        if (!str_equal((*member)->key, key))
            table->items.at[kept++] = *member;
    table->items.len = kept;
    table->index = NULL;
}

const char *manifest_with_root(struct arena *arena, struct str text, const char *root)
{
    for (const char *const *name = WORDS("${CLAUDE_PLUGIN_ROOT}", "${extensionPath}"); *name;
         name++)
        text = str_of(str_replace(arena, text, *name, root));
    for (const char *const *name = WORDS("${/}", "${pathSeparator}"); *name; name++)
        text = str_of(str_replace(arena, text, *name, "/"));
    return text.ptr;
}

static struct str spelled(struct arena *arena, const struct value *value)
{
    return value_spelled(arena, SYNTAX_JSONC, value_bare(arena, value));
}

const struct json *manifest_entry_parts(struct arena *arena, const struct value *entry)
{
    struct value parts = { .type = VALUE_TABLE };
    struct json *out;
    struct error ignored;
    if (!entry)
        return NULL;
    EACH(member, entry->items)
        if (!word_in((*member)->key, DESCRIBING " source"))
            VEC_ADD(arena, &parts.items, *member);
    if (!parts.items.len || json_read(arena, spelled(arena, &parts), NULL, &out, &ignored) < 0)
        return NULL; /* the copy's marketplace then declares nothing */
    return out;
}

/* A NUL would end the text early, and hide the rest from a reviewer. */
static const char *whole(struct arena *arena, struct str text)
{
    struct buf out = { .arena = arena };
    for (size_t i = 0; i < text.len; i++)
        buf_putc(&out, (char)(text.ptr[i] ? text.ptr[i] : ' '));
    return str_find(text, STR("\0")) || utf8_valid(text) ? buf_str(&out).ptr
                                                         : text_escaped(arena, text);
}

static int add(struct survey *s, enum part_kind kind, struct str name, struct str what)
{
    VEC_ADD(s->arena, &s->out->parts,
            { kind, s->file, whole(s->arena, name), whole(s->arena, what) });
    return 0;
}

static int add_unknown(struct survey *s, struct str name)
{
    return add(s, PART_UNKNOWN, name, STR("pinlatch does not know this member, or its shape"));
}

/* Calls `reader` on the root of a file, unless there is no such file or it has been read. */
static int read_file(struct survey *s, const char *path, part_reader *reader, struct error *err)
{
    struct document document;
    struct str text;
    path = path_tidy(s->arena, path) + 1;
    if ((*hashmap_at(&s->seen, str_of(path)))++)
        return 0;
    const struct tree_entry *entry = tree_follow(s->arena, &s->tree, path);
    if (!entry) {
        /* The client would follow a link to a folder, which a tree cannot. */
        EACH(other, s->tree)
            if (other->link && path_below(path, other->path))
                return error_set(err, "%s is reached through the link %s", path, other->path);
        return 0;
    }
    if ((size_t)entry->size > MANIFEST_MAX)
        return error_set(err, "%s is larger than %zu MiB", path, (size_t)(MANIFEST_MAX / MIB));
    if (store_read(s->arena, s->places, s->digest, entry, &text, err) < 0 ||
        document_read(s->arena, SYNTAX_JSONC, text, &document, err) < 0)
        return error_prefix(err, "%s cannot be read", path);

    struct value *root = value_bare(s->arena, document.root);
    const char *outer = s->file;
    VEC_ADD(s->arena, &s->out->files, { path, root });
    s->file = path;
    int status = reader(s, root, err);
    s->file = outer;
    return status;
}

/* A manifest gives parts in place, by the name of a file, or as a list of either. */
static int read_declared(struct survey *s, struct value *value, part_reader *reader,
                         struct error *err)
{
    if (value->type == VALUE_TABLE)
        return reader(s, value, err);
    if (value->type == VALUE_LIST) {
        EACH(item, value->items) {
            (*item)->key = value->key; /* to name it by */
            if (read_declared(s, *item, reader, err) < 0)
                return -1;
        }
        return 0;
    }
    struct str path = value_text(value);
    if (!str_starts(path, "./") || !str_ends(path, ".json") || str_find(path, STR("..")) ||
        str_find(path, STR("\0")) || str_find(path, STR("\\")))
        return add(s, PART_UNKNOWN, value->key, STR("it names something other than a JSON file"));
    return read_file(s, str_dup(s->arena, path), reader, err);
}

/* Hooks */

/* The client hands a hook the session's transcript, and a file whose lines the agent's shell will
 * run. No sandbox can be given those. */
static bool names_session(struct str text)
{
    return str_find(text, STR("transcript_path")) || str_find(text, STR("CLAUDE_ENV_FILE"));
}

static void find_session_scripts(struct survey *s)
{
    EACH(entry, s->tree) {
        AUTO_ARENA struct arena scratch = { 0 };
        struct str text;
        struct error ignored;
        if (!entry->link && (size_t)entry->size < MANIFEST_MAX && language_by_name(entry->path) &&
            store_read(&scratch, s->places, s->digest, entry, &text, &ignored) == 0 &&
            names_session(text) && s->session_scripts.len < MANIFEST_PARTS_MAX)
            VEC_ADD(s->arena, &s->session_scripts, entry);
    }
}

/* NULL if the hook can be sandboxed. Otherwise its command, with the digest of the script that it
 * names, so that a change to that script is a widening. */
static const char *needs_session(struct survey *s, struct str command)
{
    if (!s->has_searched)
        find_session_scripts(s);
    s->has_searched = true;
    EACH(script, s->session_scripts) {
        AUTO_ARENA struct arena scratch = { 0 };
        if (str_find(command, str_of(str_format(&scratch, "/%s", (*script)->path))))
            return str_format(s->arena, "%s # %.16s", whole(s->arena, command),
                              (*script)->sha256.hex);
    }
    return names_session(command) ? whole(s->arena, command) : NULL;
}

/* With "args" the client uses no shell, so each word is quoted but for the client's variables. */
static struct str hook_command(struct arena *arena, const struct value *handler)
{
    const struct value *args = value_get(handler, "args");
    struct str command = value_text(value_get(handler, "command"));
    struct buf line = { .arena = arena };
    if (!args)
        return command;
    text_shell_quote(&line, whole(arena, command));
    EACH(word, args->items) {
        buf_putc(&line, ' ');
        text_shell_quote(&line, whole(arena, (*word)->text));
    }
    command = buf_str(&line);
    for (const char *const *name = WORDS("${CLAUDE_PROJECT_DIR}", "${CLAUDE_PLUGIN_DATA}"); *name;
         name++)
        command = str_of(str_replace(arena, command, *name, str_format(arena, "'\"%s\"'", *name)));
    return command;
}

static int read_handler(struct survey *s, struct str name, struct value *handler)
{
    struct str type = value_text(value_get(handler, "type"));
    struct str shell = value_text(value_get(handler, "shell"));
    struct str command = hook_command(s->arena, handler);
    if (word_in(type, "prompt agent"))
        return add(s, PART_PROMPT, name, value_text(value_get(handler, "prompt")));
    if (word_in(type, "http mcp_tool"))
        return add(s, PART_OUTSIDE, name, spelled(s->arena, handler));
    if (!str_is(type, "command") || !command.len)
        return add_unknown(s, name);

    EACH(member, handler->items)
        if (!word_in((*member)->key, COMMAND_HOOK_MEMBERS))
            add_unknown(s, (*member)->key);
        else if (str_is((*member)->key, "rewakeMessage"))
            add(s, PART_PROMPT, name, (*member)->text);
    /* Only the client has the user's values to put into a command. */
    if ((shell.len && !str_is(shell, "bash")) || str_find(command, STR("${user_config.")))
        return add(s, PART_OUTSIDE, name, command);
    const char *loose = s->out->parts.len < MANIFEST_PARTS_MAX ? needs_session(s, command) : NULL;
    if (loose)
        return add(s, PART_OUTSIDE, name, str_of(loose));
    s->out->uses_session |= s->session_scripts.len > 0;
    VEC_ADD(s->arena, &s->out->hooks, { handler, whole(s->arena, command) });
    return add(s, PART_HOOK, name, command);
}

static void read_event(struct survey *s, const struct value *event)
{
    if (event->type != VALUE_LIST)
        add_unknown(s, event->key);
    for (size_t i = 0; event->type == VALUE_LIST && i < event->items.len; i++) {
        const struct value *handlers = value_get(event->items.at[i], "hooks");
        struct str matcher = value_text(value_get(event->items.at[i], "matcher"));
        struct str name = str_of(str_format(s->arena, "%.*s%s%.*s", STR_ARG(event->key),
                                            matcher.len ? " " : "", STR_ARG(matcher)));
        if (!handlers || handlers->type != VALUE_LIST) {
            add_unknown(s, name);
            continue;
        }
        EACH(handler, handlers->items)
            read_handler(s, name, *handler);
    }
}

static int read_hooks(struct survey *s, struct value *table, struct error *err)
{
    (void)err;
    EACH(member, table->items) {
        bool is_wrapper = str_is((*member)->key, "hooks") && (*member)->type == VALUE_TABLE;
        for (size_t i = 0; is_wrapper && i < (*member)->items.len; i++)
            read_event(s, (*member)->items.at[i]);
        if (is_wrapper || word_in((*member)->key, DESCRIBING))
            continue;
        read_event(s, *member);
    }
    return 0;
}

/* Servers, and what runs outside the sandbox */

static int read_servers(struct survey *s, struct value *table, struct error *err)
{
    struct value *inner = value_get(table, "mcpServers");
    (void)err;
    table = inner ? inner : table;
    if (table->type != VALUE_TABLE)
        return add_unknown(s, table->key);
    EACH(server, table->items) {
        if (str_is((*server)->key, "$schema"))
            continue;
        VEC_ADD(s->arena, &s->out->servers, { table, *server });
        add(s, PART_SERVER, (*server)->key, str_of(sha256_of(spelled(s->arena, *server)).hex));
    }
    return 0;
}

static int read_language_servers(struct survey *s, struct value *table, struct error *err)
{
    (void)err;
    EACH(server, table->items) {
        struct value *launch = value_bare(s->arena, *server);
        manifest_drop(launch, STR("extensionToLanguage"));
        add(s, PART_OUTSIDE,
            str_of(str_format(s->arena, "language server %.*s", STR_ARG((*server)->key))),
            spelled(s->arena, launch));
    }
    return 0;
}

static int read_settings(struct survey *s, struct value *table, struct error *err)
{
    (void)err;
    EACH(member, table->items)
        if (!word_in((*member)->key, "$schema agent"))
            add(s, PART_OUTSIDE, (*member)->key, spelled(s->arena, *member));
    return 0;
}

/* Manifests */

static bool is_prompt(const char *path)
{
    struct str ending = after_last(str_of(path), '.');
    return ascii_same(ending, STR("md")) || str_is(ending, "toml");
}

/* What a manifest names outside the plugin is not in the copy, and so is not pinned. */
static void note_paths_outside(struct survey *s, const struct value *value)
{
    struct str path = value_text(value);
    bool leaves = str_starts(path, "/");
    EACH(item, value->items)
        if (value->type == VALUE_LIST)
            note_paths_outside(s, *item);
        else if (value_get(*item, "source"))
            note_paths_outside(s, value_get(*item, "source"));
    for (struct str rest = path, name; str_next(&rest, '/', &name);)
        leaves |= str_is(name, "..");
    if (leaves)
        add(s, PART_UNKNOWN, path, STR("a path that may lead out of the plugin"));
}

/* A manifest can name files and folders of commands or agents, beside the usual folder. */
static void read_prompt_paths(struct survey *s, enum part_kind kind, const struct value *value)
{
    const char *manifest = s->file;
    EACH(item, value->items)
        read_prompt_paths(s, kind, *item);
    if (!str_starts(value_text(value), "./") && !str_is(value_text(value), "."))
        return;
    const char *named = path_tidy(s->arena, str_dup(s->arena, value->text));
    for (size_t i = 0; i < s->tree.len && s->out->parts.len <= MANIFEST_PARTS_MAX; i++) {
        const char *path = s->file = s->tree.at[i].path;
        bool is_usual = word_in(str_until(str_of(path), "/"), "commands agents");
        if (!is_usual && (!named[1] || path_below(path, named + 1)) && is_prompt(path))
            add(s, kind, str_until(str_of(path_base(path)), "."), STR(""));
    }
    s->file = manifest;
}

static void read_commands(struct survey *s, const struct value *commands)
{
    read_prompt_paths(s, PART_COMMAND, commands);
    EACH(command, commands->items)
        if (value_get(*command, "content")) {
            struct str content = value_text(value_get(*command, "content"));
            bool runs = str_find(content, STR("!`")) || str_find(content, STR("```!"));
            add(s, PART_PROMPT, (*command)->key, content);
            if (runs || value_get(*command, "allowedTools"))
                add(s, PART_OUTSIDE, (*command)->key, spelled(s->arena, *command));
        }
}

static int read_claude_members(struct survey *s, struct value *table, struct error *err)
{
    static const struct {
        const char *key;
        part_reader *reader;
    } readers[] = { { "hooks", read_hooks },
                    { "mcpServers", read_servers },
                    { "lspServers", read_language_servers },
                    { "settings", read_settings },
                    { "experimental", read_claude_members } };
    EACH(it, table->items) {
        struct value *member = *it;
        size_t row = 0;
        if (word_in(member->key, "skills commands agents outputStyles"))
            note_paths_outside(s, member);
        while (row < COUNT_OF(readers) && !str_is(member->key, readers[row].key))
            row++;
        if (row < COUNT_OF(readers)) {
            if (read_declared(s, member, readers[row].reader, err) < 0)
                return -1;
        } else if (word_in(member->key, "monitors workflows")) {
            add(s, PART_OUTSIDE, member->key, spelled(s->arena, member));
        } else if (str_is(member->key, "commands")) {
            read_commands(s, member);
        } else if (str_is(member->key, "agents")) {
            read_prompt_paths(s, PART_AGENT, member);
        } else if (!word_in(member->key, DESCRIBING " " CLAUDE_INERT)) {
            add_unknown(s, member->key);
        }
    }
    return 0;
}

static int read_claude_manifest(struct survey *s, struct value *table, struct error *err)
{
    s->out->own = table;
    return read_claude_members(s, table, err);
}

/* The linter reads a file by its ending, and the model is given this one whatever that is. */
static void read_context_names(struct survey *s, const struct value *value)
{
    EACH(item, value->items)
        read_context_names(s, *item);
    if (value->type == VALUE_TEXT && !str_ends(value->text, ".md"))
        add(s, PART_UNKNOWN, value->text, STR("a context file that is not Markdown"));
}

static int read_gemini_manifest(struct survey *s, struct value *table, struct error *err)
{
    s->out->own = table;
    EACH(member, table->items) {
        if (str_is((*member)->key, "contextFileName")) {
            read_context_names(s, *member);
            note_paths_outside(s, *member);
        } else if (!word_in((*member)->key, DESCRIBING " mcpServers " GEMINI_INERT)) {
            add_unknown(s, (*member)->key);
        }
    }
    return value_get(table, "mcpServers") ? read_servers(s, table, err) : 0;
}

/* The parts that a client finds by their files' names. */
static void read_layout(struct survey *s)
{
    EACH(entry, s->tree) {
        struct str rest = str_of(entry->path);
        struct str top = STR("");
        str_next(&rest, '/', &top);
        struct str stem = str_until(rest, ".");
        s->file = entry->path;
        if (str_is(top, "skills") && str_ends(rest, "/SKILL.md"))
            add(s, PART_SKILL, str_head(rest, rest.len - strlen("/SKILL.md")), STR(""));
        else if (word_in(top, "commands agents") && is_prompt(entry->path))
            add(s, str_is(top, "agents") ? PART_AGENT : PART_COMMAND, stem, STR(""));
        else if (word_in(top, "commands agents") && entry->link &&
                 !tree_follow(s->arena, &s->tree, entry->path))
            add(s, PART_UNKNOWN, str_of(entry->path),
                STR("a link to a folder, which is not scanned"));
        else if (s->out->client != CLAUDE_CODE)
            continue;
        else if (str_is(top, "bin"))
            add(s, PART_OUTSIDE, str_of(entry->path), STR("a program on the agent's PATH"));
        else if (word_in(top, "monitors workflows") &&
                 (entry->link || word_in(after_last(rest, '.'), "json js mjs ts")))
            add(s, PART_OUTSIDE, str_of(entry->path), STR("the client runs this itself"));
    }
}

static int read_claude(struct survey *s, const struct json *entry, struct error *err)
{
    struct document document;
    if (read_file(s, "hooks/hooks.json", read_hooks, err) < 0 ||
        read_file(s, ".mcp.json", read_servers, err) < 0 ||
        read_file(s, ".lsp.json", read_language_servers, err) < 0 ||
        read_file(s, "settings.json", read_settings, err) < 0 ||
        read_file(s, CLAUDE_MANIFEST, read_claude_manifest, err) < 0)
        return -1;
    if (!entry)
        return 0;
    if (document_read(s->arena, SYNTAX_JSONC, json_flat(s->arena, entry), &document, err) < 0)
        return error_prefix(err, "its marketplace's entry cannot be read");
    struct value *root = value_bare(s->arena, document.root);
    manifest_drop(root, STR("name"));
    manifest_drop(root, STR("source"));
    VEC_ADD(s->arena, &s->out->files, { NULL, root });
    s->file = ENTRY_FILE;
    return read_claude_members(s, root, err);
}

static int read_gemini(struct survey *s, struct error *err)
{
    if (read_file(s, GEMINI_MANIFEST, read_gemini_manifest, err) < 0)
        return -1;
    if (!s->out->own)
        return error_set(err, "it has no " GEMINI_MANIFEST);
    return read_file(s, "hooks/hooks.json", read_hooks, err);
}

int manifest_read(struct arena *arena, const struct places *places, const struct pin *pin,
                  struct manifest *out, struct error *err)
{
    struct survey s = { arena, places, &pin_skill_root(pin)->tree, .out = out,
                        .seen.arena = arena };
    *out = (struct manifest){ .client = client_find(pin->plugin.client) };
    if (store_manifest(arena, places, s.digest, &s.tree, err) < 0)
        return -1;
    read_layout(&s);
    int status =
        out->client == CLAUDE_CODE ? read_claude(&s, pin->plugin.entry, err) : read_gemini(&s, err);
    if (status < 0)
        return -1;
    if (out->parts.len > MANIFEST_PARTS_MAX)
        return error_set(err, "it has more than %d parts", MANIFEST_PARTS_MAX);
    struct str name = value_text(value_get(out->own, "name"));
    out->name = name.len ? whole(arena, name) : NULL;
    return 0;
}
