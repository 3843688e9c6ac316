/* launch/ owns the monitor: it starts a subject and our confined processes, and serves them.
 *
 * process.h: a subject, started as its pin says. */
#pragma once

#include "model/limits.h"
#include "model/secret.h"
#include "sandbox/keeper.h"
#include "state/accept.h"
#include "state/evidence.h"

/* What every start of one subject shares. */
struct launch {
    const struct subject *subject;
    struct limits limits;
    struct evidence *log;
    /* Says what is taking time, or with NULL that it is done. May itself be NULL. */
    void (*progress)(const char *text);
};

struct process {
    struct keeper keeper;
    int input, output, errors; /* our ends of its standard streams */
    secret_list secrets;       /* those that it was given */
    struct str roots;          /* see gateway_setup */
};

#define PROCESS_NONE                                                                               \
    {                                                                                              \
        .keeper = KEEPER_NONE, .input = -1, .output = -1, .errors = -1                             \
    }

/* The caller answers for `pin`: it is honoured, or the user has just confirmed its launch. With
 * `preview` neither is so, and it gets no network, no writes and no secrets. */
MUST_USE int process_start(struct arena *arena, const struct launch *launch, const struct pin *pin,
                           bool preview, struct process *out, struct error *err);

/* Closes its input, then asks it to end, then kills it, waiting `grace` ms after each. */
void process_stop(struct process *process, int grace);
void process_free(struct process *process);

/* "it exited with status 1", for one that has ended. */
const char *process_ending(struct arena *arena, const struct process *process);
