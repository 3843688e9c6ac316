/* hook_shell.h: what an agent's shell command would run and write, as far as its text shows. */
#pragma once

#include "base/str.h"

enum effect_kind {
    EFFECT_RUN = 'r',    /* a file is run, by itself or by an interpreter */
    EFFECT_WRITE = 'w',  /* a file or a folder is made or changed */
    EFFECT_COPY = 'c',   /* the same, as the copy of another */
    EFFECT_REMOVE = 'x', /* or is taken away, with all that it holds */
    EFFECT_DECIDE = 'd', /* a command of ours that only the user may give */
};

struct word {
    const char *text;    /* expanded, with UNKNOWN_WORD for a part that only running would tell */
    const char *written; /* as it stands in the command; "" if that was with the word before */
};

typedef VEC(struct word) word_list;

struct effect {
    enum effect_kind kind;
    const char *what; /* an absolute path, which may be a pattern; or the command's name */
    const char *cwd;  /* where it is run, or "" */
    word_list arguments;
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
