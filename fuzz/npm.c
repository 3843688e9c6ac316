/* npm's settings, its lock, and a package.json. */
#include "trusted/source/npm.c"          /* NOLINT(bugprone-suspicious-include) */
#include "trusted/source/meant.c"        /* NOLINT(bugprone-suspicious-include) */
#include "trusted/source/npm_age.c"      /* NOLINT(bugprone-suspicious-include) */
#include "trusted/source/npm_settings.c" /* NOLINT(bugprone-suspicious-include) */

#include "readers.h"

/* Each line that the installer gets is a credential for its own registry. */
void fuzz_npmrc(struct str text)
{
    struct strv registries = { 0 };
    struct buf npmrc = { .arena = arena };
    strv_add(arena, &registries, "https://registry.test/npm/");
    for (struct str line, key; str_next(&text, '\n', &line);)
        if (str_next(&line, '=', &key))
            add_credential(&registries, ini_value(arena, key), ini_value(arena, line), &npmrc);
    for (struct str rest = buf_str(&npmrc), line; str_next(&rest, '\n', &line);) {
        REQUIRE(str_starts(ascii_lowered(arena, line), "//registry.test/"));
        REQUIRE(!memchr(line.ptr, '\r', line.len));
    }
}

/* A clone's .npmrc has a say in these. It cannot add a setting of its choice to the installer's. */
void fuzz_npm_settings(struct str text)
{
    struct freezing f = { .arena = arena, .min_age = text.len % 2 };
    struct npm npm = { .f = &f };
    struct strv registries = { 0 };
    struct buf npmrc = { .arena = arena };
    const struct json *config = fuzz_json_of(text);
    size_t named = 0;
    setting(&f, config, "noproxy", NULL);
    own_limit(config);
    if (copy_settings(&npm, config, &registries, &npmrc, &err) < 0)
        return;
    for (struct str rest = buf_str(&npmrc), line; str_next(&rest, '\n', &line);) {
        struct str key = str_until(line, "=");
        bool is_registry =
            str_is(key, "registry") || (str_starts(key, "@") && str_ends(key, ":registry"));
        REQUIRE(is_registry ||
                word_in(key, "cpu libc os strict-ssl before min-release-age legacy-peer-deps"));
        REQUIRE(!str_find(line, STR("\r")));
        named += is_registry;
    }
    REQUIRE(named == registries.len);
}

/* What a pin keeps lies below node_modules and names no address, and is kept whole a second time.
 */
void fuzz_npm_lock(struct str text)
{
    struct freezing f = { .arena = arena };
    if (keep_packages(&f, fuzz_json_of(text), &err) < 0)
        return;
    const struct json *kept = f.frozen.packages;
    JSON_EACH(package, kept) {
        const char *folder = path_tidy(arena, path_join(arena, "/", str_dup(arena, package->key)));
        REQUIRE(str_is(package->key, folder + 1) && path_below(folder, "/node_modules"));
        REQUIRE(!json_get(package, "resolved") && !json_get(package, "link"));
    }
    const char *again = str_format(arena, "{\"packages\":%s}", str_dup(arena, kept->raw));
    REQUIRE(keep_packages(&f, fuzz_json_of(str_of(again)), &err) == 0);
    REQUIRE(str_equal(kept->raw, f.frozen.packages->raw));
    struct pin pin = { .source.kind = SOURCE_NPM, .code.frozen = f.frozen };
    package_list packages = pin_packages(arena, &pin);
    REQUIRE(packages.len <= json_count(kept));
}

/* A program is a file inside its package. A script that is taken for a command needs no shell. */
void fuzz_package_json(struct str text)
{
    struct freezing f = { .arena = arena };
    struct npm npm = { &f, .manifest = fuzz_json_of(text) };
    const char *const names[] = { NULL, "notes" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *file = npm_program_file(arena, npm.manifest, names[i]);
        REQUIRE(!file || (file[0] != '/' && path_is_plain(file)));
    }
    struct meaning meaning = { arena, .subject = fuzz_subject_at_home() };
    struct strv words = script_words(&meaning, json_get(npm.manifest, "scripts"), "start");
    EACH(word, words)
        REQUIRE(**word && !strpbrk(*word, " \t\n\"'`$&|;<>*~#(\\"));
    struct strv keys = named_keys(&npm);
    EACH(key, keys)
        REQUIRE(str_starts(str_of(*key), "node_modules/"));
}

/* A damaged line gives no time, and costs the next package nothing. */
void fuzz_npm_times(struct str text)
{
    struct str lines = str_of(str_format(arena, "%s\n{\"published\":\"2026-01-01T00:00:00Z\"}",
                                         str_dup(arena, str_until(text, "\n"))));
    next_release(arena, &lines);
    REQUIRE(next_release(arena, &lines).published > 0 && !lines.len);
}
