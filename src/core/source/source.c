#include "core/source/source.h"

#include "base/path.h"
#include "base/text.h"
#include "base/url/url.h"
#include "core/pin/pin.h"
#include "core/pin/portable.h"
#include "core/source/launcher.h"

#define NAME_BYTES ALPHANUMERIC "._-"
#define VERSION_BYTES ALPHANUMERIC ".+-_*^~<>=!,| "

/* A row with `name_bytes` is a registry of packages. */
static const struct source_row {
    const char *name;
    const char *name_bytes, *name_ends; /* what a package's name holds, and what follows it */
    const char *at_version;             /* between a name and a version */
    const char *operators;              /* a version that starts with one needs no `at_version` */
    const char *lock_prefix;
    enum repository_syntax syntax;
    bool has_scopes;  /* a name may be @SCOPE/NAME */
    bool folds_names; /* as in PEP 503 */
} rows[SOURCE_KINDS] = {
    [SOURCE_LOCAL] = { .name = "path" },
    [SOURCE_URL] = { .name = "url" },
    [SOURCE_IMAGE] = { .name = "image",
                       .name_bytes = NAME_BYTES,
                       .at_version = "",
                       .operators = ":@",
                       .lock_prefix = "" },
    [SOURCE_NPM] = { .name = "npm",
                     .name_bytes = NAME_BYTES,
                     .name_ends = "@",
                     .has_scopes = true,
                     .at_version = "@",
                     .operators = "",
                     .lock_prefix = "node_modules/",
                     .syntax = REPOSITORY_NPM },
    [SOURCE_PYPI] = { .name = "pypi",
                      .name_bytes = NAME_BYTES "[],",
                      .name_ends = "@<>=!~ ",
                      .at_version = "==",
                      .operators = "<>=!~",
                      .lock_prefix = "",
                      .folds_names = true },
};

/* The first row whose words begin a command reads the rest of it. */
static const struct launcher {
    const char *words;
    int (*read)(struct launcher_line *line, struct error *err);
    enum source_kind kind;
    bool was_local; /* in the first release, whose pins of it must keep working */
} launchers[] = {
    { "npx", npx_read, .kind = SOURCE_NPM },
    { "npm", npm_read, SOURCE_NPM, .was_local = true },
    { "bunx", npx_read, SOURCE_NPM, .was_local = true },
    { "bun", bun_read, SOURCE_NPM, .was_local = true },
    { "pnpx", pnpx_read, SOURCE_NPM, .was_local = true },
    { "pnpm", dlx_read, SOURCE_NPM, .was_local = true },
    { "yarn", dlx_read, SOURCE_NPM, .was_local = true },
    { "docker run", container_read, SOURCE_IMAGE, .was_local = true },
    { "docker container run", container_read, SOURCE_IMAGE, .was_local = true },
    { "podman run", container_read, SOURCE_IMAGE, .was_local = true },
    { "podman container run", container_read, SOURCE_IMAGE, .was_local = true },
    { "uvx", uvx_read, .kind = SOURCE_PYPI },
    { "uv tool run", uvx_read, .kind = SOURCE_PYPI },
    { "uv", uv_read, SOURCE_PYPI, .was_local = true },
    { "pipx run", pipx_read, SOURCE_PYPI, .was_local = true },
};

const char *source_kind_name(enum source_kind kind)
{
    return rows[kind].name;
}

bool source_has_packages(const struct source *source)
{
    return rows[source->kind].name_bytes;
}

const struct repository *source_repository(const struct source *source)
{
    const struct requirement *own = source->runner.requirements.at;
    return own && own->repository.url ? &own->repository : NULL;
}

const char *requirement_text(struct arena *arena, enum source_kind registry,
                             const struct requirement *requirement, const char *version)
{
    const struct source_row *row = &rows[registry];
    if (requirement->repository.url) {
        struct repository at = requirement->repository;
        at.ref = str_of(version).len ? version : at.ref;
        return str_format(arena, "%s%s%s", str_of(requirement->alias).ptr,
                          requirement->alias ? "@" : "", repository_text(arena, row->syntax, &at));
    }
    version = version ? version : requirement->version;
    if (!*version)
        return requirement->name;
    return str_format(arena, "%s%s%s", requirement->name,
                      strchr(row->operators, *version) ? "" : row->at_version, version);
}

