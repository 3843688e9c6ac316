/* The commands that make, change and delete pins, and the review request that their flags make. */
#include "app/report/review.h"
#include "app/cli/cli.h"
#include "app/clients/coverage.h"
#include "app/clients/served.h"
#include "app/clients/wrap.h"
#include "app/report/branch_diff.h"
#include "app/report/check.h"
#include "app/review/amend.h"
#include "app/review/several.h"
#include "app/review/stop.h"
#include "base/text.h"
#include "trusted/state/subject_data.h"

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
        .command = in->tail,
        .amendments = amendments_from_flags(in),
        .update = flag_value(in, FLAG_UPDATE),
        .dismiss = flag_value(in, FLAG_DISMISS),
        .linting = flag_lint_options(in),
        .yes = flag_value(in, FLAG_YES),
        .review_ids = flag_values(in, FLAG_REVIEW),
        .signing_key = flag_value(in, FLAG_SIGN),
        .sign_for = flag_value(in, FLAG_FOR),
        .reason = flag_value(in, FLAG_REASON),
        .reviewer = &terminal_reviewer,
        .output = { in->format, stdout, .full = flag_value(in, FLAG_FULL) },
    };
}

/* Reviews the subject that the operand names, prints the outcome, and returns a status. */
static int review_operand(const struct invocation *in, const struct review_request *request,
                          struct error *err)
{
    AUTO_REVIEW struct review review = REVIEW_NONE;
    struct subject subject;
    const char *name = in->operands.at[0];
    if (request->pin == PIN_NEW && subject_place(in->arena, &in->places, name, &subject, err) < 0)
        return -1;
    if (request->pin != PIN_NEW && subject_find(in->arena, &in->places, name, &subject, err) < 0)
        return -1;
    if (request->purpose == REVIEW_APPROVE && stop_lift(&subject, request->dismiss, err) < 0)
        return -1;
    if (served_review_begin(&review, in->arena, &subject, request, err) < 0)
        return -1;
    int status = review_run(&review, err);
    if (status >= 0)
        review_print(&review);
    return status;
}

static int run_add(struct invocation *in, struct error *err)
{
    struct review_request request = request_from_flags(in, REVIEW_APPROVE);
    bool dry_run = request.purpose == REVIEW_PREVIEW;
    if (flag_excludes(in, FLAG_DRY_RUN, FLAG_REVIEW, err) < 0 ||
        flag_excludes(in, FLAG_PLUGIN, FLAG_SKILL, err) < 0)
        return -1;
    request.pin = PIN_NEW;
    request.is_plugin = flag_value(in, FLAG_PLUGIN);
    request.skill_folder = flag_value(in, request.is_plugin ? FLAG_PLUGIN : FLAG_SKILL);
    request.output.explains_start = true;

    /* That a new pin differs is no finding. */
    int status = review_operand(in, &request, err);
    return dry_run && status == STATUS_FINDING ? STATUS_CLEAN : status;
}

const struct command add_command = {
    .name = "add",
    .usage = "NAME [FLAG…] -- COMMAND…\n       pinlatch add NAME [FLAG…] --url URL\n       "
             "pinlatch add NAME [FLAG…] --skill DIR\n       pinlatch add NAME [FLAG…] --plugin DIR",
    .summary = "review and pin a server, a skill or a plugin",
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
    .flags = FLAGS(FLAG_SKILL, FLAG_PLUGIN, GRANT_FLAGS, CODE_FLAGS, SETTING_FLAGS, FLAG_YES,
                   FLAG_REASON, FLAG_DRY_RUN, FLAG_REVIEW, FLAG_FORMAT, FLAG_LIMIT),
    .formats = FORMAT_BIT(FORMAT_MARKDOWN),
    .run = run_add,
};

static int diff_with_base(const struct invocation *in, struct review_request *request,
                          struct error *err)
{
    AUTO_REVIEW struct review review = REVIEW_NONE;
    struct subject subject;
    struct branch_diff diff;
    if (!in->operands.len || request->update)
        return error_set(err, "--base takes the name of one pin, and no --update");
    request->pin = PIN_SHARED;
    if (subject_find(in->arena, &in->places, in->operands.at[0], &subject, err) < 0 ||
        review_begin(&review, in->arena, subject.plugin ? subject.plugin : &subject, request, err) <
            0)
        return -1;
    int status = branch_diff_make(&review, flag_value(in, FLAG_BASE), &diff, err);
    if (status >= 0)
        branch_diff_print(&review, &diff);
    return status;
}

