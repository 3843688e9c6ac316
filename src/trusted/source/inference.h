/* inference.h: what the parts of infer.h share. */
#pragma once

#include "trusted/source/infer.h"

struct inference {
    struct arena *arena;
    const struct subject *subject;
    struct inferring how;
    struct pin *pin;
    const char *script, *folder;
    const char *top; /* of the first script's project, beyond which nothing is followed */
    struct str text; /* empty for a binary */
};

/* What a script loads, and what that loads in turn. */
struct imports {
    struct strv paths;
    bool packages; /* from node_modules */
    bool above;    /* from outside the script's folder */
    bool dotenv;   /* its variables, from a file */
};

/* pinnable.c: whether the command gets its code from where we cannot see. */
bool has_unseen_code(const struct pin *pin);

/* imports.c */
struct imports imports_find(const struct inference *first, bool is_node);

/* Makes it the script in hand. */
void inference_open(struct inference *n, const char *script);

/* Not a folder that others share, and none with the subject's data in it. */
bool inference_may_pin(const struct inference *n, const char *path);
