/* manifest.h: the definitions in a JSON file: one tool, an array, a listing, a capture or a pin. */
#pragma once

#include "confined/lint/lint.h"

struct located_item {
    struct item item;
    const char *pointer; /* from the file's root */
};

struct lint_manifest {
    struct str text;
    const char *pin_name;           /* NULL unless it is a pin */
    VEC(struct located_item) items; /* in the file's order */
    struct catalog catalog;
};

/* An error gives the line and column. */
MUST_USE int lint_manifest_read(struct arena *arena, struct str text, struct lint_manifest *out,
                                struct error *err);

/* Findings have their line in the file, and a pointer from its root. */
void lint_manifest(struct arena *arena, struct linter *linter, const struct lint_manifest *manifest,
                   lint_findings *out);
