/* findings.h: what stands between a proposal and an approval: directives in its words, and code
 * that does more than a skill declares. */
#pragma once

#include "app/review/proposal.h"

/* Lints what is new in the proposal, and what is in quarantine. What was accepted and has not
 * changed is not linted again, or a better linter or a new neighbour would be a false alarm. */
MUST_USE int findings_lint(struct arena *arena, const struct limits *limits,
                           const struct lint_allowlist *allowed, struct proposal *proposal,
                           struct error *err);

/* Applies the pin's waivers and settings: marks each finding, and puts items into quarantine or
 * takes them out. */
void findings_apply_settings(struct proposal *proposal);

/* The first finding that is open and more than a note, or NULL. `only_new` passes over a finding
 * that an earlier approval has already left in quarantine. */
const struct finding *findings_first_open(const struct proposal *proposal, bool only_new);
