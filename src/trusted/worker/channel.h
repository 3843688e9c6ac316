/* channel.h: all that a confined process can ask of the monitor.
 *
 * A packet is a fixed header of numbers and lengths, then the fields. The monitor takes fields as
 * opaque bytes: it escapes them into the log or stores them, and parses none.
 *
 * Waking a process costs more than most requests do, so packets travel in bundles: a 64-bit size,
 * then that many bytes of packets. The replies to a bundle come back as one, in the same order. */
#pragma once

#include "core/pin/catalog.h"

enum packet_type {
    PACKET_REPLY,
    /* These get a reply. */
    ASK_PIN, /* generation -> generation, verdict, FIELD_TEXT: a newer pin, if last in its bundle */
    ASK_DECISION, /* generation, verdict, item, digests, arguments -> as ASK_PIN, and invocation */
    ASK_KEEP,     /* item, verdict: whether it was called, FIELD_TEXT: its definition -> nothing */
    ASK_DENIED,   /* -> invocation: the latest that had begun when a host was last denied */
    ASK_END,      /* -> FIELD_TEXT: how the server ended */
    ASK_LIST_SKILLS, /* these three -> verdict: whether it failed, FIELD_TEXT, FIELD_DETAIL */
    ASK_READ_SKILL,  /* FIELD_NAME, FIELD_DETAIL: a path */
    ASK_RUN_SKILL,   /* the same, FIELD_ARGUMENTS: each ended by a NUL, FIELD_TEXT: its input */
    ASK_LOGIN, /* verdict: lock it -> verdict: try later, FIELD_TEXT, FIELD_DETAIL: an error */
    ASK_STORE_LOGIN, /* FIELD_TEXT: empty to only unlock -> FIELD_DETAIL: an error */
    /* These do not. */
    TELL_RESULT,    /* invocation, verdict: an outcome, FIELD_OBSERVED: the digest of the bytes */
    TELL_REFUSED,   /* verdict: an enum sender, FIELD_TEXT: why, FIELD_DETAIL: a sample */
    TELL_CAPTURE,   /* FIELD_TEXT: one observed catalog */
    TELL_FAILURE,   /* verdict: an enum failure, FIELD_TEXT: why there is none */
    TELL_CANCEL,    /* the skill that is running */
    TELL_AUTHORIZE, /* FIELD_TEXT: the page at which to log in */
    PACKET_TYPES
};

enum field {
    FIELD_NAME,
    FIELD_PINNED,
    FIELD_OBSERVED,
    FIELD_TEXT,
    FIELD_DETAIL,
    FIELD_ARGUMENTS, /* masked and capped */
    FIELD_ARGUMENTS_DIGEST,
    FIELD_PROTOCOL,
    FIELD_COUNT
};

enum outcome { OUTCOME_OK, OUTCOME_ERROR, OUTCOME_CANCELLED, OUTCOME_LOST, OUTCOME_COUNT };

struct packet_header {
    uint32_t type;
    uint32_t verdict;
    uint32_t kind;      /* an enum item_kind */
    uint32_t pages;     /* of the listing that a decision rests on */
    int64_t generation; /* counts the monitor's changes of mind about the pin */
    int64_t invocation; /* 0 if nothing was recorded */
    uint64_t length[FIELD_COUNT];
};

struct packet {
    struct packet_header head;
    struct str field[FIELD_COUNT];
    struct packet *next; /* in its bundle */
};

MUST_USE int channel_make(int *ours, int *theirs, struct error *err);

#define BUNDLE_MAX 64 /* packets */

/* Start one as { .bytes.arena = arena }. */
struct bundle {
    struct buf bytes;
    size_t count;
};

/* Adds `first` and those after it. */
void bundle_add(struct bundle *bundle, const struct packet *first);

/* Each moves one bundle. They block, and return -1 with errno set: EMSGSIZE beyond `max` bytes. */
MUST_USE int bundle_send(int fd, struct bundle *bundle);
MUST_USE int packet_send(int fd, const struct packet *first);
MUST_USE int packet_receive(struct arena *arena, int fd, size_t max, struct packet *first);

/* The item that a packet names, with its observed digest and no definition. */
struct item packet_item(const struct packet *packet);

/* A digest as a field, which borrows from it, and back. NULL is one that was not observed. */
struct str digest_to_field(const struct digest *digest);
struct digest digest_from_field(enum profile profile, struct str field);
