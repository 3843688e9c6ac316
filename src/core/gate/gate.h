/* gate/ owns every decision: which methods pass, what a client is shown, and whether a call may go
 * on. It is pure. All that it knows is passed in, and it does no I/O. */
#pragma once

#include "core/pin/compare.h"

/* Zero refuses. */
enum verdict {
    VERDICT_UNDECIDED,
    VERDICT_ALLOW,
    VERDICT_CHANGED,
    VERDICT_NOT_APPROVED,
    VERDICT_NOT_OFFERED,
    VERDICT_DOUBLED,
    VERDICT_WITHHELD,
    VERDICT_QUARANTINED,
    VERDICT_CATALOG_CHANGED,
    VERDICT_UNDECLARED_ARGUMENT,
    VERDICT_UNCHECKABLE_ARGUMENTS,
    VERDICT_VALUE_NOT_ALLOWED,
    VERDICT_LISTING_FAILED,
    VERDICT_NO_HANDSHAKE,
    VERDICT_PIN_NOT_HONOURED,
    VERDICT_SUPERSEDED,
    VERDICT_FORBIDDEN,
    VERDICT_REVOKED,
    VERDICT_NOT_RECORDED,
    VERDICT_METHOD_DENIED,
    VERDICT_HOLDS_SECRET,
    VERDICT_HOLDS_MASK,
    VERDICT_UNCONFIRMED,
    VERDICT_COUNT
};

/* For the evidence log. These never change. */
const char *verdict_id(enum verdict verdict);

/* Whether a pin with this status has had its server stopped on purpose. */
static inline bool verdict_stops_server(enum verdict status)
{
    return status == VERDICT_SUPERSEDED || status == VERDICT_FORBIDDEN || status == VERDICT_REVOKED;
}

struct call {
    enum item_kind kind; /* a tool or a prompt */
    struct str name;
    struct json *arguments; /* may be NULL */
};

/* What the server offered when it was asked, after the call arrived. */
struct offer {
    const struct catalog *catalog; /* NULL if the listing failed or was incomplete */
    unsigned kinds;                /* which kinds were listed */
};

struct decision {
    enum verdict verdict;
    const struct item *pinned;   /* an approved form of what was called, if there is one */
    const struct item *observed; /* the form on offer, if there is one */
    struct str undeclared;       /* the first undeclared argument's name */
    const char *broken_rule;     /* the --arg rule that a value breaks, or NULL */
    bool stripped;               /* undeclared arguments were taken out of the call */
    const char *ticket;          /* the id under which an unconfirmed call waits, or NULL */
};

/* The kinds that must be listed before a call to an item of `kind`. */
unsigned gate_kinds_to_list(const struct pin *pin, enum item_kind kind);

/* Under `--unknown-args strip` this unlinks members from `call->arguments`. */
struct decision gate_call(const struct pin *pin, const struct offer *offer, struct call *call);

/* A refusal for a cause that lies outside the catalog. */
struct decision gate_refuse(const struct pin *pin, const struct call *call, enum verdict verdict);

/* The approved definition that a client is shown in place of `live`, or NULL for nothing. */
const struct item *gate_shown(const struct pin *pin, const struct item *live);

/* The same as the client reads it, which for an item that is served bare is its signature. */
const struct json *gate_shown_definition(struct arena *arena, const struct pin *pin,
                                         const struct item *live);

/* Some generators fail quietly, and leave a tool a schema that does not even give a type. */
bool has_blank_schema(const struct item *item);

/* A refusal in fixed words, for a model. They quote nothing but the pin. `cause` may be NULL, and
 * must be in our own words too. */
const char *gate_refusal_text(struct arena *arena, const struct pin *pin,
                              const struct decision *decision, const char *cause);

/* Sets `undeclared` to the first argument that `approved` does not declare and `settings`, which
 * may be NULL, does not allow; or to NULL. With `strip`, unlinks them all. False, with nothing
 * unlinked, if there is no answer: the arguments are no object, or the work is beyond its bound. */
MUST_USE bool arguments_check(const struct item *approved, const struct settings *settings,
                              struct json *arguments, bool strip, const struct json **undeclared);

/* The first of the --arg `rules` that the arguments break, or NULL. A folder in a rule must be
 * absolute by now. An argument that is absent or null breaks none. */
const char *values_broken_rule(const struct strv *rules, struct str tool,
                               const struct json *arguments);
