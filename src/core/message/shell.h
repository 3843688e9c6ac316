/* shell.h: what the hook asks of pinlatch-shell. The worker answers one shell_request with
 * shell_effects. */
#pragma once

#include "core/message/msg.h"

/* Stands for a part of a string that only running the code would tell. It is a plain word in each
 * language that we read. */
#define UNKNOWN_WORD "_computed_"

/* The worker gives up once its own lists take this much. */
#define SHELL_MEMORY_MAX (256 * MIB)

struct shell_variable {
    struct str name;
    const char *value;
};

struct shell_request {
    struct str command;
    const char *cwd;
    const char *project; /* the top of the checkout */
    VEC(struct shell_variable) variables;
};

struct shell_word {
    struct str text;    /* expanded, without quotes, and terminated */
    struct str written; /* as typed; empty for the later words of one expansion */
};

typedef VEC(struct shell_word) word_list;

enum effect_kind {
    EFFECT_RUN,    /* a file is run, by itself or by an interpreter */
    EFFECT_WRITE,  /* a file or a folder is made or changed */
    EFFECT_COPY,   /* the same, as the copy of another */
    EFFECT_REMOVE, /* a file is taken away, or a folder with all that it holds */
    EFFECT_READ,   /* a file that may be Markdown is printed */
    EFFECT_DECIDE, /* a command of ours that only the user may give */
    EFFECT_ENABLE, /* a client is told to turn a plugin on */
};

struct shell_effect {
    enum effect_kind kind;
    /* An absolute path, which may be a pattern. For the last two kinds it is our command's name, or
     * "", and the plugin's name. */
    const char *what;
    const char *cwd; /* only a run has this and `arguments` */
    word_list arguments;
};

struct shell_effects {
    VEC(struct shell_effect) list;
};

extern const struct shape shell_request_shape, shell_effects_shape;
