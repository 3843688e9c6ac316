#include "trusted/launch/keyring.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "core/secret/secret.h"
#include "trusted/launch/program.h"

#define FORMS                                                                                      \
    "a source is pass:PATH, op://VAULT/ITEM/FIELD or "                                             \
    "secret-tool:ATTRIBUTE=VALUE[,ATTRIBUTE=VALUE]"

/* What this process has fetched, each under the name of its source. */
static struct arena fetched_arena;
static secret_list fetched;

struct lender {
    struct machine machine;
    secret_list values;
};

static const char *find(const secret_list *values, const char *name)
{
    EACH(value, *values)
        if (strcmp(value->name, name) == 0)
            return value->value.ptr;
    return NULL;
}

/* No part of a source can pass for an option. */
static int command_for(struct arena *arena, const char *source, struct strv *argv,
                       struct error *err)
{
    struct str rest = str_of(source);
    struct str program;
    if (!utf8_valid(rest) || !str_next(&rest, ':', &program) || !rest.len)
        return error_set(err, FORMS);
    if (str_is(program, "pass")) {
        strv_add_all(arena, argv, WORDS("pass", "show", "--", rest.ptr));
    } else if (str_is(program, "op") && str_starts(rest, "//")) {
        strv_add_all(arena, argv, WORDS("op", "read", source));
    } else if (str_is(program, "secret-tool")) {
        strv_add_all(arena, argv, WORDS("secret-tool", "lookup", "--"));
        for (struct str pair, key; str_next(&rest, ',', &pair);) {
            if (!str_next(&pair, '=', &key) || !key.len || !pair.len)
                return error_set(err, FORMS);
            strv_add_all(arena, argv, WORDS(str_dup(arena, key), str_dup(arena, pair)));
        }
    } else {
        return error_set(err, FORMS);
    }
    return 0;
}

static int fetch(const struct subject *subject, const char *source, const char **out,
                 struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv argv = { 0 };
    const char *said;
    if ((*out = find(&fetched, source)))
        return 0;
    if (command_for(&scratch, source, &argv, err) < 0)
        return -1;
    const char *program = argv.at[0];
    if (!(argv.at[0] = path_which(&scratch, program, getenv("PATH"))))
        return error_set(err, "%s is not on PATH", program);
    if (program_ask(&scratch, subject->places->home, argv.at, &said, err) < 0) {
        /* secret-tool says why it cannot reach a keyring, and nothing of a missing item. */
        struct str why = str_until(str_of(err->detail), "\n");
        if (!why.len)
            why = STR("it has no such item, or was not unlocked in time");
        error_set(err, "%s failed: %.*s", program, STR_ARG(why));
        err->detail = NULL;
        return -1;
    }
    /* An entry of pass has the password on its first line, and notes below. */
    struct str value = str_until(str_of(said), strcmp(program, "pass") == 0 ? "\r\n" : "");
    if (!value.len)
        return error_set(err, "%s gave an empty value", program);
    value = str_copy(&fetched_arena, value);
    VEC_ADD(&fetched_arena, &fetched, { str_dup(&fetched_arena, str_of(source)), value });
    *out = value.ptr;
    return 0;
}

static const char *sources_path(struct arena *arena, const struct subject *subject)
{
    return path_join(arena, subject->state, "keyring.json");
}

int keyring_read(struct arena *arena, const struct subject *subject, struct json **out,
                 struct error *err)
{
    const char *path = sources_path(arena, subject);
    *out = NULL;
    if (!file_exists(path))
        return 0;
    if (json_read_file(arena, path, out, err) < 0)
        return -1;
    return json_is(*out, JSON_OBJECT) ? 0 : error_set(err, "%s is not an object", path);
}

int keyring_set(const struct subject *subject, const char *variable, const char *source,
                struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct json_writer w = json_indented(&scratch);
    struct json *sources;
    const char *value;
    if (!is_variable_name(str_of(variable)))
        return error_set(err, "a variable's name is made of letters, digits and _");
    if (source && fetch(subject, source, &value, err) < 0)
        return -1;
    if (places_make(subject->places, subject->state, err) < 0 ||
        keyring_read(&scratch, subject, &sources, err) < 0)
        return -1;
    if (!source && !json_get(sources, variable))
        return error_set(err, "%s comes from no keyring", variable);
    json_open(&w, NULL, '{');
    JSON_EACH(other, sources)
        if (!str_is(other->key, variable))
            json_put(&w, str_dup(&scratch, other->key), other);
    if (source)
        json_put_text(&w, variable, source);
    json_close(&w, '}');
    return file_replace(sources_path(&scratch, subject), json_line(&w), 0600, err);
}

static const char *lent_variable(const void *context, const char *name)
{
    const struct lender *lender = context;
    const char *value = find(&lender->values, name);
    return value ? value : machine_variable(&lender->machine, name);
}

int keyring_lend(struct arena *arena, const struct subject *subject, struct machine *machine,
                 struct error *err)
{
    struct lender *lender = ARENA_NEW(arena, struct lender);
    struct json *sources;
    if (keyring_read(arena, subject, &sources, err) < 0)
        return -1;
    JSON_EACH(source, sources) {
        const char *name = str_dup(arena, source->key);
        const char *value;
        if (fetch(subject, str_dup(arena, json_string(source)), &value, err) < 0) {
            error_prefix(err, "the value of %s", name);
            return error_advise(err, "`pinlatch keyring %s` shows where it comes from",
                                subject->name);
        }
        VEC_ADD(arena, &lender->values, { name, str_of(value) });
    }
    lender->machine = *machine;
    machine->variable = lent_variable;
    machine->context = lender;
    return 0;
}
