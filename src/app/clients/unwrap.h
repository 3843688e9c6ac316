/* unwrap.h: taking the gate out of an entry. */
#pragma once

#include "app/clients/discover.h"
#include "app/clients/rewrite.h"
#include "core/pin/pin.h"

struct unwrapping {
    const struct entry *entry;

    /* An entry that was wrapped elsewhere, or by hand, is written from the pin that it serves. */
    const struct pin *pin;
    const char *why_no_pin;
    const char *workspace;

    struct config_edit edit; /* set by entry_unwrap(): what has been taken back */
};

/* For rewrite(), with a struct unwrapping. Does nothing to an entry that is not wrapped. */
MUST_USE int entry_unwrap(struct rewriting *r, void *unwrapping, struct error *err);

/* What the user can do about a wrapped entry whose pin is gone. Not escaped. */
const char *entry_remedy(struct arena *arena, const struct places *places,
                         const struct entry *entry);
