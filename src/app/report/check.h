/* check.h: what `check` and `install` report. */
#pragma once

#include "app/check/static.h"
#include "app/report/sarif.h"
#include "app/review/install.h"

/* The report of a command that goes through many subjects, and goes on after a failure. Text and
 * errors are printed as they come, and JSON or SARIF at the end. */
struct batch_report {
    struct arena *arena;
    enum format format;
    struct json_writer json;
    sarif_results sarif;
    bool any_finding, any_error;
};

struct batch_report batch_begin(struct arena *arena, enum format format);

void batch_add_checked(struct batch_report *report, const struct review *review);
void batch_add_unchecked(struct batch_report *report, const struct subject *subject,
                         const struct error *failure);

/* `failure` is NULL if there was none. */
void batch_add_installation(struct batch_report *report, const struct review *review,
                            const struct installation *installation, const struct error *failure);

/* SARIF's paths are relative to `root`. */
enum status batch_end(struct batch_report *report, const char *root);

/* As text, paths are relative to `cwd`. */
void static_print(struct arena *arena, const struct static_result *result, enum format format,
                  const char *cwd);
