/* lines.h: one message a line, in and out, within a limit. */
#pragma once

#include "base/sha256.h"
#include "core/mcp/message.h"

/* A hash that has taken in `len` bytes of an inbox's data, from the offset `start`. */
struct begun_hash {
    size_t start, len;
    struct sha256 sha;
};

/* Start one as { .fd = fd }. It must not move. */
struct inbox {
    int fd;
    bool ended;
    struct arena arena;
    struct buf data;
    size_t start, scanned;
    bool has_return;      /* among the bytes between those two */
    size_t skipped;       /* bytes of an oversized line that have been thrown away */
    struct sniff sniffed; /* what could be told of that line */
    struct begun_hash begun;
};

enum line_status {
    LINE_NONE,
    LINE_READY,
    LINE_OVERSIZED, /* the line has gone by; see `sniffed` */
    LINE_ENDLESS,   /* four times the limit, and still no end: give up on the peer */
};

/* Reads once, so call it when poll() says to. */
void inbox_fill(struct inbox *in);

/* The line is valid until the next call on `in`. Blank lines are skipped. */
enum line_status inbox_next(struct inbox *in, size_t limit, struct str *line);

/* For after LINE_NONE, when the unfinished line may be a large result. Hashes what has come of that
 * result while the server is still writing the rest. */
void inbox_hash_ahead(struct inbox *in);

/* The same as sha256_of(), but quicker if `bytes` are what inbox_hash_ahead() began on. `in` may be
 * NULL. */
struct hash inbox_hash(const struct inbox *in, struct str bytes);

#define BACKLOG_MAX (4 * MIB) /* with more than this waiting, we stop reading whoever causes it */

/* Start one as { .fd = fd }, with a descriptor that does not block. It must not move. */
struct outbox {
    int fd;
    bool broken; /* the reader has gone, and all is thrown away */
    struct arena arena;
    struct buf data;
    size_t sent;
    struct inbox *source; /* for outbox_pass(); may be NULL */
};

void outbox_add(struct outbox *out, struct str line);
void outbox_add_bytes(struct outbox *out, struct str bytes); /* with no newline */

/* As outbox_add(), but a large line that `out->source` has just given is moved, and not copied. So
 * the caller must have done with the line, and with all that was read from it. */
void outbox_pass(struct outbox *out, struct str line);

size_t outbox_waiting(const struct outbox *out);

/* Writes what the descriptor will take now. */
void outbox_flush(struct outbox *out);
