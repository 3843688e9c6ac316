/* requests.h: the requests that one side has open, oldest first. */
#pragma once

#include "base/sha256.h"
#include "core/gate/methods.h"
#include "core/mcp/message.h"

enum request_state {
    REQUEST_WAITING,   /* held, for a listing that has yet to be asked for */
    REQUEST_CHECKING,  /* held, for the listing that is under way */
    REQUEST_DUE,       /* a held call that is about to be decided on */
    REQUEST_ASKING,    /* a held call, while the user is asked to confirm it */
    REQUEST_DEFERRED,  /* held, for the server that is being started; no call or list */
    REQUEST_SENT,      /* the only state in which the other side may answer it */
    REQUEST_CANCELLED, /* remembered for a while, since an answer may still come */
};

/* How many denied tries, and how many files left in the sandbox, there had been at some moment. */
struct note_mark {
    size_t tries, left;
};

/* Where a note goes in an answer. */
struct note_place {
    bool in_task_state; /* the result or the error is a member of a task's state */
    bool takes_member;  /* the tool's output schema allows one more member */
};

/* What a person has said of a call. */
struct confirmation {
    enum { NOT_ASKED, NOT_CONFIRMED, CONFIRMED_IN_CLIENT, CONFIRMED_BY_TICKET } answer;
    struct hash call; /* the digest of what they were shown */
    char token[48];   /* by which their answer is known */
    int64_t until; /* by the gateway's `now` while it is asked, and an age once it awaits a retry */
};

struct request {
    struct request *next;
    struct arena arena; /* holds the request itself */
    struct request_id id;
    struct method_rule rule;
    enum request_state state;
    bool modern;
    bool asks_for_task;
    bool is_overtaken;   /* the server has gone on to something that was sent later */
    uint64_t sent_after; /* how many pages we had asked for when it was sent */
    int64_t invocation;  /* of a call that was sent, until its outcome is recorded */
    int64_t task_of;     /* the invocation whose task this request asks about, or 0 */
    bool fetches_result; /* the response is that task's result, and not its state */
    unsigned subscribed; /* kinds whose changes a subscription carries */
    bool acknowledged;   /* the client has been told what a subscription carries */
    bool may_ask;        /* a call whose client can put a question to the user */
    bool continues;      /* a call that brings the input that an earlier result asked for */
    struct note_mark since;
    struct note_place note_place;
    struct str paths; /* those of a call's arguments that could name a file, as JSON */
    bool reads_resource;
    struct confirmation confirmation;
    struct str skill_file; /* the URI that it reads, if the answer must match a digest */
    struct str line;       /* kept only if it may have to be sent later, or to another server */

    /* Only while it is held. */
    struct arena held;
    struct message message;
    bool needs_listing; /* an old listing did not do, despite --recheck */
    bool started_over;  /* a listing for it was dropped */
    struct str meta;    /* what a listing on its behalf carries */
};

struct requests {
    struct request *first;
    size_t count;
};

/* The new request is WAITING. */
struct request *requests_add(struct requests *open, const struct request_id *id);
struct request *requests_find(const struct requests *open, const struct request_id *id);

/* The request that a server's response with this id is for: the one that was sent with that very
 * id, or else the one whose number the id spells. */
struct request *requests_answered(const struct requests *open, const struct request_id *id);

/* The request whose id is the same as `id` but for quotes, as 5 and "5" are; or NULL. */
struct request *requests_twin(const struct requests *open, const struct request_id *id);

/* As requests_find(), for an id that a message gives as `value`, which may be anything. */
struct request *requests_named(const struct requests *open, const struct json *value);

void requests_remove(struct requests *open, struct request *request);

/* Only the latest few cancelled requests are remembered. */
void requests_cancel(struct requests *open, struct request *request);

/* Safe against the removal of `it`, and of nothing else. */
#define EACH_REQUEST(it, open)                                                                     \
    for (struct request *it = (open).first, *following_; it && (following_ = it->next, true);      \
         it = following_)

static inline bool request_is_held(const struct request *request)
{
    return request->state < REQUEST_SENT;
}

/* The call that an answer to `request` is evidence about, or 0. */
static inline int64_t request_invocation(const struct request *request)
{
    return request->invocation ? request->invocation : request->task_of;
}
