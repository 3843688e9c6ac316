/* client_hello.h: the server name in the first bytes that a TLS client sends. */
#pragma once

#include "base/str.h"

/* With its record headers. Real ones take about two kilobytes. */
#define CLIENT_HELLO_MAX (16 * KIB)

enum client_hello {
    CLIENT_HELLO_INCOMPLETE, /* never once there are CLIENT_HELLO_MAX bytes */
    CLIENT_HELLO_NOT_TLS,
    CLIENT_HELLO_NAMELESS, /* TLS with no name, with several, or malformed */
    CLIENT_HELLO_NAMED,
};

/* `stream` is all that the client has sent. The name is folded, as by routes_fold_name(). */
enum client_hello client_hello_read(struct str stream, char name[static 256]);
