/* lint.h: the linter's findings, for a person and for programs. */
#pragma once

#include "app/check/inspect.h"
#include "app/report/sarif.h"
#include "app/report/screen.h"

size_t lint_report_quarantines(const struct inspection *subject);

void lint_report_show(struct screen *screen, const struct inspection *subject);
void lint_report_write(struct json_writer *w, const struct inspection *subject);

/* `path` is the subject's, made absolute. */
void lint_report_sarif(struct arena *arena, sarif_results *results, const char *path,
                       const struct inspection *subject);
