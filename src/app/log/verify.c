/* The commands that audit the log, and report problems alike: verify, acknowledge, prune and
 * claims. */
#include <inttypes.h>

#include "app/log/log.h"
#include "app/report/terminal.h"
#include "base/text.h"
#include "trusted/evidence/prune.h"

#define DAMAGE_SHOWN 100

static void print_damage(struct arena *arena, const damage_list *list, FILE *stream)
{
    for (size_t i = 0; i < LESSER(list->len, (size_t)DAMAGE_SHOWN); i++) {
        const struct damage *damage = &list->at[i];
        fprintf(stream, "log/%s", text_escaped(arena, str_of(damage->file)));
        if (damage->record)
            fprintf(stream, ": record %" PRId64, damage->record);
        fprintf(stream, " %s\n", text_escaped(arena, str_of(damage->what)));
        if (damage->reason)
            fprintf(stream, "  acknowledged at %.19sZ: %s\n", damage->acknowledged_at.text,
                    text_escaped(arena, str_of(damage->reason)));
    }
    if (list->len > DAMAGE_SHOWN)
        fprintf(stream, "and %zu more\n", list->len - DAMAGE_SHOWN);
}

void log_print_problems(const struct audit *audit, FILE *stream)
{
    print_damage(audit->arena, &audit->problems, stream);
    EACH(problem, audit->problems) {
        if (problem->fingerprint.hex[0]) {
            fprintf(stream, "If you know the cause, such as a power cut, record it with %s.\n",
                    message_shown(audit->arena, ACKNOWLEDGE_COMMAND));
            return;
        }
    }
}

static void put_damage(struct json_writer *w, const char *count_key, const char *key,
                       const damage_list *list)
{
    json_put_int(w, count_key, (int64_t)list->len);
    json_open(w, key, '[');
    for (size_t i = 0; i < LESSER(list->len, (size_t)DAMAGE_SHOWN); i++) {
        json_open(w, NULL, '{');
        damage_write(w, &list->at[i]);
        if (list->at[i].reason)
            json_put_text(w, "acknowledged_at", list->at[i].acknowledged_at.text);
        json_close(w, '}');
    }
    json_close(w, ']');
}

static void put_problems(struct json_writer *w, const struct audit *audit)
{
    put_damage(w, "problem_count", "problems", &audit->problems);
    if (audit->acknowledged.len)
        put_damage(w, "acknowledged_count", "acknowledged", &audit->acknowledged);
}

static const struct {
    const char *key, *words;
} states[RUN_STATES] = {
    [RUN_SEALED] = { "sealed", "sealed" },
    [RUN_UNSEALED] = { "unsealed", "unsealed (killed before the end)" },
    [RUN_IN_PROGRESS] = { "in_progress", "in progress" },
    [RUN_PRUNED] = { "pruned", "pruned" },
    [RUN_DAMAGED] = { "damaged", "damaged" },
    [RUN_ACKNOWLEDGED] = { "acknowledged", "damaged and acknowledged" },
};

static void print_audit_as_json(const struct audit *audit)
{
    struct json_writer w = json_compact(audit->arena);
    json_open(&w, NULL, '{');
    json_put_text(&w, "status",
                  audit->problems.len       ? "damaged"
                  : audit->acknowledged.len ? "acknowledged"
                                            : "intact");
    json_put_text(&w, "head", audit->problems.len ? NULL : audit->head.hex);
    json_put_int(&w, "records", audit->records);
    json_open(&w, "runs", '{');
    for (enum run_state state = 0; state < RUN_STATES; state++)
        if (state != RUN_ACKNOWLEDGED || audit->acknowledged.len)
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
    const char *sound = audit->acknowledged.len ? "sound but for acknowledged damage" : "intact";
    print_damage(audit->arena, &audit->acknowledged, stdout);
    log_print_problems(audit, stdout);
    printf("The log is %s. %" PRId64 " sound record%s", audit->problems.len ? "DAMAGED" : sound,
           audit->records, plural(audit->records));
    for (enum run_state state = 0; state < RUN_STATES; state++) {
        if (audit->runs[state]) {
            printf("%s%" PRId64 " %s", lead, audit->runs[state], states[state].words);
            lead = ", ";
        }
    }
    puts(".");
    if (audit->problems.len)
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
    return audit.problems.len ? STATUS_FINDING : STATUS_CLEAN;
}

