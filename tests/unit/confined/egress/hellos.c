#include "confined/egress/hellos.h"

struct str joined(struct str a, struct str b)
{
    struct buf out = { .arena = arena };
    buf_add(&out, a);
    buf_add(&out, b);
    return buf_str(&out);
}

/* `before`, the length of `body` in two bytes, and `body`. */
static struct str framed(struct str before, struct str body)
{
    char len[] = { (char)(body.len >> 8), (char)body.len };
    return joined(joined(before, (struct str){ len, sizeof(len) }), body);
}

struct str name_extension(struct str name)
{
    return framed(STR("\0\0"), framed(STR(""), framed(STR("\0"), name)));
}

struct str hello_with(struct str extensions, size_t fragment)
{
    struct str start = STR("\3\3"
                           "thirty-two bytes, chosen at will"
                           "\0"         /* session */
                           "\0\2\x13\1" /* ciphers */
                           "\1\0");     /* compression */
    struct str message = framed(STR("\1\0"), framed(start, extensions));
    struct buf out = { .arena = arena };
    for (; message.len; message = str_from(message, fragment))
        buf_add(&out, framed(STR("\x16\3\1"), str_head(message, fragment)));
    return buf_str(&out);
}
