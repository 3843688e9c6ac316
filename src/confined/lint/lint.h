/* lint/ owns one question: does a documentation field act like an instruction? It goes by shape,
 * not intent. It does no I/O, and its time is linear in the text. pinlatch runs it only in the lint
 * worker, and libpinlatch in its caller's process.
 *
 * prose.h cuts text into sentences and removes their disguises, tokens.h cuts a sentence into
 * words, grammar.h matches the rows in rules/ against those words, cues.h weighs the wording, and
 * weigh.h gives the verdict. */
#pragma once

#include "core/finding/finding.h"

/* Does once what does not depend on the text. The linter lives in `arena`, and borrows from
 * `context`. Fails on a shape that is no pattern. */
struct linter;
MUST_USE int linter_new(struct arena *arena, const struct lint_context *context,
                        struct linter **out, struct error *err);

/* Whether the row of rules/rows.txt with this index has matched since the linter was made. Findings
 * name only the rows that have a weight, so the other rows are tested by this. */
bool linter_has_matched(const struct linter *linter, size_t row);

/* Both add to `out` at most two findings for a sentence: one on what it says, and one on how it is
 * hidden. */
void lint_item(struct arena *arena, struct linter *linter, const struct item *item,
               lint_findings *out);
void lint_skill_file(struct arena *arena, struct linter *linter, const char *path, struct str text,
                     lint_findings *out);

/* Lints the definitions in a JSON file: one tool, an array, a listing, a capture or a pin. The file
 * gives the subject's name and catalog, and `around` the rest of the context. A finding has its
 * line in the file, and a pointer from the root. An error gives the line and column. */
MUST_USE int lint_manifest(struct arena *arena, const struct lint_context *around, struct str text,
                           lint_findings *out, struct error *err);
