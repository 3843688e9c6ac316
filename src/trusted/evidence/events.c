#include "trusted/evidence/events.h"

#include <stdio.h>

#include "core/source/package.h"
#include "trusted/state/subject_data.h"

#define SKILL_INVOCATION 1
#define LESSER_RECORDS_MAX 2000
#define DESCRIBED_MAX 1024

/* A record whose payload is one member. */
static void note_text(struct evidence *log, const char *kind, enum evidence_channel channel,
                      const char *key, const char *text)
{
    json_put_text(evidence_begin(log, kind, channel, 0), key, text);
    evidence_note(log);
}

static bool open_own_run(struct evidence *log, const struct subject *subject, const char *command)
{
    struct error ignored;
    return evidence_open(log, subject, command, &ignored) == 0;
}

void record_package(struct evidence *log, const struct pin *pin)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct run_identity *identity = &log->identity;
    struct package package;
    identity->package[0] = identity->package_version[0] = '\0';
    if (!pin_own_package(&scratch, pin, &package))
        return;
    snprintf(identity->package, sizeof(identity->package), "%s:%s", package_kind_name(package.kind),
             package.name);
    snprintf(identity->package_version, sizeof(identity->package_version), "%s", package.version);
}

void record_policy(struct evidence *log)
{
    if (!evidence_read_policy(log))
        return;
    evidence_begin(log, "policy.changed", CHANNEL_SELF_REPORT, 0);
    evidence_put_identity(log);
    evidence_note(log);
}

int record_approval(struct evidence *log, const struct approval_record *approval, struct error *err)
{
    const struct settings *settings = &approval->pin->settings;
    record_package(log, approval->pin);
    struct json_writer *w = evidence_begin(log, "pin.approval", CHANNEL_SELF_REPORT, 0);
    json_put_text(w, "review", approval->review);
    json_put_text(w, "by", approval->by);
    json_put_bool(w, "local", approval->local);
    if (settings->dev_until)
        json_put_int(w, "dev_until", settings->dev_until);
    if (settings->waived.len)
        json_put_list(w, "waived", &settings->waived);
    if (approval->reason)
        json_put_text(w, "reason", approval->reason);
    if (json_first(settings->waive_reasons))
        json_put(w, "waive_reasons", settings->waive_reasons);
    digest_write(w, "previous_digest", &approval->previous);
    digest_write(w, "pin_digest", &approval->digest);
    json_put_int(w, "changes", (int64_t)approval->changes);
    evidence_put_identity(log);
    evidence_end(log);
    return evidence_flush(log, err);
}

void record_removal(const struct subject *subject)
{
    struct evidence log;
    if (!open_own_run(&log, subject, "remove"))
        return;
    note_text(&log, "pin.removal", CHANNEL_SELF_REPORT, "path", subject->pin_path);
    evidence_seal(&log, "ok");
}

void record_hook_refusal(const struct subject *subject, const char *client, const char *reason)
{
    struct evidence log;
    if (!open_own_run(&log, subject, "hook"))
        return;
    snprintf(log.identity.client.name, sizeof(log.identity.client.name), "%s", client);
    json_put_text(evidence_begin(&log, "hook.refused", CHANNEL_SELF_REPORT, 0), "reason", reason);
    evidence_put_identity(&log);
    evidence_note(&log);
    evidence_seal(&log, "ok");
}

void record_service_failure(const struct places *places, const struct subject *subject,
                            const char *command, const struct error *why)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct subject skills;
    struct evidence log;
    struct error ignored;
    if (!subject && subject_place(&scratch, places, "skills", &skills, &ignored) < 0)
        return;
    if (!open_own_run(&log, subject ? subject : &skills, command))
        return;
    record_session_failure(&log, why);
    evidence_seal(&log, "failed");
}

void record_launch_refusal(struct evidence *log, const struct error *why)
{
    note_text(log, "launch.refused", CHANNEL_SELF_REPORT, "reason", why->text);
}

void record_session_failure(struct evidence *log, const struct error *why)
{
    note_text(log, "session.failed", CHANNEL_SELF_REPORT, "reason", why->text);
}

