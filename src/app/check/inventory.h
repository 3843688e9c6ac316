/* inventory.h: the pins, their status, and the clients that use them, for `list` and `show`. */
#pragma once

#include "app/clients/coverage.h"
#include "core/pin/autorun.h"
#include "core/pin/limits.h"
#include "trusted/launch/offer.h"
#include "trusted/state/accept.h"

enum overview_status {
    OVERVIEW_UNUSABLE, /* the pin or its state cannot be read */
    OVERVIEW_NOT_ACCEPTED,
    OVERVIEW_EDITED,
    OVERVIEW_SUPERSEDED,
    OVERVIEW_FORBIDDEN,
    OVERVIEW_ACCEPTED,
};

struct overview {
    const struct subject *subject;
    enum overview_status status;
    const struct pin *pin; /* the pin in force, else the file's; NULL if unusable */
    bool local;
    const char *signer;  /* if a signature puts the pin in force; not escaped */
    const char *home;    /* the subject's private home, if it has one yet */
    const char *revoked; /* why the policy revokes the pin, or NULL; not escaped */
    size_t quarantined;
    struct catalog pending; /* definitions seen in mid-session that await a review */
    const char *changed;    /* how its folders differ from the pin in force, or NULL; not escaped */
    offer_list offers;      /* what it was denied */
    autorun_list autorun;
    use_list uses;
    struct error error; /* set unless it is accepted */
};

typedef VEC(struct overview) overview_list;

/* All that is set up here. */
struct inventory {
    const struct places *places;
    overview_list pinned;
    VEC(const struct usage *) unpinned;
    struct strv unread; /* not escaped */
};

/* With `only`, the code of no other subject is hashed, and `pinned` holds just those. */
MUST_USE int inventory_gather(struct arena *arena, const struct places *places,
                              const struct limits *limits, const subject_list *only,
                              struct inventory *out, struct error *err);

static inline bool overview_needs_user(const struct overview *overview)
{
    return overview->error.text[0] || overview->pending.len || overview->changed;
}
