/* digests.h: `digest` and `compare`. An operand is a file, "-" for stdin, or the name of a pin. */
#pragma once

#include "core/interop/digest_set.h"
#include "core/pin/limits.h"
#include "trusted/state/places.h"

struct digest_request {
    const struct places *places;
    struct limits limits;
    struct strv operands;           /* one to digest, or two to compare */
    const char *profile, *revision; /* to digest under; NULL for the usual */
};

/* Digests a listing or a pin. */
MUST_USE int digests_compute(struct arena *arena, const struct digest_request *request,
                             struct digest_set *out, struct error *err);

/* Compares two operands, each a digest set or a pin. */
MUST_USE int digests_compare(struct arena *arena, const struct digest_request *request,
                             struct digest_result *out, struct error *err);
