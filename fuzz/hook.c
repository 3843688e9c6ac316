/* The hook's reading of an agent's shell command. */
#include "fuzz.h"

#include "confined/shell/hook_shell.h"

FUZZ(hook)
{
    struct shell_start start = { .cwd = "/project/src", .project = "/project" };
    effect_list effects;
    VEC_ADD(arena, &start.variables, { STR("HOME"), "/home/user" });
    if (shell_follow(arena, input, &start, &effects))
        EACH(effect, effects)
            REQUIRE(effect->cwd && (effect->kind == EFFECT_DECIDE || effect->what[0] == '/'));
}
