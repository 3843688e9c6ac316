/* notice.h: what our own processes tell each other among the messages: the gateway and a remote
 * server's bridge, and the listener and the gateway.
 *
 * A notice means what it does by its place among the messages, so it travels with them and not on
 * a worker's channel. Both of its ends are confined, and the monitor never reads one.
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
    enum { NOTICE_FAILURE, NOTICE_LOSS, NOTICE_NEW_HANDSHAKE } kind;
    struct request_id id; /* of the request that failed */
    const char *cause;    /* of a failure; for a loss it may be NULL */
    enum notice_blame blame;
    struct json *handshake; /* the result of the handshake that was made again */
};

struct str notice_failure(struct arena *arena, struct str id, enum notice_blame blame,
                          const char *cause);
struct str notice_new_handshake(struct arena *arena, struct str result);

/* The session is gone, and with it the worth of any listing. With a `cause`, a listing that is
 * under way fails; with NULL, for a session that merely expired, the listing starts again. */
struct str notice_session_lost(struct arena *arena, enum notice_blame blame, const char *cause);

/* The gateway's answer to each such notice. By it the bridge knows which calls were let through
 * before the gateway had heard of the loss. */
struct str notice_loss(void);

/* False if `line` is no notice. `out` borrows from it. */
bool notice_read(struct arena *arena, struct str line, const struct limits *limits,
                 struct notice *out);

/* To the bridge, and from the listener: header lines for the message that follows. */
struct str notice_headers(struct arena *arena, const struct strv *headers);
bool notice_read_headers(struct arena *arena, struct str line, struct strv *out);
