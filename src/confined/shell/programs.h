/* programs.h: what well-known programs do with their words. Nothing here looks at a file.
 *
 * Every list in a row has spaces between its words, and may be NULL. `options` is in the notation
 * of struct argument_reader, and the other lists of options pick from it or name plain flags. */
#pragma once

#include "confined/shell/words.h"
#include "core/finding/skill_file.h"

/* A program that runs the rest of its words as a command. */
struct wrapper {
    const char *names, *options;
    const char *verbs;  /* it wraps only with one of these as its first operand */
    size_t operands;    /* of its own, before the command */
    const char *folder; /* options whose value is the folder to run in */
    const char *code;   /* options whose value is shell code to run instead */
    const char *inert;  /* options with which nothing is run */
};

struct interpreter {
    const char *names, *options;
    enum code_syntax language;
    const char *code;   /* options or verbs whose value, or else the first operand, is the code */
    const char *checks; /* words with which the code is only checked */
};

enum written_operands { WRITES_NONE, WRITES_ALL, WRITES_LAST };

/* Several rows may name one program. */
struct known_program {
    const char *names, *options;

    /* What the scan reports. A subcommand is the first operand, or the first two joined by a +. */
    unsigned capabilities; /* CAPABILITY_BITs */
    bool is_incidental;    /* its work is not files as such */
    const char *only;      /* the subcommands that have the capabilities; NULL for all */
    const char *except;    /* those that do not */

    /* A filter has its capabilities only if it is given a file to read instead of stdin. */
    const char *script;  /* options that stand in for the operand that is a script */
    const char *reading; /* options with which there is a file in any case */
    bool is_filter;
    bool has_script; /* the first operand is a pattern or a script, and no file */

    /* What the hook is told. */
    bool options_first; /* the first operand ends the options */
    bool removes;       /* the operands that it does not write */
    enum written_operands writes;
    const char *into;     /* options whose value is written */
    const char *in_place; /* options with which it writes all operands */
};

/* Each ends with a row that has no names. */
extern const struct wrapper wrappers[];
extern const struct interpreter interpreters[];
extern const struct known_program programs[];

/* Without its folder, its ending or its version: /usr/bin/python3.12 is python. */
struct str program_name(struct str path);

/* NULL if no row has the name. */
const struct wrapper *wrapper_find(struct str name);
const struct interpreter *interpreter_find(struct str name);

/* One start of a program. */
struct program_call {
    word_list words; /* never empty */
    struct str name;
    const char *cwd;
    const char *python_path; /* or NULL */
    bool gets_more_words;    /* from xargs */
};

typedef VEC(struct program_call) call_list;

/* Lists the call that `first.words` make, and after it each call that a wrapper, `python -m` or
 * `find -exec` makes in turn. False if there are too many to list. */
MUST_USE bool calls_list(struct arena *arena, struct program_call first, call_list *out);

/* The shell code that `eval` or `trap` is given. `ptr` is NULL for any other call. */
struct str call_evaluates(struct arena *arena, const struct program_call *call);

/* Where an interpreter's words tell it to find its code. */
struct interpreted {
    enum { FROM_STDIN, FROM_FILE, FROM_WORD, FROM_MODULE } from;
    struct str what; /* the file, the code or the module */
    word_list arguments;
    bool only_checks;
};

struct interpreted interpreter_read(const struct interpreter *interpreter, word_list words);
