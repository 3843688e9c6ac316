/* code.h: the code's part of a proposal. */
#pragma once

#include "core/pin/compare.h"
#include "trusted/launch/process.h"

struct gathering {
    const char *update; /* as for freeze_resolve() */
    /* An approval makes again what the store lacks or has damaged, which a preview refuses. Only an
     * approval may run install scripts with no sandbox. */
    bool approving;
};

/* Whether packages may be installed with no sandbox, where none can be had. */
static inline bool may_install_unconfined(struct gathering how, const struct pin *pin,
                                          const struct frozen *frozen)
{
    return pin->settings.no_sandbox && (how.approving || !frozen->scripts);
}

/* Copies the pin's code, as it is now, into the store, and sets the pin's digests. */
MUST_USE int code_gather(struct arena *arena, const struct launch *launch, struct gathering how,
                         struct pin *pin, struct error *err);

/* Sees that the store has the code that the pin names, and refuses if that cannot be had. */
MUST_USE int code_restore(struct arena *arena, const struct launch *launch, const struct pin *pin,
                          struct error *err);

/* Packages, then files. A file's `before` and `after` are its text, if it is text. */
void code_changes(struct arena *arena, const struct places *places, const struct pin *old,
                  const struct pin *new, change_list *out);
