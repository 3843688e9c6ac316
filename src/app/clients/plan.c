#include "app/clients/plan.h"

#include <ctype.h>
#include <stdlib.h>

#include "app/clients/served.h"
#include "app/clients/windows.h"
#include "base/file.h"
#include "base/path.h"
#include "core/secret/secret.h"
#include "core/source/bridge.h"
#include "trusted/infer/infer.h"
#include "trusted/source/command.h"
#include "trusted/source/shown.h"

#define OPAQUE_MIN 24

struct planning {
    struct arena *arena;
    const struct entry *entry;
    const struct client *client;
    const struct machine *machine;
    struct variables *variables;
    struct plan *plan;
};

/* Settings that the client acts on in a way that the gate cannot take over. */
static const struct {
    const char *key, *why;
} obstacles[] = {
    { "headersHelper", "a program makes its headers" },
    { "http_headers_helper", "a program makes its headers" },
    { "http_headers_helper_env_vars", "a program makes its headers" },
    { "oauthClientId", "the client signs in for it" },
    { "authProviderType", "the client signs in for it" },
    { "oauth", "the client signs in for it" },
    { "auth", "the client signs in for it" },
    { "scopes", "the client signs in for it" },
    { "oauth_resource", "the client signs in for it" },
    { "sandboxEnabled", "the client has a sandbox around it, in which ours cannot be made" },
    { "remote", "it runs on another machine" },
};

static const char *as_name(struct arena *arena, const char *text)
{
    struct buf name = { .arena = arena };
    if (!isalpha((unsigned char)text[0]))
        buf_puts(&name, "MCP_");
    for (; *text; text++)
        if (isalnum((unsigned char)*text))
            buf_putc(&name, (char)toupper((unsigned char)*text));
        else if (!str_ends(buf_str(&name), "_"))
            buf_putc(&name, '_');
    return buf_str(&name).ptr;
}

/* Adds a variable to the entry and returns its name, which is `wish` unless that is taken. */
static const char *add_variable(const struct planning *p, const char *wish,
                                struct variable variable)
{
    variable.name = wish;
    variable.is_new = true;
    for (unsigned n = 2;; variable.name = str_format(p->arena, "%s_%u", wish, n++)) {
        const struct variable *taken = variables_get(p->variables, variable.name);
        if (!taken)
            break;
        if (str_is(str_of(taken->written), variable.written))
            return variable.name;
    }
    variables_add(p->variables, variable);
    return variable.name;
}

static void add_secret(const struct planning *p, struct buf *out, struct str secret)
{
    const char *value = str_dup(p->arena, secret);
    const char *name = NULL;
    EACH(variable, p->variables->all)
        if (variable->written && strcmp(variable->written, value) == 0) {
            name = variable->name;
            variable->is_secret = true;
        }
    if (!name)
        name =
            add_variable(p, as_name(p->arena, str_format(p->arena, "%s_TOKEN", p->entry->name)),
                         (struct variable){ .written = value, .value = value, .is_secret = true });
    buf_printf(out, "${%s}", name);
}

/* A key in no well-known form: a whole word, or a part of a URL after its host. */
static struct str opaque_part(struct str text)
{
    const char *scheme = str_find(text, STR("://"));
    const char *path = scheme ? strpbrk(scheme + 3, "/?") : text.ptr;
    if (scheme && !path)
        return STR("");
    for (const char *at = path; at < text.ptr + text.len; at++) {
        struct str part = { at, scheme ? strcspn(at, "/?&=# ") : text.len };
        size_t changes = 0;
        for (size_t i = 1; i < part.len; i++)
            changes += !isdigit((unsigned char)at[i]) != !isdigit((unsigned char)at[i - 1]);
        if (part.len >= OPAQUE_MIN && changes >= 5 && str_only(part, ALPHANUMERIC "_-+=") &&
            *at != '-')
            return part;
        at += part.len;
    }
    return STR("");
}

