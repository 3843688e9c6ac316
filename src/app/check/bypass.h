/* bypass.h: the ways past the gate that a project's files would open in a client. */
#pragma once

#include "app/check/static.h"
#include "trusted/policy/branch.h"

struct checkout {
    const struct places *places;
    const char *root; /* of the project */
    struct branch branch;
    struct strv skills;      /* the folders that its pins name, with no links in them */
    struct strv base_skills; /* the same, for the base's version of pins that have changed */
};

/* The root, and each folder below it that has pins or a client's files. */
struct strv checkout_folders(struct arena *arena, const struct checkout *checkout);

/* Adds to `out`. A bypass that the base has too is only a warning, so that it does not fail every
 * branch. */
MUST_USE int find_bypasses(struct arena *arena, const struct checkout *checkout,
                           const struct strv *folders, static_findings *out, struct error *err);