void record_process_start(struct evidence *log, const char *program, const char *sandbox,
                          bool has_egress)
{
    struct json_writer *w = evidence_begin(log, "process.start", CHANNEL_SELF_REPORT, 0);
    json_put_text(w, "program", program);
    json_put_text(w, "sandbox", sandbox);
    json_put_text(w, "traffic", has_egress ? "counted" : "unseen");
    evidence_note(log);
}

void record_remote_start(struct evidence *log, const char *origin)
{
    struct json_writer *w = evidence_begin(log, "remote.start", CHANNEL_SELF_REPORT, 0);
    json_put_text(w, "origin", origin);
    json_put_text(w, "traffic", "counted");
    evidence_note(log);
}

void record_guard_refusal(struct evidence *log, const char *path)
{
    note_text(log, "guard.refused", CHANNEL_INTERCEPTION, "path", path);
}

void record_denial(struct evidence *log, const struct denial *denial, bool is_guarded)
{
    struct json_writer *w = evidence_begin(log, "sandbox.refused", CHANNEL_INTERCEPTION, 0);
    json_put_text(w, "grant", grant_kind_name(denial->kind));
    if (*denial->value)
        json_put_text(w, "path", denial->value);
    if (is_guarded)
        json_put_bool(w, "guarded", true);
    evidence_note(log);
}

void record_egress(struct evidence *log, const struct egress_record *egress)
{
    struct json_writer *w = evidence_begin(log, "egress.decision", CHANNEL_INTERCEPTION, 0);
    json_put_text(w, "decision", egress->denied ? "deny" : "allow");
    json_put_text(w, "reason", egress->reason);
    json_put_text(w, "host", egress->host);
    if (egress->port)
        json_put_int(w, "port", egress->port);
    if (*egress->request)
        json_put_text(w, "request", egress->request);
    if (*egress->place)
        json_put_text(w, "place", egress->place);
    if (egress->is_last)
        json_put_bool(w, "last_recorded", true);
    evidence_note(log);
}

void record_connection(struct evidence *log, const struct connection_record *connection)
{
    const struct meter_counts *counts = &connection->counts;
    struct json_writer *w = evidence_begin(log, "egress.connection", CHANNEL_INTERCEPTION, 0);
    json_put_text(w, "host", connection->host);
    if (connection->port)
        json_put_int(w, "port", connection->port);
    json_put_text(w, "direction", connection->is_inbound ? "inbound" : "outbound");
    if (connection->is_installer)
        json_put_bool(w, "installer", true);
    json_put_int(w, "connections", (int64_t)counts->connections);
    json_put_int(w, "bytes_sent", (int64_t)counts->sent);
    json_put_int(w, "bytes_received", (int64_t)counts->received);
    json_put_int(w, "duration_ms", (int64_t)counts->duration);
    json_put_text(w, "seen_at", time_format(connection->seen_at).text);
    evidence_put_identity(log);
    evidence_note(log);
}

int record_skill_use(struct evidence *log, const struct skill_use_record *use, struct error *err)
{
    const struct digest *tree = &pin_skill_root(use->pin)->tree;
    bool is_dev = use->pin->settings.dev_until;
    record_package(log, use->pin);
    struct json_writer *w =
        evidence_begin(log, "authz.decision", CHANNEL_SELF_REPORT, SKILL_INVOCATION);
    json_put_text(w, "decision", "allow");
    json_put_text(w, "reason", is_dev ? "dev" : "approved");
    json_put_text(w, "item_kind", use->action);
    json_put_text(w, "tool_name", use->path);
    digest_write(w, "observed_digest", tree);
    if (!is_dev)
        digest_write(w, "expected_digest", tree);
    digest_write(w, "policy_digest", &use->pin_digest);
    evidence_put_identity(log);
    evidence_end(log);
    if (use->arguments) {
        w = evidence_begin(log, "tool.invocation", CHANNEL_SELF_REPORT, SKILL_INVOCATION);
        json_put_text(w, "item_kind", use->action);
        json_put_text(w, "tool_name", use->path);
        digest_write(w, "descriptor_digest", tree);
        json_put_str(w, "arguments", *use->arguments);
        evidence_end(log);
    }
    return evidence_flush(log, err);
}

