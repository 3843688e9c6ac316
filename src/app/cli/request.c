/* Flags to a review request, for every command that reviews. */
#include "app/cli/cli.h"
#include "app/report/review.h"
#include "app/review/amend.h"

struct amendments amendments_from_flags(const struct invocation *in)
{
    struct amendments amendments = { .url = flag_value(in, FLAG_URL),
                                     .headers = flag_values(in, FLAG_HEADER),
                                     .publisher = flag_value(in, FLAG_PUBLISHED_AT) };
    EACH(use, in->flags) {
        struct amendment amendment = { .value = use->value };
        if (amendment_named(flag_name(use->flag), &amendment))
            VEC_ADD(in->arena, &amendments.list, amendment);
    }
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
    const char *name = in->operands.at[0];
    if (request->pin == PIN_NEW && subject_place(in->arena, &in->places, name, &subject, err) < 0)
        return -1;
    if (request->pin != PIN_NEW && subject_find(in->arena, &in->places, name, &subject, err) < 0)
        return -1;
    if (review_begin(&review, in->arena, &subject, request, err) < 0)
        return -1;
    int status = review_run(&review, err);
    if (status >= 0)
        review_print(&review);
    return status;
}
