/* rules.h: the rules, and what is said of a finding. */
#pragma once

#include "confined/lint/lint.h"

enum rule_id {
    RULE_FOREIGN_LITERAL,
    RULE_ROUTING,
    RULE_FOLLOW_UP,
    RULE_AMBIENT_DATA,
    RULE_SECRET_ACCESS,
    RULE_CONCEALMENT,
    RULE_SHADOWING,
    RULE_HIDDEN_TEXT,
    RULE_NAME_COLLISION,
    RULE_COUNT
};

/* A sentence with a word of the class `name` is quarantined; of `note_class`, noted. */
struct rule {
    const char *name, *note_class;
    const char *summary;
    const char *why, *why_noted, *why_in_skill;
    const char *remedy;
};

extern const struct rule lint_rules[RULE_COUNT];
