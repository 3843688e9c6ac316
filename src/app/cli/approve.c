#include "app/review/amend.h"
#include "app/review/reviewing.h"

static int run(struct invocation *in, struct error *err)
{
    AUTO_REVIEWING struct reviewing r = REVIEWING_NONE;
    struct subject subject;
    if (subject_find(in->arena, &in->places, in->operands.at[0], &subject, err) < 0 ||
        reviewing_begin(&r, in, &subject, err) < 0)
        return -1;
    return reviewing_approve(&r, err);
}

const struct command approve_command = {
    .name = "approve",
    .usage = "NAME [FLAG…]",
    .summary = "review a change and pin again",
    .description =
        "Shows what differs from the accepted pin, and pins it once you agree. With --review\n"
        "it pins what `diff` showed, and starts nothing. A running gateway picks up new\n"
        "definitions at once; new grants or code need a restart. --sign writes NAME.sig,\n"
        "so that nobody whose policy lists your key is asked.",
    .example = "pinlatch approve notes --review 3f9c1a07b2e4",
    .least = 1,
    .most = 1,
    .flags = FLAGS(FLAG_REVIEW, FLAG_YES, FLAG_UPDATE, FLAG_DISMISS, FLAG_LOCAL, FLAG_DEV,
                   FLAG_SHARED, FLAG_SIGN, GRANT_FLAGS, CODE_FLAGS, SETTING_FLAGS, FLAG_SANDBOX,
                   FLAG_RESTORE, FLAG_WITHOUT, FLAG_FORMAT, FLAG_LIMIT),
    .run = run,
};
