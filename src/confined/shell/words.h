/* words.h: from a command's syntax to its words, and from words to options and operands. */
#pragma once

#include "confined/syntax/syntax.h"
#include "core/message/shell.h"

struct word_reader {
    const struct scanned_file *source;

    /* Is offered each node first, and returns true if it has spelled the node. The consumer gives
     * variables their values here, and must bound the work and the `depth`. */
    bool (*expand)(struct word_reader *reader, TSNode node, struct buf *out);
    size_t depth;
    const char *home;    /* what ~ stands for, or NULL to leave it */
    bool splits_program; /* at spaces, even within quotes */
};

/* What a node expands to, with UNKNOWN_WORD for each part that only running would tell. */
void word_spell(struct word_reader *reader, TSNode node, struct buf *out);
struct str word_text(struct word_reader *reader, TSNode node);

/* The operators of ${name:-default} and its like. */
#define DEFAULT_OPERATORS ":- - := ="

/* A redirection's operator, less a descriptor's number. */
struct str redirect_operator(const struct word_reader *reader, TSNode redirect);

struct simple_command {
    word_list words;
    TSNode input_file; /* what follows <, or a null node */
    TSNode input_here; /* a here-document or a here-string, or a null node */
    struct str input;  /* the text of `input_here` */
};

/* `statement` has the parts of the redirected statement that the command ends, if there is one. */
struct simple_command simple_command_read(struct word_reader *reader, node_list parts,
                                          node_list statement);

/* Both clamp to the list. A slice must not be added to. */
word_list words_from(word_list words, size_t start);
struct str word_at(word_list words, size_t index);

void words_append(struct arena *arena, word_list *words, word_list more);
void words_split(struct arena *arena, word_list *words, struct str text, struct str written);
struct str words_join(struct arena *arena, word_list words);

/* Reads arguments as getopt_long() does: -ab is two options, a value may be glued to its option, a
 * long option may be abbreviated, and -- ends the options. Start one as { rest, options }.
 *
 * `options` names those that take a value, with spaces between them; any other is a plain flag.
 *     -e    takes the rest of its word, or else the next word
 *     -i?   takes only the rest of its word
 *     -o+   takes the next word, even from within a cluster; -o++ takes the next two */
struct argument_reader {
    word_list rest;
    const char *options; /* or NULL */

    struct str option; /* the current argument, as -x or --long; empty for an operand */
    struct str value;  /* the option's, or the operand; `ptr` is NULL if there is none */
    word_list from;    /* the words from the current argument's on */

    struct str cluster; /* the letters that are still to come */
    char letter[2];
    bool ended;
};

bool argument_next(struct argument_reader *reader);

/* Whether the current argument is one of `options`, which may be NULL. */
bool option_is(const struct argument_reader *reader, const char *options);
