/* value_rule.h: the text of an --arg rule, TOOL.PATH=KIND:VALUE. The gate applies it. */
#pragma once

#include "base/error.h"
#include "base/str.h"

enum value_kind { VALUE_HOST, VALUE_FOLDER, VALUE_ONE_OF, VALUE_PATTERN };

/* It borrows from the text. */
struct value_rule {
    struct str target; /* TOOL.PATH. A tool's name may hold dots, so only a catalog can split it. */
    enum value_kind kind;
    struct str value;
};

MUST_USE int value_rule_parse(const char *text, struct value_rule *out, struct error *err);

/* The one spelling of `rule`. */
const char *value_rule_text(struct arena *arena, const struct value_rule *rule);

/* Whether the rule is about `tool`, and if so the path within its arguments. */
bool value_rule_path(const struct value_rule *rule, struct str tool, struct str *path);

/* Whether all of `text` matches. Too much work is no match. */
bool value_pattern_matches(struct str pattern, struct str text);
