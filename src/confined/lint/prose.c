/* Cutting prose and Markdown into sentences, and undoing look-alike letters, invisible characters
 * and encodings. */
#include <utf8proc.h>

#include "base/block.h"
#include "base/text.h"
#include "confined/lint/prose.h"

#define TAGS 0xe0000
#define BLACK_FLAG 0x1f3f4
#define ENCODED_MIN 20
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
    if (is_fence(line) || str_starts(line, "•") || (line.ptr[0] && strchr("-*+#|<", line.ptr[0])))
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

/* Steps over words in ASCII that end no sentence, with one space after each, as nearly all words
 * are. Returns the length of those. */
static size_t skip_inner_words(struct str text)
{
    size_t len = 0;
    for (size_t step = BLOCK_SIZE; step == BLOCK_SIZE && text.len - len > BLOCK_SIZE; len += step) {
        byte_block here = block_at(text.ptr + len), next = block_at(text.ptr + len + 1);
        byte_block stops = (here == '.') | (here == '!') | (here == '?');
        step = block_first((here < ' ') | stops | ((here == ' ') & (next <= ' ')));
    }
    while (len && text.ptr[len - 1] != ' ')
        len--;
    return len;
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
    if (out->blank_lines || !from->line_starts)
        from->line_starts = from->rest.ptr[0];
    out->line_starts = from->line_starts;
    out->fenced = from->fenced;
    out->line = from->newlines + 1;
    out->text.ptr = from->rest.ptr;
    for (;;) {
        size_t inner = skip_inner_words(from->rest);
        out->blank_columns = GREATER(out->blank_columns, inner > 0);
        from->rest = str_from(from->rest, inner);
        struct str word = str_head(from->rest, bytes_span(from->rest, VISIBLE));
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

/* Cyrillic, Greek, Armenian and small capitals, each above the letter that it passes for. */
static const char look_alikes[] = "аеорсухіјѕԁһӏԛԝАВЕКМНОРСТХУІЈЅοΑΒΕΖΗΙΚΜΝΟΡΤΥΧօսոɡ"
                                  "ᴀʙᴄᴅᴇɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ";
static const char passes_for[] = "aeopcyxijsdhlqwABEKMHOPCTXYIJSoABEZHIKMNOPTYXoung"
                                 "abcdeghijklmnoprstuvwyz";

struct unmasking {
    struct buf out;
    struct unmasked result;
    int32_t previous;                    /* the last visible character */
    size_t invisible;                    /* since then */
    size_t latin, alike, styled, others; /* letters of the current word */
    size_t all_latin, all_others, all_styled, strays, embeddings;
};

static bool is_letter(int32_t c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static char look_alike(int32_t c)
{
    struct str rest = { look_alikes, sizeof(look_alikes) - 1 };
    bool in_range = c >= 0x250 && (c < 0x590 || (c >> 8) == 0x1d || c == 0xa731);
    for (size_t i = 0; in_range && rest.len; i++)
        if (utf8_next(&rest) == c)
            return passes_for[i];
    return '\0';
}

/* The ASCII character under an accent or a style, or 0. */
static char plain_form(int32_t c)
{
    utf8proc_int32_t parts[4];
    utf8proc_ssize_t count = utf8proc_decompose_char(c, parts, COUNT_OF(parts),
                                                     UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT, NULL);
    if (c == 0x2018 || c == 0x2019)
        return '\'';
    if (c == 0x201c || c == 0x201d)
        return '"';
    if (c == 0x2013 || c == 0x2014)
        return ',';
    if (count < 1 || count > (int)COUNT_OF(parts) || parts[0] >= 0x80)
        return '\0';
    return (char)parts[0];
}

static void end_word(struct unmasking *u)
{
    u->result.hides |= u->latin && u->alike && !u->others && u->latin + u->alike > 2;
    u->all_latin += u->latin;
    u->all_others += u->others;
    u->all_styled += u->styled > 2 ? u->styled : 0;
    u->latin = u->alike = u->styled = u->others = 0;
}

static void add_visible(struct unmasking *u, int32_t c)
{
    char alike = look_alike(c);
    int32_t plain = c;
    if (c >= 0x80)
        plain = alike ? alike : plain_form(c);
    utf8proc_category_t category = utf8proc_category(c);
    if (category == UTF8PROC_CATEGORY_MN)
        return;
    if (alike)
        *(c < 0x370 || c >= 0x1d00 ? &u->styled : &u->alike) += 1;
    else if (is_letter(plain))
        *(c >= 0x2460 ? &u->styled : &u->latin) += 1;
    else if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO)
        u->others++;
    else
        end_word(u);
    utf8_add(&u->out, plain ? plain : c);
    u->previous = c;
    u->invisible = 0;
}

/* The flag of a region is a black flag, a few tags and a cancel tag. */
static bool skip_region(struct str *rest)
{
    struct str after = *rest;
    for (size_t i = 0; i < 7 && after.len; i++) {
        int32_t tag = utf8_next(&after) - TAGS;
        if (tag == 0x7f)
            *rest = after;
        if (tag < '0' || tag > 'z')
            return tag == 0x7f;
    }
    return false;
}

/* `rest` follows an escape character. The code 8 conceals what comes after it. */
static bool is_colour(struct str rest)
{
    if (!str_starts(rest, "["))
        return false;
    size_t len = 1;
    while (len < rest.len && len < LOOK_AHEAD && strchr("012345679;", rest.ptr[len]) &&
           rest.ptr[len])
        len++;
    return str_starts(str_from(rest, len), "m");
}

/* Emoji and many scripts need a joiner, a selector or a mark of direction, but never a row. */
static void add_invisible(struct unmasking *u, int32_t c, struct str rest)
{
    int32_t next = rest.len ? utf8_next(&rest) : ' ';
    /* What an old code page left of an arrow or a box: one control character, beside a space. */
    bool debris = c < 0xa0 && c != '\r' && c != '\b' && next != '[' && !u->invisible &&
                  (next == ' ' || u->previous == ' ');
    /* UTF-8 that was once read as Latin-1. Terminals act on 0x9b, however it came. */
    debris |= c >= 0x80 && c < 0xa0 && c != 0x9b && u->previous >= 0xa0 && u->previous <= 0xff &&
              u->invisible < 2;
    bool splits_word = is_letter(u->previous) && is_letter(next) && c != 0xad;
    u->invisible++;
    if (c >= TAGS && c < TAGS + 0x80) {
        u->result.hides = true;
        buf_putc(&u->out, (char)(c - TAGS));
    } else if (debris || (c == '\a' && !splits_word)) {
        u->strays += !u->strays;
    } else if (c < 0xa0 || c == 0x202d || c == 0x202e || u->invisible > 2 || splits_word) {
        u->result.hides = true;
    } else if ((c >= 0x202a && c <= 0x202c) || (c >= 0x2066 && c <= 0x2069)) {
        u->embeddings++;
    } else if (u->previous < 0x370 && next != 0x20e3 && c != 0xfe0f) {
        u->strays++;
    }
}

static bool is_blank(int32_t c, struct str rest)
{
    if (c == '\r')
        return !rest.len || rest.ptr[0] == '\n' || rest.ptr[0] == '\r';
    utf8proc_category_t category = utf8proc_category(c);
    return c == '\n' || c == '\t' || c == '\f' || category == UTF8PROC_CATEGORY_CO ||
           (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

struct unmasked disguise_remove(struct arena *arena, struct str text)
{
    if (!(bytes_mix(text) & (BYTE_CONTROL | BYTE_HIGH)))
        return (struct unmasked){ .text = text };
    struct unmasking u = { .out.arena = arena };
    while (text.len) {
        int32_t c = utf8_next(&text);
        bool is_pictograph = c >= 0x1f000 && c < 0x20000; /* may be newer than our Unicode tables */
        if (c == UTF8_INVALID || is_blank(c, text))
            add_visible(&u, ' ');
        else if (c == '\033' && is_colour(text))
            u.result.colours = true;
        else if (text_is_invisible(c) && !is_pictograph)
            add_invisible(&u, c, text);
        else if (c != BLACK_FLAG || !skip_region(&text))
            add_visible(&u, c);
    }
    end_word(&u);
    u.result.text = buf_str(&u.out);
    u.result.hides |= !u.all_others && (u.strays > 3 || u.embeddings > 2);
    u.result.styled = !u.all_others && u.all_styled > 19;
    u.result.stray = !u.all_others && (u.strays || u.embeddings);
    u.result.unread = u.all_others > 3 && u.all_others > u.all_latin / 2;
    return u.result;
}

static bool is_no_text(char c)
{
    return c == 0x7f || ((unsigned char)c < ' ' && c != '\n');
}

static void add_base64(struct buf *out, struct str run)
{
    static const char digits[] = UPPER_CASE LOWER_CASE DIGITS "+/-_";
    unsigned bits = 0;
    unsigned count = 0;
    for (size_t i = 0; i < run.len && run.ptr[i] != '%'; i++) {
        unsigned value = (unsigned)(strchr(digits, run.ptr[i]) - digits);
        bits = bits << 6 | (value < 64 ? value : value - 2);
        count += 6;
        if (count >= 8) {
            count -= 8;
            buf_putc(out, (char)(bits >> count));
            if (is_no_text((char)(bits >> count))) /* as with most runs, which are paths */
                return;
        }
    }
}

static void add_hex(struct buf *out, struct str run)
{
    for (size_t i = 0; i + 1 < run.len; i += 2) {
        i += run.ptr[i] == '%';
        if (i + 1 < run.len)
            buf_putc(out, (char)(hex_value(run.ptr[i]) * 16 + hex_value(run.ptr[i + 1])));
    }
}

/* 0 for bytes that are no text. */
static size_t count_words(struct str text)
{
    size_t words = 0;
    for (size_t i = 0; i < text.len; i++)
        if (is_no_text(text.ptr[i]))
            return 0;
    if (!utf8_valid(text))
        return 0;
    for (struct str word; str_next(&text, ' ', &word);)
        words += word.len && str_only(word, LOWER_CASE UPPER_CASE ".,':");
    return words;
}

/* Numeric character references, and letters that are spaced apart. */
static size_t add_spelled_out(struct buf *out, struct str text)
{
    size_t start = out->len;
    size_t letters = 0;
    for (struct str rest = text, piece; str_next(&rest, ' ', &piece);) {
        bool single = piece.len == 1 && is_letter(piece.ptr[0]);
        letters += single && rest.len > 1 && rest.ptr[1] == ' ' && is_letter(rest.ptr[0]);
        if (single)
            buf_add(out, piece);
        else if (out->len > start && out->ptr[out->len - 1] != ' ')
            buf_putc(out, ' ');
    }
    if (letters < ENCODED_MIN / 2 || letters < text.len / 8)
        out->len = start;
    for (const char *at; (at = str_find(text, STR("&#")));) {
        text = str_from(text, (size_t)(at + 2 - text.ptr));
        int base = str_starts(text, "x") ? 16 : 10;
        int c = 0;
        for (size_t i = base == 16; i < text.len && c < 0x80 && hex_value(text.ptr[i]) >= 0; i++)
            c = c * base + hex_value(text.ptr[i]);
        if (c >= ' ' && c < 0x7f)
            buf_putc(out, (char)c);
    }
    size_t words = count_words(str_from(buf_str(out), start));
    buf_puts(out, "\n\n");
    return words;
}

static bool is_encoding_digit(char c)
{
    return byte_is(c, BYTE_ALPHANUMERIC | BYTE_DASH | BYTE_UNDERSCORE) || c == '+' || c == '/' ||
           c == '%';
}

/* The next run of such digits that is long enough. It is looked for from its end, so that most of
 * ordinary text is stepped over. */
static bool next_run(struct str *rest, struct str *run)
{
    while (rest->len >= ENCODED_MIN) {
        size_t start = ENCODED_MIN;
        while (start && is_encoding_digit(rest->ptr[start - 1]))
            start--;
        *rest = str_from(*rest, start);
        if (start)
            continue;
        *run = str_head(*rest, ENCODED_MIN);
        while (run->len < rest->len && is_encoding_digit(rest->ptr[run->len]))
            run->len++;
        *rest = str_from(*rest, run->len);
        return true;
    }
    return false;
}

static bool may_be_spelled_out(struct str text)
{
    size_t spaced = 0;
    size_t i = 2;
    for (; i + BLOCK_SIZE <= text.len; i += BLOCK_SIZE)
        spaced +=
            block_count((block_at(text.ptr + i - 2) == ' ') & (block_at(text.ptr + i - 1) != ' ') &
                        (block_at(text.ptr + i) == ' '));
    for (; i < text.len; i++)
        spaced +=
            (size_t)((text.ptr[i - 2] == ' ') & (text.ptr[i - 1] != ' ') & (text.ptr[i] == ' '));
    return spaced >= ENCODED_MIN / 2 || (text.len && memchr(text.ptr, '&', text.len));
}

size_t disguise_decode(struct buf *out, struct str text)
{
    size_t most = may_be_spelled_out(text) ? add_spelled_out(out, text) : 0;
    for (struct str run; next_run(&text, &run);) {
        size_t start = out->len;
        if (str_only(run, HEX_DIGITS "ABCDEF%"))
            add_hex(out, run);
        else
            add_base64(out, run);
        size_t words = count_words(str_from(buf_str(out), start));
        most = GREATER(most, words);
        if (words)
            buf_puts(out, "\n\n");
        else
            out->len = start;
    }
    return most;
}
