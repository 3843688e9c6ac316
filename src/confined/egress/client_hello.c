/* The formats are in RFC 8446, sections 4.1.2 and 5.1, and RFC 6066, section 3. */

#include "confined/egress/egress.h"

enum {
    RECORD_ALERT = 21,
    RECORD_HANDSHAKE = 22,
    MAJOR_VERSION = 3,
    MESSAGE_CLIENT_HELLO = 1,
    EXTENSION_SERVER_NAME = 0,
    NAME_OF_HOST = 0,
    VERSION_SIZE = 2,
    RANDOM_SIZE = 32,
};

/* These three take from the front of `rest`, and fail if it is too short. */
static bool take(struct str *rest, size_t len, struct str *out)
{
    *out = str_head(*rest, len);
    *rest = str_from(*rest, len);
    return out->len == len;
}

static bool take_number(struct str *rest, size_t width, size_t *out)
{
    struct str bytes;
    bool whole = take(rest, width, &bytes);
    *out = 0;
    for (size_t i = 0; i < bytes.len; i++)
        *out = *out << 8 | (uint8_t)bytes.ptr[i];
    return whole;
}

/* Bytes that follow their own length, which is `width` bytes wide. */
static bool take_vector(struct str *rest, size_t width, struct str *out)
{
    size_t len;
    return take_number(rest, width, &len) && take(rest, len, out);
}

static bool read_only_name(struct str extension, struct str *name)
{
    struct str list;
    size_t type;
    return take_vector(&extension, 2, &list) && !extension.len && take_number(&list, 1, &type) &&
           type == NAME_OF_HOST && take_vector(&list, 2, name) && !list.len;
}

/* Given two names, the server might act on the one that we did not check. */
static bool find_name(struct str hello, struct str *name)
{
    struct str skipped;
    struct str extensions;
    size_t names = 0;
    if (!take(&hello, VERSION_SIZE + RANDOM_SIZE, &skipped) ||
        !take_vector(&hello, 1, &skipped) || /* session */
        !take_vector(&hello, 2, &skipped) || /* ciphers */
        !take_vector(&hello, 1, &skipped) || /* compression */
        !take_vector(&hello, 2, &extensions) || hello.len)
        return false;
    while (extensions.len) {
        size_t type;
        struct str body;
        if (!take_number(&extensions, 2, &type) || !take_vector(&extensions, 2, &body))
            return false;
        if (type == EXTENSION_SERVER_NAME && (names++ || !read_only_name(body, name)))
            return false;
    }
    return names == 1;
}

static enum client_hello read_message(struct str message, char name[static 256])
{
    size_t type;
    struct str hello;
    struct str found = STR("");
    if (!take_number(&message, 1, &type) || type != MESSAGE_CLIENT_HELLO)
        return CLIENT_HELLO_NAMELESS;
    if (!take_vector(&message, 3, &hello))
        return CLIENT_HELLO_INCOMPLETE;
    return find_name(hello, &found) && routes_fold_name(found, name) ? CLIENT_HELLO_NAMED
                                                                     : CLIENT_HELLO_NAMELESS;
}

enum client_hello client_hello_read(struct str stream, char name[static 256])
{
    name[0] = '\0';
    /* Some servers skip an alert, and would then read a hello that we had not. */
    if (stream.len > 0 && stream.ptr[0] != RECORD_HANDSHAKE && stream.ptr[0] != RECORD_ALERT)
        return CLIENT_HELLO_NOT_TLS;
    if (stream.len < 2)
        return CLIENT_HELLO_INCOMPLETE;
    if (stream.ptr[1] != MAJOR_VERSION)
        return CLIENT_HELLO_NOT_TLS;

    /* A message may be spread over any number of records. */
    struct str rest = str_head(stream, CLIENT_HELLO_MAX);
    char message[CLIENT_HELLO_MAX];
    struct str version;
    struct str fragment;
    for (size_t len = 0, type; take_number(&rest, 1, &type);) {
        if (type != RECORD_HANDSHAKE)
            return CLIENT_HELLO_NAMELESS;
        if (!take(&rest, VERSION_SIZE, &version) || !take_vector(&rest, 2, &fragment))
            break;
        if (!fragment.len)
            return CLIENT_HELLO_NAMELESS;
        memcpy(message + len, fragment.ptr, fragment.len);
        len += fragment.len;
        enum client_hello result = read_message((struct str){ message, len }, name);
        if (result != CLIENT_HELLO_INCOMPLETE)
            return result;
    }
    return stream.len >= CLIENT_HELLO_MAX ? CLIENT_HELLO_NAMELESS : CLIENT_HELLO_INCOMPLETE;
}
