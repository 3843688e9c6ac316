#include "base/file.h"
#include "cli/amend.h"
#include "cli/reviewing.h"
#include "source/command.h"

static int run(struct invocation *in, struct error *err)
{
    AUTO_REVIEWING struct reviewing r = REVIEWING_NONE;
    const char *name = in->operands.at[0];
    struct subject subject;
    if (subject_place(in->arena, &in->places, name, &subject, err) < 0)
        return -1;
    if (file_exists(subject.pin_path))
        return error_set(err,
                         "%s: already pinned in %s; change it with `pinlatch approve %s`, or "
                         "`pinlatch remove %s` first",
                         name, subject.pin_path, name, name);
    if (!in->tail.len && !flag_value(in, FLAG_REVIEW))
        return error_set(err, "%s: the server's command is missing; put it after --", name);
    if (reviewing_begin(&r, in, &subject, err) < 0)
        return -1;
    if (in->tail.len &&
        (amend_pin(in, &r.subject, r.proposal.pin, err) < 0 ||
         source_set_command(in->arena, &r.subject, &in->tail, r.proposal.pin, err) < 0))
        return -1;
    if (!flag_value(in, FLAG_DRY_RUN))
        return reviewing_approve(&r, err);
    if (flag_value(in, FLAG_REVIEW))
        return error_set(err, "--dry-run and --review contradict each other");
    if (source_check_credentials(in->arena, r.proposal.pin, err) < 0 || reviewing_look(&r, err) < 0)
        return -1;
    reviewing_report(&r);
    return STATUS_CLEAN;
}

const struct command add_command = {
    .name = "add",
    .usage = "NAME [FLAG…] -- COMMAND…",
    .summary = "review and pin a local server",
    .description =
        "Starts the server, shows all that it tells a model, and pins that once you agree.\n"
        "The pin goes to .pinlatch/ in a git checkout, and among your own pins elsewhere.\n"
        "Write a credential as '${VAR}'. Exits 1 if an item had to be withheld.",
    .example = "pinlatch add notes --write ~/notes -- npx -y "
               "@modelcontextprotocol/server-filesystem ~/notes",
    .least = 1,
    .most = 1,
    .takes_tail = true,
    .flags = FLAGS(GRANT_FLAGS, SETTING_FLAGS, FLAG_YES, FLAG_DRY_RUN, FLAG_REVIEW, FLAG_FORMAT,
                   FLAG_LIMIT),
    .run = run,
};
