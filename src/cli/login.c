#include "cli/cli.h"

static int run(struct invocation *in, struct error *err)
{
    return error_set(err, "`%s` is not built yet", in->command->name);
}

const struct command login_command = {
    .name = "login",
    .usage = "",
    .summary = "not built yet",
    .description = "Not built yet.",
    .example = "pinlatch login",
    .run = run,
};
