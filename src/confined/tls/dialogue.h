/* dialogue.h: what a subject and a host say to each other inside TLS. Nothing here does I/O.
 *
 * No byte of the subject's framing reaches the host: each head and chunk is written anew. */
#pragma once

#include "confined/tls/http1.h"
#include "core/message/egress.h"
#include "core/message/tls.h"
#include "core/pin/request_rule.h"
#include "core/pin/secret_grant.h"

/* echo.c: a secret on its way back to the subject. */

/* One way to write a secret, and its placeholder written the same way. */
struct echo_form {
    struct str value, placeholder; /* of one length */
    size_t known;                  /* bytes at the start that are no secret */
    const char *marks;             /* what it may hold besides letters and digits */
};

typedef VEC(struct echo_form) echo_list;

/* Adds the plain, URL and JSON forms, and with `as_basic` those that base64 can give it. */
void echo_add_forms(struct arena *arena, echo_list *forms, const struct held_secret *secret,
                    bool as_basic);

/* Replaces each form in place. Returns how many bytes at the end may be the start of one. */
size_t echo_replace(const echo_list *forms, char *text, size_t len);

/* admit.c: which requests may go to a host, and with which credential. */

struct site_secret {
    struct secret_grant grant;
    struct held_secret held;
};

/* A host that has a secret or a rule. */
struct site {
    struct host_rule host;
    VEC(struct site_secret) secrets;
    VEC(struct request_rule) rules;
    echo_list echoes;
};

/* The site of `host`, which is one of the setup's. */
MUST_USE int site_make(struct arena *arena, const struct tls_setup *setup, const char *host,
                       struct site *out, struct error *err);

struct admitted {
    struct egress_event event; /* EGRESS_CONNECTED, or why the request is refused */
    bool is_head, is_last;
    struct echo_form basic; /* the very Basic value that was sent, if there was one */
};

/* Adds to `out` the head that the host gets. After a refusal, `out` is of no use. */
MUST_USE int site_admit(struct arena *arena, const struct site *site, const struct http1_head *head,
                        struct buf *out, struct admitted *request, struct error *err);

/* dialogue.c: one connection's requests and responses, in turn. */

/* A message that is being read. */
struct reading {
    enum { READING_HEAD, READING_BODY, READING_DONE } stage;
    struct buf head;
    struct http1_body body;
};

/* It must not move. */
struct dialogue {
    const struct site *site;
    struct arena arena, request_arena;
    struct buf to_host, to_subject; /* the caller sends these, and then empties them */

    /* Nothing more is taken. What is in `to_subject` is the end of a response, unless `is_cut`. */
    bool is_over, is_cut;
    struct admitted request;

    struct reading asking, answering;
    bool has_answered; /* a part of the response to this request has gone to the subject */
    struct buf held;   /* content that may be the start of an echo */
};

void dialogue_start(struct dialogue *d, const struct site *site);
void dialogue_free(struct dialogue *d);

/* Takes bytes off the front. It leaves a next request there until the last has its response. */
void dialogue_from_subject(struct dialogue *d, struct str *bytes);
void dialogue_from_host(struct dialogue *d, struct str bytes);
void dialogue_host_ended(struct dialogue *d);

/* Ends the dialogue, with a response that says why if none has begun. */
void dialogue_refuse(struct dialogue *d, enum egress_outcome outcome, const char *why);
