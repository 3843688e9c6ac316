/* The three commands that audit the log, and report problems alike: verify, prune and claims. */
#include <inttypes.h>

#include "app/log/log.h"
#include "app/report/terminal.h"
#include "base/text.h"

static void print_problems(const struct audit *audit, FILE *stream)
{
    EACH(problem, audit->problems) {
        fprintf(stream, "log/%s", text_escaped(audit->arena, str_of(problem->file)));
        if (problem->record)
            fprintf(stream, ": record %" PRId64, problem->record);
        fprintf(stream, " %s\n", problem->what);
    }
    if (audit->problem_count > AUDIT_PROBLEMS_KEPT)
        fprintf(stream, "and %" PRId64 " more\n", audit->problem_count - AUDIT_PROBLEMS_KEPT);
}

static void put_problems(struct json_writer *w, const struct audit *audit)
{
    json_put_int(w, "problem_count", audit->problem_count);
    json_open(w, "problems", '[');
    EACH(problem, audit->problems) {
        json_open(w, NULL, '{');
        json_put_text(w, "file", problem->file);
        if (problem->record)
            json_put_int(w, "record", problem->record);
        json_put_text(w, "problem", problem->what);
        json_close(w, '}');
    }
    json_close(w, ']');
}

static const struct {
    const char *key, *words;
} states[RUN_STATES] = {
    [RUN_SEALED] = { "sealed", "sealed" },
    [RUN_UNSEALED] = { "unsealed", "unsealed (killed before the end)" },
    [RUN_IN_PROGRESS] = { "in_progress", "in progress" },
    [RUN_PRUNED] = { "pruned", "pruned" },
    [RUN_DAMAGED] = { "damaged", "damaged" },
};

static void print_audit_as_json(const struct audit *audit)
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
    put_problems(&w, audit);
    json_close(&w, '}');
    print_json(&w);
}

static void print_audit_as_text(const struct audit *audit)
{
    const char *lead = "; runs: ";
    print_problems(audit, stdout);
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

int log_verify(const struct log_request *request, const char *kept_head, struct error *err)
{
    struct hash kept;
    struct audit audit = { request->arena, request->places, .kept_head = kept_head ? &kept : NULL };
    if (kept_head && !hash_parse(str_of(kept_head), &kept))
        return error_set(err, "--head takes the 64 hexadecimal digits that `log verify` printed");
    if (audit_log(&audit, err) < 0)
        return -1;
    if (request->format == FORMAT_JSON)
        print_audit_as_json(&audit);
    else
        print_audit_as_text(&audit);
    return audit.problem_count ? STATUS_FINDING : STATUS_CLEAN;
}

int log_prune(const struct log_request *request, struct timestamp before, bool dry_run,
              struct error *err)
{
    struct pruning pruning = { { .arena = request->arena, .places = request->places },
                               before,
                               .dry_run = dry_run };
    if (prune_log(&pruning, err) < 0)
        return -1;
    const struct audit *audit = &pruning.audit;
    if (request->format == FORMAT_JSON) {
        struct json_writer w = json_compact(audit->arena);
        json_open(&w, NULL, '{');
        json_put_text(&w, "status", audit->problem_count ? "damaged" : "ok");
        json_put_bool(&w, "dry_run", dry_run);
        json_put_text(&w, "before", before.text);
        json_put_int(&w, "runs", pruning.runs);
        json_put_int(&w, "records", pruning.records);
        put_problems(&w, audit);
        json_close(&w, '}');
        print_json(&w);
    } else {
        print_problems(audit, stdout);
        printf("%s %" PRId64 " run%s, with %" PRId64 " record%s, from before %.19sZ.\n",
               dry_run ? "Would remove" : "Removed", pruning.runs, log_plural(pruning.runs),
               pruning.records, log_plural(pruning.records), before.text);
        if (audit->problem_count)
            puts(audit->ledger_damaged ? "Nothing is removed while the ledger is damaged."
                                       : "What is damaged is kept.");
    }
    return audit->problem_count ? STATUS_FINDING : STATUS_CLEAN;
}

static const char *const no_digest_reasons[] = { "not_observed", "not_digestible" };

struct claim_tally {
    const struct log_request *request;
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
    json_put_text(&w, "status", claim_status_names[claim->status]);
    json_open(&w, "gaps", '[');
    for (enum claim_gap gap = 0; gap < CLAIM_GAPS; gap++)
        if (claim->gaps[gap])
            json_put_text(&w, NULL, claim_gaps[gap].rule);
    json_close(&w, ']');
    json_put(&w, "expected_digest", claim->pinned);
    json_put(&w, "descriptor_digest", claim->used);
    json_close(&w, '}');
    print_json(&w);
}

static void print_claim(void *context, const struct claim *claim)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct claim_tally *tally = context;
    struct str reason = record_text(json_get(claim->used, "no_digest"), "reason");
    if (!log_selects(tally->request, claim->record))
        return;
    tally->calls++;
    tally->statuses[claim->status]++;
    for (enum claim_gap gap = 0; gap < CLAIM_GAPS; gap++)
        tally->gaps[gap] += claim->gaps[gap];
    for (size_t i = 0; i < COUNT_OF(no_digest_reasons); i++)
        tally->no_digest[i] += str_is(reason, no_digest_reasons[i]);
    if (tally->request->format == FORMAT_JSON) {
        print_claim_as_json(&scratch, claim);
        return;
    }
    struct screen screen = terminal_screen(&scratch, stdout);
    render_claim(&screen, claim);
    fputs(buf_str(&screen.out).ptr, stdout);
}

