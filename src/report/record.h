/* record.h: an evidence record on one line. */
#pragma once

#include "report/screen.h"
#include "json/json.h"

bool record_is_refusal(const struct json *record);
void record_show(struct screen *screen, const struct json *record);
