/* record.h: an evidence record, or what is claimed of a call, on one line. */
#pragma once

#include "app/report/screen.h"
#include "trusted/evidence/claims.h"

bool record_is_refusal(const struct json *record);
void record_show(struct screen *screen, const struct json *record);
void record_show_claim(struct screen *screen, const struct claim *claim);
