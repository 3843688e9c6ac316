/* hints.h: what the monitor asks of the worker that searches a script's output. */
#pragma once

#include "core/message/msg.h"

/* The worker's setup: the ends of what the script wrote. */
struct script_output {
    struct str complaints; /* its stderr, or else the stdout of a script that failed */
    struct str all;
};

enum complaint {
    COMPLAINS_OF_WRITE,
    COMPLAINS_OF_READ,
    COMPLAINS_OF_NETWORK,
    COMPLAINS_OF_FORK,
    COMPLAINS_OF_REPOSITORY,
    COMPLAINS_OF_IDENTITY, /* git's */
    COMPLAINTS
};

/* The worker sends this first, unasked. */
struct script_clues {
    bool has[COMPLAINTS];
    char python_module[65], node_packages[2][65]; /* that the script lacks; or empty */
};

/* Answered with mention. */
struct mention_query {
    const char *text;
    bool is_path; /* look for a whole path in all of the output, not for text in the complaints */
};

struct mention {
    bool found;
};

extern const struct shape script_output_shape, script_clues_shape, mention_query_shape,
    mention_shape;
