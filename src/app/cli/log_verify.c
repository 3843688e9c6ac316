#include <inttypes.h>

#include "app/cli/log.h"

static const struct {
    const char *key, *words;
} states[RUN_STATES] = {
    [RUN_SEALED] = { "sealed", "sealed" },
    [RUN_UNSEALED] = { "unsealed", "unsealed (killed before the end)" },
    [RUN_IN_PROGRESS] = { "in_progress", "in progress" },
    [RUN_PRUNED] = { "pruned", "pruned" },
    [RUN_DAMAGED] = { "damaged", "damaged" },
};

static void print_as_json(const struct audit *audit)
{
    struct json_writer w = json_compact(audit->arena);
    json_open(&w, NULL, '{');
    json_put_text(&w, "status", audit->problem_count ? "damaged" : "intact");
    json_put_text(&w, "head", audit->problem_count ? NULL : audit->head.hex);
    json_put_int(&w, "records", audit->records);
    json_open(&w, "runs", '{');
    for (enum run_state state = 0; state < RUN_STATES; state++)
        json_put_int(&w, states[state].key, audit->runs[state]);
    json_close(&w, '}');
    if (audit->kept_head)
        json_put_int(&w, "pruned_since_head", audit->pruned_since_head);
    log_put_problems(&w, audit);
    json_close(&w, '}');
    print_json(&w);
}

static void print_as_text(const struct audit *audit)
{
    const char *lead = "; runs: ";
    log_print_problems(audit, stdout);
    printf("The log is %s. %" PRId64 " sound record%s", audit->problem_count ? "DAMAGED" : "intact",
           audit->records, log_plural(audit->records));
    for (enum run_state state = 0; state < RUN_STATES; state++) {
        if (audit->runs[state]) {
            printf("%s%" PRId64 " %s", lead, audit->runs[state], states[state].words);
            lead = ", ";
        }
    }
    puts(".");
    if (audit->problem_count)
        return;
    if (audit->kept_head)
        printf("It holds the head that was kept. Runs pruned since then: %" PRId64 ".\n",
               audit->pruned_since_head);
    printf("Keep this head elsewhere, and check against it later with --head:\n  %s\n",
           audit->head.hex);
}

static int run(struct invocation *in, struct error *err)
{
    const char *given = flag_value(in, FLAG_HEAD);
    struct hash kept;
    struct audit audit = { .arena = in->arena,
                           .places = &in->places,
                           .kept_head = given ? &kept : NULL };
    if (given && !hash_parse(str_of(given), &kept))
        return error_set(err, "--head takes the 64 hexadecimal digits that `log verify` printed");
    if (audit_log(&audit, err) < 0)
        return -1;
    if (in->format == FORMAT_JSON)
        print_as_json(&audit);
    else
        print_as_text(&audit);
    return audit.problem_count ? STATUS_FINDING : STATUS_CLEAN;
}

const struct command log_verify_command = {
    .name = "log verify",
    .usage = "[--head HEX]",
    .summary = "check that no evidence was edited, removed or reordered",
    .description =
        "Checks every record against its run's chain, and every run against the ledger. A run\n"
        "that was killed is unsealed, which is no failure. Whoever can write the state can forge\n"
        "a whole log, so keep the head that this prints somewhere else.",
    .example = "pinlatch log verify --head \"$(cat /mnt/audit/head)\"",
    .flags = FLAGS(FLAG_HEAD, FLAG_FORMAT),
    .run = run,
};
