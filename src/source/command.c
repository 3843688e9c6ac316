#include "source/command.h"

#include <ctype.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "model/secret.h"

int source_path(struct arena *arena, const struct subject *subject, const char *typed,
                const char **out, struct error *err)
{
    const char *path;
    if (portable_expand(arena, &subject->machine, typed, &path, err) < 0 ||
        path_resolve(arena, path, &path, err) < 0)
        return -1;
    *out = portable_path(arena, &subject->machine, path);
    return 0;
}

/* A bare word such as `stdio` or `test` may be a folder's name by chance. */
static bool names_a_file(struct arena *arena, const struct subject *subject, const struct pin *pin,
                         const char *word)
{
    const char *portable;
    struct error ignored;
    if (word[0] == '/')
        return true;
    if (!*word || word[0] == '-' || word[0] == '@' || !file_exists(word))
        return false;
    return strpbrk(word, "/.") || file_is_regular(word) ||
           (source_path(arena, subject, word, &portable, &ignored) == 0 &&
            grants_cover(&pin->grants, GRANT_READ, portable));
}

/* A program keeps its own name, even if that is a link: interpreters find their homes by it. */
static const char *anchor(struct arena *arena, const struct subject *subject, const char *word,
                          bool is_program)
{
    const char *path = path_from(arena, subject->places->cwd, word);
    const char *resolved;
    struct error ignored;
    if (is_program && path_resolve(arena, path_parent(arena, path), &resolved, &ignored) == 0)
        path = path_join(arena, resolved, path_base(path));
    else if (path_resolve(arena, path, &resolved, &ignored) == 0)
        path = resolved;
    return portable_path(arena, &subject->machine, path);
}

static const char *settle_word(struct arena *arena, const struct subject *subject,
                               const struct pin *pin, const char *word, bool is_program)
{
    const char *value = word[0] == '-' ? strchr(word, '=') : NULL;
    if (strstr(word, "${") || (is_program && !strchr(word, '/')))
        return word;
    if (value && strchr(value, '/') && names_a_file(arena, subject, pin, value + 1)) {
        const char *path = anchor(arena, subject, value + 1, false);
        return str_format(arena, "%.*s=%s%s", (int)(value - word), word,
                          path[0] == '~' ? "${HOME}" : "", path + (path[0] == '~'));
    }
    return names_a_file(arena, subject, pin, word) ? anchor(arena, subject, word, is_program)
                                                   : word;
}

int source_set_command(struct arena *arena, const struct subject *subject, const struct strv *words,
                       struct pin *pin, struct error *err)
{
    pin->command = (struct strv){ 0 };
    EACH(word, *words) {
        const char *settled = settle_word(arena, subject, pin, *word, word == words->at);
        if (!utf8_valid(str_of(settled)))
            return error_set(err, "a pin can hold only UTF-8 text, which `%s` is not", settled);
        strv_add(arena, &pin->command, settled);
    }
    return 0;
}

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
