/* methods.h: what becomes of each MCP method. One with no row is denied. */
#pragma once

#include "core/pin/catalog.h"
#include "core/pin/grants.h"

enum sender { FROM_CLIENT, FROM_SERVER };

enum treatment {
    TREAT_DENY,
    TREAT_PASS,
    TREAT_OPEN,        /* the result is rebuilt from the pin */
    TREAT_LIST,        /* answered from the pin, after a listing of our own */
    TREAT_CALL,        /* held until its definition has been checked */
    TREAT_CANCEL,      /* passed, unless it names a request that we still hold */
    TREAT_SUBSCRIBE,   /* passed, and stays open */
    TREAT_ACKNOWLEDGE, /* passed; says what a subscription will carry */
    TREAT_HINT,        /* passed; a listing kept under --recheck is out of date */
    TREAT_ROOTS,       /* answered with the granted folders, if the server is in a sandbox */
    TREAT_SAMPLING,    /* passed if granted; never returned by method_rule() */
};

struct method_rule {
    enum treatment treatment;
    enum item_kind kind; /* for TREAT_LIST and TREAT_CALL */
};

/* A request's method sent as a notification is denied, and the reverse. */
struct method_rule method_rule(const struct grants *grants, enum sender sender, bool is_request,
                               struct str method);

/* Whether a parser that ignores case, or stops at a NUL, would read `text` as `word`. */
bool could_be_read_as(struct str text, const char *word);
