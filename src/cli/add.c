#include "base/file.h"
#include "cli/amend.h"
#include "cli/reviewing.h"
#include "source/command.h"
#include "source/infer.h"
#include "source/recipes.h"

static int draft(struct invocation *in, const struct subject *subject, struct pin *pin,
                 struct error *err)
{
    if (amend_pin(in, subject, pin, err) < 0)
        return -1;
    if (source_set_command(in->arena, subject, &in->tail, pin, err) < 0 ||
        source_check_credentials(in->arena, pin, err) < 0 || infer_check_command(pin, err) < 0 ||
        infer_code(in->arena, subject, pin, err) < 0 ||
        recipes_propose(in->arena, subject, !amend_grants_reach(in), pin, err) < 0 ||
        (!pin->settings.no_sandbox && grants_add(in->arena, &pin->grants, GRANT_EXEC, "", err) < 0))
        return error_prefix(err, "%s", subject->name);
    amend_revoke_again(in, subject, pin);
    return 0;
}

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
    if (in->tail.len && draft(in, &r.subject, r.proposal.pin, err) < 0)
        return -1;
    if (!flag_value(in, FLAG_DRY_RUN))
        return reviewing_approve(&r, err);
    if (flag_value(in, FLAG_REVIEW))
        return error_set(err, "--dry-run and --review contradict each other");
    if (reviewing_look(&r, err) < 0)
        return -1;
    reviewing_report(&r);
    return STATUS_CLEAN;
}

const struct command add_command = {
    .name = "add",
    .usage = "NAME [FLAG…] -- COMMAND…",
    .summary = "review and pin a local server",
    .description =
        "Pins the server's code, starts it in a sandbox, shows all that it tells a model, and "
        "pins\n"
        "that once you agree. An npx or uvx command is installed once and frozen. With no\n"
        "--read, --write or --net, it proposes the folders in the command and a known server's\n"
        "hosts. Write a credential as '${VAR}'. Exits 1 if an item had to be withheld.",
    .example = "pinlatch add notes --write ~/notes -- npx -y "
               "@modelcontextprotocol/server-filesystem ~/notes",
    .least = 1,
    .most = 1,
    .takes_tail = true,
    .flags = FLAGS(GRANT_FLAGS, CODE_FLAGS, SETTING_FLAGS, FLAG_YES, FLAG_DRY_RUN, FLAG_REVIEW,
                   FLAG_FORMAT, FLAG_LIMIT),
    .run = run,
};