void record_script_result(struct evidence *log, int exit_status, struct hash output,
                          const struct error *stopped)
{
    struct digest digest = digest_known(PROFILE_BYTES, output);
    const char *status = exit_status ? "error" : "ok";
    struct json_writer *w =
        evidence_begin(log, "tool.result", CHANNEL_INTERCEPTION, SKILL_INVOCATION);
    json_put_text(w, "status", stopped ? "stopped" : status);
    json_put_int(w, "exit_status", exit_status);
    if (stopped)
        json_put_text(w, "reason", stopped->text);
    digest_write(w, "output_digest", &digest);
    evidence_note(log);
}

/* A gateway's session */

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
                       enum verdict pin_status, const char *cause)
{
    record_policy(recorder->log);
    if (honoured) {
        struct json_writer *w =
            evidence_begin(recorder->log, "reference.pin", CHANNEL_REFERENCE_CHECK, 0);
        recorder->pin = *honoured_digest(honoured);
        recorder->dev = honoured_pin(honoured)->settings.dev_until;
        recorder->is_remote = pin_is_remote(honoured_pin(honoured));
        json_put_text(w, "subject", recorder->log->subject->name);
        digest_write(w, "expected_digest", &recorder->pin);
        const char *source = honoured_is_local(honoured) ? "local" : "shared";
        json_put_text(w, "pin_source", recorder->dev ? "dev" : source);
        if (honoured_signer(honoured))
            json_put_text(w, "signer", honoured_signer(honoured));
        if (honoured_pin(honoured)->words.published)
            json_put(w, "published", honoured_pin(honoured)->words.published);
        evidence_put_identity(recorder->log);
    } else {
        struct json_writer *w =
            evidence_begin(recorder->log, "pin.withdrawn", CHANNEL_SELF_REPORT, 0);
        json_put_text(w, "reason", verdict_id(pin_status));
        if (cause)
            json_put_text(w, "cause", cause);
    }
    evidence_note(recorder->log);
    recorder_free(recorder);
}

static void put_item(struct json_writer *w, enum item_kind kind, struct str name)
{
    json_put_text(w, "item_kind", item_kind_name(kind));
    json_put_str(w, "tool_name", name);
}

static struct json_writer *begin_observation(struct evidence *log, const struct item *item,
                                             bool approved)
{
    struct json_writer *w =
        evidence_begin(log, "tool.descriptor.observed", CHANNEL_INTERCEPTION, 0);
    put_item(w, item->kind, item->name);
    digest_write(w, "descriptor_digest", &item->digest);
    json_put_text(w, "observed_via", "list_tools");
    json_put_bool(w, "approved", approved);
    return w;
}

/* Once a run for each form, the pin's digest and the observed one get records of their own. */
static void add_description(struct recorder *recorder, const struct call_decision *decision)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct digest *pinned = &decision->pinned;
    struct item seen = { decision->kind, decision->name, .digest = decision->observed };
    const char *key = str_format(&scratch, "%d%s %d%s", pinned->state, pinned->value.hex,
                                 seen.digest.state, seen.digest.value.hex);
    if (strv_has(&recorder->described, key))
        return;
    if (recorder->described.len == DESCRIBED_MAX)
        recorder_free(recorder);
    strv_add(&recorder->arena, &recorder->described, str_dup(&recorder->arena, str_of(key)));
    if (pinned->state != DIGEST_NOT_OBSERVED) {
        struct json_writer *w =
            evidence_begin(recorder->log, "reference.pin", CHANNEL_REFERENCE_CHECK, 0);
        json_put_text(w, "subject", item_label(&scratch, seen.kind, seen.name));
        digest_write(w, "expected_digest", pinned);
        digest_write(w, "part_of", &recorder->pin);
        evidence_end(recorder->log);
    }
    if (seen.digest.state == DIGEST_NOT_OBSERVED)
        return;
    struct json_writer *w =
        begin_observation(recorder->log, &seen, digest_match(pinned, &seen.digest));
    if (decision->pages) {
        json_open(w, "capture", '{');
        json_put_text(w, "transport", recorder->is_remote ? "http" : "stdio");
        json_open(w, "protocol", '{');
        json_put_str(w, "negotiated", decision->protocol);
        json_close(w, '}');
        json_open(w, "pages", '{');
        json_put_int(w, "read", (int64_t)decision->pages);
        json_put_bool(w, "complete", true);
        json_close(w, '}');
        json_close(w, '}');
    }
    evidence_end(recorder->log);
}

