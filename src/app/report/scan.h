/* scan.h: a skill's scan result as `pinlatch scan` reports it. `path` is the skill's folder. */
#pragma once

#include "app/report/sarif.h"
#include "app/report/screen.h"
#include "core/pin/scan_result.h"

void scan_report_show(struct screen *screen, const char *path, const struct scan_result *scan);
void scan_report_write(struct json_writer *w, const char *path, const struct scan_result *scan);
void scan_report_sarif(struct arena *arena, sarif_results *results, const char *path,
                       const struct scan_result *scan);
