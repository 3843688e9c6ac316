#include "core/pin/source.h"

#include "base/path.h"
#include "base/text.h"
#include "base/url/url.h"
#include "core/pin/pin.h"
#include "core/pin/portable.h"

#define NAME_BYTES ALPHANUMERIC "._-"
#define VERSION_BYTES ALPHANUMERIC ".+-_*^~<>=!,| "

/* A row with a `runner` is a registry of packages. Lists end with NULL. */
static const struct source_row {
    const char *name;
    const char *runner, *installer;
    const char *const *long_runner;   /* the words of another way to say `runner` */
    const char *const *package_flags; /* each names the package that holds the program */
    const char *const *extra_flags;   /* each names a package to install beside it */
    const char *const *python_flags;
    const char *name_bytes, *name_ends; /* what a package's name holds, and what follows it */
    const char *at_version;             /* between a name and a version */
    const char *operators;              /* a version that starts with one needs no `at_version` */
    const char *lock_prefix;
    bool has_scopes;    /* a name may be @SCOPE/NAME */
    bool runs_namesake; /* by default, the program is named as the package is */
    bool folds_names;   /* as in PEP 503 */
} rows[SOURCE_KINDS] = {
    [SOURCE_LOCAL] = { .name = "path" },
    [SOURCE_URL] = { .name = "url" },
    [SOURCE_NPM] = { .name = "npm",
                     .runner = "npx",
                     .installer = "npm",
                     .package_flags = WORDS("-p", "--package"),
                     .name_bytes = NAME_BYTES,
                     .name_ends = "@",
                     .has_scopes = true,
                     .at_version = "@",
                     .operators = "",
                     .lock_prefix = "node_modules/" },
    [SOURCE_PYPI] = { .name = "pypi",
                      .runner = "uvx",
                      .installer = "uv",
                      .long_runner = WORDS("uv", "tool", "run"),
                      .package_flags = WORDS("--from"),
                      .extra_flags = WORDS("--with", "-w"),
                      .python_flags = WORDS("--python", "-p"),
                      .name_bytes = NAME_BYTES "[],",
                      .name_ends = "@<>=!~ ",
                      .runs_namesake = true,
                      .at_version = "==",
                      .operators = "<>=!~",
                      .lock_prefix = "",
                      .folds_names = true },
};

const char *source_kind_name(enum source_kind kind)
{
    return rows[kind].name;
}

bool source_has_packages(const struct source *source)
{
    return rows[source->kind].runner;
}

const char *requirement_text(struct arena *arena, enum source_kind registry,
                             const struct requirement *requirement, const char *version)
{
    const struct source_row *row = &rows[registry];
    version = version ? version : requirement->version;
    if (!*version)
        return requirement->name;
    return str_format(arena, "%s%s%s", requirement->name,
                      strchr(row->operators, *version) ? "" : row->at_version, version);
}

const char *requirement_package(struct arena *arena, enum source_kind registry, const char *name)
{
    struct buf out = { .arena = arena };
    if (!rows[registry].folds_names)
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
    if (!source_has_packages(source))
        return NULL;
    return requirement_package(arena, source->kind, source->runner.requirements.at[0].name);
}

/* A runner's command line, as it is being read. */
struct runner_parser {
    struct arena *arena;
    const struct source_row *row;
    const struct strv *command;
    size_t at; /* the word in hand */
    bool has_own_package;
    struct runner runner;
};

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

