/* lint.h: the linter's findings, for a person and for programs. */
#pragma once

#include "app/report/sarif.h"
#include "app/report/screen.h"
#include "core/finding/finding.h"

/* One file, pin or skill. Each finding has a line, and a field that counts from the root. */
struct linted {
    const char *path;
    bool is_folder; /* then fields are files in it */
    lint_findings findings;
};

size_t linted_quarantines(const struct linted *subject);

void lint_report_show(struct screen *screen, const struct linted *subject);
void lint_report_write(struct json_writer *w, const struct linted *subject);

/* `path` is the subject's, made absolute. */
void lint_report_sarif(struct arena *arena, sarif_results *results, const char *path,
                       const struct linted *subject);
