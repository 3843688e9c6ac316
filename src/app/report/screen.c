#include "app/report/screen.h"

#include "base/edits.h"
#include "base/text.h"

#define GUTTER "        | "
#define SPACES_MAX 20 /* a longer run could push what follows to the start of a line, or off it */
#define CONTEXT_TOKENS 14

static void add_styled(struct screen *screen, enum style style, struct str text)
{
    static const char *const codes[] = { "", "1", "2", "32", "31", "1;33" };
    bool styled = screen->colour && style != STYLE_PLAIN && text.len;
    if (styled)
        buf_printf(&screen->out, "\033[%sm", codes[style]);
    buf_add(&screen->out, text);
    if (styled)
        buf_puts(&screen->out, "\033[m");
    screen->column += text_width(text);
}

void screen_end_line(struct screen *screen)
{
    buf_putc(&screen->out, '\n');
    screen->column = 0;
}

void screen_print(struct screen *screen, enum style style, const char *format, ...)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct buf text = { .arena = &scratch };
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    struct str line = buf_str(&text);
    if (strstr(format, "pinlatch ")) /* an argument may be a subject's, and must stay as it is */
        line = str_of(suggestions_completed(&scratch, line.ptr));
    bool ends_line = str_ends(line, "\n");
    add_styled(screen, style, str_head(line, line.len - ends_line));
    if (ends_line)
        screen_end_line(screen);
}

void screen_heading(struct screen *screen, enum style style, const char *heading)
{
    screen_end_line(screen);
    screen_print(screen, style, "%s\n", heading);
}

static void continue_below(struct screen *screen)
{
    screen_end_line(screen);
    add_styled(screen, STYLE_FAINT, STR(GUTTER));
}

/* Adds escaped text, breaking after a space where it can, and before a command of ours rather than
 * within it, since a command with a gutter in it cannot be pasted. */
static void add_wrapped(struct screen *screen, enum style style, struct str text)
{
    while (screen->width && text.len) {
        size_t fits = 0;
        size_t at_space = 0;
        size_t before_command = 0;
        size_t column = screen->column;
        for (struct str rest = text; rest.len;) {
            struct str start = rest;
            bool space = utf8_next(&rest) == ' ';
            column += text_width(str_head(start, start.len - rest.len));
            if (column >= screen->width)
                break;
            if (str_starts(start, "`"))
                before_command = str_starts(start, "`pinlatch ") ? fits : 0;
            fits = text.len - rest.len;
            at_space = space ? fits : at_space;
        }
        if (fits == text.len)
            break;
        at_space = before_command ? before_command : at_space;
        size_t cut = at_space;
        if (!at_space && screen->column <= screen->width / 2)
            cut = fits; /* a word that long would not fit on the next line either */
        add_styled(screen, style, str_head(text, cut));
        text = str_from(text, cut);
        continue_below(screen);
    }
    add_styled(screen, style, text);
}

/* In a word diff, a subject must not be able to write our marks and pass new text off as old. */
static void escape_line(struct buf *out, struct str line, bool in_diff)
{
    while (line.len) {
        size_t spaces = 0;
        while (spaces < line.len && line.ptr[spaces] == ' ')
            spaces++;
        struct str rest = line;
        utf8_next(&rest);
        if (spaces > SPACES_MAX) {
            buf_printf(out, "\\{%zu spaces}", spaces);
            rest = str_from(line, spaces);
        } else {
            text_escape(out, str_head(line, line.len - rest.len));
            if (in_diff && str_among(str_head(line, 2), WORDS("[-", "-]", "{+", "+}")))
                buf_putc(out, '\\');
        }
        line = rest;
    }
}

static void quote(struct screen *screen, enum style style, struct str text, bool in_diff)
{
    bool ends_line = str_ends(text, "\n");
    for (struct str line; str_next(&text, '\n', &line);) {
        AUTO_ARENA struct arena scratch = { 0 };
        struct buf escaped = { .arena = &scratch };
        escape_line(&escaped, line, in_diff);
        if (text.len || ends_line)
            buf_puts(&escaped, "\\n");
        add_wrapped(screen, style, buf_str(&escaped));
        /* Blank lines stay on this one, or a thousand of them could scroll the rest away. */
        if (text.len && str_trim(line).len)
            continue_below(screen);
    }
}

