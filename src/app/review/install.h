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

/* In place of review_run(). With REVIEW_PREVIEW it fetches and accepts nothing. `entries` are the
 * clients' servers, which may provide the variables that a pin counts on. */
MUST_USE int review_install(struct review *review, const entry_list *entries,
                            struct installation *out, struct error *err);
