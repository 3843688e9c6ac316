/* compiled.h: what grammar.c makes of the tables, and window.c matches with. */
#pragma once

#include "confined/lint/grammar.h"

#define TERMS_MAX 8
#define PATTERNS_MAX 512
#define GUARDS 3
#define RECENT_BITS 12
#define RECENT (1 << RECENT_BITS)

struct atom {
    char sign;
    size_t class;
};

struct term {
    VEC(struct atom) atoms;
    size_t gap; /* words that may come before it */
    bool marked, same_clause;
};

struct clause {
    VEC(struct term) terms;
    char scope;
    bool negated, has_mark;
};

struct pattern {
    size_t class;
    VEC(struct clause) clauses;
};

/* A pattern is tried only on a window that could satisfy each of a few of its terms, its guards. */
struct guard_set {
    uint64_t rows[GUARDS][PATTERNS_MAX / 64];
};

struct patterns {
    VEC(struct pattern) rows;
    struct guard_set unguarded;            /* rows that have fewer guards */
    struct guard_set *met_by[CLASSES_MAX]; /* NULL if the class meets none */
};

/* One class of one word. They are chained by index, and 0 ends a chain. */
struct membership {
    size_t class, next;
};

/* A word's own classes and those of its stem. */
struct lookup {
    char word[16]; /* with its length in the last byte */
    uint32_t chains[2];
};

struct grammar {
    struct arena *arena;
    struct hashmap classes, words;
    VEC(struct membership) memberships;
    struct lookup *recent; /* RECENT of them */
};
