/* review.h: a pin, its changes and its review, as a person reads and answers them, and as JSON. */
#pragma once

#include "app/report/screen.h"
#include "app/review/proposal.h"
#include "app/review/review.h"

/* pin.c */

/* "14 tools, 2 prompts". */
const char *pin_counts(struct arena *arena, const struct pin *pin);

/* Rows for how a subject is started, or what a skill's code does, and for what it may reach. With a
 * `subject`, sensitive grants are marked. */
void pin_show_launch(struct screen *screen, const struct subject *subject, const struct pin *pin);

bool grant_is_sensitive(struct arena *arena, const struct subject *subject,
                        const struct grant *grant);

/* A line on what a grant allows or why it is sensitive, unless its text says it all. */
void grant_show_meaning(struct screen *screen, const struct subject *subject,
                        const struct grant *grant);

/* A skill's files, and the whole of its instructions, if they are in the store. */
void pin_show_skill(struct screen *screen, const struct places *places, const struct pin *pin);

/* Which of a server's tools will refuse every argument, and what to do; or NULL. Not escaped. */
const char *blank_schema_caution(struct arena *arena, const struct pin *pin);

/* For seconds since 1970, as in "2026-01-31 17:00 UTC". */
const char *date_text(struct arena *arena, int64_t seconds);

/* change.c */

/* "  + TEXT", with the mark and the colour of the change's action. It does not end the line. */
void change_show_title(struct screen *screen, const struct change *change, const char *text);

/* The whole of one change, field by field or line by line. */
void change_show(struct screen *screen, const struct change *change);

/* A changed file on one line, with how many lines it gains and loses. */
void change_show_size(struct screen *screen, const struct change *change);

/* `proposed` is false for an item that was seen and is no part of the approval. */
void change_write(struct json_writer *w, const struct change *change, bool proposed);

/* reviewer.c: it shows things on the request's stream, or on stderr if that stream is not for text.
 */
extern const struct reviewer terminal_reviewer;

/* review.c and review_json.c */

/* How a review has ended, in the request's format. */
void review_print(const struct review *review);

/* If the review id alone would not approve it, shows a command that would, with `flags` added, or
 * why none would, and returns true. */
bool review_show_obstacle(struct screen *screen, const struct review *review, const char *flags);

/* The verdict, what widens, the words field by field, and then the packages and files. */
void review_show(struct screen *screen, const struct proposal *proposal);

/* The same, less the headline and the verdict. */
void review_show_details(struct screen *screen, const struct proposal *proposal);

/* The verdict, and a line for each change, widenings first. */
void review_show_briefly(struct screen *screen, const struct proposal *proposal);

/* The code that is new, before it is started and so before its words are known. */
void review_show_new_code(struct screen *screen, const struct review *review);

/* What follows the name in a review's first line, such as "3 changes". */
const char *review_headline(struct arena *arena, const struct proposal *proposal);

void review_write(struct json_writer *w, const struct review *review);
