#include "app/clients/variables.h"

#include <stdlib.h>

#include "app/clients/references.h"
#include "base/ascii.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "core/pin/portable.h"

#define SMALL_FILE_MAX MIB

bool variable_name_overrides_gate(const char *name)
{
    return str_starts(str_of(name), "LD_") || str_starts(str_of(name), "PINLATCH_") ||
           str_among(str_of(name), WORDS("HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME"));
}

bool variable_overrides_gate(const struct variable *variable, const char *home)
{
    return variable->is_literal && variable->written &&
           variable_name_overrides_gate(variable->name) &&
           !(strcmp(variable->name, "HOME") == 0 && strcmp(variable->value, home) == 0);
}

struct variable *variables_get(const struct variables *v, const char *name)
{
    EACH(variable, v->all)
        if (strcmp(variable->name, name) == 0)
            return variable;
    return NULL;
}

const char *variables_anchor(const struct variables *v, const char *base, const char *path)
{
    const char *below = path_below(path, "~");
    if (below)
        path = path_join(v->arena, v->home, below);
    return path_tidy(v->arena, path_from(v->arena, base, path));
}

static const char *piece_value(const struct variables *v, const struct piece *piece)
{
    const char *folder = v->entry->folder;
    const char *value;
    struct str text;
    struct error ignored;
    switch (piece->kind) {
    case REFERENCE_NONE:
        return str_dup(v->arena, piece->text);
    case REFERENCE_VARIABLE:
        value = getenv(piece->name);
        return value && *value ? value : piece->fallback;
    case REFERENCE_HOME:
        return v->home;
    case REFERENCE_WORKSPACE:
        return folder ? folder : ".";
    case REFERENCE_WORKSPACE_NAME:
        return folder ? path_base(folder) : NULL;
    case REFERENCE_SLASH:
        return "/";
    case REFERENCE_FILE:
        value = variables_anchor(v, path_parent(v->arena, v->entry->config->path), piece->name);
        return file_read(v->arena, value, SMALL_FILE_MAX, &text, &ignored) == 0
                   ? str_dup(v->arena, str_trim(text))
                   : NULL;
    default:
        return NULL;
    }
}

struct variable variables_evaluate(struct variables *v, const char *name, struct str text)
{
    struct variable out = { name, str_dup(v->arena, text), "", .is_literal = true };
    for (struct piece piece;
         piece_next(v->arena, v->entry->config->client->expansion, &text, &piece);) {
        const char *value = piece_value(v, &piece);
        out.is_literal &= value && piece.kind != REFERENCE_VARIABLE && piece.kind != REFERENCE_FILE;
        out.value = out.value && value ? str_format(v->arena, "%s%s", out.value, value) : NULL;
        v->follows_caller |= piece.kind == REFERENCE_WORKSPACE && !v->entry->folder;
    }
    return out;
}

/* What only the client knows may be given to us under the variable's own name. */
void variables_add(struct variables *v, struct variable variable)
{
    struct variable *earlier = variables_get(v, variable.name);
    if (!variable.value)
        variable.value = getenv(variable.name);
    if (earlier)
        *earlier = variable;
    else
        VEC_ADD(v->arena, &v->all, variable);
}

static void add_dotenv_line(struct variables *v, struct str line)
{
    struct str value = str_trim(line);
    value = str_starts(value, "export ") ? str_trim(str_from(value, strlen("export "))) : value;
    struct str name = str_head(value, bytes_span(value, BYTE_ALPHANUMERIC | BYTE_UNDERSCORE));
    value = str_trim(str_from(value, name.len));
    if (!is_variable_name(name) || !(str_starts(value, "=") || str_starts(value, ":")))
        return;
    value = str_trim(str_from(value, 1));
    bool quoted = str_starts(value, "\"") || str_starts(value, "'");
    const char *end =
        quoted ? str_find(str_from(value, 1), str_head(value, 1)) : str_find(value, STR(" #"));
    if (end)
        value = str_from(str_head(value, (size_t)(end - value.ptr)), quoted);
    variables_add(v,
                  (struct variable){ str_dup(v->arena, name),
                                     .value = str_dup(v->arena, quoted ? value : str_trim(value)),
                                     .is_from_file = true, .for_server = true });
}

int variables_find_file(struct variables *v, const char **path, struct error *err)
{
    struct str written = value_text(value_get(v->entry->value, "envFile"));
    *path = NULL;
    if (!written.len)
        return 0;
    const char *named = variables_evaluate(v, "envFile", written).value;
    if (!named || v->follows_caller)
        return error_set(err, "only its client can tell which file its `envFile` is");
    *path = variables_anchor(v, v->entry->folder ? v->entry->folder : v->home, named);
    return 0;
}

int variables_read_file(struct variables *v, const char *path, struct error *err)
{
    struct str text;
    if (file_read(v->arena, path, SMALL_FILE_MAX, &text, err) < 0)
        return error_prefix(err, "its `envFile`");
    text = text_skip_bom(text);
    for (struct str line; str_next(&text, '\n', &line);)
        add_dotenv_line(v, line);
    return 0;
}

int variables_read_entry(struct variables *v, struct error *err)
{
    const struct value *table =
        value_get(entry_launch(v->entry), v->entry->config->client->env_key);
    const struct value *passed = value_get(v->entry->value, "env_vars");
    bool is_local = v->entry->kind != ENTRY_URL;
    for (size_t i = 0; passed && i < passed->items.len; i++) {
        const struct value *item = passed->items.at[i];
        struct str name = value_text(item->type == VALUE_TABLE ? value_get(item, "name") : item);
        if (name.len)
            variables_add(v, (struct variable){ str_dup(v->arena, name), .for_server = is_local });
    }
    if (!table || str_is(table->raw, "null"))
        return 0;
    if (table->type != VALUE_TABLE)
        return error_set(err, "line %zu: `%s` should hold names and values", table->line,
                         v->entry->config->client->env_key);
    EACH(member, table->items) {
        const char *name = str_dup(v->arena, (*member)->key);
        struct variable variable = variables_evaluate(v, name, (*member)->text);
        variable.for_server = is_local && !str_is((*member)->raw, "null");
        variables_add(v, variable);
    }
    return 0;
}
