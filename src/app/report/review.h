/* review.h: a review, as a person reads and answers it, and as JSON. */
#pragma once

#include "app/report/pin.h"
#include "app/review/review.h"

/* Shows and asks on the request's stream, or with JSON on stderr. */
extern const struct reviewer terminal_reviewer;

/* How a review has ended, in the request's format. */
void review_print(const struct review *review);

/* What widens, and then every change, field by field. */
void review_show(struct screen *screen, const struct proposal *proposal);

/* A line for each change, widenings first. */
void review_show_briefly(struct screen *screen, const struct proposal *proposal);

void review_write(struct json_writer *w, const struct review *review);
