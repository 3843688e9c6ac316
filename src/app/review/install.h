/* install.h: accepting pin files as they stand, as on a new machine. No subject is started. */
#pragma once

#include "app/clients/discover.h"
#include "app/review/review.h"

enum install_status {
    INSTALL_READY, /* the pin needed no answer */
    INSTALL_DONE,
    INSTALL_NOT_ACCEPTED, /* and this was only a preview */
};

struct installation {
    enum install_status status;
    const char *signer;      /* whose signature puts the pin in force, or NULL; not escaped */
    struct review_id review; /* of a pin that was not accepted; else "" */
    bool local;              /* what is in force is this machine's own */
    bool has_quarantine;     /* the linter here holds back an item that the pin's author did not */
    struct strv needs;       /* each completes "It needs …"; not escaped */
};

struct installed {
    const struct review *review;
    struct installation installation; /* all zero after a failure */
    const struct error *failure;      /* or NULL */
};

typedef VEC(struct installed) installed_list;

/* Takes the subjects through a roster, and adds the outcome of each to an empty `out`. With
 * REVIEW_PREVIEW it fetches and accepts nothing. `entries` are the clients' servers, which may
 * provide the variables that a pin counts on. Fails only if the state cannot be locked. */
MUST_USE int install_all(struct arena *arena, const subject_list *subjects,
                         const struct review_request *request, const entry_list *entries,
                         installed_list *out, struct error *err);
