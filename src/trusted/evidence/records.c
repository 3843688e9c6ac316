#include "trusted/evidence/records.h"

#include "trusted/state/pending.h"

#define LESSER_RECORDS_MAX 2000
#define DESCRIBED_MAX 1024

void recorder_free(struct recorder *recorder)
{
    arena_free(&recorder->arena);
    recorder->described = (struct strv){ 0 };
}

static bool within_quota(struct recorder *recorder)
{
    if (++recorder->lesser_records == LESSER_RECORDS_MAX + 1) {
        json_put_text(evidence_begin(recorder->log, "log.quota", CHANNEL_SELF_REPORT, 0), "reason",
                      "further refused messages and unapproved definitions are not recorded");
        evidence_note(recorder->log);
    }
    return recorder->lesser_records <= LESSER_RECORDS_MAX;
}

void record_pin_status(struct recorder *recorder, const struct honoured *honoured,
                       enum verdict pin_status)
{
    if (honoured) {
        struct json_writer *w =
            evidence_begin(recorder->log, "reference.pin", CHANNEL_REFERENCE_CHECK, 0);
        recorder->pin = *honoured_digest(honoured);
        recorder->dev = honoured_pin(honoured)->settings.dev_until;
        recorder->is_remote = honoured_pin(honoured)->source.url;
        json_put_text(w, "subject", recorder->log->subject->name);
        digest_write(w, "expected_digest", &recorder->pin);
        json_put_text(w, "pin_source",
                      recorder->dev                 ? "dev"
                      : honoured_is_local(honoured) ? "local"
                                                    : "shared");
        if (honoured_signer(honoured))
            json_put_text(w, "signer", honoured_signer(honoured));
        if (honoured_pin(honoured)->words.published)
            json_put(w, "published", honoured_pin(honoured)->words.published);
    } else {
        json_put_text(evidence_begin(recorder->log, "pin.withdrawn", CHANNEL_SELF_REPORT, 0),
                      "reason", verdict_id(pin_status));
    }
    evidence_note(recorder->log);
    recorder_free(recorder);
}

static void put_digest(struct json_writer *w, const char *key, enum profile profile,
                       struct str field)
{
    struct digest digest = digest_from_field(profile, field);
    digest_write(w, key, &digest);
}

static void put_item(struct json_writer *w, const struct packet *packet)
{
    json_put_text(w, "item_kind", item_kind_name((enum item_kind)packet->head.kind));
    json_put_str(w, "tool_name", packet->field[FIELD_NAME]);
}

static const char *label_of(struct arena *arena, const struct packet *packet)
{
    return item_label(arena, (enum item_kind)packet->head.kind, packet->field[FIELD_NAME]);
}

static void add_observation(const struct recorder *recorder, const struct packet *packet,
                            bool approved)
{
    struct evidence *log = recorder->log;
    struct json_writer *w =
        evidence_begin(log, "tool.descriptor.observed", CHANNEL_INTERCEPTION, 0);
    put_item(w, packet);
    put_digest(w, "descriptor_digest", PROFILE_DEFINITION, packet->field[FIELD_OBSERVED]);
    json_put_text(w, "observed_via", "list_tools");
    json_put_bool(w, "approved", approved);
    if (packet->head.pages) {
        json_open(w, "capture", '{');
        json_put_text(w, "transport", recorder->is_remote ? "http" : "stdio");
        json_open(w, "protocol", '{');
        json_put_str(w, "negotiated", packet->field[FIELD_PROTOCOL]);
        json_close(w, '}');
        json_open(w, "pages", '{');
        json_put_int(w, "read", packet->head.pages);
        json_put_bool(w, "complete", true);
        json_close(w, '}');
        json_close(w, '}');
    }
}