void screen_quote(struct screen *screen, enum style style, struct str text)
{
    quote(screen, style, text, false);
}

void screen_quote_line(struct screen *screen, enum style style, const char *text)
{
    quote(screen, style, str_of(text), false);
    screen_end_line(screen);
}

void screen_row(struct screen *screen, enum style style, const char *label, const char *value)
{
    screen_print(screen, STYLE_FAINT, "  %-9s ", label);
    screen_quote_line(screen, style, value);
}

void screen_rowf(struct screen *screen, enum style style, const char *label, const char *format,
                 ...)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct buf value = { .arena = &scratch };
    va_list args;
    va_start(args, format);
    buf_vprintf(&value, format, args);
    va_end(args);
    screen_row(screen, style, label, buf_str(&value).ptr);
}

/* Words, runs of white space, and single characters of the scripts that use no spaces. */
static token_list split_words(struct arena *arena, struct str text)
{
    token_list tokens = { 0 };
    enum word_class { NOTHING, SPACE, LETTER, IDEOGRAPH } last_class = NOTHING;
    while (text.len) {
        struct str start = text;
        int32_t c = utf8_next(&text);
        enum word_class class = c >= 0x2e80 ? IDEOGRAPH : LETTER;
        if (c == ' ' || c == '\n' || c == '\t')
            class = SPACE;
        if (class != last_class || class == IDEOGRAPH)
            VEC_ADD(arena, &tokens, str_head(start, 0));
        tokens.at[tokens.len - 1].len += start.len - text.len;
        last_class = class;
    }
    return tokens;
}

static struct str stretch(const struct edit *first, const struct edit *last)
{
    return (struct str){ first->token.ptr,
                         (size_t)(last->token.ptr - first->token.ptr) + last->token.len };
}

static void quote_kept(struct screen *screen, const edit_list *edits, size_t from, size_t to)
{
    size_t head = from > 0 ? CONTEXT_TOKENS : 0;
    size_t tail = to < edits->len ? CONTEXT_TOKENS : 0;
    if (to - from <= head + tail + CONTEXT_TOKENS) {
        quote(screen, STYLE_PLAIN, stretch(&edits->at[from], &edits->at[to - 1]), true);
        return;
    }
    if (head)
        quote(screen, STYLE_PLAIN, stretch(&edits->at[from], &edits->at[from + head - 1]), true);
    add_wrapped(screen, STYLE_FAINT, STR("…"));
    if (tail)
        quote(screen, STYLE_PLAIN, stretch(&edits->at[to - tail], &edits->at[to - 1]), true);
}

static void quote_marked(struct screen *screen, enum style style, struct str text)
{
    if (!text.len)
        return;
    add_wrapped(screen, style, style == STYLE_ADDED ? STR("{+") : STR("[-"));
    quote(screen, style, text, true);
    add_wrapped(screen, style, style == STYLE_ADDED ? STR("+}") : STR("-]"));
}

/* Shows the change that starts at `i`, and returns where it ends. A space between two changed
 * words belongs to it. */
static size_t quote_changed(struct screen *screen, const edit_list *edits, size_t i)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct buf removed = { .arena = &scratch };
    struct buf added = { .arena = &scratch };
    for (; i < edits->len; i++) {
        const struct edit *edit = &edits->at[i];
        if (edit->action == EDIT_KEEP &&
            (!str_is(edit->token, " ") || i + 1 == edits->len || edit[1].action == EDIT_KEEP))
            break;
        if (edit->action != EDIT_INSERT)
            buf_add(&removed, edit->token);
        if (edit->action != EDIT_DELETE)
            buf_add(&added, edit->token);
    }
    quote_marked(screen, STYLE_REMOVED, buf_str(&removed));
    quote_marked(screen, STYLE_ADDED, buf_str(&added));
    return i;
}

void screen_quote_change(struct screen *screen, struct str before, struct str after)
{
    AUTO_ARENA struct arena scratch = { 0 };
    token_list old = split_words(&scratch, before);
    token_list new = split_words(&scratch, after);
    edit_list edits = edits_between(&scratch, &old, &new);
    for (size_t i = 0; i < edits.len;) {
        size_t kept = i;
        while (kept < edits.len && edits.at[kept].action == EDIT_KEEP)
            kept++;
        if (kept > i)
            quote_kept(screen, &edits, i, kept);
        i = quote_changed(screen, &edits, kept);
    }
}
