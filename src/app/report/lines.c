#include "app/report/lines.h"

#include "base/edits.h"
#include "base/text.h"

#define CONTEXT 2
#define LONG_LINE 400

static token_list split_lines(struct arena *arena, struct str text)
{
    token_list lines = { 0 };
    for (struct str line; str_next(&text, '\n', &line);)
        VEC_ADD(arena, &lines, line);
    return lines;
}

static edit_list edits_of(struct arena *arena, struct str before, struct str after)
{
    token_list old = split_lines(arena, before);
    token_list new = split_lines(arena, after);
    return edits_between(arena, &old, &new);
}

static bool is_near_change(const edit_list *edits, size_t i)
{
    for (size_t j = i - LESSER(i, CONTEXT); j <= i + CONTEXT && j < edits->len; j++)
        if (edits->at[j].action != EDIT_KEEP)
            return true;
    return false;
}

/* A tab is indentation here, and not worth an escape. */
static struct str readable(struct arena *arena, struct str line)
{
    struct buf out = { .arena = arena };
    for (; str_starts(line, "\t"); line = str_from(line, 1))
        buf_puts(&out, "    ");
    buf_add(&out, line);
    return buf_str(&out);
}

void lines_show(struct screen *screen, struct str before, struct str after)
{
    static const enum style styles[] = { STYLE_FAINT, STYLE_REMOVED, STYLE_ADDED };
    AUTO_ARENA struct arena scratch = { 0 };
    edit_list edits = edits_of(&scratch, before, after);
    size_t old = 0;
    size_t new = 0;
    for (size_t i = 0; i < edits.len; i++) {
        const struct edit *edit = &edits.at[i];
        old += edit->action != EDIT_INSERT;
        new += edit->action != EDIT_DELETE;
        if (!is_near_change(&edits, i))
            continue;
        /* Minified code is one line, and only its words can show what changed. */
        bool reworded = edit->action == EDIT_DELETE && edit->token.len > LONG_LINE &&
                        i + 1 < edits.len && edit[1].action == EDIT_INSERT;
        screen_print(screen, styles[edit->action], "    %5zu %c ",
                     edit->action == EDIT_DELETE ? old : new, reworded ? '~' : " -+"[edit->action]);
        if (reworded)
            screen_quote_change(screen, edit->token, edits.at[++i].token);
        else
            screen_quote(screen, styles[edit->action],
                         readable(&scratch, edit->action == EDIT_KEEP
                                                ? text_clip(edit->token, LONG_LINE)
                                                : edit->token));
        new += reworded;
        screen_end_line(screen);
    }
}

void lines_write(struct json_writer *w, const char *key, struct str before, struct str after)
{
    AUTO_ARENA struct arena scratch = { 0 };
    edit_list edits = edits_of(&scratch, before, after);
    int64_t old = 0;
    int64_t new = 0;
    json_open(w, key, '[');
    EACH(edit, edits) {
        old += edit->action != EDIT_INSERT;
        new += edit->action != EDIT_DELETE;
        if (edit->action == EDIT_KEEP)
            continue;
        json_open(w, NULL, '{');
        json_put_text(w, "change", edit->action == EDIT_INSERT ? "added" : "removed");
        json_put_int(w, "line", edit->action == EDIT_INSERT ? new : old);
        json_put_str(w, "text", edit->token);
        json_close(w, '}');
    }
    json_close(w, ']');
}
