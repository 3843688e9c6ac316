/* chain.h: an append-only file of JSON lines, each of which names the hash of the one before.
 *
 * A line ends with ,"prev":"HEX","hash":"HEX"} where the hash is the SHA-256 of all of the line's
 * bytes before ,"hash". The first line's `prev` is all zeros. */
#pragma once

#include <sys/types.h>

#include "base/json/json.h"
#include "base/sha256.h"

struct chain {
    int fd;
    off_t size;       /* of the whole lines on disk */
    struct hash head; /* of the last line on disk */
    struct hash next; /* of the last line that is pending */
    struct arena arena;
    struct buf pending;
};

/* Takes over `fd`, and finds the end. Half a line, which only a crash leaves, is taken back. */
MUST_USE int chain_open(struct chain *chain, int fd, const char *path, struct error *err);
void chain_close(struct chain *chain);

/* A writer with an object open in it. chain_end() closes the object, and adds it to what is
 * pending. */
struct json_writer chain_begin(struct chain *chain);
void chain_end(struct chain *chain, struct json_writer *w);

/* Writes all that is pending, or none of it. Returns -1 with errno set. */
MUST_USE int chain_flush(struct chain *chain);

/* The head of a chain with no lines. */
struct hash chain_origin(void);

/* Says what is wrong with `line` as the one after `head`, or NULL. Either way `head` moves on to
 * the hash that the line states, so that one fault is not reported on every later line. */
const char *chain_follow(struct hash *head, struct str line);
