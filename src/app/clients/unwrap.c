#include "app/clients/unwrap.h"

#include "app/clients/references.h"
#include "app/clients/wrap.h"
#include "base/path.h"
#include "base/text.h"

struct rebuilding {
    struct editor editor;
    const struct entry *entry;
    const struct client *client;
    const struct value *variables;
    const char *home, *workspace;
};

/* Where the entry sets a variable, its own text for that goes back in. */
static int add_variable(struct rebuilding *b, const char *name, struct buf *out, struct error *err)
{
    static const char *const openings[] = { [EXPANDS_BRACES] = "${",
                                            [EXPANDS_SHELL] = "${",
                                            [EXPANDS_EDITOR] = "${env:",
                                            [EXPANDS_OPENCODE] = "{env:" };
    const struct value *own = value_get(b->variables, name);
    if (!own && b->client->expansion == EXPANDS_NOTHING)
        return error_set(err, "its pin uses ${%s}, which %s cannot expand, so edit it by hand",
                         name, b->client->title);
    if (!own) {
        buf_printf(out, "%s%s}", openings[b->client->expansion], name);
        return 0;
    }
    buf_add(out, own->text);
    strv_add_once(out->arena, &b->editor.edit.secrets, name);
    return 0;
}

static int client_word(struct rebuilding *b, const char *portable, const char **out,
                       struct error *err)
{
    struct buf word = { .arena = b->editor.arena };
    struct str rest = str_of(portable);
    bool at_root = str_is(str_of(b->entry->config->folder), b->workspace);
    if (path_below(portable, "~")) {
        buf_puts(&word, b->home);
        rest = str_from(rest, 1);
    }
    for (struct piece piece; piece_next(word.arena, EXPANDS_BRACES, &rest, &piece);) {
        bool is_escaped = piece.kind && word.len && word.ptr[word.len - 1] == '$';
        word.len -= is_escaped;
        if (!piece.kind || is_escaped)
            buf_add(&word, piece.text);
        else if (piece.kind == REFERENCE_HOME)
            buf_puts(&word, b->home);
        else if (strcmp(piece.name, "workspace") == 0)
            buf_puts(&word, !at_root                   ? str_of(b->workspace).ptr
                            : b->client->has_workspace ? "${workspaceFolder}"
                                                       : ".");
        else if (add_variable(b, piece.name, &word, err) < 0)
            return -1;
    }
    *out = buf_str(&word).ptr;
    return 0;
}

static int rebuild_remote(struct rebuilding *b, const struct pin *pin, struct error *err)
{
    struct editor *e = &b->editor;
    const struct client *client = b->client;
    const char *url_key = client->url_key ? client->url_key : "url";
    const char *headers_key = client->syntax == SYNTAX_TOML ? "http_headers" : "headers";
    struct value *headers = value_add(e->arena, NULL, VALUE_TABLE, STR(""), 0);
    const char *text;
    EACH(header, pin->source.headers) {
        struct str value = str_of(*header);
        struct str name;
        str_next(&value, ':', &name);
        if (client_word(b, str_dup(e->arena, str_trim(value)), &text, err) < 0)
            return -1;
        value_add_text(e->arena, headers, str_dup(e->arena, name), text);
    }
    if (client_word(b, pin->source.url, &text, err) < 0 ||
        editor_set(e, WORDS(url_key), "command", value_add_text(e->arena, NULL, NULL, text), err) <
            0 ||
        (pin->source.headers.len && editor_set(e, WORDS(headers_key), url_key, headers, err) < 0))
        return -1;
    for (const char *const *key = WORDS("command", "args", client->env_key, "env_vars"); *key;
         key++)
        if (editor_remove(e, WORDS(*key), err) < 0)
            return -1;
    return client->remote_type
               ? editor_set(e, WORDS("type"), NULL,
                            value_add_text(e->arena, NULL, NULL, client->remote_type), err)
               : editor_remove(e, WORDS("type"), err);
}