/* `text` is the end of the word in hand. The first package that `holds_program` is the server's. */
static int add_requirement(struct runner_parser *p, const char *text, bool holds_program,
                           struct error *err)
{
    bool scoped = p->row->has_scopes && text[0] == '@';
    struct str name = { text, scoped + strcspn(text + scoped, p->row->name_ends) };
    const char *version = text + name.len + (text[name.len] == '@');
    if (!is_package_name(p->row, name) || !str_only(str_of(version), VERSION_BYTES) ||
        version[0] == '.')
        return error_set(err,
                         "only a package from a registry can be frozen, as NAME or NAME@VERSION; "
                         "for a folder, a file or a repository, install it and pin its program");
    const char *word = p->command->at[p->at];
    struct requirement added = {
        .name = str_dup(p->arena, name),
        .version = strcmp(version, "latest") == 0 ? "" : version,
        .word = p->at,
        .flag = str_dup(p->arena, (struct str){ word, (size_t)(text - word) }),
    };
    VEC_ADD(p->arena, &p->runner.requirements, added);
    if (holds_program && !p->has_own_package) {
        struct requirement *first = p->runner.requirements.at;
        first[p->runner.requirements.len - 1] = *first;
        *first = added;
        p->has_own_package = true;
    }
    return 0;
}

/* If the word in hand is one of the flags `names`, moves to the word that holds its value. */
static const char *flag_value(struct runner_parser *p, const char *const *names)
{
    const char *word = p->command->at[p->at];
    size_t len = strcspn(word, "=");
    if (!names || !str_among((struct str){ word, len }, names))
        return NULL;
    if (word[len])
        return word + len + 1;
    return p->at + 1 < p->command->len ? p->command->at[++p->at] : NULL;
}

static int read_flag(struct runner_parser *p, struct error *err)
{
    const char *word = p->command->at[p->at];
    const char *value;
    if (word_in(str_of(word), "-y --yes -q --quiet --silent --prefer-offline --prefer-online "
                              "--isolated --refresh --no-cache --no-progress --native-tls --"))
        return 0;
    if ((value = flag_value(p, p->row->package_flags)))
        return add_requirement(p, value, true, err);
    if ((value = flag_value(p, p->row->extra_flags)))
        return add_requirement(p, value, false, err);
    if ((value = flag_value(p, p->row->python_flags)) && str_only(str_of(value), DIGITS ".")) {
        p->runner.python = value;
        return 0;
    }
    return error_set(err,
                     "a command with %s's flag `%.*s` cannot be frozen; leave it out, or set "
                     "it in %s's own configuration",
                     p->row->runner, (int)strcspn(word, "="), word, p->row->installer);
}

static int read_runner(struct runner_parser *p, struct error *err)
{
    for (; p->at < p->command->len && p->command->at[p->at][0] == '-'; p->at++)
        if (read_flag(p, err) < 0)
            return -1;
    if (p->at == p->command->len)
        return error_set(err, "the command names no package to run");

    const char *word = p->command->at[p->at];
    p->runner.first_argument = p->at + 1;
    if (p->has_own_package) {
        if (!str_only(str_of(word), NAME_BYTES) || word[0] == '.')
            return error_set(err, "the program to run must be one that the package installs");
        p->runner.program = word;
        return 0;
    }
    if (add_requirement(p, word, true, err) < 0)
        return -1;
    const char *own = p->runner.requirements.at[0].name;
    if (p->row->runs_namesake)
        p->runner.program = str_dup(p->arena, str_until(str_of(own), "["));
    return 0;
}

/* How many words at the start of `command` name this row's runner. */
static size_t runner_words(const struct source_row *row, const struct strv *command)
{
    if (!row->runner || !command->len)
        return 0;
    if (strcmp(path_base(command->at[0]), row->runner) == 0)
        return 1;
    size_t count = 0;
    for (; row->long_runner && row->long_runner[count]; count++) {
        const char *word = count ? command->at[count] : path_base(command->at[0]);
        if (!word || strcmp(word, row->long_runner[count]) != 0)
            return 0;
    }
    return count;
}

int source_set_words(struct arena *arena, struct source *source, struct strv command,
                     struct error *err)
{
    struct runner_parser p = { .arena = arena, .command = &command };
    enum source_kind found = SOURCE_LOCAL;
    for (enum source_kind kind = 0; kind < SOURCE_KINDS && !p.at; kind++)
        if ((p.at = runner_words(&rows[kind], &command)))
            found = kind;
    p.row = &rows[found];
    if (p.at && read_runner(&p, err) < 0)
        return -1;
    source->kind = found;
    source->command = command;
    source->runner = p.runner;
    return 0;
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
