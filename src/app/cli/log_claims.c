#include <inttypes.h>

#include "app/cli/log.h"
#include "app/report/record.h"
#include "app/report/terminal.h"

static const char *const no_digest_reasons[] = { "not_observed", "not_digestible" };

struct tally {
    const struct invocation *in;
    struct log_filter filter;
    int64_t calls, statuses[CLAIM_STATUSES], gaps[CLAIM_GAPS];
    int64_t no_digest[COUNT_OF(no_digest_reasons)];
};

static void print_claim_as_json(struct arena *arena, const struct claim *claim)
{
    const struct json *payload = json_get(claim->record, "payload");
    struct json_writer w = json_compact(arena);
    json_open(&w, NULL, '{');
    json_put(&w, "invocation_id", json_get(payload, "invocation_id"));
    json_put(&w, "event_time", json_get(claim->record, "event_time"));
    json_put(&w, "subject", json_get(claim->record, "subject"));
    json_put(&w, "tool_name", json_get(payload, "tool_name"));
    json_put_str(&w, "decision", claim->decision);
    json_put_str(&w, "reason", claim->reason);
    json_put_text(&w, "status", claim_status_name(claim->status));
    json_open(&w, "gaps", '[');
    for (enum claim_gap gap = 0; gap < CLAIM_GAPS; gap++)
        if (claim->gaps[gap])
            json_put_text(&w, NULL, claim_gap_rule(gap));
    json_close(&w, ']');
    json_put(&w, "expected_digest", claim->pinned);
    json_put(&w, "descriptor_digest", claim->used);
    json_close(&w, '}');
    print_json(&w);
}

static void take_claim(void *context, const struct claim *claim)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct tally *tally = context;
    struct str reason = record_text(json_get(claim->used, "no_digest"), "reason");
    if (!log_filter_passes(&tally->filter, claim->record))
        return;
    tally->calls++;
    tally->statuses[claim->status]++;
    for (enum claim_gap gap = 0; gap < CLAIM_GAPS; gap++)
        tally->gaps[gap] += claim->gaps[gap];
    for (size_t i = 0; i < COUNT_OF(no_digest_reasons); i++)
        tally->no_digest[i] += str_is(reason, no_digest_reasons[i]);
    if (tally->in->format == FORMAT_JSON) {
        print_claim_as_json(&scratch, claim);
        return;
    }
    struct screen screen = terminal_screen(&scratch, stdout);
    record_show_claim(&screen, claim);
    fputs(buf_str(&screen.out).ptr, stdout);
}

/* A damaged run supports nothing, even before the damage: it may have been rewritten whole. */
static int take_run(void *context, const struct audited_run *run, struct error *err)
{
    if (run->state == RUN_DAMAGED || !run->records)
        return 0;
    return claims_of_run(run, take_claim, context, err);
}

static void print_summary_as_json(const struct tally *tally, const struct audit *audit)
{
    struct json_writer w = json_compact(audit->arena);
    json_open(&w, NULL, '{');
    json_put_int(&w, "calls", tally->calls);
    json_open(&w, "statuses", '{');
    for (enum claim_status status = 0; status < CLAIM_STATUSES; status++)
        json_put_int(&w, claim_status_name(status), tally->statuses[status]);
    json_close(&w, '}');
    json_open(&w, "gaps", '{');
    for (enum claim_gap gap = 0; gap < CLAIM_GAPS; gap++)
        json_put_int(&w, claim_gap_rule(gap), tally->gaps[gap]);
    json_close(&w, '}');
    json_open(&w, "no_digest", '{');
    for (size_t i = 0; i < COUNT_OF(no_digest_reasons); i++)
        json_put_int(&w, no_digest_reasons[i], tally->no_digest[i]);
    json_close(&w, '}');
    log_put_problems(&w, audit);
    json_close(&w, '}');
    print_json(&w);
}

static void print_summary_as_text(const struct tally *tally)
{
    printf("%s%" PRId64 " call%s\n", tally->calls ? "\n" : "", tally->calls,
           log_plural(tally->calls));
    for (enum claim_status status = 0; status < CLAIM_STATUSES; status++)
        printf("%8" PRId64 " %s\n", tally->statuses[status], claim_status_name(status));
    for (enum claim_gap gap = 0; gap < CLAIM_GAPS; gap++)
        if (tally->gaps[gap])
            printf("%8" PRId64 " %s: %s\n", tally->gaps[gap], claim_gap_rule(gap),
                   claim_gap_meaning(gap));
    for (size_t i = 0; i < COUNT_OF(no_digest_reasons); i++)
        printf("%8" PRId64 " with no digest: %s\n", tally->no_digest[i], no_digest_reasons[i]);
}

static int run(struct invocation *in, struct error *err)
{
    struct tally tally = { .in = in };
    struct audit audit = {
        .arena = in->arena, .places = &in->places, .visit = take_run, .context = &tally
    };
    if (log_filter_read(in, &tally.filter, err) < 0 || audit_log(&audit, err) < 0)
        return -1;
    EACH(name, tally.filter.subjects)
        if (!tally.calls && !audit.problem_count &&
            subject_find(in->arena, &in->places, *name, &(struct subject){ 0 }, err) < 0)
            return error_prefix(err, "no call is on record");
    if (in->format == FORMAT_JSON)
        print_summary_as_json(&tally, &audit);
    else
        print_summary_as_text(&tally);
    if (!audit.problem_count && tally.statuses[CLAIM_CONTRADICTED])
        return STATUS_FINDING;
    if (!audit.problem_count)
        return tally.statuses[CLAIM_INSUFFICIENT] ? STATUS_ERROR : STATUS_CLEAN;
    log_print_problems(&audit, stderr);
    fputs("pinlatch: the log is damaged, and the calls of damaged runs are left out\n", stderr);
    return STATUS_ERROR;
}

const struct command log_claims_command = {
    .name = "log claims",
    .usage = "[NAME…]",
    .summary = "say for each call whether its definition was the pinned one",
    .description =
        "Verifies the log, and judges each call, refused ones too, as supported,\n"
        "supported_by_assertion_only, contradicted or insufficient_evidence, with its gaps.\n"
        "Exits 1 if any is contradicted, and 2 for a gap or a damaged log.",
    .example = "pinlatch log claims notes --since 7d",
    .most = SIZE_MAX,
    .flags = FLAGS(FLAG_SUBJECT, FLAG_SINCE, FLAG_UNTIL, FLAG_FORMAT),
    .run = run,
};
