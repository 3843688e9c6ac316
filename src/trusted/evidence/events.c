#include "trusted/evidence/events.h"

#define SKILL_INVOCATION 1

/* A record whose payload is one member. */
static void note_text(struct evidence *log, const char *kind, enum evidence_channel channel,
                      const char *key, const char *text)
{
    json_put_text(evidence_begin(log, kind, channel, 0), key, text);
    evidence_note(log);
}

static void note_in_own_run(const struct subject *subject, const char *command, const char *kind,
                            const char *key, const char *text)
{
    struct evidence log;
    struct error ignored;
    if (evidence_open(&log, subject, command, &ignored) < 0)
        return;
    note_text(&log, kind, CHANNEL_SELF_REPORT, key, text);
    evidence_seal(&log, "ok");
}

int record_approval(struct evidence *log, const struct approval_record *approval, struct error *err)
{
    const struct settings *settings = &approval->pin->settings;
    struct json_writer *w = evidence_begin(log, "pin.approval", CHANNEL_SELF_REPORT, 0);
    json_put_text(w, "review", approval->review);
    json_put_text(w, "by", approval->by);
    json_put_bool(w, "local", approval->local);
    if (settings->dev_until)
        json_put_int(w, "dev_until", settings->dev_until);
    if (settings->waived.len)
        json_put_list(w, "waived", &settings->waived);
    digest_write(w, "previous_digest", &approval->previous);
    digest_write(w, "pin_digest", &approval->digest);
    json_put_int(w, "changes", (int64_t)approval->changes);
    evidence_end(log);
    return evidence_flush(log, err);
}

void record_removal(const struct subject *subject)
{
    note_in_own_run(subject, "remove", "pin.removal", "path", subject->pin_path);
}

void record_hook_refusal(const struct subject *subject, const char *reason)
{
    note_in_own_run(subject, "hook", "hook.refused", "reason", reason);
}

void record_launch_refusal(struct evidence *log, const struct error *why)
{
    note_text(log, "launch.refused", CHANNEL_SELF_REPORT, "reason", why->text);
}

void record_session_failure(struct evidence *log, const struct error *why)
{
    note_text(log, "session.failed", CHANNEL_SELF_REPORT, "reason", why->text);
}

void record_process_start(struct evidence *log, const char *program, const char *sandbox)
{
    struct json_writer *w = evidence_begin(log, "process.start", CHANNEL_SELF_REPORT, 0);
    json_put_text(w, "program", program);
    json_put_text(w, "sandbox", sandbox);
    evidence_note(log);
}

void record_remote_start(struct evidence *log, const char *origin)
{
    note_text(log, "remote.start", CHANNEL_SELF_REPORT, "origin", origin);
}

void record_guard_refusal(struct evidence *log, const char *path)
{
    note_text(log, "guard.refused", CHANNEL_INTERCEPTION, "path", path);
}

void record_egress(struct evidence *log, const struct egress_record *egress)
{
    struct json_writer *w = evidence_begin(log, "egress.decision", CHANNEL_INTERCEPTION, 0);
    json_put_text(w, "decision", egress->denied ? "deny" : "allow");
    json_put_text(w, "reason", egress->reason);
    json_put_text(w, "host", egress->host);
    if (egress->port)
        json_put_int(w, "port", egress->port);
    if (egress->is_last)
        json_put_bool(w, "last_recorded", true);
    evidence_note(log);
}

int record_skill_use(struct evidence *log, const struct skill_use_record *use, struct error *err)
{
    const struct digest *tree = &pin_skill_root(use->pin)->tree;
    bool is_dev = use->pin->settings.dev_until;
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
