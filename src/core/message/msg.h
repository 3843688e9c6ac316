/* message/ owns the one protocol between a worker and the process that started it: the encoding,
 * the messages that both sides know, and the channel. Only channel.c does I/O.
 *
 * msg.h: a message is a C struct, and a shape is the table that describes the struct's fields.
 *
 *     struct greeting { const char *name; enum tone tone; };
 *     SHAPE(greeting, FIELD(greeting, name), FIELD_BELOW(greeting, tone, TONE_COUNT));
 *
 * Both ends are the same binary, so the encoding has no version and numbers keep their byte order.
 * The decoder trusts nothing: what it returns is what the shape allows. A member with no row in the
 * table is not sent, and arrives as zero. */
#pragma once

#include "base/sha256.h"
#include "base/units.h"

#define MSG_DEPTH_MAX 1024 /* structs within each other */

enum field_kind {
    KIND_END,
    KIND_BYTES,    /* any bits are valid */
    KIND_BELOW,    /* a bool or an enum */
    KIND_STR,      /* arrives terminated, with a `ptr` that is not NULL */
    KIND_TEXT,     /* a C string; NULL arrives as "" */
    KIND_NULLABLE, /* a C string or NULL */
    KIND_CHARS,    /* a C string in an array */
    KIND_HASH,     /* a struct hash, which may be empty */
    KIND_STRV,
    KIND_STRUCT,
};

struct shape_field {
    size_t offset;
    size_t count; /* of elements: 1 for a plain member, and 0 for a VEC */
    size_t size;  /* of one element */
    enum field_kind kind;
    size_t bound;
    const struct shape *shape;
};

struct shape {
    const char *name; /* the message's type on the wire */
    size_t size;
    bool (*is_valid)(const void *value); /* what the fields cannot say; may be NULL */
    const struct shape_field *fields;
};

/* Each defines TAG_shape for `struct TAG`. An empty shape needs no struct. */
#define SHAPE(tag, ...) SHAPE_CHECKED(tag, NULL, __VA_ARGS__)
#define SHAPE_CHECKED(tag, is_valid, ...)                                                          \
    const struct shape tag##_shape = { #tag, sizeof(struct tag), is_valid,                         \
                                       (const struct shape_field[]){ __VA_ARGS__, { 0 } } }
#define SHAPE_EMPTY(tag)                                                                           \
    const struct shape tag##_shape = { #tag, 0, NULL, (const struct shape_field[]){ { 0 } } }

/* The compiler picks the kind, and refuses a member of the wrong type. An enum needs its bound. */
/* clang-format off */
#define MEMBER_OF(tag, member) (((struct tag *)0)->member)
#define AS_PLAIN(value) sizeof(value), _Generic(&(value),                                          \
    bool *: KIND_BELOW, uint8_t *: KIND_BYTES, uint16_t *: KIND_BYTES, int *: KIND_BYTES,          \
    int64_t *: KIND_BYTES, size_t *: KIND_BYTES, double *: KIND_BYTES, struct str *: KIND_STR,     \
    const char **: KIND_TEXT, char (*)[sizeof(value)]: KIND_CHARS, struct hash *: KIND_HASH,       \
    struct strv *: KIND_STRV), 2, NULL
#define AS_STRUCT(value, inner)                                                                    \
    sizeof(value), _Generic((value), struct inner: KIND_STRUCT), 0, &inner##_shape
#define AT_ONE(tag, m) offsetof(struct tag, m), 1
#define AT_ARRAY(tag, m) offsetof(struct tag, m), COUNT_OF(MEMBER_OF(tag, m))
#define AT_VEC(tag, m) offsetof(struct tag, m.at), 0

#define FIELD(tag, m)              { AT_ONE(tag, m), AS_PLAIN(MEMBER_OF(tag, m)) }
#define FIELD_ARRAY(tag, m)        { AT_ARRAY(tag, m), AS_PLAIN(MEMBER_OF(tag, m)[0]) }
#define FIELD_VEC(tag, m)          { AT_VEC(tag, m), AS_PLAIN(MEMBER_OF(tag, m).at[0]) }
#define FIELD_STRUCT(tag, m, of)   { AT_ONE(tag, m), AS_STRUCT(MEMBER_OF(tag, m), of) }
#define FIELD_VEC_OF(tag, m, of)   { AT_VEC(tag, m), AS_STRUCT(MEMBER_OF(tag, m).at[0], of) }
#define FIELD_BELOW(tag, m, bound) /* an enum, or an unsigned number */                            \
    { AT_ONE(tag, m), sizeof(MEMBER_OF(tag, m)), KIND_BELOW, bound, NULL }