/* A damaged run supports nothing, even before the damage: it may have been rewritten whole. */
static int print_claims_of_run(void *context, const struct audited_run *run, struct error *err)
{
    if (run->state == RUN_DAMAGED || !run->records)
        return 0;
    return claims_of_run(run, print_claim, context, err);
}

int log_claims(const struct log_request *request, struct error *err)
{
    struct claim_tally tally = { .request = request };
    struct audit audit = { request->arena, request->places, .visit = print_claims_of_run,
                           .context = &tally };
    if (audit_log(&audit, err) < 0)
        return -1;

    /* A mistyped name must not pass for a clean record. */
    if (!tally.calls && !audit.problem_count)
        EACH(name, request->subjects)
            if (subject_find(request->arena, request->places, *name, &(struct subject){ 0 }, err) <
                0)
                return error_prefix(err, "no call is on record");

    if (request->format == FORMAT_JSON) {
        struct json_writer w = json_compact(audit.arena);
        json_open(&w, NULL, '{');
        json_put_int(&w, "calls", tally.calls);
        json_open(&w, "statuses", '{');
        for (enum claim_status status = 0; status < CLAIM_STATUSES; status++)
            json_put_int(&w, claim_status_names[status], tally.statuses[status]);
        json_close(&w, '}');
        json_open(&w, "gaps", '{');
        for (enum claim_gap gap = 0; gap < CLAIM_GAPS; gap++)
            json_put_int(&w, claim_gaps[gap].rule, tally.gaps[gap]);
        json_close(&w, '}');
        json_open(&w, "no_digest", '{');
        for (size_t i = 0; i < COUNT_OF(no_digest_reasons); i++)
            json_put_int(&w, no_digest_reasons[i], tally.no_digest[i]);
        json_close(&w, '}');
        put_problems(&w, &audit);
        json_close(&w, '}');
        print_json(&w);
    } else {
        printf("%s%" PRId64 " call%s\n", tally.calls ? "\n" : "", tally.calls,
               log_plural(tally.calls));
        for (enum claim_status status = 0; status < CLAIM_STATUSES; status++)
            printf("%8" PRId64 " %s\n", tally.statuses[status], claim_status_names[status]);
        for (enum claim_gap gap = 0; gap < CLAIM_GAPS; gap++)
            if (tally.gaps[gap])
                printf("%8" PRId64 " %s: %s\n", tally.gaps[gap], claim_gaps[gap].rule,
                       claim_gaps[gap].meaning);
        for (size_t i = 0; i < COUNT_OF(no_digest_reasons); i++)
            printf("%8" PRId64 " with no digest: %s\n", tally.no_digest[i], no_digest_reasons[i]);
    }

    if (audit.problem_count) {
        print_problems(&audit, stderr);
        fputs("pinlatch: the log is damaged, and the calls of damaged runs are left out\n", stderr);
        return STATUS_ERROR;
    }
    if (tally.statuses[CLAIM_CONTRADICTED])
        return STATUS_FINDING;
    return tally.statuses[CLAIM_INSUFFICIENT] ? STATUS_ERROR : STATUS_CLEAN;
}
