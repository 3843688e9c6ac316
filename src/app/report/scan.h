/* scan.h: a skill's scan result as `pinlatch scan` reports it. */
#pragma once

#include "app/check/inspect.h"
#include "app/report/sarif.h"
#include "app/report/screen.h"

void scan_report_show(struct screen *screen, const struct inspection *skill);
void scan_report_write(struct json_writer *w, const struct inspection *skill);

/* `path` is the skill's, made absolute. */
void scan_report_sarif(struct arena *arena, sarif_results *results, const char *path,
                       const struct inspection *skill);
