#include "app/cli/cli.h"

static int run(struct invocation *in, struct error *err)
{
    struct review_request request = request_from_flags(in, REVIEW_APPROVE);
    bool dry_run = request.purpose == REVIEW_PREVIEW;
    if (dry_run && request.review_ids.len)
        return error_set(err, "--dry-run and --review contradict each other");
    request.pin = PIN_NEW;
    request.command = in->tail;
    request.skill_folder = flag_value(in, FLAG_SKILL);
    request.output.explains_start = true;

    /* That a new pin differs is no finding. */
    int status = review_operand(in, &request, err);
    return dry_run && status == STATUS_FINDING ? STATUS_CLEAN : status;
}

const struct command add_command = {
    .name = "add",
    .usage = "NAME [FLAG…] -- COMMAND…\n       pinlatch add NAME [FLAG…] --url URL\n       "
             "pinlatch add NAME [FLAG…] --skill DIR",
    .summary = "review and pin a server or a skill",
    .description =
        "Pins the server's code, starts it in a sandbox, shows all that it tells a model, and "
        "pins\n"
        "that once you agree. An npx or uvx command is installed once and frozen. With no\n"
        "--read, --write or --net, it proposes the folders in the command and a known server's\n"
        "hosts. Write a credential as '${VAR}'. Exits 1 if an item had to be withheld.\n"
        "A skill is scanned, and refused if its code does more than it declares.",
    .example = "pinlatch add notes --write ~/notes -- npx -y "
               "@modelcontextprotocol/server-filesystem ~/notes",
    .least = 1,
    .most = 1,
    .takes_tail = true,
    .flags = FLAGS(FLAG_SKILL, GRANT_FLAGS, CODE_FLAGS, SETTING_FLAGS, FLAG_YES, FLAG_DRY_RUN,
                   FLAG_REVIEW, FLAG_FORMAT, FLAG_LIMIT),
    .run = run,
};
