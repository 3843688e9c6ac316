/* Credentials that are written out where a pin would share them. */
#include <ctype.h>
#include <unistd.h>

#include "base/str.h"
#include "base/text.h"
#include "core/secret/secret.h"
#include "trusted/source/command.h"

/* A variable that the shell has already expanded. */
static const char *variable_in(struct arena *arena, struct str text, struct str *value)
{
    for (char **assignment = environ; *assignment; assignment++) {
        struct str name = variable_name(*assignment);
        struct str own = str_from(str_of(*assignment), name.len + 1);
        if (own.len >= 8 && secret_is_named(name, own) && str_find(text, own)) {
            *value = own;
            return str_dup(arena, name);
        }
    }
    return NULL;
}

static bool names_a_user(const struct strv *words)
{
    for (size_t i = 1; i < words->len; i++)
        if (word_in(str_of(words->at[i - 1]), "-u -U --user --username") &&
            str_only(str_of(words->at[i]), ALPHANUMERIC "_"))
            return true;
    return false;
}

/* Beside a user's name, a -p that is no port is a password. */
const char *source_word_before(const struct strv *words, const char *const *word)
{
    const char *before = word > words->at ? word[-1] : "";
    bool is_port = str_only((struct str){ *word, strcspn(*word, ":/") }, DIGITS ".");
    return word_in(str_of(before), "-p -P") && !is_port && names_a_user(words) ? "--password"
                                                                               : before;
}

/* Where a whole word is a name and its value, no byte in the value ends it. */
static struct str whole_value(struct str before, struct str word)
{
    struct str value = word;
    struct str name;
    if (str_next(&value, '=', &name) && str_only(name, ALPHANUMERIC "_-.")) {
        if (str_starts(name, "-"))
            return str_starts(value, "-") ? secret_under(name, value)
                                          : source_find_credential(name, value);
        return word_in(before, "-e --env") ? secret_under(name, value) : STR("");
    }
    value = word;
    bool is_header = str_is(before, "-H") || str_ends(before, "header");
    if (str_next(&value, ':', &name) && str_only(name, ALPHANUMERIC "_-") &&
        (is_header || str_starts(value, " ") || str_only(str_head(name, 1), UPPER_CASE)))
        return secret_under(name, str_from(value, bytes_span(value, BYTE_BLANK)));
    return STR("");
}

struct str source_find_credential(struct str before, struct str word)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str found = secret_after_flag(before, word);
    if (!found.len)
        found = whole_value(before, word);
    if (!found.len)
        found = secret_less_scheme(secret_find(word));
    if (!found.len && variable_in(&scratch, word, &found))
        return (struct str){ str_find(word, found), found.len };
    /* A URL's parameter may hold JSON or another URL, and then all of it has to go. */
    for (struct str parameter, name; !found.len && str_next(&word, '&', &parameter);)
        if (str_next(&parameter, '=', &name) && str_find(parameter, STR("%")) &&
            !str_find(parameter, STR("${")) && secret_find(percent_decode(&scratch, parameter)).len)
            found = parameter;
    return found.len ? found : STR("");
}

/* Adds `text` with a variable in the place of each credential, and counts those. */
static void add_masked(struct buf *out, const char *stem, struct str before, struct str text,
                       size_t *count)
{
    for (struct str found, value; (found = source_find_credential(before, text)).len;) {
        size_t start = (size_t)(found.ptr - text.ptr);
        const char *variable = variable_in(out->arena, found, &value);
        add_masked(out, stem, STR(""), str_head(text, start), count);
        ++*count;
        if (variable && value.len == found.len)
            buf_printf(out, "${%s}", variable);
        else if (*count == 1)
            buf_printf(out, "${%s}", stem);
        else
            buf_printf(out, "${%s_%zu}", stem, *count);
        text = str_from(text, start + found.len);
        before = STR("");
    }
    buf_add(out, text);
}

static int check_word(struct arena *arena, const struct pin *pin, const char *place,
                      const char *before, const char *word, struct error *err)
{
    struct buf masked = { .arena = arena };
    struct buf quoted = { .arena = arena };
    struct buf stem = { .arena = arena }; /* of the variables that are suggested */
    size_t count = 0;
    for (const char *p = pin->name; *p; p++)
        if (stem.len || isalpha((unsigned char)*p))
            buf_putc(&stem, isalnum((unsigned char)*p) ? (char)toupper((unsigned char)*p) : '_');
    buf_puts(&stem, stem.len ? "_TOKEN" : "TOKEN");
    add_masked(&masked, buf_str(&stem).ptr, str_of(before), str_of(word), &count);
    if (!count)
        return 0;
    text_shell_quote(&quoted, buf_str(&masked).ptr);
    return error_set(err,
                     "the %s holds a credential, and a pin is made to be shared; write %s in its "
                     "place, in those quotes, and set %s",
                     place, buf_str(&quoted).ptr, count > 1 ? "those variables" : "that variable");
}

int source_check_credentials(struct arena *arena, const struct pin *pin, struct error *err)
{
    struct str found;
    EACH(grant, pin->grants.of[GRANT_ENV]) {
        struct str name = str_of(grant->name);
        struct str value = str_of(grant->value);
        if (secret_is_named(name, value) || secret_find(value).len ||
            variable_in(arena, value, &found))
            return error_set(err,
                             "the value of %.*s is a credential, and a pin is made to be shared; "
                             "pass it through with --env %.*s, or write --env '%.*s=${VAR}'",
                             STR_ARG(name), STR_ARG(name), STR_ARG(name));
    }
    EACH(word, pin->source.command)
        if (check_word(arena, pin, "command", source_word_before(&pin->source.command, word), *word,
                       err) < 0)
            return -1;
    EACH(header, pin->source.headers)
        if (check_word(arena, pin, "header", "--header", *header, err) < 0)
            return -1;
    if (pin_is_remote(pin))
        return check_word(arena, pin, "URL", "", pin->source.url, err);
    return 0;
}
