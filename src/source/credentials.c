/* Credentials that are written out where a pin would share them. */
#include <ctype.h>
#include <unistd.h>

#include "model/secret.h"
#include "source/command.h"

/* A variable that the shell has already expanded. */
static const char *variable_in(struct arena *arena, struct str text, struct str *value)
{
    for (char **assignment = environ; *assignment; assignment++) {
        struct str name = variable_name(*assignment);
        *value = str_from(str_of(*assignment), name.len + 1);
        if (value->len >= 8 && secret_is_named(name, *value) && str_find(text, *value))
            return str_dup(arena, name);
    }
    return NULL;
}

/* `before` is the word before `word`, which may be the flag that names it. */
static struct str credential_in(struct str before, struct str word)
{
    struct str header;
    struct str value = word;
    if (str_starts(before, "--") && !str_starts(word, "-") && secret_is_named(before, word))
        return word;
    if (str_next(&value, ':', &header) && str_only(header, ALPHANUMERIC "-") &&
        secret_is_named(header, str_trim(value)))
        return str_trim(value);
    return secret_find(word);
}

struct str source_find_credential(struct str before, struct str word)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str value;
    return variable_in(&scratch, word, &value) ? (struct str){ str_find(word, value), value.len }
                                               : credential_in(before, word);
}

static const char *suggested_variable(struct arena *arena, const struct pin *pin)
{
    struct buf name = { .arena = arena };
    for (const char *p = pin->name; *p; p++)
        if (name.len || isalpha((unsigned char)*p))
            buf_putc(&name, isalnum((unsigned char)*p) ? (char)toupper((unsigned char)*p) : '_');
    buf_puts(&name, name.len ? "_TOKEN" : "TOKEN");
    return buf_str(&name).ptr;
}

static int check_word(struct arena *arena, const struct pin *pin, const char *place,
                      const char *before, const char *word, struct error *err)
{
    struct str found;
    const char *variable = variable_in(arena, str_of(word), &found);
    if (!variable)
        found = credential_in(str_of(before), str_of(word));
    if (!found.len)
        return 0;
    /* The scheme of an Authorization header is no part of the secret. */
    if (str_starts(found, "Bearer ") || str_starts(found, "Basic "))
        found = str_from(found, strcspn(found.ptr, " ") + 1);
    return error_set(err,
                     "the %s holds a credential, and a pin is made to be shared; write "
                     "'%.*s${%s}' in its place, in single quotes, and set that variable",
                     place, (int)(str_find(str_of(word), found) - word), word,
                     variable ? variable : suggested_variable(arena, pin));
}

int source_check_credentials(struct arena *arena, const struct pin *pin, struct error *err)
{
    struct str found;
    EACH(grant, pin->grants.of[GRANT_ENV]) {
        struct str name = variable_name(*grant);
        struct str value = str_from(str_of(*grant), name.len + 1);
        if (secret_is_named(name, value) || secret_find(value).len ||
            variable_in(arena, value, &found))
            return error_set(err,
                             "the value of %.*s is a credential, and a pin is made to be shared; "
                             "pass it through with --env %.*s, or write --env '%.*s=${VAR}'",
                             STR_ARG(name), STR_ARG(name), STR_ARG(name));
    }
    EACH(word, pin->command)
        if (check_word(arena, pin, "command", word > pin->command.at ? word[-1] : "", *word, err) <
            0)
            return -1;
    EACH(header, pin->headers)
        if (check_word(arena, pin, "header", "", *header, err) < 0)
            return -1;
    if (pin->url)
        return check_word(arena, pin, "URL", "", pin->url, err);
    return 0;
}
