/* session.h: what the parts of the hook share. Each judge returns 0 whether or not it denies.
 */
#pragma once

#include "app/clients/claude.h"
#include "app/hook/hook.h"
#include "app/hook/pins.h"
#include "confined/shell/hook_shell.h"

struct session {
    struct arena *arena;
    struct places places;
    struct claude_places claude;
    struct pin_index index;
    struct hook_answer answer;
    bool is_typed; /* the user asked, and is the one who reads a denial */
};

/* The first denial stands. `why` is recorded and `advice` is not, so only that may quote a
 * command's arguments. `known` and `detail`, which is for the user alone, may be NULL. */
void hook_deny(struct session *s, const struct known_pin *known, const char *why,
               const char *advice, const char *detail);

/* hook_loading.c. Paths are absolute. */
MUST_USE int hook_judge_skill(struct session *s, const char *name, bool is_claudes_own,
                              struct error *err);
MUST_USE int hook_judge_read(struct session *s, const char *path, struct error *err);
MUST_USE int hook_judge_run(struct session *s, const char *path, const struct effect *run,
                            struct error *err);
MUST_USE int hook_tell_pending(struct session *s, struct error *err);