static int run_diff(struct invocation *in, struct error *err)
{
    struct review_request request = request_from_flags(in, REVIEW_PREVIEW);
    if (flag_value(in, FLAG_BASE))
        return diff_with_base(in, &request, err);
    return in->operands.len ? review_operand(in, &request, err) : update_all(in, &request, err);
}

const struct command diff_command = {
    .name = "diff",
    .usage = "NAME [--update[=VERSION]]\n       pinlatch diff NAME --base REF\n       pinlatch "
             "diff --update",
    .summary = "show what differs from a pin, and its review id",
    .description =
        "Shows what differs from the pin: a verdict, what widens, definitions word by word, then\n"
        "packages and files. It includes what a gateway saw in mid-session, and what was denied,\n"
        "with the flags that would grant it. New code is previewed with no network, writes or\n"
        "secrets. A pin that you have not accepted is shown, and not started. --update with no\n"
        "name takes every pin that has a newer release. --base fetches the code of the pin file "
        "and\n"
        "of that commit's pin, and shows the change without running any of it. Exits 1 if there\n"
        "is a difference.",
    .example = "pinlatch diff notes",
    .most = 1,
    .formats = FORMAT_BIT(FORMAT_MARKDOWN),
    .flags = FLAGS(FLAG_UPDATE, FLAG_BASE, FLAG_FULL, FLAG_ALLOW_HOST, FLAG_ALLOW_SHAPE, FLAG_JUDGE,
                   FLAG_FORMAT, FLAG_LIMIT),
    .run = run_diff,
};

static int approve_operands(const struct invocation *in, const struct review_request *request,
                            struct error *err)
{
    struct batch_report report = batch_begin(in->arena, in->format);
    struct roster roster;
    if (several_approve(in->arena, &in->places, &in->operands, request, &roster, err) < 0)
        return -1;
    EACH(row, roster.rows) {
        if ((*row)->state == ROW_DONE)
            batch_add_approval(&report, &(*row)->review, (*row)->status);
        else
            batch_add_unchecked(&report, &(struct subject){ .name = (*row)->name }, &(*row)->error);
    }
    return batch_end(&report, in->places.cwd);
}

static int run_approve(struct invocation *in, struct error *err)
{
    struct review_request request = request_from_flags(in, REVIEW_APPROVE);
    request.may_release = true;
    if (flag_excludes(in, FLAG_DEV, FLAG_SHARED, err) < 0 ||
        flag_excludes(in, FLAG_LOCAL, FLAG_SHARED, err) < 0 ||
        flag_needs(in, FLAG_FOR, FLAG_SIGN, err) < 0)
        return -1;
    if (flag_value(in, FLAG_DEV))
        request.pin = PIN_DEV;
    else if (flag_value(in, FLAG_LOCAL))
        request.pin = PIN_LOCAL;
    else if (flag_value(in, FLAG_SHARED))
        request.pin = PIN_SHARED;
    if (request.command.len && request.review_ids.len)
        return error_set(err, "--review approves the command that was shown, so it takes no other");
    if (request.sign_for && project_pattern_check(request.sign_for, err) < 0)
        return error_prefix(err, "--for");
    if (in->operands.len > 1)
        return approve_operands(in, &request, err);
    return in->operands.len ? review_operand(in, &request, err) : update_all(in, &request, err);
}

const struct command approve_command = {
    .name = "approve",
    .usage = "NAME [FLAG…] [-- COMMAND…]\n       pinlatch approve NAME… [--sign [--for PATTERN]]\n "
             "      pinlatch approve --update",
    .summary = "review a change and pin again",
    .description =
        "Shows what differs from the accepted pin, and pins it once you agree. With --review\n"
        "it pins what `diff` showed, and starts nothing. At a terminal it offers to grant what\n"
        "was denied; --yes grants none of that. A running gateway takes up the new pin by\n"
        "itself. --sign writes NAME.sig, so that nobody whose policy lists your key is asked.\n"
        "A COMMAND replaces the server's. --update with no name takes every pin that has a newer\n"
        "release, in one table. Several names are reviewed together, and signed at once.",
    .example = "pinlatch approve notes --review 3f9c1a07b2e4",
    .most = SIZE_MAX,
    .takes_tail = true,
    .formats = FORMAT_BIT(FORMAT_MARKDOWN),
    .flags =
        FLAGS(FLAG_REVIEW, FLAG_YES, FLAG_UPDATE, FLAG_DISMISS, FLAG_LOCAL, FLAG_DEV, FLAG_SHARED,
              FLAG_SIGN, FLAG_FOR, FLAG_REASON, GRANT_FLAGS, CODE_FLAGS, SETTING_FLAGS,
              FLAG_SANDBOX, FLAG_RESTORE, FLAG_WITHOUT, FLAG_FULL, FLAG_FORMAT, FLAG_LIMIT),
    .run = run_approve,
};

