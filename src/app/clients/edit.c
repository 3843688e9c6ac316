#include "app/clients/edit.h"

#include "base/json/json.h"

#define SURELY_SECRET 12 /* bytes */

static struct strv path_to(struct arena *arena, const struct strv *place, const char *const *keys)
{
    struct strv path = strv_copy(arena, place);
    if (keys)
        strv_add_all(arena, &path, keys);
    return path;
}

struct editor editor_begin(struct arena *arena, struct document *document, const struct strv *place)
{
    struct hash digest = sha256_of(document->text);
    return (struct editor){ arena, document, { *place, .before = digest, .after = digest } };
}

struct value *editor_find(const struct editor *e, const char *const *keys)
{
    struct strv path = path_to(e->arena, &e->edit.place, keys);
    return document_find(e->document, &path);
}

static bool divides(char c)
{
    return c == '"' || c == '\'' || c == '\n';
}

/* What differs is widened to whole strings, so that a secret is never cut in two. */
static void record_step(struct editor *e, struct step step, const char *const *keys, struct str old)
{
    struct str new = e->document->text;
    size_t most = LESSER(old.len, new.len);
    size_t head = 0;
    size_t tail = 0;
    while (head < most && old.ptr[head] == new.ptr[head])
        head++;
    while (head + tail < most && old.ptr[old.len - 1 - tail] == new.ptr[new.len - 1 - tail])
        tail++;
    if (head + tail < old.len) {
        while (head && !divides(old.ptr[head - 1]) && !divides(old.ptr[head]))
            head--;
        while (tail && !divides(old.ptr[old.len - tail]) && !divides(old.ptr[old.len - tail - 1]))
            tail--;
    }
    strv_add_all(e->arena, &step.keys, keys);
    step.at = head;
    step.len = new.len - head - tail;
    step.bytes = str_from(str_head(old, old.len - tail), head);
    VEC_ADD(e->arena, &e->edit.steps, step);
    e->edit.after = sha256_of(new);
}

static int set(struct editor *e, enum step_kind if_new, const char *const *keys, const char *after,
               const struct value *value, struct error *err)
{
    struct strv path = path_to(e->arena, &e->edit.place, keys);
    const struct value *old = document_find(e->document, &path);
    struct str text = e->document->text;
    struct step step = { old ? STEP_REPLACED : if_new, .was = old ? old->raw : STR(""),
                         .now = value_spelled(e->arena, e->document->syntax, value) };
    if (document_set(e->arena, e->document, &path, after, value, err) < 0)
        return -1;
    record_step(e, step, keys, text);
    return 0;
}

int editor_set(struct editor *e, const char *const *keys, const char *after,
               const struct value *value, struct error *err)
{
    return set(e, STEP_ADDED, keys, after, value, err);
}

int editor_open(struct editor *e, const char *const *keys, const char *after, enum value_type type,
                struct error *err)
{
    const struct value *old = editor_find(e, keys);
    if (old && old->type == type)
        return 0;
    if (old && !str_is(old->raw, "null"))
        return error_set(err, "line %zu: `%.*s` should be a %s", old->line, STR_ARG(old->key),
                         type == VALUE_LIST ? "list" : "table of names and values");
    return set(e, STEP_OPENED, keys, after, value_add(e->arena, NULL, type, STR(""), 0), err);
}

int editor_append(struct editor *e, const char *const *keys, const struct value *value,
                  struct error *err)
{
    struct strv path = path_to(e->arena, &e->edit.place, keys);
    struct str text = e->document->text;
    struct step step = { STEP_APPENDED,
                         .now = value_spelled(e->arena, e->document->syntax, value) };
    if (document_append(e->arena, e->document, &path, value, err) < 0)
        return -1;
    record_step(e, step, keys, text);
    return 0;
}

int editor_remove(struct editor *e, const char *const *keys, struct error *err)
{
    struct strv path = path_to(e->arena, &e->edit.place, keys);
    const struct value *old = document_find(e->document, &path);
    struct str text = e->document->text;
    if (!old)
        return 0;
    struct step step = { STEP_REMOVED, .was = value_spelled(e->arena, e->document->syntax, old) };
    if (document_remove(e->arena, e->document, &path, err) < 0)
        return -1;
    record_step(e, step, keys, text);
    return 0;
}

/* A password such as "postgres" is also a word of the command, so a short one must stand alone. */
static bool stands_alone(struct str before, struct str word, struct str after)
{
    struct str last = str_from(before, before.len ? before.len - 1 : 0);
    return word.len >= SURELY_SECRET || word.ptr[0] == '<' || str_starts(after, "@") ||
           ((str_only(last, "\"'= :{[") || str_ends(before, "-p")) &&
            str_only(str_head(after, 1), "\"'&; ,}]\\\r\n"));
}

/* Takes one character off the text of a config, in whichever way it is escaped. */
static struct str unescape_next(struct arena *arena, struct str *rest)
{
    struct error ignored;
    struct json *json;
    struct str unit = str_head(*rest, str_starts(*rest, "\\u") ? 6 : 2);
    if (str_starts(unit, "\\ud8") || str_starts(unit, "\\uD8"))
        unit = str_head(*rest, 12);
    bool is_escape = str_starts(unit, "\\") &&
                     json_read(arena, str_of(str_format(arena, "\"%.*s\"", STR_ARG(unit))), NULL,
                               &json, &ignored) == 0;
    unit = is_escape ? unit : str_head(unit, 1);
    *rest = str_from(*rest, unit.len);
    return is_escape ? json->string : unit;
}

