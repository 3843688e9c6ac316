/* terminal.h: colour, the pager, progress, questions and the browser. */
#pragma once

#include <stdio.h>

#include "app/report/screen.h"
#include "base/json/json.h"

/* Coloured and wrapped if `stream` is a terminal. NO_COLOR is honoured. */
struct screen terminal_screen(struct arena *arena, FILE *stream);

/* Prints and empties the screen. */
void terminal_print(struct screen *screen, FILE *stream);

/* The same, through the user's pager if it would not fit. */
void terminal_page(struct screen *screen, FILE *stream);

/* One line on stderr that rewrites itself, if that is a terminal. NULL clears it. */
void terminal_progress(const char *text);

bool terminal_is_there(void);

/* Asks on stderr and reads stdin. Anything but a yes is a no. */
bool terminal_confirm(const char *question);

/* The first letter of the answer, in lower case, if it is one of `choices`; else 0. An empty answer
 * is a space. */
char terminal_choose(const char *question, const char *choices);

/* The error, and under it what a child said, on stderr. */
void terminal_error(const struct error *err);

/* The document, on stdout. */
void print_json(struct json_writer *w);

/* Starts $BROWSER, or on a desktop xdg-open, and does not wait. False if there is neither. */
bool browser_open(const char *url);
