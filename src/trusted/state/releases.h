/* releases.h: what a registry said of a release when this machine last resolved it.
 *
 * It changes with time and from mirror to mirror, so it is kept in the state and never in a pin. */
#pragma once

#include "core/source/package.h"
#include "trusted/state/places.h"

struct release {
    int64_t published;      /* in microseconds since 1970; 0 if that is not known */
    const char *deprecated; /* why it is deprecated or yanked, or NULL; the publisher's text */
    struct strv manifests;  /* of an image: "sha256:HEX" for each that its index lists */
};

/* All zero if there is no record. */
struct release release_find(struct arena *arena, const struct places *places,
                            const struct package *package);

MUST_USE int release_record(const struct places *places, const struct package *package,
                            const struct release *release, struct error *err);
