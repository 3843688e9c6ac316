/* wrap.h: putting the gate into an entry. */
#pragma once

#include "app/clients/plan.h"
#include "app/clients/rewrite.h"

/* How entries name pinlatch. */
struct self_path {
    const char *program;     /* absolute */
    const char *usual_state; /* where a client that sets no variable would find the state */
    bool on_path;            /* `pinlatch` finds it */
};

MUST_USE int self_path_find(struct arena *arena, const struct places *places, struct self_path *out,
                            struct error *err);

/* The program for a config. `project` is the folder that holds it, or NULL for the user's. One
 * that may be committed gets the bare name. */
const char *self_path_for(struct arena *arena, const struct self_path *self, const char *project);

struct wrapping {
    const struct plan *plan;
    const struct subject *subject;
    const struct self_path *self;
    struct config_edit edit; /* set by entry_wrap() */
};

/* Refuses an entry that would not start once it was wrapped. */
MUST_USE int entry_check(struct arena *arena, const struct wrapping *wrapping, struct error *err);

/* For rewrite(), with a struct wrapping. Refuses an entry that is no longer the one planned. */
MUST_USE int entry_wrap(struct rewriting *r, void *wrapping, struct error *err);

/* Sets an entry's program and arguments, in the shape that it or its client has for them. */
MUST_USE int entry_set_command(struct editor *e, const struct entry *entry,
                               const struct strv *words, struct error *err);
MUST_USE int entry_set_variable(struct editor *e, const struct entry *entry, const char *name,
                                const char *text, struct error *err);
