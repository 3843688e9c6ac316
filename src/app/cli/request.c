/* Flags to a review request, for every command that reviews. */
#include "app/cli/cli.h"
#include "app/report/review.h"

static const struct {
    enum flag flag;
    enum amendment_kind kind;
    enum grant_kind grant;
} amending[] = {
    { FLAG_READ, AMEND_GRANT, GRANT_READ },
    { FLAG_WRITE, AMEND_GRANT, GRANT_WRITE },
    { FLAG_NET, AMEND_GRANT, GRANT_NET },
    { FLAG_ENV, AMEND_GRANT, GRANT_ENV },
    { FLAG_EXEC, AMEND_GRANT, GRANT_EXEC },
    { FLAG_SAMPLING, AMEND_GRANT, GRANT_SAMPLING },
    { FLAG_METHOD, AMEND_GRANT, GRANT_METHOD },
    { FLAG_REVOKE, .kind = AMEND_REVOKE },
    { FLAG_CODE, .kind = AMEND_CODE },
    { FLAG_CWD, .kind = AMEND_CWD },
    { FLAG_INSTALL_SCRIPTS, .kind = AMEND_INSTALL_SCRIPTS },
    { FLAG_NO_PACKAGES, .kind = AMEND_NO_PACKAGES },
    { FLAG_DEV, .kind = AMEND_DEV },
    { FLAG_ON_CHANGE, .kind = AMEND_ON_CHANGE },
    { FLAG_RECHECK, .kind = AMEND_RECHECK },
    { FLAG_UNKNOWN_ARGS, .kind = AMEND_UNKNOWN_ARGS },
    { FLAG_NO_SANDBOX, .kind = AMEND_NO_SANDBOX },
    { FLAG_SANDBOX, .kind = AMEND_SANDBOX },
    { FLAG_RESTORE, .kind = AMEND_RESTORE },
    { FLAG_WITH, .kind = AMEND_WITH },
    { FLAG_WITHOUT, .kind = AMEND_WITHOUT },
    { FLAG_WITHHOLD, .kind = AMEND_WITHHOLD },
    { FLAG_BARE, .kind = AMEND_BARE },
    { FLAG_ARG, .kind = AMEND_VALUE_RULE },
    { FLAG_PUBLISHED, .kind = AMEND_PUBLISHED },
    { FLAG_WAIVE, .kind = AMEND_WAIVE },
};

struct amendments amendments_from_flags(const struct invocation *in)
{
    struct amendments amendments = { .url = flag_value(in, FLAG_URL),
                                     .headers = flag_values(in, FLAG_HEADER),
                                     .publisher = flag_value(in, FLAG_PUBLISHED_AT) };
    EACH(use, in->flags)
        for (size_t i = 0; i < COUNT_OF(amending); i++)
            if (use->flag == amending[i].flag)
                VEC_ADD(in->arena, &amendments.list,
                        { amending[i].kind, use->value, amending[i].grant });
    return amendments;
}

struct review_request request_from_flags(const struct invocation *in, enum review_purpose purpose)
{
    return (struct review_request){
        .purpose = flag_value(in, FLAG_DRY_RUN) ? REVIEW_PREVIEW : purpose,
        .run_name = in->command->name,
        .limits = in->limits,
        .amendments = amendments_from_flags(in),
        .update = flag_value(in, FLAG_UPDATE),
        .dismiss = flag_value(in, FLAG_DISMISS),
        .allowed = { .hosts = flag_values(in, FLAG_ALLOW_HOST),
                     .shapes = flag_values(in, FLAG_ALLOW_SHAPE) },
        .yes = flag_value(in, FLAG_YES),
        .review_ids = flag_values(in, FLAG_REVIEW),
        .signing_key = flag_value(in, FLAG_SIGN),
        .reviewer = &terminal_reviewer,
        .output = { in->format, stdout },
    };
}

int review_operand(const struct invocation *in, const struct review_request *request,
                   struct error *err)
{
    AUTO_REVIEW struct review review = REVIEW_NONE;
    struct subject subject;
    __typeof__(subject_find) *locate = request->pin == PIN_NEW ? subject_place : subject_find;
    if (locate(in->arena, &in->places, in->operands.at[0], &subject, err) < 0)
        return -1;
    if (review_begin(&review, in->arena, &subject, request, err) < 0)
        return -1;
    int status = review_run(&review, err);
    if (status >= 0)
        review_print(&review);
    return status;
}
