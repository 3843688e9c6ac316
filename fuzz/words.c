/* The small readers of lines and words, which run with the user's rights. */
#include <stdlib.h>

#include "trusted/source/image.c" /* NOLINT(bugprone-suspicious-include) */
#include "trusted/source/uv.h"

/* uv's lock is read from a file in memory, and not from an installer's folder. */
static const char *lock_path;
#define freezing_check_tree(f, name, err) 0
#define freezing_path(f, name) lock_path
#include "trusted/source/pypi_lock.c" /* NOLINT(bugprone-suspicious-include) */

#include "app/clients/variables.h"
#include "app/clients/windows.h"
#include "app/log/otlp.h"
#include "core/pin/request_rule.h"
#include "core/pin/secret_grant.h"
#include "core/pin/value_rule.h"
#include "core/source/version.h"
#include "readers.h"

/* No package can be taken for an installer's flag, and each is what its word of the command says.
 */
static void read_launcher(struct str text)
{
    struct strv words = { 0 };
    struct source source = { 0 };
    for (struct str word; str_next(&text, ' ', &word);)
        strv_add(arena, &words, str_replace(arena, word, "\t", " "));
    if (!words.len)
        return;
    windows_translate_path(arena, words.at[0], true);
    windows_translate_launcher(arena, "/nowhere", &words);
    if (source_set_words(arena, &source, words, &err) < 0)
        return;
    REQUIRE(source.runner.first_argument <= words.len);
    EACH(asked, source.runner.requirements) {
        struct requirement again = { 0 };
        REQUIRE(asked->word < words.len && asked->name[0] && asked->name[0] != '-');
        if (source.kind == SOURCE_IMAGE)
            continue;
        const char *spelled = requirement_text(arena, source.kind, asked, NULL);
        REQUIRE(spelled[0] != '-');
        REQUIRE(requirement_parse(arena, source.kind, spelled, &again, &err) == 0);
        REQUIRE(strcmp(asked->name, again.name) == 0);
    }
    if (!source.runner.container)
        return;
    EACH(path, source.runner.container->paths)
        REQUIRE(path->word < words.len && str_find(str_of(words.at[path->word]), path->text));
}

/* Each of these gives the one spelling of `text`, or NULL if that is refused. */

static const char *as_request_rule(const char *text)
{
    struct request_rule rule;
    if (request_rule_parse(arena, text, &rule, &err) < 0)
        return NULL;
    REQUIRE(!strstr(rule.path, "/../") && !strchr(rule.path, '\\'));
    return request_rule_text(arena, &rule);
}

static const char *as_request_path(const char *text)
{
    return request_path(arena, str_of(text), &text, &err) < 0 ? NULL : text;
}

static const char *as_value_rule(const char *text)
{
    struct value_rule rule;
    return value_rule_parse(text, &rule, &err) < 0 ? NULL : value_rule_text(arena, &rule);
}

static const char *as_secret(const char *text)
{
    struct secret_grant grant;
    return secret_grant_parse(arena, text, &grant, &err) < 0 ? NULL
                                                             : secret_grant_text(arena, &grant);
}

static const char *as_repository_in(enum repository_syntax syntax, const char *text)
{
    struct repository repository;
    if (!repository_is_named(syntax, text) ||
        repository_parse(arena, syntax, text, &repository, &err) < 0)
        return NULL;
    REQUIRE(repository.url[0] != '-' && !str_starts(str_of(repository.ref), "-"));
    return repository_text(arena, syntax, &repository);
}

static const char *as_repository(const char *text)
{
    return as_repository_in(REPOSITORY_PLAIN, text);
}

static const char *as_npm_repository(const char *text)
{
    return as_repository_in(REPOSITORY_NPM, text);
}

/* What a pin stores is read back as the same thing. */
static void read_rule(struct str text)
{
    static const char *(*const spellers[])(const char *) = { as_request_rule, as_request_path,
                                                             as_value_rule,   as_secret,
                                                             as_repository,   as_npm_repository };
    for (size_t i = 0; i < COUNT_OF(spellers); i++) {
        const char *spelled = spellers[i](str_dup(arena, text));
        REQUIRE(!spelled || str_is(str_of(spellers[i](spelled)), spelled));
    }
}

static int sign_of(int order)
{
    return (order > 0) - (order < 0);
}

/* Up to three versions. A revocation of a range needs their order to be a true one. */
static void read_versions(struct str text)
{
    struct str given[3] = { STR("1.0.0"), STR("1.0.0"), STR("1.0.0") };
    for (size_t i = 0; i < COUNT_OF(given) && text.len; i++)
        str_next(&text, ' ', &given[i]);
    REQUIRE(sign_of(version_compare(given[0], given[1])) ==
            -sign_of(version_compare(given[1], given[0])));
    for (enum package_kind kind = PACKAGE_NPM; kind <= PACKAGE_PYPI; kind++) {
        const char *v[COUNT_OF(given)];
        for (size_t i = 0; i < COUNT_OF(given); i++) {
            v[i] = version_normalised(arena, kind, given[i]);
            v[i] = v[i] ? v[i] : "1.0.0";
            REQUIRE(str_is(str_of(version_normalised(arena, kind, str_of(v[i]))), v[i]));
        }
        int order = sign_of(version_order(kind, v[0], v[1]));
        REQUIRE(order == -sign_of(version_order(kind, v[1], v[0])));
        REQUIRE(order != sign_of(version_order(kind, v[1], v[2])) ||
                order == sign_of(version_order(kind, v[0], v[2])));
    }
}

