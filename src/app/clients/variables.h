/* variables.h: the variables that an entry sets, and what its client would make of its strings. */
#pragma once

#include "app/clients/discover.h"

struct variable {
    const char *name;
    const char *written; /* as the config has it, or will; NULL if it comes from elsewhere */
    const char *value;   /* for the review; NULL if only the client knows */
    bool is_literal;     /* the config gives the value, which is so on every machine */
    bool is_from_file;   /* its `envFile` has it */
    bool is_new;         /* the entry has yet to set it, or with no `written` to pass it on */
    bool is_secret;      /* moved here from the command, the URL or a header */
    bool for_server;     /* the server itself is given it */
};

typedef VEC(struct variable) variable_list;

/* Start one with `arena`, `entry` and `home`. */
struct variables {
    struct arena *arena;
    const struct entry *entry;
    const char *home;
    variable_list all;
    bool follows_caller; /* some string has stood for whichever project is open */
};

/* Sets `path` to the entry's `envFile`, or to NULL if it has none. */
MUST_USE int variables_find_file(struct variables *v, const char **path, struct error *err);

/* These add to `all`, in which a later variable replaces an earlier one of its name. A client reads
 * the file first. An error quotes no value. */
MUST_USE int variables_read_file(struct variables *v, const char *path, struct error *err);
MUST_USE int variables_read_entry(struct variables *v, struct error *err);
void variables_add(struct variables *v, struct variable variable);

struct variable *variables_get(const struct variables *v, const char *name);

/* What the client would make of a string, as far as that can be known here. */
struct variable variables_evaluate(struct variables *v, const char *name, struct str text);

/* An absolute path, for one that may start with ~ or be relative to `base`. */
const char *variables_anchor(const struct variables *v, const char *base, const char *path);

/* Whether pinlatch itself would act on a variable of this name, if its entry set that. */
bool variable_name_overrides_gate(const char *name);

/* Whether this one must move from the entry into the pin for that reason. */
bool variable_overrides_gate(const struct variable *variable, const char *home);