#define FIELD_NULLABLE(tag, m)                                                                     \
    { AT_ONE(tag, m), sizeof(char *), _Generic(MEMBER_OF(tag, m), const char *: KIND_NULLABLE), 0, \
      NULL }
#define FIELD_BYTES(tag, m) /* plain numbers: no pointer, bool, enum or padding */                 \
    { AT_ONE(tag, m), sizeof(MEMBER_OF(tag, m)), KIND_BYTES, 0, NULL }
/* clang-format on */

/* A struct with its shape: a message to send, or the place for a message that is expected. */
struct msg {
    const struct shape *shape;
    void *body;
};

#define MSG(tag, ...)                                                                              \
    ((struct msg){ &tag##_shape, (void *)(1 ? (__VA_ARGS__) : (const struct tag *)NULL) })
#define MSG_EMPTY(tag) ((struct msg){ &tag##_shape, NULL })

/* Waking a process costs more than most requests do, so messages travel in bundles. A bundle is
 * encoded messages, end to end. */
void msg_add(struct buf *bundle, struct msg msg);

/* Whether the first message of `bundle` says that it has this shape. */
bool msg_is(struct str bundle, const struct shape *shape);

/* Decodes the first message and takes it off `bundle`. Fails if the message has another shape or is
 * malformed. Strings borrow from the bundle. Lists go into `arena`, and may take at most 64 times
 * the bundle's size. */
MUST_USE int msg_take(struct arena *arena, struct str *bundle, struct msg out, struct error *err);

/* Shapes of the structs that many messages hold. */
extern const struct shape error_shape, digest_shape, secret_shape;

/* A request that one side may make of the other. No row, no request. */
struct request_row {
    const struct shape *request;
    const struct shape *reply; /* NULL if the request gets none */

    /* `reply` starts zeroed. `arena` lasts until the reply is encoded. -1 ends the conversation. */
    int (*answer)(void *context, struct arena *arena, const void *request, void *reply,
                  struct error *err);
    unsigned needs; /* bits that must be set in the responder's `permits` */
    bool once;
};

struct responder {
    const struct request_row *rows; /* at most 32, and then { 0 } */
    void *context;
    unsigned permits;  /* the owner's to define, and to change as the conversation goes on */
    uint32_t answered; /* a bit for each row */
};

#define BUNDLE_REQUESTS_MAX 64

/* Answers each request of a bundle, in order. Fails once `replies` has grown beyond `max`. */
MUST_USE int msg_answer(struct responder *responder, struct str bundle, size_t max,
                        struct buf *replies, struct error *err);

/* channel.c: bundles of messages over a stream socket, for both of its ends.
 *
 * The socket must be non-blocking. Each call waits until it is done or `deadline` has passed, which
 * may be NEVER. A failure leaves an errno value in `err->code`: EPIPE if the other end has gone,
 * ETIMEDOUT or EMSGSIZE. After a failure the channel is of no further use. */
#define CHANNEL_NO_MAX (SIZE_MAX / 2) /* for bundles from the trusted side */

MUST_USE int channel_write(int fd, struct str bundle, int64_t deadline, struct error *err);
MUST_USE int channel_read(struct arena *arena, int fd, size_t max, int64_t deadline,
                          struct str *bundle, struct error *err);

/* Sends a bundle of one message. */
MUST_USE int channel_send(int fd, struct msg msg, int64_t deadline, struct error *err);

/* The rest are for a worker, which trusts the other end and waits for it without limit. */
MUST_USE int channel_receive(struct arena *arena, int fd, struct msg out, struct error *err);
MUST_USE int channel_ask(struct arena *arena, int fd, struct msg request, struct msg reply,
                         struct error *err);

/* Answers requests, and returns 0 when the other end has gone. */
MUST_USE int channel_serve(int fd, struct responder *responder, struct error *err);