/* What is written of a time or an amount is read back as the same. */
static void read_time(struct str text)
{
    int64_t moment;
    int64_t again;
    for (enum unit unit = UNIT_COUNT; unit <= UNIT_TIME; unit++) {
        size_t amount;
        size_t same;
        if (unit_parse(unit, text, &amount))
            REQUIRE(unit_parse(unit, str_of(unit_format(unit, amount).text), &same) &&
                    same == amount);
    }
    time_parse_ago(text, &moment);
    time_parse_day(text, 0, &moment);
    if (time_parse(text, &moment) && moment >= 0 && !str_starts(text, "9999"))
        REQUIRE(time_parse(str_of(time_format(moment).text), &again) && again == moment);
}

static void read_dotenv(struct str text)
{
    struct variables v = { .arena = arena };
    REQUIRE(variables_read_file(&v, fuzz_path(text), &err) == 0);
    EACH(variable, v.all) {
        REQUIRE(variable->name[0] && str_only(str_of(variable->name), ALPHANUMERIC "_"));
        REQUIRE(!strchr(variable->value, '\n') && variables_get(&v, variable->name) == variable);
    }
}

/* No line that goes back to uv holds a URL, or a flag other than a hash. */
static void read_uv_lock(struct str text)
{
    struct freezing f = { .arena = arena };
    struct strv lines = { 0 };
    lock_path = fuzz_path(text);
    if (pypi_lock_read(&f, NULL, &err) < 0 || pypi_lock_lines(&f, true, &lines, &err) < 0)
        return;
    EACH(line, lines) {
        const char *rest = str_replace(arena, str_of(*line), " " HASH_FLAG, "");
        REQUIRE(rest[0] != '-' && !strstr(rest, " -") && !strpbrk(rest, "/@\\\r\n"));
    }
}

/* As a manifest, it names only blobs of the layout. As a line of tar's listing, it never adds room.
 * As the path in such a line, it is refused just if it leaves the root. */
static void read_image(struct str text)
{
    struct launch launch = { .limits = limits_default() };
    struct freezing f = { .arena = arena, .launch = &launch };
    struct json *manifest;
    size_t room = MIB;
    VEC_ADD(arena, &f.runner.requirements, { .name = "registry.test/notes" });
    if (json_read(arena, text, NULL, &manifest, &err) == 0)
        JSON_EACH(layer, json_get(manifest, "layers")) {
            const char *blob;
            if (find_blob(&f, layer, &blob, &err) == 0)
                REQUIRE(
                    str_only(str_from(str_of(blob), strlen(LAYOUT "/blobs/sha256/")), HEX_DIGITS));
        }
    REQUIRE(check_member(&f, text, &room, &err) < 0 || room <= MIB);

    const char *path = str_dup(arena, text);
    const char *quoted = str_replace(arena, str_of(path), "\\", "\\\\");
    quoted = str_replace(arena, str_of(quoted), "\"", "\\\"");
    const char *line =
        str_format(arena, "lrwxrwxrwx 0/0   7 2026-01-01 00:00 \"%s\" -> \"../a\"", quoted);
    bool leaves = strstr(str_format(arena, "/%s/", path), "/../");
    room = 7;
    REQUIRE((check_member(&f, str_of(line), &room, &err) < 0) == leaves && (leaves || !room));
}

/* The resource is JSON, and has no key twice. */
static void read_otel_attributes(struct str text)
{
    struct json *resource;
    const char *assignment = str_format(arena, "OTEL_RESOURCE_ATTRIBUTES=%s", str_dup(arena, text));
    REQUIRE(putenv((char *)assignment) == 0);
    struct str written = otlp_resource(arena, &err);
    REQUIRE(unsetenv("OTEL_RESOURCE_ATTRIBUTES") == 0);
    REQUIRE(json_read(arena, written, NULL, &resource, &err) == 0);
    JSON_EACH(one, json_get(resource, "attributes"))
        EACH_LINKED(other, one->next)
            REQUIRE(!json_equal(json_get(one, "key"), json_get(other, "key")));
}

FUZZ(words)
{
    static fuzz_reader *const readers[] = {
        read_launcher,        read_rule,     read_versions,       read_time,
        read_dotenv,          fuzz_npmrc,    read_uv_lock,        read_image,
        read_otel_attributes, fuzz_script,   fuzz_python_files,   fuzz_go_file,
        fuzz_kubeconfig,      fuzz_git_text, fuzz_keyring_source,
    };
    fuzz_choose(input, readers, COUNT_OF(readers));
}
