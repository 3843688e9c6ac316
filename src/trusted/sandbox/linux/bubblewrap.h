/* bubblewrap.h: a plan as bubblewrap's command line. */
#pragma once

#include "trusted/sandbox/sandbox.h"

struct bubblewrap {
    struct strv argv;
    VEC(int) inherited; /* every descriptor that `argv` names */
    VEC(int) owned;     /* those that were opened for it */
};

/* `policy` and `control` go to the sandbox's init. With no bubblewrap, `err->code` is ECHILD. */
MUST_USE int bubblewrap_prepare(struct arena *arena, const struct sandbox_plan *plan,
                                struct str policy, int control, struct bubblewrap *out,
                                struct error *err);

/* A reaper_exec, whose context is a struct bubblewrap. */
int bubblewrap_exec(const void *context, struct error *err);
void bubblewrap_close(struct bubblewrap *bubblewrap);
