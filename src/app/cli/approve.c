#include "app/cli/cli.h"

static int run(struct invocation *in, struct error *err)
{
    struct review_request request = request_from_flags(in, REVIEW_APPROVE);
    request.may_release = true;
    if (flag_value(in, FLAG_DEV))
        request.pin = PIN_DEV;
    else if (flag_value(in, FLAG_LOCAL))
        request.pin = PIN_LOCAL;
    if (flag_value(in, FLAG_SHARED)) {
        if (request.pin != PIN_IN_FORCE)
            return error_set(err, "--%s and --shared contradict each other",
                             request.pin == PIN_DEV ? "dev" : "local");
        request.pin = PIN_SHARED;
    }
    return review_operand(in, &request, err);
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
