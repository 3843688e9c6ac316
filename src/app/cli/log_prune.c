#include <inttypes.h>

#include "app/cli/log.h"
#include "trusted/evidence/prune.h"

static void print_as_json(const struct audit *audit, const struct pruning *pruning)
{
    struct json_writer w = json_compact(audit->arena);
    json_open(&w, NULL, '{');
    json_put_text(&w, "status", audit->problem_count ? "damaged" : "ok");
    json_put_bool(&w, "dry_run", pruning->dry_run);
    json_put_text(&w, "before", pruning->before.text);
    json_put_int(&w, "runs", pruning->runs);
    json_put_int(&w, "records", pruning->records);
    log_put_problems(&w, audit);
    json_close(&w, '}');
    print_json(&w);
}

static void print_as_text(const struct audit *audit, const struct pruning *pruning)
{
    log_print_problems(audit, stdout);
    printf("%s %" PRId64 " run%s, with %" PRId64 " record%s, from before %.19sZ.\n",
           pruning->dry_run ? "Would remove" : "Removed", pruning->runs, log_plural(pruning->runs),
           pruning->records, log_plural(pruning->records), pruning->before.text);
    if (audit->problem_count)
        puts(audit->ledger_damaged ? "Nothing is removed while the ledger is damaged."
                                   : "What is damaged is kept.");
}

static int run(struct invocation *in, struct error *err)
{
    struct audit audit = { .arena = in->arena, .places = &in->places };
    struct pruning pruning = { .dry_run = flag_value(in, FLAG_DRY_RUN) };
    if (!flag_value(in, FLAG_BEFORE) == !flag_value(in, FLAG_KEEP))
        return error_set(err, "`log prune` needs either --before or --keep");
    if (log_flag_time(in, FLAG_BEFORE, &pruning.before, err) < 0 ||
        log_flag_time(in, FLAG_KEEP, &pruning.before, err) < 0 ||
        places_check(&in->places, err) < 0 || prune_log(&audit, &pruning, err) < 0)
        return -1;
    if (in->format == FORMAT_JSON)
        print_as_json(&audit, &pruning);
    else
        print_as_text(&audit, &pruning);
    return audit.problem_count ? STATUS_FINDING : STATUS_CLEAN;
}

const struct command log_prune_command = {
    .name = "log prune",
    .usage = "--before WHEN | --keep DURATION",
    .summary = "remove old evidence, and leave a checkpoint",
    .description =
        "Removes whole runs, and leaves a checkpoint for each in the ledger, so that `log verify`\n"
        "still passes, against older heads too. A run in progress or a damaged one is kept.",
    .example = "pinlatch log prune --keep 90d",
    .flags = FLAGS(FLAG_BEFORE, FLAG_KEEP, FLAG_DRY_RUN, FLAG_FORMAT),
    .run = run,
};
