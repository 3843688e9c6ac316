/* connection.h: one HTTP client of the listener. It has one request at a time, whose answer is one
 * piece of JSON or a stream of events. */
#pragma once

#include <poll.h>

#include "confined/gateway/lines.h"
#include "confined/listen/inbound.h"

enum connection_stage {
    STAGE_HEAD,
    STAGE_BODY,
    STAGE_WAITING,   /* the request is whole, and nothing of the answer has been sent */
    STAGE_STREAMING, /* events may follow */
    STAGE_ANSWERED,  /* the rest of the answer is on its way */
    STAGE_LINGERING, /* closing on unread bytes would reset it, and the answer could be lost */
    STAGE_CLOSED,
};

/* A connection must not move. */
struct connection {
    enum connection_stage stage;
    struct inbound request;
    struct buf headers; /* lines for the answer's head, which the caller may add to */
    bool takes_json, takes_events;
    bool admitted; /* one of its requests was let in */
    bool held;     /* its body is not to be read for now */
    int64_t active_at;

    struct outbox out;
    bool is_last;
    struct str unread;
    char bytes[16 * KIB];
};

/* Takes `fd`, which must not block. */
void connection_open(struct connection *c, int fd, size_t body_max, int64_t now);
void connection_free(struct connection *c);

/* What to ask of poll(), and what to do with its answer. */
struct pollfd connection_watch(const struct connection *c);
void connection_wake(struct connection *c, short events, int64_t now);

/* Writes, expires and reads on, up to the next step of a request. After INBOUND_HEAD the caller may
 * answer, and after INBOUND_WHOLE or INBOUND_BAD it must, now or later. */
enum inbound_status connection_advance(struct connection *c, int64_t now);

/* When to call connection_advance() again. */
int64_t connection_deadline(const struct connection *c);

/* Says that the body is welcome, if the client waits for 100 Continue. */
void connection_admit(struct connection *c);

/* Lets go of the body, once it has been passed on. */
void connection_drop_body(struct connection *c);

/* Ends the answer with `message`, which may be empty. A stream has had its status already. */
void connection_answer(struct connection *c, int status, struct str message);

/* Makes the answer a stream if it is none yet, and adds `message` unless that is empty. */
void connection_stream(struct connection *c, struct str message);