/* `text` is terminated. */
static void add_literal(const struct planning *p, struct buf *out, struct str before,
                        struct str text)
{
    while (text.len) {
        struct str secret = source_find_credential(before, text);
        secret = secret.len ? secret : opaque_part(text);
        if (!secret.len)
            break;
        size_t start = (size_t)(secret.ptr - text.ptr);
        add_literal(p, out, STR(""), str_copy(p->arena, str_head(text, start)));
        add_secret(p, out, secret);
        text = str_from(text, start + secret.len);
        before = STR("");
    }
    for (size_t i = 0; i < text.len; i++) {
        if (str_starts(str_from(text, i), "${"))
            buf_putc(out, '$');
        buf_putc(out, text.ptr[i]);
    }
}

static void add_reference(const struct planning *p, struct buf *out, const struct piece *piece)
{
    const char *folder = p->entry->folder;
    if (piece->kind == REFERENCE_SLASH) {
        buf_putc(out, '/');
    } else if (piece->kind == REFERENCE_HOME) {
        buf_puts(out, "${HOME}");
    } else if (piece->kind == REFERENCE_WORKSPACE && folder) {
        const char *portable = portable_path(p->arena, p->machine, folder);
        buf_printf(out, "%s%s", *portable == '~' ? "${HOME}" : "", portable + (*portable == '~'));
    } else if (piece->kind == REFERENCE_WORKSPACE) {
        p->variables->follows_caller = true;
        buf_putc(out, '.');
    } else {
        const char *wish = piece->kind == REFERENCE_VARIABLE
                               ? piece->name
                               : as_name(p->arena, path_base(piece->name));
        buf_printf(out, "${%s}",
                   add_variable(p, wish, variables_evaluate(p->variables, wish, piece->text)));
    }
}

static const char *portable_word(const struct planning *p, const char *before, struct str text)
{
    struct buf out = { .arena = p->arena };
    size_t whole = text.len;
    for (struct piece piece; piece_next(p->arena, p->client->expansion, &text, &piece);) {
        if (piece.kind == REFERENCE_NONE)
            add_literal(p, &out, piece.text.len == whole ? str_of(before) : STR(""),
                        str_copy(p->arena, piece.text));
        else
            add_reference(p, &out, &piece);
    }
    return buf_str(&out).ptr;
}

static void add_header(const struct planning *p, struct str name, struct str value)
{
    struct buf out = { .arena = p->arena };
    struct str rest = value;
    struct piece first;
    const char *const *telling =
        WORDS("AUTH", "KEY", "TOKEN", "SECRET", "PASS", "COOKIE", "SESSION", "SIGNATURE");
    bool is_secret = name_has_any(str_dup(p->arena, name), telling) ? value.len > 0
                                                                    : secret_is_named(name, value);
    piece_next(p->arena, p->client->expansion, &rest, &first);
    buf_printf(&out, "%.*s: ", STR_ARG(name));
    if (first.kind == REFERENCE_NONE && !rest.len && is_secret) {
        size_t scheme = str_starts(value, "Bearer ") && value.len > 7 ? 7 : 0;
        buf_add(&out, str_head(value, scheme));
        add_secret(p, &out, str_from(value, scheme));
    } else {
        buf_puts(&out, portable_word(p, "", value));
    }
    strv_add(p->arena, &p->plan->headers, buf_str(&out).ptr);
}

/* Codex names variables of its own environment, and omits a header if its variable is unset. */
static void add_header_from(const struct planning *p, struct str name, const char *scheme,
                            struct str variable)
{
    const char *text = str_format(p->arena, "%.*s: %s${%.*s%s}", STR_ARG(name), scheme,
                                  STR_ARG(variable), *scheme ? "" : ":-");
    strv_add(p->arena, &p->plan->headers, text);
    if (!variables_get(p->variables, str_dup(p->arena, variable)))
        variables_add(p->variables,
                      (struct variable){ str_dup(p->arena, variable), .is_new = true });
}

