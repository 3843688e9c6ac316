#include "core/pin/runner.h"

#include "base/path.h"

#define VERSION_BYTES ALPHANUMERIC ".+-_*^~<>=!,| "

static int add_requirement(struct arena *arena, struct runner *runner, const struct strv *command,
                           size_t word, const char *text, struct error *err)
{
    bool npm = runner->registry == REGISTRY_NPM;
    bool scoped = npm && text[0] == '@';
    size_t len = npm ? scoped + strcspn(text + scoped, "@") : strcspn(text, "@<>=!~ ");
    struct str name = { text, len };
    const char *version = text + len + (text[len] == '@');
    struct str bare = str_from(name, scoped);
    struct str scope = STR("x");
    if (scoped)
        str_next(&bare, '/', &scope);
    if (!bare.len || !str_only(str_head(bare, 1), ALPHANUMERIC) ||
        !str_only(scope, ALPHANUMERIC "._-") ||
        !str_only(bare, npm ? ALPHANUMERIC "._-" : ALPHANUMERIC "._-[],") ||
        !str_only(str_of(version), VERSION_BYTES) || version[0] == '.' || str_ends(name, ".tgz") ||
        str_ends(name, ".whl") || str_ends(name, ".tar.gz"))
        return error_set(err,
                         "only a package from a registry can be frozen, as NAME or NAME@VERSION; "
                         "for a folder, a file or a repository, install it and pin its program");
    const char *whole = command->at[word];
    VEC_ADD(arena, &runner->requirements,
            { str_dup(arena, name), strcmp(version, "latest") == 0 ? "" : version, word,
              str_dup(arena, (struct str){ whole, (size_t)(text - whole) }) });
    return 0;
}

/* The value of a flag that is one of `names`, which moves `*at` to the word that holds it. */
static const char *flag_value(const struct strv *command, size_t *at, const char *const *names)
{
    const char *word = command->at[*at];
    size_t len = strcspn(word, "=");
    if (!str_among((struct str){ word, len }, names))
        return NULL;
    if (word[len])
        return word + len + 1;
    return *at + 1 < command->len ? command->at[++*at] : NULL;
}

static int take_flag(struct arena *arena, const struct strv *command, size_t *at,
                     struct runner *out, bool *has_main, struct error *err)
{
    bool npm = out->registry == REGISTRY_NPM;
    const char *word = command->at[*at];
    const char *value;
    if (str_among(str_of(word),
                  WORDS("-y", "--yes", "-q", "--quiet", "--silent", "--prefer-offline",
                        "--prefer-online", "--isolated", "--refresh", "--no-cache", "--no-progress",
                        "--native-tls", "--")))
        return 0;
    if ((value = flag_value(command, at, npm ? WORDS("-p", "--package") : WORDS("--from")))) {
        if (add_requirement(arena, out, command, *at, value, err) < 0)
            return -1;
        if (!*has_main) {
            struct requirement first = out->requirements.at[0];
            out->requirements.at[0] = out->requirements.at[out->requirements.len - 1];
            out->requirements.at[out->requirements.len - 1] = first;
        }
        *has_main = true;
        return 0;
    }
    if (!npm && (value = flag_value(command, at, WORDS("--with", "-w"))))
        return add_requirement(arena, out, command, *at, value, err);
    if (!npm && (value = flag_value(command, at, WORDS("--python", "-p"))) &&
        str_only(str_of(value), DIGITS ".")) {
        out->python = value;
        return 0;
    }
    return error_set(err,
                     "a command with %s's flag `%.*s` cannot be frozen; leave it out, or set "
                     "it in %s's own configuration",
                     npm ? "npx" : "uvx", (int)strcspn(word, "="), word, npm ? "npm" : "uv");
}

static enum registry registry_of(const struct strv *command, size_t *first)
{
    const char *program = command->len ? path_base(command->at[0]) : "";
    *first = 1;
    if (strcmp(program, "uv") == 0 && command->len > 2 && strcmp(command->at[1], "tool") == 0 &&
        strcmp(command->at[2], "run") == 0) {
        *first = 3;
        return REGISTRY_PYPI;
    }
    return strcmp(program, "npx") == 0   ? REGISTRY_NPM
           : strcmp(program, "uvx") == 0 ? REGISTRY_PYPI
                                         : REGISTRY_NONE;
}

int runner_parse(struct arena *arena, const struct strv *command, struct runner *out,
                 struct error *err)
{
    size_t at;
    bool has_main = false;
    *out = (struct runner){ .registry = registry_of(command, &at) };
    if (!out->registry)
        return 0;
    for (; at < command->len && command->at[at][0] == '-'; at++)
        if (take_flag(arena, command, &at, out, &has_main, err) < 0)
            return -1;
    if (at == command->len)
        return error_set(err, "the command names no package to run");
    out->first_argument = at + 1;
    if (has_main) {
        out->program = command->at[at];
        return str_only(str_of(out->program), ALPHANUMERIC "._-") && out->program[0] != '.'
                   ? 0
                   : error_set(err, "the program to run must be one that the package installs");
    }
    if (add_requirement(arena, out, command, at, command->at[at], err) < 0)
        return -1;
    struct requirement *list = out->requirements.at;
    struct requirement own = list[out->requirements.len - 1];
    list[out->requirements.len - 1] = list[0];
    list[0] = own;
    if (out->registry == REGISTRY_PYPI)
        out->program = str_dup(arena, (struct str){ own.name, strcspn(own.name, "[") });
    return 0;
}

const char *requirement_text(struct arena *arena, enum registry registry,
                             const struct requirement *requirement, const char *version)
{
    version = version ? version : requirement->version;
    const char *joint = registry == REGISTRY_NPM ? "@" : strchr("<>=!~", version[0]) ? "" : "==";
    return *version ? str_format(arena, "%s%s%s", requirement->name, joint, version)
                    : requirement->name;
}

const char *requirement_package(struct arena *arena, enum registry registry, const char *name)
{
    struct buf out = { .arena = arena };
    if (registry == REGISTRY_NPM)
        return name;
    for (; *name && *name != '['; name++) { /* PEP 503 */
        if (!strchr("._-", *name))
            buf_putc(&out, (char)(*name | 0x20));
        else if (!str_ends(buf_str(&out), "-"))
            buf_putc(&out, '-');
    }
    return buf_str(&out).ptr;
}
