#include "app/report/table.h"

#include "base/text.h"

#define GAP ((size_t)2)
#define COLUMN_MIN ((size_t)4)

typedef VEC(struct str) line_list;

struct table table_begin(struct arena *arena, const char *const *titles)
{
    struct table table = { .arena = arena };
    table_row(&table, 1);
    for (; *titles; titles++)
        table_cell(&table, STYLE_BOLD, *titles);
    return table;
}

void table_row(struct table *table, size_t lines)
{
    VEC_ADD(table->arena, &table->rows, { .lines = lines });
}

void table_list(struct table *table, enum style style, struct strv parts)
{
    struct table_row *row = &table->rows.at[table->rows.len - 1];
    if (row->cells.len == TABLE_COLUMNS_MAX)
        __builtin_trap();
    VEC_ADD(table->arena, &row->cells, { style, parts });
}

void table_cell(struct table *table, enum style style, const char *text)
{
    struct strv parts = { 0 };
    strv_add(table->arena, &parts, text ? text : "");
    table_list(table, style, parts);
}

void table_note(struct table *table, enum style style, size_t lines, const char *text)
{
    table_row(table, lines);
    table_cell(table, STYLE_PLAIN, NULL);
    table_cell(table, style, suggestions_completed(table->arena, text));
}

/* The first `count` parts, escaped, and how many more there are. */
static struct str cell_text(struct arena *arena, const struct table_cell *cell, size_t count)
{
    struct buf text = { .arena = arena };
    for (size_t i = 0; i < count; i++) {
        buf_puts(&text, i ? ", " : "");
        text_escape(&text, str_of(cell->parts.at[i]));
    }
    if (count < cell->parts.len)
        buf_printf(&text, ", +%zu more", cell->parts.len - count);
    return buf_str(&text);
}

/* The longest start of `text` that takes at most `width` columns. */
static struct str head_within(struct str text, size_t width)
{
    struct str rest = text;
    for (size_t used = 0; rest.len;) {
        struct str after = rest;
        utf8_next(&after);
        used += text_width(str_head(rest, rest.len - after.len));
        if (used > width)
            break;
        rest = after;
    }
    return str_head(text, text.len - rest.len);
}

/* At a space, or else after a slash, unless that would waste most of the `most` bytes that fit. */
static size_t break_within(struct str text, size_t most)
{
    for (size_t cut = most; cut > most / 3; cut--)
        if (text.ptr[cut] == ' ')
            return cut;
    for (size_t cut = most; cut > most / 3; cut--)
        if (text.ptr[cut - 1] == '/')
            return cut;
    return most;
}

/* Returns whether all of it fits. */
static bool wrap(struct arena *arena, struct str text, size_t width, size_t most, line_list *out)
{
    out->len = 0;
    while (text.len) {
        struct str line = head_within(text, width);
        if (line.len < text.len && out->len + 1 == most) {
            line = head_within(text, width - 1);
            VEC_ADD(arena, out, str_of(str_format(arena, "%s…", str_dup(arena, line))));
            return false;
        }
        if (line.len < text.len)
            line.len = break_within(text, line.len);
        VEC_ADD(arena, out, line);
        text = str_from(text, line.len);
        text = str_from(text, str_starts(text, " "));
    }
    return true;
}

static line_list cell_lines(struct arena *arena, const struct table_cell *cell, size_t width,
                            size_t most)
{
    line_list lines = { 0 };
    size_t count = cell->parts.len;
    if (most != TABLE_UNCUT)
        count = LESSER(count, most * width);
    while (!wrap(arena, cell_text(arena, cell, count), width, most, &lines) && count > 1)
        count--;
    /* If even one part is too long, it gives way to the count of the others. */
    if (count == 1 && cell->parts.len > 1 && !str_ends(lines.at[lines.len - 1], " more")) {
        const char *more = str_format(arena, "… +%zu", cell->parts.len - 1);
        struct str *last = &lines.at[lines.len - 1];
        struct str kept = head_within(*last, width - LESSER(width, text_width(str_of(more))));
        *last = str_of(str_format(arena, "%s%s", str_dup(arena, kept), more));
    }
    return lines;
}

/* Each column is as wide as its widest cell, and then the widest columns give way. */
static void measure(const struct table *table, size_t total, size_t widths[TABLE_COLUMNS_MAX])
{
    size_t columns = table->rows.at[0].cells.len;
    size_t used = GAP * (columns - 1);
    EACH(row, table->rows) {
        AUTO_ARENA struct arena scratch = { 0 };
        size_t own = row->cells.len - (row->cells.len && row->cells.len < columns);
        for (size_t i = 0; i < own; i++) {
            const struct table_cell *cell = &row->cells.at[i];
            size_t width = text_width(cell_text(&scratch, cell, cell->parts.len));
            widths[i] = GREATER(widths[i], LESSER(width, total));
        }
    }
    for (size_t i = 0; i < columns; i++)
        used += widths[i];
    for (; used > total; used--) {
        size_t widest = 0;
        for (size_t i = 1; i < columns; i++)
            widest = widths[i] > widths[widest] ? i : widest;
        if (widths[widest] <= COLUMN_MIN)
            break;
        widths[widest]--;
    }
}

static void show_row(const struct table_row *row, const size_t *widths, size_t total,
                     struct screen *screen)
{
    AUTO_ARENA struct arena scratch = { 0 };
    line_list lines[TABLE_COLUMNS_MAX];
    size_t starts[TABLE_COLUMNS_MAX];
    size_t height = 1;
    for (size_t i = 0; i < row->cells.len; i++) {
        starts[i] = i ? starts[i - 1] + widths[i - 1] + GAP : 0;
        size_t width = i + 1 < row->cells.len ? widths[i] : total - LESSER(total, starts[i]);
        lines[i] = cell_lines(&scratch, &row->cells.at[i], GREATER(width, COLUMN_MIN),
                              screen->width ? row->lines : TABLE_UNCUT);
        height = GREATER(height, lines[i].len);
    }
    for (size_t line = 0; line < height; line++) {
        for (size_t i = 0; i < row->cells.len; i++) {
            if (line >= lines[i].len)
                continue;
            screen_print(screen, STYLE_PLAIN, "%*s",
                         (int)(starts[i] - LESSER(starts[i], screen->column)), "");
            screen_print(screen, row->cells.at[i].style, "%s",
                         str_dup(&scratch, lines[i].at[line]));
        }
        screen_end_line(screen);
    }
}

void table_show(const struct table *table, struct screen *screen)
{
    size_t total = screen->width ? LESSER(screen->width, (size_t)TABLE_WIDTH) : TABLE_WIDTH;
    size_t widths[TABLE_COLUMNS_MAX] = { 0 };
    measure(table, total, widths);
    EACH(row, table->rows)
        show_row(row, widths, total, screen);
}