int64_t record_decision(struct recorder *recorder, const struct call_decision *decision,
                        struct error *err)
{
    struct evidence *log = recorder->log;
    int64_t invocation = recorder->invocations + 1;
    bool allowed = decision->verdict == VERDICT_ALLOW;
    struct call_decision call = *decision;
    if (recorder->dev) /* no pin vouches for what was called */
        call.pinned = (struct digest){ 0 };
    add_description(recorder, &call);

    struct json_writer *w = evidence_begin(log, "authz.decision", CHANNEL_SELF_REPORT, invocation);
    json_put_text(w, "decision", allowed ? "allow" : "deny");
    json_put_text(w, "reason", allowed && recorder->dev ? "dev" : verdict_id(call.verdict));
    if (call.detail.len)
        json_put_str(w, "detail", call.detail);
    put_item(w, call.kind, call.name);
    digest_write(w, "expected_digest", &call.pinned);
    digest_write(w, "observed_digest", &call.observed);
    digest_write(w, "policy_digest", &recorder->pin);
    evidence_put_identity(log);
    if (allowed) {
        evidence_end(log);
        w = evidence_begin(log, "tool.invocation", CHANNEL_SELF_REPORT, invocation);
        put_item(w, call.kind, call.name);
        digest_write(w, "descriptor_digest", &call.observed);
    }
    json_put_str(w, "arguments", call.arguments);
    digest_write(w, "args_digest", &call.arguments_digest);
    evidence_end(log);
    if (evidence_flush(log, err) == 0)
        return ++recorder->invocations;
    recorder_free(recorder);
    return 0;
}

int record_unapproved(struct recorder *recorder, const struct unapproved_item *seen,
                      struct error *err)
{
    struct item item = { seen->kind, seen->name, .digest = seen->digest };
    if (seen_is_kept(recorder->log->subject, &item, seen->was_called))
        return 0;
    if (!seen->was_called && within_quota(recorder)) {
        begin_observation(recorder->log, &item, false);
        evidence_note(recorder->log);
    }
    return seen_keep(recorder->log->subject, &item, seen->was_called, seen->entry, err);
}

void record_result(struct recorder *recorder, const struct call_result *result)
{
    static const char *const statuses[CALL_OUTCOMES] = {
        [CALL_OK] = "ok",     [CALL_ERROR] = "error",     [CALL_CANCELLED] = "cancelled",
        [CALL_LOST] = "lost", [CALL_REFUSED] = "refused", [CALL_TASK] = "task",
    };
    struct json_writer *w =
        evidence_begin(recorder->log, "tool.result", CHANNEL_INTERCEPTION, result->invocation);
    json_put_text(w, "status", statuses[result->outcome]);
    if (result->reason.len)
        json_put_str(w, "reason", result->reason);
    digest_write(w, "output_digest", &result->output);
    evidence_note(recorder->log);
}

void record_refused_message(struct recorder *recorder, const struct refused_message *refusal)
{
    if (!within_quota(recorder))
        return;
    struct json_writer *w =
        evidence_begin(recorder->log, "message.refused", CHANNEL_SELF_REPORT, refusal->invocation);
    json_put_text(w, "from", refusal->sender == FROM_CLIENT ? "client" : "server");
    json_put_str(w, "reason", refusal->reason);
    if (refusal->sample.len)
        json_put_str(w, "detail", refusal->sample);
    evidence_note(recorder->log);
}
