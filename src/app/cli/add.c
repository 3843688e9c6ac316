#include "app/review/amend.h"
#include "app/review/reviewing.h"
#include "base/file.h"
#include "base/path.h"
#include "trusted/source/command.h"
#include "trusted/source/infer.h"

static int draft(struct invocation *in, const struct subject *subject, struct pin *pin,
                 struct error *err)
{
    if (amend_pin(in, subject, pin, err) < 0)
        return -1;
    if (pin->source.url)
        return source_check_credentials(in->arena, pin, err) < 0
                   ? error_prefix(err, "%s", subject->name)
                   : 0;
    if (source_set_command(in->arena, subject, &in->tail, pin, err) < 0 ||
        source_check_credentials(in->arena, pin, err) < 0 || infer_check_command(pin, err) < 0 ||
        amend_propose(in, subject, pin, err) < 0)
        return error_prefix(err, "%s", subject->name);
    return 0;
}

static int draft_skill(struct invocation *in, const struct subject *subject, struct pin *pin,
                       struct error *err)
{
    const char *typed = flag_value(in, FLAG_SKILL);
    const char *portable;
    const char *path;
    pin->kind = SUBJECT_SKILL;
    if (source_path(in->arena, subject, typed, &portable, err) < 0 ||
        portable_expand(in->arena, &subject->machine, portable, &path, err) < 0 ||
        infer_check_root(subject, path, err) < 0)
        return error_prefix(err, "%s: --skill", subject->name);
    if (!file_is_dir(path))
        return error_set(err, "%s: --skill takes the skill's folder, which %s is not",
                         subject->name, typed);
    code_add_root(in->arena, &pin->code, portable);
    const char *named = operand_path(in, typed);
    if (strcmp(named, path) != 0 && file_exists(named))
        pin->source.link = portable_path(in->arena, &subject->machine, named);
    return amend_pin(in, subject, pin, err) < 0 ? -1
                                                : source_check_credentials(in->arena, pin, err);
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
    bool is_skill = flag_value(in, FLAG_SKILL);
    if (is_skill && in->tail.len)
        return error_set(err, "%s: a skill has no command; `pinlatch run` names its script", name);
    bool is_server = in->tail.len || flag_value(in, FLAG_URL);
    if (!is_skill && !is_server && !flag_value(in, FLAG_REVIEW))
        return error_set(err, "%s: the server's command is missing; put it after --, or give --url",
                         name);
    if (reviewing_begin(&r, in, &subject, err) < 0)
        return -1;
    if ((is_skill || is_server) &&
        (is_skill ? draft_skill : draft)(in, &r.subject, r.proposal.pin, err) < 0)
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
