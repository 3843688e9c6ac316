/* plan.h: what an entry asks for, divided between a pin and the entry that will serve it.
 *
 * Whatever is secret, or is the client's to expand, goes to the gate in a variable of the entry,
 * and the pin names that variable. */
#pragma once

#include "clients/discover.h"

struct variable {
    const char *name;
    const char *written; /* as the config has it, or will; NULL if it comes from elsewhere */
    const char *value;   /* for the review; NULL if only the client knows */
    bool is_literal;     /* the config gives the value, which is so on every machine */
    bool is_new;         /* the entry has yet to set it, or with no `written` to pass it on */
    bool is_secret;      /* moved here from the command, the URL or a header */
    bool for_server;     /* the server itself is given it */
};

struct plan {
    const struct entry *entry;
    struct strv command; /* portable, except that relative paths are still relative to `cwd` */
    const char *url;
    struct strv headers;
    const char *cwd;
    bool has_cwd;        /* the entry sets it */
    bool follows_caller; /* it works on whichever project is open */
    VEC(struct variable) variables;
};

/* `machine` is that of the folder of pins that it is for. An error says why the entry cannot be
 * wrapped, and quotes no value. */
MUST_USE int plan_entry(struct arena *arena, const struct entry *entry,
                        const struct machine *machine, struct plan *out, struct error *err);

/* Whether pinlatch itself would act on this variable, so that it must move into the pin. */
bool variable_steers_gate(const struct variable *variable, const char *home);

/* The table that has the entry's "args" and "env". */
const struct value *entry_launch(const struct entry *entry);
