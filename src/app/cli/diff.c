#include "app/cli/cli.h"

static int run(struct invocation *in, struct error *err)
{
    struct review_request request = request_from_flags(in, REVIEW_PREVIEW);
    return review_operand(in, &request, err);
}

const struct command diff_command = {
    .name = "diff",
    .usage = "NAME [--update[=VERSION]]",
    .summary = "show what differs from a pin, and its review id",
    .description =
        "Shows what differs from the pin: first what widens, then definitions word by word, then\n"
        "packages and lines of code. It includes what a gateway saw in mid-session, and hosts\n"
        "that were denied. New code is previewed with no network, writes or secrets. A pin that\n"
        "you have not accepted is shown, and not started. Exits 1 if there is a difference.",
    .example = "pinlatch diff notes",
    .least = 1,
    .most = 1,
    .flags = FLAGS(FLAG_UPDATE, FLAG_ALLOW_HOST, FLAG_ALLOW_SHAPE, FLAG_FORMAT, FLAG_LIMIT),
    .run = run,
};