/* Those that wrapping took out of the entry, since the gate would have acted on them. */
static int restore_variables(struct rebuilding *b, const struct pin *pin, struct error *err)
{
    EACH(grant, pin->grants.of[GRANT_ENV]) {
        const char *name = str_dup(b->editor.arena, variable_name(*grant));
        const char *value = strchr(*grant, '=');
        if (!value || !variable_name_overrides_gate(name) || value_get(b->variables, name))
            continue;
        if (client_word(b, value + 1, &value, err) < 0 ||
            entry_set_variable(&b->editor, b->entry, name, value, err) < 0)
            return -1;
    }
    return 0;
}

static int rebuild(struct rebuilding *b, const struct pin *pin, struct error *err)
{
    struct strv words = { 0 };
    if (pin->source.url)
        return rebuild_remote(b, pin, err);
    EACH(portable, pin->source.command) {
        const char *word;
        if (client_word(b, *portable, &word, err) < 0)
            return -1;
        strv_add(b->editor.arena, &words, word);
    }
    if (!words.len)
        return error_set(err, "its pin is not a server's");
    return entry_set_command(&b->editor, b->entry, &words, err) < 0
               ? -1
               : restore_variables(b, pin, err);
}

/* The entry may have been renamed since. */
static const struct config_edit *wrapped_by(const struct journal *journal,
                                            const struct entry *entry)
{
    const struct config_edit *own = journal_find(journal, &entry->path);
    if (own && str_is(str_of(own->pin), entry->pin))
        return own;
    EACH(edit, journal->edits)
        if (str_is(str_of(edit->pin), entry->pin))
            return edit;
    return NULL;
}

const char *entry_remedy(struct arena *arena, const struct places *places,
                         const struct entry *entry)
{
    struct buf name = { .arena = arena };
    struct journal journal;
    struct error ignored;
    const char *real;
    buf_puts(&name, entry->name[0] == '-' ? "-- " : "");
    text_shell_quote(&name, entry->name);
    if (path_resolve_partly(arena, entry->config->path, &real, &ignored) == 0 &&
        journal_read(arena, places, real, &journal, &ignored) == 0 && wrapped_by(&journal, entry))
        return str_format(arena,
                          "delete the entry, or put it back with `pinlatch init --undo %s` and "
                          "review it again with `pinlatch init %s`",
                          buf_str(&name).ptr, buf_str(&name).ptr);
    return str_format(arena,
                      "delete the entry, or restore the pin and run `pinlatch install`, or pin it "
                      "anew with `pinlatch add %s`",
                      entry->pin);
}

/* As the wrapping would have been, and with no variable's value in it. */
static struct config_edit as_wrapping(struct rebuilding *b)
{
    struct config_edit *edit = &b->editor.edit;
    struct strv names = edit->secrets;
    edit->secrets = (struct strv){ 0 };
    EACH(name, names)
        editor_hide(&b->editor, *name,
                    str_dup(b->editor.arena, value_get(b->variables, *name)->text));
    EACH(step, edit->steps) {
        struct str was = step->was;
        step->was = step->now;
        step->now = strcmp(step->keys.at[0], b->client->env_key) == 0 ? STR("…") : was;
    }
    return *edit;
}

int entry_unwrap(struct rewriting *r, void *unwrapping, struct error *err)
{
    struct unwrapping *u = unwrapping;
    struct entry entry = *u->entry;
    const struct client *client = entry.config->client;
    if (!entry_read(r->arena, &r->document, r->places->home, &entry) || !entry.pin)
        return 0;
    const struct config_edit *edit = wrapped_by(&r->journal, &entry);
    const struct value *variables = value_get(entry_launch(&entry), client->env_key);
    if (!edit) {
        struct rebuilding b = { editor_begin(r->arena, &r->document, &entry.path),
                                &entry,
                                client,
                                variables,
                                r->places->home,
                                u->workspace };
        if (!u->pin || strcmp(entry.pin, u->entry->pin) != 0)
            return error_set(err, "%s", u->pin ? "the entry has just changed" : u->why_no_pin);
        if (rebuild(&b, u->pin, err) < 0)
            return -1;
        u->edit = as_wrapping(&b);
        return 0;
    }
    if (!(edit == journal_find(&r->journal, &entry.path) &&
          edit_revert(r->arena, edit, variables, &r->document)) &&
        edit_undo(r->arena, edit, &entry.path, variables, &r->document, err) < 0)
        return -1;
    u->edit = *edit;
    journal_forget(&r->journal, &entry.path);
    return 0;
}
