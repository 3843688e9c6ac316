/* review.h: a proposal, as a person reads it and as JSON. */
#pragma once

#include "app/report/screen.h"
#include "app/review/review.h"

/* Shows and asks on the request's stream, or with JSON on stderr. */
extern const struct reviewer terminal_reviewer;

/* How a review has ended, in the request's format. */
void review_print(const struct review *review);

/* What widens, and then every change, field by field. */
void review_show(struct screen *screen, const struct proposal *proposal);

/* A line for each change, widenings first. */
void review_show_briefly(struct screen *screen, const struct proposal *proposal);

/* The whole of one change, or of one definition, as review_show() has it. */
void review_show_change(struct screen *screen, const struct change *change);

/* How a pin is started and what it may reach. */
void review_show_launch(struct screen *screen, const struct pin *pin);

/* A label of ours and, escaped, a value. */
void review_show_row(struct screen *screen, enum style style, const char *label, const char *value);

/* "14 tools, 2 prompts". */
const char *review_counts(struct arena *arena, const struct pin *pin);

/* "new argument limit" and the like, for a change on one line. Not escaped. */
const char *review_summary(struct arena *arena, const struct change *change);

void review_write(struct json_writer *w, const struct review *review);
