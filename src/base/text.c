#include "base/text.h"

#include <nettle/base64.h>
#include <utf8proc.h>

#include "base/block.h"

int32_t utf8_next(struct str *rest)
{
    static const int32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
    const unsigned char *p = (const unsigned char *)rest->ptr;
    size_t len = p[0] < 0x80; /* 0 for a byte that only continues a character */
    if (p[0] >= 0xc0)
        len = 2U + (p[0] >= 0xe0) + (p[0] >= 0xf0);
    int32_t c = len == 1 ? p[0] : p[0] & (0x7f >> len);
    bool valid = len > 0 && len <= rest->len && p[0] < 0xf8;
    for (size_t i = 1; valid && i < len; i++) {
        valid = (p[i] & 0xc0) == 0x80;
        c = c << 6 | (p[i] & 0x3f);
    }
    valid = valid && c >= least[len] && c <= 0x10ffff;
    rest->ptr += valid ? len : 1;
    rest->len -= valid ? len : 1;
    return valid ? c : UTF8_INVALID;
}

void utf8_add(struct buf *out, int32_t c)
{
    utf8proc_uint8_t *room = (utf8proc_uint8_t *)buf_room(out, 4);
    out->len += (size_t)utf8proc_encode_char(c, room);
}

bool utf8_valid(struct str text)
{
    while (text.len) {
        if (text.len >= BLOCK_SIZE && block_first(block_at(text.ptr) < 0) == BLOCK_SIZE) {
            text = str_from(text, BLOCK_SIZE);
            continue;
        }
        int32_t c = utf8_next(&text);
        if (c == UTF8_INVALID || is_surrogate(c))
            return false;
    }
    return true;
}

int text_require_utf8(struct str text, struct error *err)
{
    struct str line;
    if (utf8_valid(text) && !str_find(text, STR("\0")))
        return 0;
    for (size_t number = 1; str_next(&text, '\n', &line); number++)
        if (!utf8_valid(line) || str_find(line, STR("\0")))
            return error_set(err, "%zu: this is not UTF-8; save the file as UTF-8", number);
    return 0;
}

bool text_is_invisible(int32_t c)
{
    if (c < 0x80)
        return c < ' ' || c == 0x7f;
    const utf8proc_property_t *property = utf8proc_get_property(c);
    switch (property->category) {
    case UTF8PROC_CATEGORY_CC:
    case UTF8PROC_CATEGORY_CF:
    case UTF8PROC_CATEGORY_CS:
    case UTF8PROC_CATEGORY_CO:
    case UTF8PROC_CATEGORY_CN:
    case UTF8PROC_CATEGORY_ZS:
    case UTF8PROC_CATEGORY_ZL:
    case UTF8PROC_CATEGORY_ZP:
        return true;
    default:
        return property->ignorable || c == 0x2800; /* the blank Braille cell */
    }
}

void text_escape(struct buf *out, struct str text)
{
    while (text.len) {
        struct str start = text;
        int32_t c = utf8_next(&text);
        if (c == UTF8_INVALID)
            buf_printf(out, "\\x%02x", (unsigned char)start.ptr[0]);
        else if (c == '\n' || c == '\t')
            buf_puts(out, c == '\n' ? "\\n" : "\\t");
        else if (c == '\r')
            buf_puts(out, "\\r");
        else if (text_is_invisible(c))
            buf_printf(out, "\\u{%04x}", (unsigned)c);
        else
            buf_add(out, str_head(start, start.len - text.len));
    }
}

const char *text_escaped(struct arena *arena, struct str text)
{
    struct buf out = { .arena = arena };
    text_escape(&out, text);
    return buf_str(&out).ptr;
}

void text_disarm(char before, char *text, size_t len)
{
    for (size_t i = 0; i < len; before = text[i++]) {
        size_t end = i + 2;
        while (text[i] == '\033' && end < len &&
               str_only((struct str){ text + end, 1 }, DIGITS ";"))
            end++;
        bool colour = text[i] == '\033' && end < len && text[i + 1] == '[' && text[end] == 'm';
        bool wide_control = before == '\xc2' && (text[i] & 0xe0) == 0x80;
        if (wide_control || ((unsigned char)text[i] < ' ' && !colour &&
                             !str_only((struct str){ text + i, 1 }, "\n\r\t\b")))
            text[i] = '?';
    }
}