const char *requirement_package(struct arena *arena, enum source_kind registry, const char *name)
{
    struct buf out = { .arena = arena };
    if (!rows[registry].folds_names || str_starts(str_of(name), "git+"))
        return name;
    for (; *name && *name != '['; name++) {
        if (!strchr("._-", *name))
            buf_putc(&out, (char)(*name | 0x20));
        else if (!str_ends(buf_str(&out), "-"))
            buf_putc(&out, '-');
    }
    return buf_str(&out).ptr;
}

const char *requirement_lock_key(struct arena *arena, enum source_kind registry, const char *name)
{
    return str_format(arena, "%s%s", rows[registry].lock_prefix,
                      requirement_package(arena, registry, name));
}

const char *source_package(struct arena *arena, const struct source *source)
{
    if (source->origin.repository.url)
        return origin_text(arena, &source->origin);
    if (!source_has_packages(source) || source->runner.has_no_package)
        return NULL;
    return requirement_package(arena, source->kind, source->runner.requirements.at[0].name);
}

static bool is_package_name(const struct source_row *row, struct str name)
{
    struct str scope;
    if (str_ends(name, ".tgz") || str_ends(name, ".whl") || str_ends(name, ".tar.gz"))
        return false;
    if (row->has_scopes && str_starts(name, "@")) {
        name = str_from(name, 1);
        if (!str_next(&name, '/', &scope) || !str_only(scope, NAME_BYTES))
            return false;
    }
    return name.len && str_only(str_head(name, 1), ALPHANUMERIC) && str_only(name, row->name_bytes);
}

/* `alias` is empty if the repository was given no name. */
static int read_repository(struct arena *arena, const struct source_row *row, struct str alias,
                           const char *text, struct requirement *out, struct error *err)
{
    struct repository *repository = &out->repository;
    if (repository_parse(arena, row->syntax, text, repository, err) < 0)
        return -1;
    out->name = str_format(arena, "git+%s%s%s", repository->url, repository->path ? "#" : "",
                           str_of(repository->path).ptr);
    out->version = "";
    out->alias = alias.len ? str_dup(arena, alias) : NULL;
    return 0;
}

int requirement_parse(struct arena *arena, enum source_kind registry, const char *text,
                      struct requirement *out, struct error *err)
{
    const struct source_row *row = &rows[registry];
    bool scoped = row->has_scopes && text[0] == '@';
    struct str name = { text, scoped + strcspn(text + scoped, row->name_ends) };
    const char *version = text + name.len + (text[name.len] == '@');
    const char *address = text + name.len + strspn(text + name.len, "@ ");
    if (repository_is_named(row->syntax, text))
        return read_repository(arena, row, STR(""), text, out, err);
    if (is_package_name(row, name) && repository_is_named(row->syntax, address))
        return read_repository(arena, row, name, address, out, err);
    if (!is_package_name(row, name) || !str_only(str_of(version), VERSION_BYTES) ||
        version[0] == '.')
        return error_set(
            err, "only a package from a registry can be frozen, as NAME or NAME@VERSION, or one "
                 "from a repository, as git+URL; for a folder or a file, install it and pin its "
                 "program");
    out->name = str_dup(arena, name);
    out->version = strcmp(version, "latest") == 0 ? "" : version;
    return 0;
}

/* How many words at the start of `command` name this launcher. */
static size_t launcher_words(const struct launcher *launcher, const struct strv *command)
{
    size_t count = 0;
    for (struct str rest = str_of(launcher->words), word; str_next(&rest, ' ', &word); count++)
        if (count == command->len ||
            !str_is(word, count ? command->at[count] : path_base(command->at[0])))
            return 0;
    return count;
}

static const struct launcher *launcher_of(const struct strv *command)
{
    for (const struct launcher *row = launchers; row < launchers + COUNT_OF(launchers); row++)
        if (launcher_words(row, command))
            return row;
    return NULL;
}

