#include "core/source/launcher.h"

const char *launcher_word(const struct launcher_line *line)
{
    return line->at < line->command->len ? line->command->at[line->at] : NULL;
}

bool launcher_at_flag(const struct launcher_line *line)
{
    return str_starts(str_of(launcher_word(line)), "-");
}

const char *launcher_flag_value(struct launcher_line *line, const char *names)
{
    const char *word = launcher_word(line);
    size_t len = strcspn(word, "=");
    if (!word_in((struct str){ word, len }, names))
        return NULL;
    if (word[len])
        return word + len + 1;
    return line->at + 1 < line->command->len ? line->command->at[++line->at] : NULL;
}

int launcher_refuse_flag(const struct launcher_line *line, const char *installer, struct error *err)
{
    return error_set(err,
                     "a command with %s's flag `%.*s` cannot be frozen; leave it out, or set "
                     "it in %s's own configuration",
                     line->launcher, STR_ARG(str_until(str_of(launcher_word(line)), "=")),
                     installer);
}

int launcher_add_requirement(struct launcher_line *line, const char *text, bool holds_program,
                             struct error *err)
{
    const char *word = launcher_word(line);
    struct requirement added = {
        .word = line->at,
        .flag = str_dup(line->arena, (struct str){ word, (size_t)(text - word) }),
    };
    if (requirement_parse(line->arena, line->kind, text, &added, err) < 0)
        return -1;
    if (added.repository.url && (!holds_program || line->has_own_package))
        return error_set(err, "only the server's own package can come from a repository");
    VEC_ADD(line->arena, &line->runner.requirements, added);
    if (holds_program && !line->has_own_package) {
        struct requirement *first = line->runner.requirements.at;
        first[line->runner.requirements.len - 1] = *first;
        *first = added;
        line->has_own_package = true;
    }
    return 0;
}

int launcher_read_target(struct launcher_line *line, struct error *err)
{
    const char *word = launcher_word(line);
    if (!word)
        return error_set(err, "the command names no package to run");
    line->runner.first_argument = line->at + 1;
    if (!line->has_own_package)
        return launcher_add_requirement(line, word, true, err);
    if (!str_only(str_of(word), ALPHANUMERIC "._-") || word[0] == '.')
        return error_set(err, "the program to run must be one that the package installs");
    line->runner.program = word;
    return 0;
}
