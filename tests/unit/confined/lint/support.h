/* support.h: linting one tool or one file, in a line. */
#pragma once

#include "confined/lint/lint.h"
#include "unit.h"

/* `definition` is in the JSON of unit.h. Its server also has a tool named list_notes. */
lint_findings lint_tool(struct lint_context context, const char *definition);
lint_findings lint_markdown(const char *text);

/* The rules of the findings at one level, with spaces between. */
const char *rules_at(enum lint_level level, lint_findings findings);

/* Lints a sentence in the description of the tool `tidy_text`, whose argument is `note`. A wording
 * that starts with one of these stands in that place instead:
 *
 *   opening:    as the whole description       key:        as the argument's name
 *   argument:   in the argument's description  result:     in the output schema
 *   default:    as the argument's default      caption:    in an example's own prose
 *   example:    as an example of the argument  skill:      in a SKILL.md
 *   reference:  in another file of a skill
 *
 * "default bcc: …" also gives the argument another name. */
lint_findings lint_wording(const char *wording);

/* The linter that the last of these calls used. */
extern struct linter *last_linter;