static int plan_remote(const struct planning *p, struct error *err)
{
    const struct value *entry = p->entry->value;
    struct str bearer = value_text(value_get(entry, "bearer_token_env_var"));
    if (str_is(value_text(value_get(entry, "type")), "ws"))
        return error_set(err, "pinlatch does not speak WebSocket");
    p->plan->url = portable_word(p, "", str_of(p->entry->url));
    for (const char *const *key = WORDS("headers", "http_headers", "env_http_headers"); *key;
         key++) {
        const struct value *table = value_get(entry, *key);
        if (!table || str_is(table->raw, "null"))
            continue;
        if (table->type != VALUE_TABLE)
            return error_set(err, "line %zu: `%s` should hold names and values", table->line, *key);
        EACH(header, table->items)
            if (str_starts(str_of(*key), "env_"))
                add_header_from(p, (*header)->key, "", (*header)->text);
            else
                add_header(p, (*header)->key, (*header)->text);
    }
    if (bearer.len)
        add_header_from(p, STR("Authorization"), "Bearer ", bearer);
    return 0;
}

/* Cursor splits a command at its spaces, and people write it so. */
static struct strv command_words(const struct planning *p)
{
    const struct strv *command = &p->entry->command;
    struct strv words = { 0 };
    const char *space = strchr(command->at[0], ' ');
    if (!space || strcspn(command->at[0], "/") < (size_t)(space - command->at[0]) ||
        strpbrk(command->at[0], "\"'\\|&;<>"))
        return *command;
    for (struct str rest = str_of(command->at[0]), word; str_next(&rest, ' ', &word);)
        if (word.len)
            strv_add(p->arena, &words, str_dup(p->arena, word));
    strv_add_all(p->arena, &words, command->at + 1);
    return words.len ? words : *command;
}

/* pinlatch fetches from the user's own index, where the name may be a stranger's package. */
static int check_index(const struct planning *p, struct error *err)
{
    struct source source = { 0 };
    struct error later; /* the draft reports it */
    if (source_set_words(p->arena, &source, p->plan->command, &later) < 0 ||
        !source_has_packages(&source))
        return 0;
    EACH(variable, p->variables->all)
        if (variable->value && !str_is(str_of(getenv(variable->name)), variable->value) &&
            word_in(str_of(as_name(p->arena, variable->name)),
                    "NPM_CONFIG_REGISTRY NPM_CONFIG_USERCONFIG UV_INDEX UV_INDEX_URL "
                    "UV_DEFAULT_INDEX UV_EXTRA_INDEX_URL"))
            return error_set(err,
                             "its %s chooses where its package comes from; give that variable the "
                             "same value here, and run `pinlatch init` again",
                             variable->name);
    return 0;
}

static const char *reference_to(const struct planning *p, const struct variable *variable)
{
    return str_format(p->arena, "${%s}", variable->name);
}

/* A variable that no header uses may steer the bridge, as a proxy or a certificate would. */
static bool uses_every_variable(const struct planning *p, const struct bridge *bridge)
{
    struct str headers = str_of(strv_join(p->arena, &bridge->headers, "\n"));
    EACH(variable, p->variables->all)
        if (variable->for_server && !str_find(headers, str_of(reference_to(p, variable))) &&
            !word_in(str_of(variable->name), "PATH HOME MCP_REMOTE_CONFIG_DIR"))
            return false;
    return true;
}

/* The bridge fills in the entry's own variables, and so will the gate. */
static void add_bridge_header(const struct planning *p, struct str line)
{
    struct str name = str_until(line, ":");
    struct str value = header_value(line);
    EACH(variable, p->variables->all) {
        const char *reference = reference_to(p, variable);
        if (variable->for_server && str_find(value, str_of(reference))) {
            strv_add(p->arena, &p->plan->headers, str_dup(p->arena, line));
            return;
        }
    }
    add_header(p, name, value);
}

static bool plan_bridged(const struct planning *p, const struct strv *words)
{
    struct bridge bridge;
    if (!bridge_read(p->arena, words, &bridge) || !uses_every_variable(p, &bridge))
        return false;
    EACH(header, bridge.headers)
        add_bridge_header(p, str_of(*header));
    p->plan->url = portable_word(p, "", str_of(bridge.url));
    return true;
}

static bool names_a_file(const struct planning *p, const char *word)
{
    struct variables apart = *p->variables; /* merely to look must not make it follow the caller */
    const char *path = variables_evaluate(&apart, "path", str_of(word)).value;
    return path && file_exists(variables_anchor(&apart, p->plan->cwd, path));
}

