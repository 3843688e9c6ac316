/* served.h: the variables that a pinned server gets from the entry that serves it. */
#pragma once

#include "app/review/review.h"

/* Most servers list their tools without trying their key. */
#define STAND_IN "pinlatch-review-placeholder"

/* As review_begin(). A token is often only in a client's config, and a review still has to start
 * the server. So an accepted pin takes each variable that it or the request uses, and that the
 * environment lacks, from a wrapped entry of the pin's own scope. What only the client knows is
 * STAND_IN, but never for a remote server. A preview of new code is given no value, as ever. */
MUST_USE int served_review_begin(struct review *review, struct arena *arena,
                                 const struct subject *subject,
                                 const struct review_request *request, struct error *err);
