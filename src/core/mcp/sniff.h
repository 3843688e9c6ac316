/* sniff.h: guessing whom to tell about a message that we cannot read.
 *
 * A peer that waits for an answer to it would otherwise wait for ever. The guess only addresses an
 * error; nothing is ever forwarded on the strength of it. */
#pragma once

#include "base/str.h"

#define ID_MAX 256

/* Start one as all zero. It takes the text in pieces, and keeps none of it but the id. */
struct sniff {
    size_t depth;
    bool in_string, escaped, in_value, in_id;
    char key[8];
    size_t key_len;
    char id[ID_MAX];
    size_t id_len;
    bool has_method, has_outcome;
};

void sniff_add(struct sniff *sniff, struct str text);
