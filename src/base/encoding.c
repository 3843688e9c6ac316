#include "base/encoding.h"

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