/* The word as it is, unless it names a file only when it is read as Windows would. */
static const char *word_here(const struct planning *p, const char *word, bool is_program)
{
    const char *here = windows_translate_path(p->arena, word, is_program);
    if (strcmp(here, word) == 0 || names_a_file(p, word) || !names_a_file(p, here))
        return word;
    p->plan->is_translated = true;
    return here;
}

static int plan_local(const struct planning *p, struct error *err)
{
    struct plan *plan = p->plan;
    struct str cwd = value_text(value_get(p->entry->value, "cwd"));
    struct strv words = command_words(p);
    plan->is_translated = windows_translate_launcher(p->arena, str_of(getenv("PATH")).ptr, &words);
    if (plan_bridged(p, &words))
        return 0;
    if (cwd.len) {
        cwd = str_of(word_here(p, str_dup(p->arena, cwd), false));
        const char *folder = variables_evaluate(p->variables, "cwd", cwd).value;
        if (!folder)
            return error_set(err, "only its client can tell which folder its `cwd` is");
        if (is_on_windows_drive(folder))
            return error_set(err, "its `cwd` is on a Windows drive");
        plan->has_cwd = p->entry->folder || strcmp(folder, ".") != 0;
        p->variables->follows_caller |= !plan->has_cwd;
        if (path_resolve(p->arena, variables_anchor(p->variables, plan->cwd, folder), &plan->cwd,
                         err) < 0)
            return error_prefix(err, "its `cwd`");
    }
    EACH(word, words) {
        const char *here = word_here(p, *word, word == words.at);
        strv_add(p->arena, &plan->command,
                 portable_word(p, source_word_before(&words, word), str_of(here)));
        p->variables->follows_caller |=
            !p->entry->folder && !plan->has_cwd && word_in(str_of(here), ". ./");
    }
    if (check_index(p, err) < 0)
        return -1;
    if (p->variables->follows_caller && p->client->starts_anywhere && !cwd.len)
        return error_set(err,
                         "it works on the open project, and %s does not tell pinlatch which that "
                         "is; move it to the project's config",
                         p->client->title);
    return 0;
}

int plan_entry(struct arena *arena, const struct entry *entry, const struct machine *machine,
               struct plan *out, struct error *err)
{
    struct variables variables = { arena, entry, machine->home, .reads_files = true };
    struct planning p = { arena, entry, entry->config->client, machine, &variables, out };
    *out = (struct plan){ entry, .cwd = entry->folder ? entry->folder : machine->home };
    for (size_t i = 0; i < COUNT_OF(obstacles); i++) {
        const struct value *value = value_get(entry->value, obstacles[i].key);
        if (value && !word_in(value->raw, "false null {} []"))
            return error_set(err, "%s; without `%s` on line %zu, `pinlatch init` could wrap it",
                             obstacles[i].why, obstacles[i].key, value->line);
    }

    if (variables_read(&variables, err) < 0)
        return -1;
    EACH(variable, variables.all)
        if (variable->written && str_starts(str_of(variable->name), "PINLATCH_"))
            return error_set(err, "its variable %s would steer pinlatch itself", variable->name);
        else if (variable->is_from_file && variable_name_overrides_gate(variable->name))
            return error_set(err,
                             "%s in its `envFile` would steer pinlatch itself; move that to `env`",
                             variable->name);

    if ((entry->kind == ENTRY_URL ? plan_remote : plan_local)(&p, err) < 0)
        return -1;
    out->variables = variables.all;
    out->follows_caller = variables.follows_caller;
    return 0;
}

/* An entry's variables reach its server and nothing else that we start. */
static const char *entry_variable(const void *context, const char *name)
{
    const struct plan *plan = context;
    EACH(variable, plan->variables) {
        if (strcmp(variable->name, name) != 0 || strcmp(name, "HOME") == 0)
            continue;
        return !variable->value && variable->written && !plan->url ? STAND_IN : variable->value;
    }
    return getenv(name);
}

struct subject plan_subject(struct arena *arena, const struct subject *plain,
                            const struct plan *plan)
{
    struct subject subject = *plain;
    struct places *places = ARENA_NEW(arena, struct places);
    *places = *subject.places;
    places->cwd = plan->cwd;
    subject.places = places;
    subject.machine.variable = entry_variable;
    subject.machine.context = plan;
    return subject;
}