int source_set_words(struct arena *arena, struct source *source, struct strv command,
                     struct error *err)
{
    const struct launcher *row = launcher_of(&command);
    struct launcher_line line = { .kind = SOURCE_LOCAL };
    const char *obstacle = NULL;
    if (row)
        line = (struct launcher_line){ arena, row->words, &command, launcher_words(row, &command),
                                       .kind = row->kind };
    if (row && row->read(&line, err) < 0) {
        if (!row->was_local)
            return -1;
        obstacle = str_dup(arena, str_of(err->text));
        line.kind = SOURCE_LOCAL;
    }
    source->kind = line.kind;
    source->command = command;
    source->runner = line.kind == SOURCE_LOCAL ? (struct runner){ 0 } : line.runner;
    source->obstacle = obstacle;
    return 0;
}

void source_keep_local(struct source *source)
{
    const struct launcher *row = launcher_of(&source->command);
    if (row && row->was_local) {
        source->kind = SOURCE_LOCAL;
        source->runner = (struct runner){ 0 };
    }
}

struct strv source_as_typed(struct arena *arena, const struct source *source)
{
    struct strv typed = { 0 };
    for (size_t i = 0; i < source->command.len - source->added; i++)
        strv_add(arena, &typed, source->command.at[i]);
    return typed;
}

void source_drop_added(struct arena *arena, struct source *source)
{
    source->command = source_as_typed(arena, source);
    source->added = 0;
}

const char *source_line(struct arena *arena, const struct source *source)
{
    struct buf line = { .arena = arena };
    if (source->kind == SOURCE_URL)
        buf_puts(&line, source->url);
    EACH(header, source->headers) {
        buf_puts(&line, " --header ");
        text_shell_quote(&line, *header);
    }
    if (source->cwd) {
        buf_puts(&line, "cd ");
        text_shell_quote(&line, source->cwd);
        buf_puts(&line, " &&");
    }
    EACH(word, source->command) {
        if (line.len)
            buf_putc(&line, ' ');
        text_shell_quote(&line, *word);
    }
    return buf_str(&line).ptr;
}

void source_write(struct json_writer *w, const char *key, const struct source *source)
{
    json_open(w, key, '{');
    if (source->kind == SOURCE_URL) {
        json_put_text(w, "url", source->url);
        json_put_list(w, "headers", &source->headers);
    } else {
        json_put_list(w, "command", &source->command);
    }
    if (source->added)
        json_put_int(w, "added", (int64_t)source->added);
    if (source->cwd)
        json_put_text(w, "cwd", source->cwd);
    json_close(w, '}');
}

static int read_url(struct arena *arena, const struct json *object, struct source *out,
                    struct error *err)
{
    struct url url;
    out->kind = SOURCE_URL;
    out->url = json_text(arena, json_get(object, "url"));
    if (format_check_members(object, "`source`", WORDS("url", "headers"), false, err) < 0)
        return -1;
    if (json_get_list(arena, object, "headers", &out->headers, err) < 0)
        return -1;
    if (url_parse_pinned(arena, out->url, &url, err) < 0)
        return error_prefix(err, "source.url");
    EACH(header, out->headers)
        if (header_check(*header, err) < 0)
            return error_set(err, "source.headers holds one that cannot be sent");
    return 0;
}

int source_read(struct arena *arena, const struct json *object, struct source *out,
                struct error *err)
{
    struct strv command = { 0 };
    if (json_get(object, "url"))
        return read_url(arena, object, out, err);
    if (format_check_members(object, "`source`", WORDS("command", "added", "cwd"), false, err) < 0)
        return -1;
    if (json_get_list(arena, object, "command", &command, err) < 0)
        return -1;
    out->cwd = json_text(arena, json_get(object, "cwd"));
    if (json_get(object, "cwd") && portable_check_path(out->cwd ? out->cwd : "", err) < 0)
        return error_prefix(err, "source.cwd");
    if (!command.len)
        return error_set(err, "`command` is empty");
    if (source_set_words(arena, out, command, err) < 0)
        return error_set(err, "source.command asks for something that cannot be frozen");

    const struct json *added = json_get(object, "added");
    size_t arguments = command.len - GREATER(out->runner.first_argument, 1);
    int64_t count = 0;
    if (added && (!json_integer(added, &count) || count < 1 || (size_t)count > arguments))
        return error_set(err, "source.added must count some of the command's arguments");
    out->added = (size_t)count;
    return 0;
}
