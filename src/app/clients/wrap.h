/* wrap.h: putting the gate into an entry, and taking it out again. */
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

/* The program for a config. `project` is the folder that holds it, or NULL for the user's. A
 * config that may be committed gets the bare name. */
const char *self_path_for(struct arena *arena, const struct self_path *self, const char *project);

struct wrapping {
    const struct plan *plan;
    const struct subject *subject;
    const struct self_path *self;
};

/* Refuses an entry that would not start once it was wrapped. */
MUST_USE int entry_check(struct arena *arena, const struct wrapping *wrapping, struct error *err);

/* For rewrite(), with a struct wrapping. Refuses an entry that is no longer as it was planned. */
config_change entry_wrap;

/* Sets an entry's program and arguments, in the shape that the entry or its client has for them. */
MUST_USE int entry_set_command(struct editor *e, const struct entry *entry,
                               const struct strv *words, struct error *err);
MUST_USE int entry_set_variable(struct editor *e, const struct entry *entry, const char *name,
                                const char *text, struct error *err);

/* unwrap.c */

struct unwrapping {
    const struct entry *entry;

    /* An entry that was wrapped elsewhere, or by hand, is written from the pin that it serves. So
     * is a command that has been changed in the pin. */
    const struct pin *pin;
    const struct subject *subject; /* of that pin */
    const char *why_no_pin;
    const char *workspace;

    bool kept_change; /* is set if the entry got the pin's command in place of its old one */
};

/* For rewrite(), with a struct unwrapping. Does nothing to an entry that is not wrapped. */
config_change entry_unwrap;

/* Takes out the copy that `edit` added, and the tables that were made only to hold it. */
MUST_USE int copy_remove(struct rewriting *r, const struct config_edit *edit, struct error *err);

/* What the user can do about a wrapped entry whose pin is gone. Not escaped. */
const char *entry_remedy(struct arena *arena, const struct places *places,
                         const struct entry *entry);
