/* offer.h: the fewest sensible grants that would mend a subject's denials. Nothing here grants. */
#pragma once

#include "core/pin/denial.h"
#include "core/pin/pin.h"
#include "trusted/state/places.h"

enum offer_obstacle {
    OBSTACLE_NONE,
    OBSTACLE_ABSENT,      /* the path does not exist, and its folder is too much to offer */
    OBSTACLE_COMPANION,   /* such as a database's log, in a folder that is too much to offer */
    OBSTACLE_UNGRANTABLE, /* such as pinlatch's own state */
    OBSTACLE_POLICY,
};

struct grant_offer {
    struct denial denial; /* what the grant would reach, with the sum of the counts */
    denial_list mends;
    enum grant_kind grant; /* the denial's kind, or GRANT_PROJECT */
    const char *text;      /* for grants_add() */
    enum offer_obstacle obstacle;
};

typedef VEC(struct grant_offer) offer_list;

/* Whether the pin's grants allow what was denied. */
bool offer_is_needless(const struct subject *subject, const struct pin *pin,
                       const struct denial *denial);

/* `denials` are as denied_read() gives them. Leaves out those that the pin allows by now. A grant
 * that is wider than what was tried is never sensitive, but for the folder of a granted file whose
 * companion was tried. Sensitive offers come last. */
offer_list offers_gather(struct arena *arena, const struct subject *subject, const struct pin *pin,
                         const denial_list *denials);

/* The same for what a running subject has just been denied, as the watcher saw it. */
offer_list offers_for_run(struct arena *arena, const struct subject *subject, const struct pin *pin,
                          const denial_list *denials);

static inline bool offer_is_ordinary(const struct grant_offer *offer)
{
    return !offer->denial.sensitive && !offer->obstacle;
}

/* "--read '/a b'", quoted for a shell. It holds nothing that must be escaped for a terminal. */
const char *offer_flag(struct arena *arena, const struct grant_offer *offer);

/* What the subject tried to do: "read /a b", "reach example.com:443". */
const char *offer_deed(struct arena *arena, const struct grant_offer *offer);

/* Why an offer is not ordinary, or NULL. */
const char *offer_caveat(struct arena *arena, const struct grant_offer *offer);

/* Whether the ordinary offers would put a path outside the project into a pin that it shares. */
bool offers_are_personal(const struct subject *subject, const offer_list *offers);
#define PERSONAL_ADVICE "add --local to keep a path of your own out of the project's pin"

/* The flags of the ordinary offers, on one line; "" if there are none. */
const char *offers_flags(struct arena *arena, const offer_list *offers);
