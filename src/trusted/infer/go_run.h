/* go_run.h: `go run`, which builds a server from its module's source at each start. */
#pragma once

#include "core/pin/pin.h"
#include "trusted/state/places.h"

/* Places in a command's words. */
struct go_run {
    size_t package;   /* what is built; 0 if the command is no `go run` of local code */
    size_t directory; /* the value of -C, or 0 */
};

struct go_run go_run_read(const struct strv *words);

/* The files and folders that the build reads, by absolute paths. `argv` is expanded. The module is
 * usually the project, which holds the pin, so it is given part by part. */
struct strv go_run_find_code(struct arena *arena, const struct subject *subject,
                             const struct strv *argv);

/* Lets the sandbox build with no network, from the archives that the user's own go has fetched. Go
 * checks each against the pinned go.sum as it unpacks it. Only with `reach` are they granted. */
MUST_USE int go_run_propose(struct arena *arena, const struct subject *subject, bool reach,
                            struct pin *pin, struct error *err);
