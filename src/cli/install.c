#include "cli/cli.h"

static int run(struct invocation *in, struct error *err)
{
    return error_set(err, "`%s` is not built yet", in->command->name);
}

const struct command install_command = {
    .name = "install",
    .usage = "",
    .summary = "not built yet",
    .description = "Not built yet.",
    .example = "pinlatch install",
    .run = run,
};
