/* log.h: what the `log` commands share. */
#pragma once

#include <stdio.h>

#include "app/cli/cli.h"
#include "base/units.h"
#include "trusted/evidence/audit.h"

struct log_filter {
    struct strv subjects;
    struct timestamp since, until; /* "" if not given */
};

/* Leaves `out` alone if the flag was not given. */
MUST_USE int log_flag_time(const struct invocation *in, enum flag flag, struct timestamp *out,
                           struct error *err);

/* From the operands, --subject, --since and --until. */
MUST_USE int log_filter_read(const struct invocation *in, struct log_filter *out,
                             struct error *err);
bool log_filter_passes(const struct log_filter *filter, const struct json *record);

void log_print_problems(const struct audit *audit, FILE *stream);
void log_put_problems(struct json_writer *w, const struct audit *audit);

static inline const char *log_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}
