/* bindings.h: what the names in one script were given, wherever in their scope that happened. */
#pragma once

#include "confined/syntax/syntax.h"

/* With no `value`, `path` is the whole dotted name, or NULL if it is the script's own. With one,
 * `path` is what was taken out of that value, as in `const { exec } = value`, or NULL. */
struct binding {
    struct str name;
    TSNode value;
    const char *path;
    uint32_t at, scope_start, scope_end;

    bool is_resolved; /* for whoever follows the binding, so that it is done once */
    const char *resolved;
};

struct bindings {
    struct binding *at;
    size_t len, cap;
};

/* Call this once all bindings are added, and before any is looked for. */
void bindings_sort(struct bindings *bindings);

struct candidates {
    struct binding *at[8];
    size_t len;
};

/* The bindings of `name` in the innermost scope around `use` that has any. Bindings before `use`
 * come first, nearest first. */
struct candidates bindings_find(const struct bindings *bindings, struct str name, TSNode use);
