/* table.h: rows and columns that fit the terminal, and at most 100 columns.
 *
 * The table escapes every cell. A cell that is too long runs on below itself, and at a terminal is
 * cut with a mark once its row has no more lines. In a file or a pipe nothing is cut. */
#pragma once

#include "app/report/screen.h"

#define TABLE_WIDTH 100
#define TABLE_COLUMNS_MAX 8
#define TABLE_UNCUT SIZE_MAX /* as a row's number of lines */

struct table_cell {
    enum style style;
    struct strv parts;
};

struct table_row {
    size_t lines;
    VEC(struct table_cell) cells;
};

/* Start one with table_begin(). */
struct table {
    struct arena *arena;
    VEC(struct table_row) rows; /* the first has the titles */
};

/* `titles` ends with NULL. */
struct table table_begin(struct arena *arena, const char *const *titles);

/* Starts a row of at most `lines` lines. If it gets fewer cells than there are titles, its last
 * cell takes the rest of the width. */
void table_row(struct table *table, size_t lines);

/* Adds the row's next cell. The table borrows the text, which may be NULL. */
void table_cell(struct table *table, enum style style, const char *text);

/* The same for a list. Parts that do not fit are counted, as in "a, b, +3 more". */
void table_list(struct table *table, enum style style, struct strv parts);

/* A row with one cell, which starts under the second column. */
void table_note(struct table *table, enum style style, size_t lines, const char *text);

void table_show(const struct table *table, struct screen *screen);