int log_acknowledge(const struct log_request *request, const char *reason, struct error *err)
{
    struct audit audit = { .arena = request->arena, .places = request->places };
    if (!reason)
        return error_set(err, "`log acknowledge` needs --reason, with the cause of the damage");
    if (acknowledge_damage(&audit, reason, err) < 0)
        return -1;
    if (request->format == FORMAT_JSON) {
        struct json_writer w = json_compact(audit.arena);
        json_open(&w, NULL, '{');
        put_damage(&w, "acknowledged_count", "acknowledged", &audit.problems);
        json_close(&w, '}');
        print_json(&w);
    } else {
        print_damage(audit.arena, &audit.problems, stdout);
        puts(audit.problems.len
                 ? "This damage stays on record, and no longer fails a check. Any further will."
                 : "There is no new damage, so nothing was recorded.");
    }
    return STATUS_CLEAN;
}

static void print_pruning_as_json(const struct pruning *pruning)
{
    const struct audit *audit = &pruning->audit;
    struct json_writer w = json_compact(audit->arena);
    json_open(&w, NULL, '{');
    json_put_text(&w, "status", audit->problems.len ? "damaged" : "ok");
    json_put_bool(&w, "dry_run", pruning->dry_run);
    json_put_text(&w, "before", pruning->before.text);
    json_put_int(&w, "runs", pruning->runs);
    json_put_int(&w, "records", pruning->records);
    json_put_int(&w, "kept_too_young", pruning->too_young);
    json_put_int(&w, "kept_unexported", pruning->unexported);
    put_problems(&w, audit);
    json_close(&w, '}');
    print_json(&w);
}

static void print_pruning_as_text(const struct pruning *pruning)
{
    const struct audit *audit = &pruning->audit;
    log_print_problems(audit, stdout);
    printf("%s %" PRId64 " run%s, with %" PRId64 " record%s, from before %.19sZ.\n",
           pruning->dry_run ? "Would remove" : "Removed", pruning->runs, plural(pruning->runs),
           pruning->records, plural(pruning->records), pruning->before.text);
    if (pruning->too_young)
        printf("Kept %" PRId64 " run%s: the policy %s keeps evidence for at least %s.\n",
               pruning->too_young, plural(pruning->too_young),
               text_escaped(audit->arena, str_of(pruning->keep_policy)),
               unit_format(UNIT_TIME, pruning->keep).text);
    if (pruning->unexported)
        printf("Kept %" PRId64 " run%s: the policy %s wants evidence exported first, and no "
               "destination has taken all of %s records. %s.\n",
               pruning->unexported, plural(pruning->unexported),
               text_escaped(audit->arena, str_of(pruning->export_policy)),
               pruning->unexported == 1 ? "its" : "their",
               message_shown(audit->arena, "Run `pinlatch log export`"));
    if (pruning->refused)
        printf("Of those, %" PRId64 " had a record that a collector did not take. %s.\n",
               pruning->refused,
               message_shown(audit->arena, "`pinlatch log export --output FILE` saves them all"));
    if (audit->problems.len)
        puts(audit->ledger_damaged ? "Nothing is removed while the ledger is damaged."
                                   : "What is damaged is kept.");
}

int log_prune(const struct log_request *request, struct timestamp before, bool dry_run,
              struct error *err)
{
    struct pruning pruning = { { .arena = request->arena, .places = request->places },
                               before,
                               .dry_run = dry_run };
    if (prune_log(&pruning, err) < 0)
        return -1;
    if (request->format == FORMAT_JSON)
        print_pruning_as_json(&pruning);
    else
        print_pruning_as_text(&pruning);
    return pruning.audit.problems.len ? STATUS_FINDING : STATUS_CLEAN;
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
    if (run->damage.what || !run->records)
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
    if (!tally.calls && !audit.problems.len)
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
        printf("%s%" PRId64 " call%s\n", tally.calls ? "\n" : "", tally.calls, plural(tally.calls));
        for (enum claim_status status = 0; status < CLAIM_STATUSES; status++)
            printf("%8" PRId64 " %s\n", tally.statuses[status], claim_status_names[status]);
        for (enum claim_gap gap = 0; gap < CLAIM_GAPS; gap++)
            if (tally.gaps[gap])
                printf("%8" PRId64 " %s: %s\n", tally.gaps[gap], claim_gaps[gap].rule,
                       claim_gaps[gap].meaning);
        for (size_t i = 0; i < COUNT_OF(no_digest_reasons); i++)
            printf("%8" PRId64 " with no digest: %s\n", tally.no_digest[i], no_digest_reasons[i]);
    }

    if (audit.problems.len || audit.runs[RUN_ACKNOWLEDGED]) {
        print_damage(audit.arena, &audit.acknowledged, stderr);
        log_print_problems(&audit, stderr);
        fputs("pinlatch: the log is damaged, and the calls of damaged runs are left out\n", stderr);
    }
    if (audit.problems.len)
        return STATUS_ERROR;
    if (tally.statuses[CLAIM_CONTRADICTED])
        return STATUS_FINDING;
    return tally.statuses[CLAIM_INSUFFICIENT] ? STATUS_ERROR : STATUS_CLEAN;
}
