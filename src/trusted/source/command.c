#include "trusted/source/command.h"

#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "core/source/bridge.h"
#include "trusted/source/container.h"
#include "trusted/source/uv_run.h"

#define EXPANSIONS_MAX 8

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

const char *source_path_in_word(struct arena *arena, const char *portable)
{
    return portable[0] == '~' ? str_format(arena, "${HOME}%s", portable + 1) : portable;
}

bool source_is_database(const char *word)
{
    return word_in(str_of(strrchr(word, '.')), ".db .sqlite .sqlite3 .duckdb") &&
           !strchr(word, ':');
}

/* A bare word such as `stdio` or `test` may be a folder's name by chance. */
static bool names_a_file(struct arena *arena, const struct subject *subject, const struct pin *pin,
                         const char *word)
{
    const char *portable;
    struct error ignored;
    if (word[0] == '/' || (source_is_database(word) && strchr(word, '/') && !strchr("-~", word[0])))
        return true;
    const char *path = path_from(arena, subject->places->cwd, word);
    if (!*word || word[0] == '-' || word[0] == '@' || !file_exists(path))
        return false;
    if (strpbrk(word, "/.") || file_is_regular(path))
        return true;
    return source_path(arena, subject, path, &portable, &ignored) == 0 &&
           grants_cover(&pin->grants, GRANT_READ, portable);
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
    else if (path_resolve(arena, path, &resolved, &ignored) == 0 ||
             (word[0] != '/' && path_resolve_partly(arena, path, &resolved, &ignored) == 0))
        path = resolved;
    return portable_path(arena, &subject->machine, path);
}

static const char *portable_word(struct arena *arena, const struct subject *subject,
                                 const struct pin *pin, const char *word, bool is_program)
{
    const char *value = word[0] == '-' ? strchr(word, '=') : NULL;
    if (strstr(word, "${") || (is_program && !strchr(word, '/')))
        return word;
    if (value && strpbrk(value, "/.") && names_a_file(arena, subject, pin, value + 1)) {
        const char *path = anchor(arena, subject, value + 1, false);
        return str_format(arena, "%.*s=%s", (int)(value - word), word,
                          source_path_in_word(arena, path));
    }
    return names_a_file(arena, subject, pin, word) ? anchor(arena, subject, word, is_program)
                                                   : word;
}

int source_set_command(struct arena *arena, const struct subject *subject, const struct strv *words,
                       struct pin *pin, struct error *err)
{
    struct strv command = { 0 };
    struct strv meant = *words;
    if (source_find_meant(arena, subject, &meant, err) < 0)
        return -1;
    struct source typed = { 0 };
    bool is_image = source_set_words(arena, &typed, meant, err) == 0 && typed.kind == SOURCE_IMAGE;

    /* A launcher may start in another folder, and its arguments are then relative to that. */
    struct places places = *subject->places;
    struct subject there = *subject;
    meant = strv_copy(arena, &meant);
    places.cwd = uv_run_anchor(arena, &subject->machine, places.cwd, &meant);
    there.places = &places;
    EACH(word, meant) {
        bool is_program = word == meant.at;
        const char *portable =
            is_image && !is_program
                ? *word
                : portable_word(arena, is_program ? subject : &there, pin, *word, is_program);
        if (!utf8_valid(str_of(portable)))
            return error_set(err, "a pin can hold only UTF-8 text, which `%s` is not", portable);
        strv_add(arena, &command, portable);
    }
    if (source_set_words(arena, &pin->source, command, err) < 0)
        return -1;
    return is_image ? container_anchor(arena, subject, &pin->source, err) : 0;
}

int source_set_bridged(struct arena *arena, const struct subject *subject, const struct strv *words,
                       struct pin *pin, struct error *err)
{
    struct bridge bridge;
    struct error local;
    if (!bridge_read(arena, words, &bridge) || pin_check_remote(pin, &local) < 0)
        return 0;
    EACH(header, bridge.headers)
        if (source_set_header(arena, *header, pin, err) < 0)
            return -1;
    return source_set_url(arena, subject, bridge.url, pin, err) < 0 ? -1 : 1;
}

/* A default may hold a slash, so the reference is found first and the front measured up to it. */
static const char *variable_in_front(const char *text)
{
    const char *start = strstr(text, "${");
    struct str before = { text, start ? (size_t)(start - text) : 0 };
    return start && url_front(before).len == before.len && strchr(start, '}') ? start : NULL;
}

int source_set_url(struct arena *arena, const struct subject *subject, const char *typed,
                   struct pin *pin, struct error *err)
{
    struct url url;
    const char *start;
    const char *value;
    for (int i = 0; i < EXPANSIONS_MAX && (start = variable_in_front(typed)); i++) {
        const char *end = strchr(start, '}') + 1;
        if (portable_expand(arena, &subject->machine,
                            str_dup(arena, (struct str){ start, (size_t)(end - start) }), &value,
                            err) < 0)
            return -1;
        typed = str_format(arena, "%.*s%s%s", (int)(start - typed), typed, value, end);
    }
    if (url_parse(arena, str_trim(str_of(typed)), &url, err) < 0)
        return -1;
    pin->source.kind = SOURCE_URL;
    pin->source.url = url.text;
    return 0;
}

int source_set_header(struct arena *arena, const char *typed, struct pin *pin, struct error *err)
{
    struct str line = str_trim(str_of(typed));
    struct str value = header_value(line);
    struct str name;
    if (header_check(str_dup(arena, line), err) < 0)
        return -1;
    str_next(&line, ':', &name);
    const char *key = str_dup(arena, name);
    EACH(header, pin->source.headers)
        if (header_is(str_of(*header), key)) {
            strv_remove(&pin->source.headers, *header);
            break;
        }
    if (value.len)
        strv_add(arena, &pin->source.headers,
                 str_format(arena, "%s: %s", key, str_dup(arena, value)));
    strv_sort(&pin->source.headers);
    return 0;
}