size_t text_width(struct str text)
{
    size_t width = 0;
    while (text.len) {
        int32_t c = utf8_next(&text);
        width += c < 0x80 ? 1 : (size_t)utf8proc_charwidth(c);
    }
    return width;
}

struct str text_clip(struct str text, size_t max)
{
    while (max > 0 && max < text.len && (text.ptr[max] & 0xc0) == 0x80)
        max--;
    return str_head(text, max);
}

bool text_same_but_for_returns(struct str a, struct str b)
{
    for (; a.len && b.len; a = str_from(a, 1), b = str_from(b, 1)) {
        a = str_from(a, str_starts(a, "\r\n"));
        b = str_from(b, str_starts(b, "\r\n"));
        if (a.ptr[0] != b.ptr[0])
            return false;
    }
    return a.len == b.len;
}

struct str text_skip_bom(struct str text)
{
    return str_starts(text, "\xef\xbb\xbf") ? str_from(text, 3) : text;
}

void text_shell_quote(struct buf *out, const char *word)
{
    if (*word && str_only(str_of(word), ALPHANUMERIC "_-+=@%:,./~")) {
        buf_puts(out, word);
        return;
    }
    buf_putc(out, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            buf_puts(out, "'\\'");
        buf_putc(out, *word);
    }
    buf_putc(out, '\'');
}

static struct buf in_digits(struct arena *arena, struct str bytes, const char *digits)
{
    struct buf out = { .arena = arena };
    unsigned held = 0;
    unsigned bits = 0;
    for (size_t i = 0; i < bytes.len; i++) {
        held = (held << 8 | (unsigned char)bytes.ptr[i]) & 0xffff;
        for (bits += 8; bits >= 6; bits -= 6)
            buf_putc(&out, digits[held >> (bits - 6) & 63]);
    }
    if (bits)
        buf_putc(&out, digits[held << (6 - bits) & 63]);
    return out;
}

const char *base64_encode(struct arena *arena, struct str bytes)
{
    struct buf out = in_digits(arena, bytes, UPPER_CASE LOWER_CASE DIGITS "+/");
    while (out.len % 4)
        buf_putc(&out, '=');
    return buf_str(&out).ptr;
}

bool base64_decode(struct arena *arena, struct str text, struct str *out)
{
    struct base64_decode_ctx context;
    size_t len = BASE64_DECODE_LENGTH(text.len);
    char *bytes = arena_alloc(arena, len + 1);
    base64_decode_init(&context);
    bool is_sound = base64_decode_update(&context, &len, (uint8_t *)bytes, text.len, text.ptr) &&
                    base64_decode_final(&context);
    *out = (struct str){ bytes, len };
    return is_sound;
}

const char *base64url_encode(struct arena *arena, struct str bytes)
{
    struct buf out = in_digits(arena, bytes, UPPER_CASE LOWER_CASE DIGITS "-_");
    return buf_str(&out).ptr;
}

const char *percent_encode(struct arena *arena, struct str text)
{
    struct buf out = { .arena = arena };
    for (; text.len; text = str_from(text, 1)) {
        if (str_only(str_head(text, 1), ALPHANUMERIC "-._~"))
            buf_putc(&out, text.ptr[0]);
        else
            buf_printf(&out, "%%%02X", (unsigned char)text.ptr[0]);
    }
    return buf_str(&out).ptr;
}

struct str percent_decode(struct arena *arena, struct str text)
{
    struct buf out = { .arena = arena };
    for (size_t i = 0; i < text.len; i++) {
        const char *at = text.ptr + i;
        if (*at == '%' && i + 2 < text.len && hex_value(at[1]) >= 0 && hex_value(at[2]) >= 0) {
            buf_putc(&out, (char)(hex_value(at[1]) * 16 + hex_value(at[2])));
            i += 2;
        } else {
            buf_putc(&out, *at);
        }
    }
    return buf_str(&out);
}
