/* Cutting prose and Markdown into sentences. */
#include "base/ascii.h"
#include "confined/lint/prose.h"

#define LOOK_AHEAD 48
#define VISIBLE (BYTE_ALPHANUMERIC | BYTE_DASH | BYTE_DOT | BYTE_UNDERSCORE | BYTE_MARK)

/* The bytes of a blank at the start of `text`, or 0. */
static inline size_t blank_at(struct str text)
{
    if (!text.len || (signed char)text.ptr[0] > ' ')
        return 0;
    if (text.ptr[0] == ' ' || text.ptr[0] == '\t' || text.ptr[0] == '\n' ||
        str_starts(text, "\r\n"))
        return 1;
    if (str_starts(text, "\xc2\xa0"))
        return 2;
    return str_starts(text, "\u2003") || str_starts(text, "\u3000") ? 3 : 0;
}

/* Returns how many lines ended. */
static size_t skip_blanks(struct sentences *from, size_t *columns)
{
    size_t before = from->newlines;
    *columns = 0;
    for (size_t len; (len = blank_at(from->rest)); from->rest = str_from(from->rest, len)) {
        from->newlines += from->rest.ptr[0] == '\n';
        *columns = from->rest.ptr[0] == '\n' ? 0 : *columns + (from->rest.ptr[0] == '\t' ? 4 : 1);
    }
    return from->newlines - before;
}

static bool is_fence(struct str text)
{
    return str_starts(text, "```") || str_starts(text, "~~~");
}

/* A list item, a heading, a row or a "name: value" is no continuation of a wrapped line. */
static bool starts_block(struct str line)
{
    line = str_head(line, LOOK_AHEAD);
    if (is_fence(line) || (line.ptr[0] && strchr("-*+#|<", line.ptr[0])))
        return true;
    size_t len = bytes_span(line, BYTE_ALPHANUMERIC | BYTE_UNDERSCORE | BYTE_DASH);
    struct str after = str_from(line, len);
    return str_starts(after, ": ") || str_starts(after, ":\n") || str_starts(after, " (") ||
           (len && str_only(str_head(line, len), DIGITS));
}

static bool ends_sentence(struct str text)
{
    if (text.len && byte_is(text.ptr[text.len - 1], BYTE_ALPHANUMERIC))
        return false;
    while (text.len > 1 && str_only(str_from(text, text.len - 1), "\")*"))
        text.len--;
    if (str_ends(text, "e.g.") || str_ends(text, "i.e.") || str_ends(text, " vs.") ||
        str_ends(text, "E.g.") || str_ends(text, "..."))
        return false;
    return str_ends(text, ".") || str_ends(text, "!") || str_ends(text, "?") ||
           str_ends(text, "。");
}

bool sentence_next(struct sentences *from, struct sentence *out)
{
    *out = (struct sentence){ 0 };
    out->blank_lines = skip_blanks(from, &out->blank_columns);
    if (!from->rest.len)
        return false;
    bool one_line = is_fence(from->rest) || from->rest.ptr[0] == '#' ||
                    str_starts(from->rest, "---\n") || str_starts(from->rest, "---\r");
    from->fenced ^= is_fence(from->rest);
    out->fenced = from->fenced;
    out->line = from->newlines + 1;
    out->text.ptr = from->rest.ptr;
    for (;;) {
        struct str word = str_head(from->rest, bytes_span(from->rest, VISIBLE));
        struct str after = str_from(from->rest, word.len);
        /* As nearly all words are. */
        if (after.len > 1 && after.ptr[0] == ' ' && byte_is(after.ptr[1], VISIBLE) &&
            !ends_sentence(word)) {
            out->blank_columns = GREATER(out->blank_columns, 1);
            from->rest = str_from(after, 1);
            continue;
        }
        while (word.len < from->rest.len && !blank_at(str_from(from->rest, word.len)))
            word.len++;
        from->rest = str_from(from->rest, word.len);
        out->text.len = (size_t)(word.ptr + word.len - out->text.ptr);

        struct sentences ahead = *from;
        size_t columns;
        size_t lines = skip_blanks(&ahead, &columns);
        if (!ahead.rest.len || ends_sentence(word) || lines > 1 ||
            (lines && (one_line || from->fenced || starts_block(ahead.rest))))
            return true;
        out->blank_columns = GREATER(out->blank_columns, columns);
        *from = ahead;
    }
}
