/* skills.h: whether an agent may load a skill, read its text or run its scripts. */
#pragma once

#include "app/clients/claude.h"
#include "app/hook/pins.h"
#include "core/message/shell.h"
#include "core/message/suggestion.h"

/* Why the hook refuses an event. None of the texts is escaped yet. */
struct hook_denial {
    const char *why;    /* for the model and the log; NULL while nothing is denied */
    const char *advice; /* for the model alone, so only this may quote a command's arguments */
    const char *detail; /* for the user alone, or NULL */
    const struct subject *subject; /* of the pin concerned, or NULL */
    const char *hint;              /* for the model while nothing is denied, or NULL */
};

/* The first denial stands. */
static inline void deny(struct hook_denial *first, struct hook_denial denial)
{
    if (!first->why)
        *first = denial;
}

struct skill_guard {
    struct arena *arena;
    const struct client *client;
    const struct claude_places *claude;
    struct pin_index index;
    bool is_typed; /* the user asked for the skill, and is the one who reads a denial */
    struct hook_denial *denial;
    claude_skill_list skills; /* see skill_guard_list() */
};

/* Each returns 0 whether or not it denies. Paths are absolute. */
MUST_USE int skill_guard_load(struct skill_guard *guard, const char *name, bool may_be_built_in,
                              struct error *err);
MUST_USE int skill_guard_prompt(struct skill_guard *guard, const char *prompt, struct error *err);
MUST_USE int skill_guard_read(struct skill_guard *guard, const char *path, struct error *err);
MUST_USE int skill_guard_run(struct skill_guard *guard, const char *path,
                             const struct shell_effect *run, struct error *err);

/* Fills `guard->skills` with all that the client would load. */
MUST_USE int skill_guard_list(struct skill_guard *guard, struct error *err);

/* Adds to the index the pins that the session would find, and those found from `also`, or NULL. */
MUST_USE int skill_guard_read_pins(struct skill_guard *guard, const char *also, struct error *err);

/* Sets `out` to the pin that covers a skill's folder, or to NULL. */
MUST_USE int skill_guard_find_pin(struct skill_guard *guard, const char *folder,
                                  const struct known_pin **out, struct error *err);

/* For commands in the session's folder, in a shell without our flags: the words that lead to a pin,
 * and the `init` that takes on these names. That takes on all, if they are many or none. */
const char *skill_guard_operand(struct skill_guard *guard, const struct known_pin *known);
const char *skill_guard_init_line(struct skill_guard *guard, const struct strv *names);

/* notice.c. Tells the user, in escaped text, what awaits a review. Leaves `notice` alone if nothing
 * does, or if another of our hooks has told this `session` the same. */
MUST_USE int skill_guard_pending(struct skill_guard *guard, struct str session, const char **notice,
                                 struct error *err);
