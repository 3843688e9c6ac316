/* roster.h: a roster's two tables and two questions, at a terminal. */
#pragma once

#include "app/review/roster.h"

enum roster_stage { STAGE_PLAN, STAGE_RESULTS };

/* The table of the rows that have a number. Unless the user `can_open` them, it also prints the
 * last words of each program that failed. */
void roster_show(const struct roster *roster, enum roster_stage stage, bool can_open);

/* Asks until the answer is a yes or a no. Meanwhile the user may open rows, and move them between
 * ROW_WAITING and ROW_LEFT_OUT. */
bool roster_ask(struct roster *roster, enum roster_stage stage);

/* Says whose findings the next questions are about. */
void roster_show_heading(const struct roster_row *row);

/* Says that another command holds the lock. */
void roster_show_wait(void);
