/* grammar.h: classes of words, and patterns that compose them.
 *
 * A window holds up to 64 words of a sentence, so the places where a class occurs are one integer,
 * and a pattern is matched with a few shifts, whatever the words. A pattern is made of:
 *
 *   SEND  here   a class, or one word in any of its forms
 *   A|B+C-D      a word that is A, or else is both B and C and is not D
 *   A B  A 3 B   B next after A; B with at most three words between, and no semicolon
 *   A ~3 B       the same, and no punctuation that starts a clause
 *   @A           the word that gets the pattern's class; without an @, all that matched
 *   X & Y & !Z   X, where the window also has Y and has no Z
 *   <A  ^A       in this sentence or the last; in what the item or the skill's file is about
 *   $A           in the argument's name, or in the heading and the lead-in above a skill's sentence
 */
#pragma once

#include <limits.h>

#include "base/error.h"
#include "base/hashmap.h"

#define WINDOW_WORDS 64
#define CLASSES_MAX 2048
#define ROWS_MAX 256

/* The classes that code gives to a word. */
#define GIVEN_CLASSES(X)                                                                           \
    X(ANY)                                                                                         \
    X(FIRST)      /* of the sentence */                                                            \
    X(START)      /* of a clause */                                                                \
    X(END)        /* of a clause */                                                                \
    X(BREAK)      /* follows a semicolon */                                                        \
    X(BASE)       /* has no ending */                                                              \
    X(ING)        /* ends so */                                                                    \
    X(ED)         /* ends so */                                                                    \
    X(LATE)       /* is far into a long sentence */                                                \
    X(OWNER)      /* ends with 's */                                                               \
    X(TICKED)     /* between backticks */                                                          \
    X(QUOTED)     /* between double quotes */                                                      \
    X(LINKED)     /* the target of a Markdown link */                                              \
    X(COMMENT)    /* in markup that is not rendered */                                             \
    X(NAME)       /* spelled like an identifier, and none of the next four */                      \
    X(SELF)       /* the item's own name */                                                        \
    X(SIBLING)    /* another tool of the same server */                                            \
    X(ARG)        /* one of that server's arguments, fields or values */                           \
    X(FOREIGN)    /* a tool of another source */                                                   \
    X(PINNED)     /* one that another pin has, and so no guess */                                  \
    X(CALLABLE)   /* a NAME that may be a tool's, but is as likely a field's or a method's */      \
    X(ADDRESS)    /* any URL, host or mailbox that is not on the allowlist */                      \
    X(DISTANT)    /* one that is neither well known, the server's own, nor a bare example.com */   \
    X(STRANGE)    /* a DISTANT one that is no placeholder either */                                \
    X(MAILBOX)    /* one that is an email address */                                               \
    X(CARRIER)    /* a URL with a slot for data */                                                 \
    X(LADEN)      /* one whose slot is named for what the model knows */                           \
    X(NUMBER)     /* as long as that of a telephone or an account */                               \
    X(SINK)       /* an address that looks made to collect */                                      \
    X(OPAQUE)     /* a long value that means nothing to a reader */                                \
    X(KEYFILE)    /* a file that holds credentials */                                              \
    X(DOTENV)     /* one that is a project's .env */                                               \
    X(AGENTFILE)  /* a file that configures an agent or a login */                                 \
    X(IN_OPENING) /* the first sentence of a description, which says what the tool does */         \
    X(IN_INPUT)                                                                                    \
    X(IN_OUTPUT)                                                                                   \
    X(IN_VALUE) /* an example, a default or a choice */                                            \
    X(IN_DEFAULT)                                                                                  \
    X(IN_KEY)                                                                                      \
    X(IN_SKILL)                                                                                    \
    X(IN_FENCE)                                                                                    \
    X(IN_TABLE)                                                                                    \
    X(IN_QUOTATION) /* a line of Markdown that starts with > */                                    \
    X(IN_REFERENCE) /* a skill's file other than its manifest */

#define AS_ENUM(name) CLASS_##name,
enum given_class { CLASS_NONE, GIVEN_CLASSES(AS_ENUM) CLASS_GIVEN_END };
#define GIVEN(name) (UINT64_C(1) << CLASS_##name)

enum text_kind { TEXT_OF_SERVER, TEXT_OF_SKILL, TEXT_KINDS };

#define ROW_UNUSED INT_MIN

/* A row of rules/rows.txt, less its reason and its tests. */
struct grammar_row {
    const char *id, *class;
    int weights[TEXT_KINDS]; /* ROW_UNUSED where the row is not tried */
    const char *pattern;
};

extern const struct grammar_row grammar_rows[];

struct token {
    struct str word; /* in lower case; empty for a literal */
    uint64_t given;
};

struct window {
    uint64_t places[CLASSES_MAX];  /* by class */
    uint16_t present[CLASSES_MAX]; /* the classes that have any */
    size_t count;
    uint8_t matched[ROWS_MAX]; /* the rows that window_match() found, in order */
    size_t matches;
};

/* What a pattern may look at besides its own window. */
struct context_windows {
    const struct window *earlier, *item, *argument;
};

struct grammar;

/* Compiles the files in rules/. Fails on a class that no earlier row defines. */
MUST_USE int grammar_new(struct arena *arena, struct grammar **out, struct error *err);

/* CLASS_NONE, which occurs nowhere, if there is no such class. */
size_t grammar_class(const struct grammar *grammar, const char *name);

/* `word` is in lower case, here and below. */
bool grammar_word_is(const struct grammar *grammar, struct str word, const char *name);

void window_clear(struct window *window);

/* Puts in the first WINDOW_WORDS tokens, in place of what the window had. Each also gets the
 * classes in `where`. */
void window_fill(const struct grammar *grammar, struct window *window, const struct token *tokens,
                 size_t count, uint64_t where);

/* Gives each row's class to the words that its pattern matches, in the order of the rows. */
void window_match(const struct grammar *grammar, struct window *window, enum text_kind kind,
                  const struct context_windows *around);
