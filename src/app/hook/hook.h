/* hook/ owns what an agent may do, decided from the events that its client's hooks are told of. The
 * hook keeps a well-meaning agent on the path. It is no boundary against an agent that has a shell.
 */
#pragma once

#include "app/clients/rewrite.h"
#include "base/json/json.h"
#include "core/pin/limits.h"
#include "trusted/state/places.h"

/* Clients take any other exit status as leave to go on. */
#define HOOK_FAILED 2

/* The hook calls this once, while its worker loads. An agent waits for the hook at every command.
 */
typedef int places_finder(void *context, struct places *out, struct error *err);

/* Answers the event on stdin, and records a denial in the log, under the client's name if it
 * concerns no pin. Returns 1 with the answer in `out`, or 0 if the event passes in silence. The
 * caller must exit with HOOK_FAILED on a failure; from this call on, a fatal signal or the deadline
 * does so too. */
MUST_USE int hook_answer(struct arena *arena, places_finder *find, void *context,
                         const struct client *client, const struct limits *limits,
                         struct json_writer *out, struct error *err);

/* install.c puts our hook into a client's settings, and takes it out again. */

struct hook_setup {
    const struct client *client;
    struct strv command; /* the program and its words */
    bool is_local;       /* git must not show the file */
};

/* For rewrite(), with a struct hook_setup. The edit has no steps if the hook was all there. */
config_change hook_add, hook_uninstall;
