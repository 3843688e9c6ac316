/* skills.h: whether an agent may load a skill, read its text or run its scripts. */
#pragma once

#include "app/clients/claude.h"
#include "app/hook/pins.h"
#include "core/message/shell.h"

/* Why the hook refuses an event. None of the texts is escaped yet. */
struct hook_denial {
    const char *why;    /* for the model and the log; NULL while nothing is denied */
    const char *advice; /* for the model alone, so only this may quote a command's arguments */
    const char *detail; /* for the user alone, or NULL */
    const struct subject *subject; /* of the pin concerned, or NULL */
};

/* The first denial stands. */
static inline void deny(struct hook_denial *first, struct hook_denial denial)
{
    if (!first->why)
        *first = denial;
}

struct skill_guard {
    struct arena *arena;
    const struct claude_places *claude;
    struct pin_index index;
    bool is_typed; /* the user asked for the skill, and is the one who reads a denial */
    struct hook_denial *denial;
};

/* Each returns 0 whether or not it denies. Paths are absolute. */
MUST_USE int skill_guard_load(struct skill_guard *guard, const char *name, bool is_claudes_own,
                              struct error *err);
MUST_USE int skill_guard_read(struct skill_guard *guard, const char *path, struct error *err);
MUST_USE int skill_guard_run(struct skill_guard *guard, const char *path,
                             const struct shell_effect *run, struct error *err);

/* Tells the user, in escaped text, what awaits a review. Leaves `notice` alone if nothing does. */
MUST_USE int skill_guard_pending(struct skill_guard *guard, const char **notice, struct error *err);
