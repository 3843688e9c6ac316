#include "core/message/shell.h"

static SHAPE(shell_variable, FIELD(shell_variable, name), FIELD(shell_variable, value));

SHAPE(shell_request, FIELD(shell_request, command), FIELD(shell_request, cwd),
      FIELD(shell_request, project), FIELD_VEC_OF(shell_request, variables, shell_variable));

static SHAPE(shell_word, FIELD(shell_word, text), FIELD(shell_word, written));

static bool path_is_absolute(const void *value)
{
    const struct shell_effect *effect = value;
    return effect->kind == EFFECT_DECIDE || effect->what[0] == '/';
}

static SHAPE_CHECKED(shell_effect, path_is_absolute,
                     FIELD_BELOW(shell_effect, kind, EFFECT_DECIDE + 1), FIELD(shell_effect, what),
                     FIELD(shell_effect, cwd), FIELD_VEC_OF(shell_effect, arguments, shell_word));

SHAPE(shell_effects, FIELD_VEC_OF(shell_effects, list, shell_effect));
