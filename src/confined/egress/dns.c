/* The formats are in RFC 1035, section 4.1. */

#include "confined/egress/egress.h"

/* Places in the header. Each count is the low byte of two. */
enum { FLAGS = 2, STATUS = 3, QUESTIONS = 5, ANSWERS = 7, HEADER_SIZE = 12 };
enum { IS_REPLY = 0x80, OPCODE = 0x78, AUTHORITATIVE = 0x04, RECURSION_DESIRED = 0x01 };
enum { RECURSION_AVAILABLE = 0x80, NO_SUCH_NAME = 3 };
enum { LABEL_MAX = 63, NAME_SIZE_MAX = 254 };

#define TYPE_A_CLASS_IN "\0\1\0\1"

/* The name in the question, its type and class, a minute to live, and four bytes to follow. */
#define ANSWER_START "\xc0\x0c" TYPE_A_CLASS_IN "\0\0\0\x3c\0\4"

/* The first name in a message has nothing to point back to, so it is never compressed. */
static bool take_name(struct str *rest, char out[static 256])
{
    char dotted[NAME_SIZE_MAX];
    size_t len = 0;
    bool ambiguous = false;
    while (rest->len && rest->ptr[0]) {
        size_t size = (uint8_t)rest->ptr[0];
        if (size > LABEL_MAX || size >= rest->len || size >= sizeof(dotted) - len)
            return false;
        ambiguous |= memchr(rest->ptr + 1, '.', size) != NULL;
        memcpy(dotted + len, rest->ptr + 1, size);
        len += size;
        dotted[len++] = '.';
        *rest = str_from(*rest, 1 + size);
    }
    if (!rest->len)
        return false;
    *rest = str_from(*rest, 1);
    routes_fold_name((struct str){ dotted, ambiguous ? 0 : len }, out);
    return true;
}

bool dns_read_query(struct str message, struct dns_query *out)
{
    const struct str ipv4 = STR(TYPE_A_CLASS_IN);
    struct str rest = str_from(message, HEADER_SIZE);
    if (message.len < HEADER_SIZE || message.ptr[FLAGS] & (IS_REPLY | OPCODE) ||
        message.ptr[QUESTIONS - 1] != 0 || message.ptr[QUESTIONS] != 1)
        return false;
    if (!take_name(&rest, out->name) || rest.len < ipv4.len)
        return false;
    out->wants_ipv4 = str_equal(str_head(rest, ipv4.len), ipv4);
    out->echo = str_head(message, message.len - rest.len + ipv4.len);
    return true;
}

size_t dns_write_reply(const struct dns_query *query, const struct address *address,
                       char out[static DNS_MESSAGE_MAX])
{
    size_t len = query->echo.len;
    memcpy(out, query->echo.ptr, len);
    out[FLAGS] = (char)(IS_REPLY | AUTHORITATIVE | (out[FLAGS] & RECURSION_DESIRED));
    out[STATUS] = (char)(RECURSION_AVAILABLE | (address ? 0 : NO_SUCH_NAME));
    memset(out + QUESTIONS + 1, 0, HEADER_SIZE - QUESTIONS - 1);
    if (!address || !query->wants_ipv4)
        return len;
    out[ANSWERS] = 1;
    memcpy(out + len, ANSWER_START, sizeof(ANSWER_START) - 1);
    len += sizeof(ANSWER_START) - 1;
    memcpy(out + len, address->bytes, 4);
    return len + 4;
}
