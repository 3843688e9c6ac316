#include "trusted/evidence/claims.h"

#include <inttypes.h>
#include <search.h>

static const struct {
    const char *rule, *meaning;
} gaps[CLAIM_GAPS] = {
    [CLAIM_NO_DIGEST] = { "G-DESC-001", "the call has no digest" },
    [CLAIM_NOT_OBSERVED] = { "G-DESC-002", "its digest matches no definition observed in the run" },
    [CLAIM_NO_PIN] = { "G-DESC-003", "what was called has no pin" },
    [CLAIM_OTHER_PROFILE] = { "G-DESC-004", "the pin and the call have different profiles" },
    [CLAIM_NO_DECISION] = { "G-AUTHZ-001", "the call has no decision" },
};

const char *claim_status_name(enum claim_status status)
{
    static const char *const names[CLAIM_STATUSES] = {
        "supported",
        "supported_by_assertion_only",
        "contradicted",
        "insufficient_evidence",
    };
    return names[status];
}

const char *claim_gap_rule(enum claim_gap gap)
{
    return gaps[gap].rule;
}

const char *claim_gap_meaning(enum claim_gap gap)
{
    return gaps[gap].meaning;
}

struct judge {
    claim_visitor *visit;
    void *context;
    struct arena arena;
    void *facts; /* a tsearch() tree of what the run has pinned and observed so far */
    struct arena decision_arena;
    struct json *decision; /* held until the next record, which may be its invocation */
};

static int compare_facts(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void leave_to_arena(void *fact)
{
    (void)fact;
}

static void judge_free(struct judge *judge)
{
    tdestroy(judge->facts, leave_to_arena);
    arena_free(&judge->arena);
    arena_free(&judge->decision_arena);
}

static bool is_known(const struct json *digest)
{
    return record_text(digest, "value").len && record_text(digest, "profile").len;
}

static bool same(const struct json *a, const struct json *b, const char *key)
{
    return str_equal(record_text(a, key), record_text(b, key));
}

static const char *fact_of(struct arena *arena, const char *what, const struct json *digest)
{
    return str_format(arena, "%s %.*s %.*s", what, STR_ARG(record_text(digest, "profile")),
                      STR_ARG(record_text(digest, "value")));
}

static bool knows(const struct judge *judge, const char *what, const struct json *digest)
{
    AUTO_ARENA struct arena scratch = { 0 };
    return tfind(fact_of(&scratch, what, digest), &judge->facts, compare_facts);
}

/* A fact that cannot be kept is a gap later, and never a match. */
static void learn(struct judge *judge, const char *what, const struct json *digest)
{
    if (is_known(digest) && !knows(judge, what, digest))
        tsearch(fact_of(&judge->arena, what, digest), &judge->facts, compare_facts);
}

/* Weight comes from the channel alone. A record's own `trust` is only a label for it. */
static void learn_from(struct judge *judge, const struct json *record)
{
    struct str kind = record_text(record, "kind");
    struct str channel = record_text(json_get(record, "source"), "channel");
    const struct json *payload = json_get(record, "payload");
    if (str_is(kind, "tool.descriptor.observed")) {
        learn(judge, "observed", json_get(payload, "descriptor_digest"));
        if (str_is(channel, "interception"))
            learn(judge, "witnessed", json_get(payload, "descriptor_digest"));
    } else if (str_is(kind, "reference.pin") && str_is(channel, "reference-check")) {
        learn(judge, "witnessed", json_get(payload, "expected_digest"));
    }
}

static void find_gaps(const struct judge *judge, const struct json *decided, struct claim *claim)
{
    /* A skill's files cross no wire: the decision is itself the report that they were hashed. */
    const struct json *hashed = json_get(decided, "observed_digest");
    bool self_observed = str_among(record_text(decided, "item_kind"), WORDS("script", "file")) &&
                         same(hashed, claim->used, "profile") && same(hashed, claim->used, "value");
    bool known = is_known(claim->used);
    claim->gaps[CLAIM_NO_DIGEST] = !known;
    claim->gaps[CLAIM_NOT_OBSERVED] =
        known && !self_observed && !knows(judge, "observed", claim->used);
    claim->gaps[CLAIM_NO_PIN] = !is_known(claim->pinned);
    claim->gaps[CLAIM_OTHER_PROFILE] =
        known && is_known(claim->pinned) && !same(claim->used, claim->pinned, "profile");
    claim->gaps[CLAIM_NO_DECISION] = !decided;
}

static enum claim_status status_of(const struct judge *judge, const struct claim *claim)
{
    if (is_known(claim->used) && is_known(claim->pinned) && !claim->gaps[CLAIM_OTHER_PROFILE] &&
        !same(claim->used, claim->pinned, "value"))
        return CLAIM_CONTRADICTED;
    for (enum claim_gap gap = 0; gap < CLAIM_GAPS; gap++)
        if (claim->gaps[gap])
            return CLAIM_INSUFFICIENT;
    return knows(judge, "witnessed", claim->used) ? CLAIM_SUPPORTED : CLAIM_ASSERTED;
}

/* Judges the decision that is held, `invocation`, or both as one call. */
static void settle(struct judge *judge, const struct json *invocation)
{
    const struct json *decided = json_get(judge->decision, "payload");
    struct claim claim = {
        .record = invocation ? invocation : judge->decision,
        .used = invocation ? json_get(json_get(invocation, "payload"), "descriptor_digest")
                           : json_get(decided, "observed_digest"),
        .pinned = json_get(decided, "expected_digest"),
        .decision = record_text(decided, "decision"),
        .reason = record_text(decided, "reason"),
    };
    if (!claim.record)
        return;
    find_gaps(judge, decided, &claim);
    bool defied = invocation && str_is(claim.decision, "deny");
    claim.status = defied ? CLAIM_CONTRADICTED : status_of(judge, &claim);
    judge->visit(judge->context, &claim);
    judge->decision = NULL;
    arena_free(&judge->decision_arena);
}

static int take_line(struct judge *judge, struct str line, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct json *record;
    if (record_read(&scratch, str_copy(&scratch, line), &record, err) < 0)
        return -1;
    bool invokes = str_is(record_text(record, "kind"), "tool.invocation");
    if (!invokes ||
        !same(json_get(record, "payload"), json_get(judge->decision, "payload"), "invocation_id"))
        settle(judge, NULL);
    if (invokes) {
        settle(judge, record);
    } else if (str_is(record_text(record, "kind"), "authz.decision")) {
        judge->decision = record;
        judge->decision_arena = scratch;
        scratch = (struct arena){ 0 };
    } else {
        learn_from(judge, record);
    }
    return 0;
}

int claims_of_run(const struct audited_run *run, claim_visitor *visit, void *context,
                  struct error *err)
{
    __attribute__((cleanup(judge_free))) struct judge judge = { .visit = visit,
                                                                .context = context };
    AUTO_LOGFILE struct logfile file = LOGFILE_CLOSED;
    struct str line;
    int more = 0;
    if (logfile_open(&file, run->path, 0, err) < 0)
        return -1;
    for (int64_t n = 1; n <= run->records && (more = logfile_next(&file, &line, err)) > 0; n++)
        if (take_line(&judge, line, err) < 0)
            return error_prefix(err, "%s: record %" PRId64, run->path, n);
    settle(&judge, NULL);
    return more < 0 ? -1 : 0;
}
