#include "app/hook/reader.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "trusted/worker/confine.h"

#define ANSWER_MAX (64 * MIB)
#define ANSWER_END "."
#define ARGUMENT '+'

enum { EXIT_TOO_INVOLVED = 3, EXIT_UNCONFINED };

/* Those that are likely to be part of a path that matters. The rest may hold secrets. */
static const char *const inherited[] = {
    "HOME",           "CLAUDE_PROJECT_DIR", "CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME",
    "XDG_STATE_HOME", "PINLATCH_PINS",      "PINLATCH_STATE",
};

/* The answer is records of a letter and two strings, with their NULs, and then ANSWER_END. Each is
 * an effect, or an ARGUMENT of the last one. */
static _Noreturn void answer(struct arena *arena, struct str command, struct shell_start start,
                             int channel)
{
    struct buf out = { .arena = arena };
    effect_list effects;
    struct error err;
    for (size_t i = 0; i < COUNT_OF(inherited); i++)
        if (getenv(inherited[i]))
            VEC_ADD(arena, &start.variables,
                    { str_of(inherited[i]), str_dup(arena, str_of(getenv(inherited[i]))) });
    if (confine_to_descriptors(&channel, 1, &err) < 0)
        _exit(EXIT_UNCONFINED);
    if (!shell_follow(arena, command, &start, &effects))
        _exit(EXIT_TOO_INVOLVED);
    EACH(effect, effects) {
        buf_printf(&out, "%c%s%c%s%c", effect->kind, effect->what, 0, effect->cwd, 0);
        EACH(word, effect->arguments)
            buf_printf(&out, "%c%s%c%s%c", ARGUMENT, word->text, 0, word->written, 0);
        if (out.len > ANSWER_MAX)
            _exit(EXIT_TOO_INVOLVED);
    }
    buf_puts(&out, ANSWER_END);
    _exit(fd_write_all(channel, buf_str(&out)) < 0);
}

static effect_list read_answer(struct arena *arena, struct str text)
{
    effect_list effects = { 0 };
    for (struct str head, tail;
         str_next(&text, '\0', &head) && str_next(&text, '\0', &tail) && head.len;) {
        const char *first = str_dup(arena, str_from(head, 1));
        const char *second = str_dup(arena, tail);
        if (head.ptr[0] != ARGUMENT)
            VEC_ADD(arena, &effects, { (enum effect_kind)head.ptr[0], first, second, { 0 } });
        else if (effects.len)
            VEC_ADD(arena, &effects.at[effects.len - 1].arguments, { first, second });
    }
    return effects;
}

int shell_effects(struct arena *arena, struct str command, const char *cwd, const char *project,
                  effect_list *out, struct error *err)
{
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    struct str text = { 0 };
    int status = 0;
    pid_t pid;
    if (fd_pipe(&ours, &theirs, err) < 0 || (pid = confine_fork(err)) < 0)
        return -1;
    if (pid == 0)
        answer(arena, command, (struct shell_start){ .cwd = cwd, .project = project }, theirs);
    fd_close(&theirs);
    int result = fd_read_all(arena, ours, "what the command does", ANSWER_MAX, &text, err);
    fd_close(&ours);
    if (waitpid(pid, &status, 0) < 0)
        return error_errno(err, "cannot wait for the process that reads commands");
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_UNCONFINED)
        return error_set(err, "cannot confine the process that reads commands");
    if (result < 0 || status != 0 || !str_ends(text, ANSWER_END))
        return error_set(err, "the command is too involved to follow; split it into simpler ones");
    *out = read_answer(arena, text);
    return 0;
}