/* These give the length of `wanted` at the start of `text`, or 0. */
typedef size_t matcher(struct arena *arena, struct str text, struct str wanted);

static size_t match_plain(struct arena *arena, struct str text, struct str wanted)
{
    (void)arena;
    return str_equal(str_head(text, wanted.len), wanted) ? wanted.len : 0;
}

static size_t match_escaped(struct arena *arena, struct str text, struct str wanted)
{
    struct str rest = text;
    while (wanted.len && rest.len) {
        struct str next = unescape_next(arena, &rest);
        if (!match_plain(arena, wanted, next))
            return 0;
        wanted = str_from(wanted, next.len);
    }
    return wanted.len ? 0 : text.len - rest.len;
}

static struct str substitute(struct arena *arena, struct str text, matcher *match, struct str old,
                             struct str new)
{
    struct buf out = { .arena = arena };
    while (text.len) {
        size_t len = match(arena, text, old);
        bool fits = len && stands_alone(buf_str(&out), old, str_from(text, len));
        buf_add(&out, fits ? new : str_head(text, 1));
        text = str_from(text, fits ? len : 1);
    }
    return buf_str(&out);
}

/* As it stands between quotes. */
static struct str escaped(struct arena *arena, struct str text)
{
    struct str quoted = value_spelled(arena, SYNTAX_JSONC, &(struct value){ .text = text });
    return str_from(str_head(quoted, quoted.len - 1), 1);
}

/* In a literal string of TOML, a quote or a backslash is not escaped. */
static struct str marker(struct arena *arena, const char *name, bool is_literal)
{
    return str_of(str_format(arena, "<secret %s%s>", name, is_literal ? " unescaped" : ""));
}

static struct str hide(struct arena *arena, const char *name, struct str secret, struct str text)
{
    text = substitute(arena, text, match_escaped, secret, marker(arena, name, false));
    return substitute(arena, text, match_plain, secret, marker(arena, name, true));
}

void editor_hide(struct editor *e, const char *name, const char *secret)
{
    strv_add(e->arena, &e->edit.secrets, name);
    EACH(step, e->edit.steps) {
        step->was = hide(e->arena, name, str_of(secret), step->was);
        step->now = hide(e->arena, name, str_of(secret), step->now);
        step->bytes = hide(e->arena, name, str_of(secret), step->bytes);
    }
}

/* A secret that was changed meanwhile goes back as it is now. */
static struct str reveal(struct arena *arena, const struct config_edit *edit,
                         const struct value *variables, struct str text)
{
    for (size_t i = edit->secrets.len; i--;) {
        const char *name = edit->secrets.at[i];
        const struct value *value = value_get(variables, name);
        if (!value)
            continue;
        text = substitute(arena, text, match_plain, marker(arena, name, true), value->text);
        text = substitute(arena, text, match_plain, marker(arena, name, false),
                          escaped(arena, value->text));
    }
    return text;
}

static bool has_digest(struct str text, const struct hash *digest)
{
    struct hash actual = sha256_of(text);
    return hash_equal(&actual, digest);
}

bool edit_revert(struct arena *arena, const struct config_edit *edit, const struct value *variables,
                 struct document *document)
{
    struct str text = document->text;
    struct error ignored;
    if (!has_digest(text, &edit->after))
        return false;
    for (size_t i = edit->steps.len; i--;) {
        const struct step *step = &edit->steps.at[i];
        struct buf earlier = { .arena = arena };
        buf_add(&earlier, str_head(text, step->at));
        buf_add(&earlier, reveal(arena, edit, variables, step->bytes));
        buf_add(&earlier, str_from(str_from(text, step->at), step->len));
        text = buf_str(&earlier);
    }
    return has_digest(text, &edit->before) &&
           document_read(arena, document->syntax, text, document, &ignored) == 0;
}

static int undo_step(struct arena *arena, const struct step *step, struct strv path, struct str was,
                     struct document *document, struct error *err)
{
    const struct value *now = document_find(document, &path);
    struct strv parent = { path.at, path.len - 1, 0 };
    /* A TOML table of dotted keys vanished with its last pair. */
    if (step->kind == STEP_REMOVED && step->keys.len > 1 && !document_find(document, &parent) &&
        document_set(arena, document, &parent, "args", &(struct value){ .type = VALUE_TABLE },
                     err) < 0)
        return -1;
    if (step->kind == STEP_REPLACED || step->kind == STEP_REMOVED) {
        if (!document_find(document, &parent))
            return 0;
        return document_set(arena, document, &path, "args", &(struct value){ .raw = was }, err);
    }
    if (!now || (step->kind == STEP_OPENED && now->items.len))
        return 0;
    if (step->kind != STEP_APPENDED)
        return document_remove(arena, document, &path, err);
    for (size_t i = now->type == VALUE_LIST ? now->items.len : 0; i--;) {
        struct value item = *now->items.at[i];
        item.raw = STR(""); /* the client may have changed its quotes */
        if (str_equal(value_spelled(arena, document->syntax, &item), step->now)) {
            strv_add(arena, &path, str_format(arena, "%zu", i));
            return document_remove(arena, document, &path, err);
        }
    }
    return 0;
}

int edit_undo(struct arena *arena, const struct config_edit *edit, const struct strv *place,
              const struct value *variables, struct document *document, struct error *err)
{
    struct document undone = *document;
    for (size_t i = edit->steps.len; i--;) {
        const struct step *step = &edit->steps.at[i];
        if (undo_step(arena, step, path_to(arena, place, step->keys.at),
                      reveal(arena, edit, variables, step->was), &undone, err) < 0)
            return -1;
    }
    *document = undone;
    return 0;
}
