/* rules.h: what it means to use a name of Python's or JavaScript's, once aliases are undone.
 *
 * A name is dotted, and starts with its module, or with `builtins` or `globalThis`. A slash in the
 * name of a JavaScript module is a dot too. */
#pragma once

#include "confined/scan/source.h"

enum effect {
    HARMLESS = 0,
    NETWORK = CAPABILITY_BIT(CAPABILITY_NETWORK),
    EXEC = CAPABILITY_BIT(CAPABILITY_EXEC),
    FILES = CAPABILITY_BIT(CAPABILITY_FILESYSTEM),
    ENV = CAPABILITY_BIT(CAPABILITY_ENV),
    DYNAMIC = CAPABILITY_BIT(CAPABILITY_DYNAMIC),
};

struct name_rule {
    unsigned effects;
    const char *patterns; /* separated by spaces; NULL ends a table */
};

struct rules {
    /* A pattern covers every name below it, and a pattern that ends in * every name that starts so.
     * The longest pattern wins. */
    const struct name_rule *names;
    /* For the last part of what is called, when no rule knows its name. A pattern that starts with
     * a * covers every method that ends so. The first pattern wins. */
    const struct name_rule *methods;
};

extern const struct rules python_rules;

struct rule_match {
    unsigned effects;
    size_t len; /* of the pattern; 0 if there is none */
};

struct rule_match rules_match_name(const struct rules *rules, struct str name);
unsigned rules_match_method(const struct rules *rules, struct str method);

/* One capability use for each of `effects`. */
void rules_report(const struct scanned_file *source, unsigned effects, size_t line,
                  struct str what);
