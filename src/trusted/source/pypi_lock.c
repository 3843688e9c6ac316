/* In a pin, a package is {"version","marker"?,"integrity"} under its name. Where platforms need
 * different versions of it, each further one is under NAME@VERSION, and also has a "name". A
 * repository's own package is {"version","built":true}. */
#include "base/file.h"
#include "trusted/source/uv.h"

#define HASH_FLAG "--hash="
#define LOCK_MAX (64 * MIB)

static void end_package(struct json_writer *w)
{
    if (w->depth > 1) {
        json_close(w, ']');
        json_close(w, '}');
    }
}

/* `rest` is what follows NAME==VERSION on its line. */
static void begin_package(struct json_writer *w, const char *name, bool is_further,
                          struct str version, struct str rest)
{
    struct str marker = str_trim(str_until(str_from(rest, 1), "\\"));
    end_package(w);
    json_open(w, is_further ? str_format(w->out.arena, "%s@%.*s", name, STR_ARG(version)) : name,
              '{');
    if (is_further)
        json_put_text(w, "name", name);
    json_put_str(w, "version", version);
    if (str_starts(rest, ";"))
        json_put_str(w, "marker", marker);
    json_open(w, "integrity", '[');
}

/* Lines of `name==version ; marker \`, sorted, each followed by its `--hash=sha256:… \` lines. */
int pypi_lock_read(struct freezing *f, const struct wheel *own, struct error *err)
{
    struct json_writer w = json_compact(f->arena);
    const char *last = "";
    struct str text;
    if (freezing_check_tree(f, "lock.txt", err) < 0 ||
        file_read(f->arena, freezing_path(f, "lock.txt"), LOCK_MAX, &text, err) < 0)
        return -1;
    json_open(&w, NULL, '{');
    if (own) {
        json_open(&w, own->name, '{');
        json_put_text(&w, "version", own->version);
        json_put_bool(&w, "built", true);
        json_close(&w, '}');
    }
    for (struct str line, word, name; str_next(&text, '\n', &line);) {
        line = str_trim(line);
        if (!str_next(&line, ' ', &word) || str_starts(word, "#"))
            continue;
        if (str_starts(word, HASH_FLAG) && w.depth > 1) {
            json_put_str(&w, NULL, str_from(word, strlen(HASH_FLAG)));
            continue;
        }
        if (!str_next(&word, '=', &name) || !str_starts(word, "="))
            return error_refuse(err, "%.*s is not from an index, so it cannot be pinned",
                                STR_ARG(name));
        const char *package = requirement_package(f->arena, SOURCE_PYPI, str_dup(f->arena, name));
        begin_package(&w, package, strcmp(package, last) == 0, str_from(word, 1), line);
        last = package;
    }
    end_package(&w);
    json_close(&w, '}');
    struct json *packages;
    if (json_read(f->arena, json_written(&w), NULL, &packages, err) < 0)
        return error_prefix(err, "uv's resolution");
    f->frozen.packages = packages;
    return 0;
}

static bool is_marker(struct str text)
{
    return str_only(text, ALPHANUMERIC " _.'\"<>=!~()*-") && !str_starts(text, "-") &&
           !str_find(text, STR(" -"));
}

/* A pin may be anyone's, and must not be able to put a flag or a URL into a line. */
int pypi_lock_lines(const struct freezing *f, bool with_hashes, struct strv *out, struct error *err)
{
    JSON_EACH(package, f->frozen.packages) {
        struct buf line = { .arena = f->arena };
        struct str name = str_until(package->key, "@");
        struct str version = json_string(json_get(package, "version"));
        struct str marker = json_string(json_get(package, "marker"));
        if (json_is_true(json_get(package, "built")))
            continue;
        bool plain = name.len && str_only(name, LOWER_CASE DIGITS "-") && !str_starts(name, "-") &&
                     str_only(version, ALPHANUMERIC ".+!-") && is_marker(marker);
        buf_printf(&line, "%.*s==%.*s%s", STR_ARG(name), STR_ARG(version), marker.len ? " ; " : "");
        buf_add(&line, marker);
        JSON_EACH(hash, with_hashes ? json_get(package, "integrity") : NULL) {
            plain &= str_only(json_string(hash), ALPHANUMERIC ":");
            buf_printf(&line, " " HASH_FLAG "%.*s", STR_ARG(json_string(hash)));
        }
        if (!plain)
            return error_refuse(err, "the pin lists a package that is not from an index");
        strv_add(f->arena, out, buf_str(&line).ptr);
    }
    return 0;
}