static int run_install(struct invocation *in, struct error *err)
{
    struct review_request request = request_from_flags(in, REVIEW_APPROVE);
    struct batch_report report = batch_begin(in->arena, in->format);
    subject_list subjects = { 0 };
    if (review_find_subjects(in->arena, &in->places, &in->operands, &subjects, err) < 0)
        return -1;
    struct discovery found = discover(in->arena, &in->places, SCOPE_PROJECT | SCOPE_USER);

    installed_list outcomes = { 0 };
    if (install_all(in->arena, &subjects, &request, &found.entries, &outcomes, err) < 0)
        return -1;
    EACH(outcome, outcomes)
        batch_add_installation(&report, outcome->review, &outcome->installation, outcome->failure);
    if (!subjects.len && in->format == FORMAT_TEXT)
        puts(message_shown(in->arena,
                           "There are no pins here to install. `pinlatch init` makes some."));
    return batch_end(&report, in->places.cwd);
}

const struct command install_command = {
    .name = "install",
    .usage = "[NAME…]",
    .summary = "on a new machine: review the pins, fetch their code, verify it",
    .description =
        "Shows a table of the pins that this machine has not accepted, and asks. Then fetches\n"
        "exactly the packages that they list, checks all code against its digests, shows the\n"
        "results and asks again. A pin that an allowed signer has signed needs no answer. It\n"
        "starts no server. Exits 1 if a pin was refused or left out, and otherwise 2 if one could\n"
        "not be installed; the others are installed.",
    .example = "pinlatch install",
    .most = SIZE_MAX,
    .flags =
        FLAGS(FLAG_YES, FLAG_REVIEW, FLAG_REASON, FLAG_DRY_RUN, FLAG_FULL, FLAG_FORMAT, FLAG_LIMIT),
    .run = run_install,
};

static int run_remove(struct invocation *in, struct error *err)
{
    struct arena *arena = in->arena;
    struct subject subject;
    const char *kept_home;
    if (review_remove(arena, &in->places, in->operands.at[0], &subject, &kept_home, err) < 0)
        return -1;

    if (in->format == FORMAT_JSON) {
        struct json_writer w = json_indented(arena);
        json_open(&w, NULL, '{');
        json_put_text(&w, "name", subject.name);
        json_put_text(&w, "status", "removed");
        json_put_text(&w, "path", subject.pin_path);
        if (kept_home)
            json_put_text(&w, "kept_home", kept_home);
        json_close(&w, '}');
        print_json(&w);
        return STATUS_CLEAN;
    }
    printf("Removed %s.\n", subject.name);
    if (kept_home)
        printf("Its private home held files, which are kept for %d days in %s\n", HOME_KEPT_DAYS,
               text_escaped(arena, str_of(kept_home)));
    struct discovery found = discover(arena, &in->places, SCOPE_PROJECT | SCOPE_USER);
    EACH(entry, found.entries)
        if (entry_serves(arena, &in->places, entry, &subject))
            printf("%s still starts it; %s.\n", text_escaped(arena, str_of(entry->config->path)),
                   message_shown(arena, entry_remedy(arena, &in->places, entry)));
    return STATUS_CLEAN;
}

const struct command remove_command = {
    .name = "remove",
    .usage = "NAME",
    .summary = "delete a pin and forget its approvals",
    .description =
        "Deletes the pin file and forgets every approval of it on this machine. A running\n"
        "gateway stops its server. The evidence log is kept, and so for 30 days are any files\n"
        "in its private home.",
    .example = "pinlatch remove notes",
    .least = 1,
    .most = 1,
    .flags = FLAGS(FLAG_FORMAT, FLAG_YES),
    .run = run_remove,
};