/* Once a run for each form, the pin's digest and the observed one get records of their own. */
static void add_description(struct recorder *recorder, struct arena *arena,
                            const struct packet *decision)
{
    struct str pinned = decision->field[FIELD_PINNED];
    struct str observed = decision->field[FIELD_OBSERVED];
    const char *key = str_format(arena, "%.*s %.*s", STR_ARG(pinned), STR_ARG(observed));
    if (strv_has(&recorder->described, key))
        return;
    if (recorder->described.len == DESCRIBED_MAX)
        recorder_free(recorder);
    strv_add(&recorder->arena, &recorder->described, str_dup(&recorder->arena, str_of(key)));
    if (pinned.len) {
        struct json_writer *w =
            evidence_begin(recorder->log, "reference.pin", CHANNEL_REFERENCE_CHECK, 0);
        json_put_text(w, "subject", label_of(arena, decision));
        put_digest(w, "expected_digest", PROFILE_DEFINITION, pinned);
        digest_write(w, "part_of", &recorder->pin);
        evidence_end(recorder->log);
    }
    if (observed.len) {
        add_observation(recorder, decision, str_equal(pinned, observed));
        evidence_end(recorder->log);
    }
}

static void put_arguments(struct json_writer *w, const struct packet *decision)
{
    json_put_str(w, "arguments", decision->field[FIELD_ARGUMENTS]);
    put_digest(w, "args_digest", PROFILE_BYTES, decision->field[FIELD_ARGUMENTS_DIGEST]);
}

int64_t record_decision(struct recorder *recorder, const struct packet *decision, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct evidence *log = recorder->log;
    int64_t invocation = recorder->invocations + 1;
    bool allowed = decision->head.verdict == VERDICT_ALLOW;
    struct packet as_recorded = *decision;
    if (recorder->dev) /* no pin vouches for what was called */
        as_recorded.field[FIELD_PINNED] = STR("");
    decision = &as_recorded;
    add_description(recorder, &scratch, decision);

    struct json_writer *w = evidence_begin(log, "authz.decision", CHANNEL_SELF_REPORT, invocation);
    json_put_text(w, "decision", allowed ? "allow" : "deny");
    json_put_text(w, "reason",
                  allowed && recorder->dev ? "dev"
                                           : verdict_id((enum verdict)decision->head.verdict));
    if (decision->field[FIELD_DETAIL].len)
        json_put_str(w, "detail", decision->field[FIELD_DETAIL]);
    put_item(w, decision);
    put_digest(w, "expected_digest", PROFILE_DEFINITION, decision->field[FIELD_PINNED]);
    put_digest(w, "observed_digest", PROFILE_DEFINITION, decision->field[FIELD_OBSERVED]);
    digest_write(w, "policy_digest", &recorder->pin);
    if (allowed) {
        evidence_end(log);
        w = evidence_begin(log, "tool.invocation", CHANNEL_SELF_REPORT, invocation);
        put_item(w, decision);
        put_digest(w, "descriptor_digest", PROFILE_DEFINITION, decision->field[FIELD_OBSERVED]);
    }
    put_arguments(w, decision);
    evidence_end(log);
    if (evidence_flush(log, err) == 0)
        return ++recorder->invocations;
    recorder_free(recorder);
    return 0;
}

int record_unapproved(struct recorder *recorder, const struct packet *seen, struct error *err)
{
    struct item item = packet_item(seen);
    bool called = seen->head.verdict;
    if (seen_is_kept(recorder->log->subject, &item, called))
        return 0;
    if (!called && within_quota(recorder)) {
        add_observation(recorder, seen, false);
        evidence_note(recorder->log);
    }
    return seen_keep(recorder->log->subject, &item, called, seen->field[FIELD_TEXT], err);
}

void record_result(struct recorder *recorder, const struct packet *result)
{
    static const char *const outcomes[OUTCOME_COUNT] = { "ok", "error", "cancelled", "lost" };
    struct json_writer *w =
        evidence_begin(recorder->log, "tool.result", CHANNEL_INTERCEPTION, result->head.invocation);
    json_put_text(w, "status", outcomes[result->head.verdict]);
    put_digest(w, "output_digest", PROFILE_BYTES, result->field[FIELD_OBSERVED]);
    evidence_note(recorder->log);
}

void record_refused_message(struct recorder *recorder, const struct packet *refusal)
{
    if (!within_quota(recorder))
        return;
    struct json_writer *w =
        evidence_begin(recorder->log, "message.refused", CHANNEL_SELF_REPORT, 0);
    json_put_text(w, "from", refusal->head.verdict == FROM_CLIENT ? "client" : "server");
    json_put_str(w, "reason", refusal->field[FIELD_TEXT]);
    if (refusal->field[FIELD_DETAIL].len)
        json_put_str(w, "detail", refusal->field[FIELD_DETAIL]);
    evidence_note(recorder->log);
}
