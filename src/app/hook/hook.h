/* hook.h: what Claude Code may do, decided from what its hooks are told. */
#pragma once

#include "base/json/json.h"
#include "core/pin/limits.h"
#include "trusted/state/places.h"

/* Under this name the log has the denials that concern no pin. */
#define HOOK_SUBJECT "claude-code"

/* All NULL lets the event pass in silence. Each is escaped. */
struct hook_answer {
    const char *denial; /* fit for the model: it quotes nothing of a skill that is not approved */
    const char *notice; /* for the user alone */
};

/* `places->cwd` is replaced by the event's. A denial is recorded in the log. The caller must treat
 * a failure as a denial too. */
MUST_USE int hook_decide(struct arena *arena, const struct places *places,
                         const struct limits *limits, const struct json *event,
                         struct hook_answer *out, struct error *err);
