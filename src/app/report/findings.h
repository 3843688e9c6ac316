/* findings.h: a proposal's findings. */
#pragma once

#include "app/report/screen.h"
#include "app/review/proposal.h"

/* Those that are open: the new ones, or if nothing differs, those that still hold an item back.
 * With `notes`, also those that block nothing. */
void findings_show(struct screen *screen, const struct proposal *proposal, bool notes);

/* All that are open. */
void findings_write(struct json_writer *w, const char *key, const struct proposal *proposal);
