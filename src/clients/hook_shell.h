/* hook_shell.h: what an agent's shell command would run and write, as far as its text shows. */
#pragma once

#include "base/str.h"

enum effect_kind {
    EFFECT_RUN = 'r',    /* a file is run, by itself or by an interpreter */
    EFFECT_WRITE = 'w',  /* a file or a folder is made or changed */
    EFFECT_REMOVE = 'x', /* or is taken away, with all that it holds */
    EFFECT_DECIDE = 'd', /* a command of ours that only the user may give */
};

struct effect {
    enum effect_kind kind;
    const char *what;      /* an absolute path, which may be a pattern; or the command's name */
    const char *arguments; /* of what is run, as they were written */
};

typedef VEC(struct effect) effect_list;

struct shell_variable {
    struct str name;
    const char *value;
};

struct shell_start {
    const char *cwd;
    const char *project; /* the top of the checkout */
    VEC(struct shell_variable) variables;
};

/* Returns false if the command is too involved to follow. */
MUST_USE bool shell_follow(struct arena *arena, struct str command, const struct shell_start *start,
                           effect_list *out);
