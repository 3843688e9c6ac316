/* GOING: use review.h */
#pragma once

#include "app/cli/cli.h"
#include "app/report/review.h"
#include "app/review/amend.h"

#define reviewing review
#define AUTO_REVIEWING AUTO_REVIEW
#define REVIEWING_NONE REVIEW_NONE
#define AMENDMENTS_OF(in) (&(struct amendments[]){ amendments_from_flags(in) }[0])
#define amend_pin amend_remote
#define amend_grants_reach(in) amendments_give_reach(AMENDMENTS_OF(in))
#define amend_propose(in, ...) amendments_complete((in)->arena, AMENDMENTS_OF(in), __VA_ARGS__)
#define amend_revoke_again(in, ...)                                                                \
    amendments_revoke_again((in)->arena, AMENDMENTS_OF(in), __VA_ARGS__)

static inline int reviewing_begin(struct review *r, struct invocation *in,
                                  const struct subject *subject, struct error *err)
{
    struct review_request *request = ARENA_NEW(in->arena, struct review_request);
    *request = request_from_flags(in, REVIEW_APPROVE);
    return review_begin(r, in->arena, subject, request, err);
}

static inline int reviewing_approve(struct review *r, struct error *err)
{
    int status = review_run(r, err);
    if (status >= 0)
        review_print(r);
    return status;
}
