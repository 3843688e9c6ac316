/* inspect.h: what `lint` and `scan` read for the paths that a user names. Many skills are read on
 * every processor, each with a worker of its own. */
#pragma once

#include "core/finding/finding.h"
#include "core/pin/limits.h"
#include "core/pin/skill.h"
#include "trusted/state/places.h"

/* The outcome for one file, pin or skill. */
struct inspection {
    const char *path;
    bool is_folder;         /* then each finding's field is a file in that folder */
    struct error *failure;  /* NULL if the subject was read */
    lint_findings findings; /* each has a line, and a field that counts from the root */
    struct scan_result scan;
    struct arena arena; /* holds all that was found, unless the skill is a copy of another */
};

struct inspections {
    struct inspection *at;
    size_t len, cap;
};

void inspections_free(struct inspections *inspections);
#define AUTO_INSPECTIONS __attribute__((cleanup(inspections_free)))

/* A path is a pin's name, a skill, a folder of skills or of manifests, or one file. What cannot be
 * read is an inspection that failed. */
MUST_USE int lint_paths(struct arena *arena, const struct places *places,
                        const struct limits *limits, const struct lint_options *options,
                        const struct strv *paths, struct inspections *out, struct error *err);

/* Fails, and reads nothing, if a path has no skill in or below it. */
MUST_USE int scan_paths(struct arena *arena, const struct limits *limits, const struct strv *paths,
                        struct inspections *out, struct error *err);
