/* notice.h: what our own processes tell each other among the messages: the gateway and a remote
 * server's bridge, and the listener and the gateway.
 *
 * A notice is a line of "!" and a JSON object. The bridge passes on no such line from a server, and
 * the gateway reads one only if its server is remote. Its words are ours, and fit for a model. */
#pragma once

#include "core/mcp/message.h"
#include "core/pin/catalog.h"

enum notice_blame {
    BLAME_TRANSPORT,
    BLAME_LOGIN,    /* `pinlatch login` would mend it */
    BLAME_REVISION, /* the server turned the handshake down, perhaps over its revision */
};

struct notice {
    struct request_id id; /* of a request that failed, if `cause` is set */
    const char *cause;
    enum notice_blame blame;
    struct json *reopened; /* the result of a handshake that was made again, or NULL */
};

struct str notice_failure(struct arena *arena, struct str id, enum notice_blame blame,
                          const char *cause);
struct str notice_new_handshake(struct arena *arena, struct str result);

/* The session is gone, and with it the worth of any listing. The gateway sends each one back, so
 * that the bridge knows which calls were let through before it had heard. */
struct str notice_loss(void);

/* False if `line` is no notice. `out` borrows from it. */
bool notice_read(struct arena *arena, struct str line, const struct limits *limits,
                 struct notice *out);

/* To the bridge, and from the listener: header lines for the message that follows. */
struct str notice_headers(struct arena *arena, const struct strv *headers);
bool notice_read_headers(struct arena *arena, struct str line, struct strv *out);
