/* portable.h: text in a pin that means the same on every machine.
 *
 * A word may start with ~, and may hold ${workspace}, ${plugin}, ${data}, ${VAR} and
 * ${VAR:-default}. $${ is a plain ${. Any other $ is itself. */
#pragma once

#include "base/error.h"
#include "base/str.h"

/* As a whole grant: the folder that pinlatch is started in, unless that is a home or the system's.
 */
#define CALLER_FOLDER "${cwd}"

/* A plugin's approved files, wherever its client keeps the plugin. */
#define PLUGIN_ROOT "${plugin}"

struct machine {
    const char *home;
    const char *workspace; /* the folder that holds .pinlatch, or NULL */
    const char *data; /* the private home, where the subject will find it; NULL outside a launch */
    const char *(*variable)(const void *context, const char *name);
    const void *context;
    const char *plugin; /* where PLUGIN_ROOT is; for any other subject, nothing is there */
};

/* NULL if it is not set. */
static inline const char *machine_variable(const struct machine *machine, const char *name)
{
    return machine->variable(machine->context, name);
}

/* An absolute path, from ${workspace} or ~ if it is below one. */
const char *portable_path(struct arena *arena, const struct machine *machine, const char *path);

/* Refuses a path that is relative, or in which a variable or a dot could choose what is reached. */
MUST_USE int portable_check_path(const char *value, struct error *err);

/* An unset variable with no default is an error. */
MUST_USE int portable_expand(struct arena *arena, const struct machine *machine, const char *word,
                             const char **out, struct error *err);

/* Adds the names of the variables that `word` uses. */
void portable_variables(struct arena *arena, const char *word, struct strv *names);

bool is_variable_name(struct str name);
