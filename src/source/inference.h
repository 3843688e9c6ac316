/* inference.h: what the parts of infer.h share. */
#pragma once

#include "source/infer.h"

struct inference {
    struct arena *arena;
    const struct subject *subject;
    struct inferring how;
    struct pin *pin;
    const char *script, *folder;
    struct str text; /* empty for a binary */
};

/* What a script loads, and what that loads in turn. */
struct imports {
    struct strv paths;
    bool packages; /* from node_modules */
    bool above;    /* from outside the script's folder */
    bool dotenv;   /* its variables, from a file */
};

/* imports.c */
struct imports imports_survey(const struct inference *first, bool is_node);

/* Makes it the script in hand. */
void inference_open(struct inference *n, const char *script);

/* Not a folder that others share, and none with the subject's data in it. */
bool inference_may_pin(const struct inference *n, const char *path);

bool is_source_file(const char *name);
