/* `install` takes each pin as it stands, where `approve` looks afresh. It starts no subject. */
#include "app/cli/cli.h"
#include "app/report/check.h"

static int run(struct invocation *in, struct error *err)
{
    struct review_request request = request_from_flags(in, REVIEW_APPROVE);
    struct batch_report report = batch_begin(in->arena, in->format);
    subject_list subjects = { 0 };
    if (review_find_subjects(in->arena, &in->places, &in->operands, &subjects, err) < 0)
        return -1;
    struct discovery found = discover(in->arena, &in->places, SCOPE_PROJECT | SCOPE_USER);

    EACH(subject, subjects) {
        AUTO_REVIEW struct review review = REVIEW_NONE;
        struct installation installation;
        if (review_begin(&review, in->arena, subject, &request, err) < 0 ||
            review_install(&review, &found.entries, &installation, err) < 0)
            batch_add_installation(&report, &review, &(struct installation){ 0 }, err);
        else
            batch_add_installation(&report, &review, &installation, NULL);
    }
    if (!subjects.len && in->format == FORMAT_TEXT)
        puts("There are no pins here to install. `pinlatch init` makes some.");
    return batch_end(&report, in->places.cwd);
}

const struct command install_command = {
    .name = "install",
    .usage = "[NAME…]",
    .summary = "on a new machine: review the pins, fetch their code, verify it",
    .description =
        "Shows each pin that this machine has not accepted, and asks. One that an allowed signer\n"
        "has signed needs no answer. Then fetches exactly the packages that the pin lists, and\n"
        "checks all of its code against its digests. It starts no server. Exits 1 if a pin was\n"
        "refused, and otherwise 2 if one could not be installed; the others are installed.",
    .example = "pinlatch install",
    .most = SIZE_MAX,
    .flags = FLAGS(FLAG_YES, FLAG_REVIEW, FLAG_DRY_RUN, FLAG_FORMAT, FLAG_LIMIT),
    .run = run,
};
