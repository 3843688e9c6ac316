/* update.h: what `outdated` reports, and `diff --update` and `approve --update` with no name. */
#pragma once

#include "app/review/update.h"

/* Each prints the failures on stderr and the rest in the request's format, and returns the exit
 * status: a finding if anything is outdated or differs, and else no verdict if anything failed. */
enum status outdated_print(const struct updates *updates);
enum status updates_print(const struct updates *updates);

/* Shows the previews, under one table, and asks once. The user may leave some out. */
bool updates_confirm(struct updates *updates);
