/* observer.h: a client that only lists, for a review. It runs in a confined process. */
#pragma once

#include "core/pin/limits.h"
#include "core/secret/secret.h"
#include "trusted/worker/channel.h"

enum failure {
    FAILURE_BROKEN,    /* it hung or made no sense */
    FAILURE_DECLINED,  /* it does not speak this revision */
    FAILURE_ENDED,     /* it closed its output */
    FAILURE_UNREACHED, /* a remote server gave no answer in MCP */
    FAILURE_LOGIN,     /* it wants one */
};

struct observer_setup {
    const char *revision;
    bool is_remote;
    bool capable;     /* claim every client capability; 2026-07-28 is always listed both ways */
    int64_t patience; /* milliseconds for the first answer */
    struct limits limits;
    secret_list secrets;
    struct str roots;
    int from_server, to_server, monitor;
};

/* Sends the monitor a TELL_CAPTURE, {"version","capture","items"}, for each catalog, and a
 * TELL_FAILURE if it cannot go on. Returns -1 only if the monitor could not be told. */
MUST_USE int observer_run(const struct observer_setup *setup);
