#include "trusted/monitor/serve.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "confined/gateway/relay.h"
#include "core/pin/value_rule.h"
#include "trusted/evidence/records.h"
#include "trusted/launch/subject.h"
#include "trusted/monitor/monitor.h"

#define REFUSALS_SAID_MAX 20

struct session {
    const char *failure; /* why there is no server, if there is none */
    bool is_listened;
    const struct pin *started_from;
    struct recorder recorder;
    size_t refusals;
    size_t denials;        /* of hosts, as last counted */
    int64_t denied_during; /* the latest invocation that had begun at the last of them */

    /* The pin as it stands now. */
    struct arena arena;
    const struct honoured *honoured; /* NULL unless `standing` is VERDICT_ALLOW */
    enum verdict pin_status;
    struct hash stamp;
    int64_t generation;
    uint64_t looked_for; /* the bundle for which it was last looked at */

    bool failed;
    struct error error;
};

static enum verdict read_pin_status(struct session *s, const struct subject *subject)
{
    struct error why;
    s->honoured = NULL;
    arena_free(&s->arena);
    if (pin_honour(&s->arena, subject, &s->honoured, &why) < 0)
        return pin_is_forgotten(subject) || why.reason == ERR_FORBIDDEN ? VERDICT_SUPERSEDED
                                                                        : VERDICT_PIN_NOT_HONOURED;
    /* A server that was started under --dev may be running any bytes. */
    const struct pin *pin = honoured_pin(s->honoured);
    if (pin_same_launch(pin, s->started_from) &&
        (pin->settings.dev_until || !s->started_from->settings.dev_until))
        return VERDICT_ALLOW;
    s->honoured = NULL;
    return VERDICT_SUPERSEDED;
}

/* Returns whether anything changed. A server whose grants are gone must not keep their reach. */
static bool refresh(struct monitor *monitor)
{
    struct session *s = monitor->context;
    if (s->failure || s->pin_status == VERDICT_SUPERSEDED)
        return false;
    struct hash stamp = pin_stamp(monitor->launch->subject);
    int64_t dev_until = s->honoured ? honoured_pin(s->honoured)->settings.dev_until : 0;
    if (hash_equal(&stamp, &s->stamp) && (!dev_until || time(NULL) < dev_until))
        return false;
    s->stamp = stamp;
    s->pin_status = read_pin_status(s, monitor->launch->subject);
    s->generation++;
    record_pin_status(&s->recorder, s->honoured, s->pin_status);
    if (s->pin_status == VERDICT_SUPERSEDED)
        reaper_kill(&monitor->process->sandbox.reaper);
    return true;
}

static void tick(struct monitor *monitor)
{
    if (refresh(monitor))
        monitor_wake(monitor);
}

/* The gateway cannot look at this machine, so its folders are spelled out for it. One that cannot
 * be stays as it is, and then holds no value at all. */
static const struct pin *with_real_folders(struct arena *arena, const struct subject *subject,
                                           const struct pin *pin)
{
    struct pin *copy = pin_copy(arena, pin);
    EACH(text, copy->settings.value_rules) {
        struct value_rule rule;
        struct error ignored;
        const char *folder;
        if (value_rule_parse(*text, &rule, &ignored) < 0 || rule.kind != VALUE_FOLDER ||
            portable_expand(arena, &subject->machine, str_dup(arena, rule.value), &folder,
                            &ignored) < 0)
            continue;
        rule.value = str_of(folder);
        *text = value_rule_text(arena, &rule);
    }
    return copy;
}

static void count_denials(struct monitor *monitor)
{
    struct session *s = monitor->context;
    process_record_egress(monitor->process);
    if (monitor->process->denials != s->denials)
        s->denied_during = s->recorder.invocations;
    s->denials = monitor->process->denials;
}

/* Once is enough for a bundle, since all its requests were made before it was sent. */
static void look_around(struct monitor *monitor)
{
    struct session *s = monitor->context;
    if (s->looked_for == monitor->bundles)
        return;
    s->looked_for = monitor->bundles;
    refresh(monitor);
    count_denials(monitor);
    process_check_anchors(monitor->process);
}

static int answer_pin(struct monitor *monitor, struct arena *arena, const struct packet *request,
                      struct packet *reply, struct error *err)
{
    struct session *s = monitor->context;
    (void)err;
    /* A gateway's first pin is the one that its server started from. */
    if (request->head.generation)
        look_around(monitor);
    reply->head.generation = s->generation;
    reply->head.verdict = s->pin_status;
    if (request->head.generation != s->generation && s->honoured && !request->next) {
        struct json_writer w = json_compact(arena);
        pin_write(&w, NULL,
                  with_real_folders(arena, monitor->launch->subject, honoured_pin(s->honoured)));
        reply->field[FIELD_TEXT] = json_written(&w);
    }
    return 0;
}

static int answer_denied(struct monitor *monitor, struct arena *arena, const struct packet *request,
                         struct packet *reply, struct error *err)
{
    (void)arena, (void)err;
    count_denials(monitor);
    reply->head.generation = request->head.generation;
    reply->head.invocation = ((const struct session *)monitor->context)->denied_during;
    return 0;
}

/* The gateway decides, but we record no permission that the pin does not bear out. */
static bool is_borne_out(const struct session *s, const struct packet *request)
{
    struct item item = packet_item(request);
    const struct pin *pin = s->honoured ? honoured_pin(s->honoured) : NULL;
    return pin && (pin->settings.dev_until || catalog_match(&pin->words.catalog, &item));
}

static int answer_decision(struct monitor *monitor, struct arena *arena,
                           const struct packet *request, struct packet *reply, struct error *err)
{
    struct session *s = monitor->context;
    struct error failure;
    answer_pin(monitor, arena, request, reply, err);
    if (request->head.generation != s->generation)
        return 0;
    if (request->head.verdict >= VERDICT_COUNT ||
        (request->head.verdict == VERDICT_ALLOW && !is_borne_out(s, request)))
        return error_set(err, "the gateway made a decision that the pin does not allow");
    reply->head.invocation = record_decision(&s->recorder, request, &failure);
    if (!reply->head.invocation) {
        reply->field[FIELD_DETAIL] = str_of(strerror(failure.code));
        monitor_say(monitor, str_of(str_format(arena, "pinlatch: %s\n", failure.text)));
    }
    return 0;
}

/* The reply repeats the generation, so that the gateway's pin stays put while it is in use. */
static int answer_keep(struct monitor *monitor, struct arena *arena, const struct packet *request,
                       struct packet *reply, struct error *err)
{
    struct session *s = monitor->context;
    reply->head.generation = request->head.generation;
    if (s->pin_status != VERDICT_SUPERSEDED && record_unapproved(&s->recorder, request, err) < 0)
        monitor_say(monitor, str_of(str_format(arena, "pinlatch: %s\n", err->text)));
    return 0;
}

static int answer_end(struct monitor *monitor, struct arena *arena, const struct packet *request,
                      struct packet *reply, struct error *err)
{
    reaper_wait(&monitor->process->sandbox.reaper, (int)SECONDS);
    reply->field[FIELD_DETAIL] = str_of(process_ending(arena, monitor->process));
    return answer_pin(monitor, arena, request, reply, err);
}

static int take_result(struct monitor *monitor, struct arena *arena, const struct packet *request,
                       struct packet *reply, struct error *err)
{
    struct session *s = monitor->context;
    (void)arena, (void)reply;
    if (request->head.verdict >= OUTCOME_COUNT)
        return error_set(err, "the gateway reported an outcome that does not exist");
    record_result(&s->recorder, request);
    return 0;
}

static int take_refusal(struct monitor *monitor, struct arena *arena, const struct packet *request,
                        struct packet *reply, struct error *err)
{
    struct session *s = monitor->context;
    struct str sample = request->field[FIELD_DETAIL];
    (void)reply, (void)err;
    if (s->failure)
        return 0;
    record_refused_message(&s->recorder, request);
    if (s->refusals++ < REFUSALS_SAID_MAX)
        monitor_say(monitor,
                    str_of(str_format(arena, "pinlatch: %s: refused from the %s: %s%s%s\n",
                                      monitor->launch->subject->name,
                                      request->head.verdict == FROM_CLIENT ? "client" : "server",
                                      text_escaped(arena, request->field[FIELD_TEXT]),
                                      sample.len ? ": " : "", text_escaped(arena, sample))));
    return 0;
}

static int take_failure(struct monitor *monitor, struct arena *arena, const struct packet *request,
                        struct packet *reply, struct error *err)
{
    struct session *s = monitor->context;
    struct str text = request->field[FIELD_TEXT];
    (void)reply, (void)err;
    s->failed = true;
    text = str_from(text, str_starts(text, "pinlatch: ") ? strlen("pinlatch: ") : 0);
    error_set(&s->error, "%s", str_dup(arena, text));
    return 0;
}

static int run_gateway(struct monitor *monitor)
{
    const struct session *s = monitor->context;
    const struct process *process = monitor->process;
    struct relay_fds fds = { STDIN_FILENO,   STDOUT_FILENO,    process->output,
                             process->input, monitor->channel, monitor->wake_fd };
    struct gateway_setup setup = { .name = s->failure ? "" : monitor->launch->subject->name,
                                   .limits = monitor->launch->limits,
                                   .secrets = process->secrets,
                                   .roots = process->roots,
                                   .failure = s->failure,
                                   .is_listened = s->is_listened };
    struct error err;
    if (relay_run(&fds, setup, &err) == 0)
        return 0;
    struct packet packet = { .head.type = TELL_FAILURE, .field[FIELD_TEXT] = str_of(err.text) };
    return packet_send(monitor->channel, &packet) < 0 ? 2 : 0;
}

static const struct monitor_role gateway_role = {
    .confined = run_gateway,
    .has_client = true,
    .tick = tick,
    .handlers = {
        [ASK_PIN] = answer_pin,
        [ASK_DECISION] = answer_decision,
        [ASK_KEEP] = answer_keep,
        [ASK_DENIED] = answer_denied,
        [ASK_END] = answer_end,
        [TELL_RESULT] = take_result,
        [TELL_REFUSED] = take_refusal,
        [TELL_FAILURE] = take_failure,
    },
};

static const struct monitor_role declining_role = {
    .confined = run_gateway,
    .has_client = true,
    .handlers = { [TELL_REFUSED] = take_refusal, [TELL_FAILURE] = take_failure },
};

void serve_decline(const struct error *why)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct session session = { .failure = text_escaped(&scratch, str_of(why->text)) };
    struct launch launch = { .limits = limits_default() };
    struct process none = PROCESS_NONE;
    struct monitor monitor = { &declining_role, &session, &launch, &none, .channel = -1 };
    struct error ignored;
    if (!isatty(STDIN_FILENO) && monitor_run(&monitor, &ignored) < 0)
        return; /* the caller reports `why` on stderr in any case */
}

static int refuse_skill(const struct subject *subject, const struct pin *pin, struct error *err)
{
    if (pin->kind == SUBJECT_SKILL)
        return error_set(err, "%s: this is a skill; `pinlatch serve --skills` serves those",
                         subject->name);
    return 0;
}

int serve_check(const struct subject *subject, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct honoured *honoured;
    if (pin_honour(&scratch, subject, &honoured, err) < 0)
        return -1;
    return refuse_skill(subject, honoured_pin(honoured), err);
}

static int start(struct arena *arena, const struct launch *launch, struct session *s,
                 struct process *process, struct error *err)
{
    const struct subject *subject = launch->subject;
    s->stamp = pin_stamp(subject);
    if (pin_honour(arena, subject, &s->honoured, err) < 0)
        return -1;
    s->started_from = honoured_pin(s->honoured);
    s->pin_status = VERDICT_ALLOW;
    s->generation = 1;
    record_pin_status(&s->recorder, s->honoured, s->pin_status);
    struct verified code;
    if (refuse_skill(subject, s->started_from, err) < 0)
        return -1;
    if (subject_verify(arena, launch, s->started_from, &code, err) < 0 ||
        subject_start(launch, &(struct start_request){ .code = &code }, process, err) < 0)
        return error_prefix(err, "%s", subject->name);
    if (process->mode == SANDBOX_NAMESPACES && !s->started_from->settings.dev_until)
        EACH(root, code.roots)
            EACH(granted, process->granted[false])
                if (path_below(root->origin, *granted))
                    process_anchor(process, root->origin);
    return 0;
}

static int serve(struct arena *arena, const struct subject *subject, const struct limits *limits,
                 bool is_listened, struct error *err)
{
    struct evidence log = EVIDENCE_CLOSED;
    struct launch launch = { .subject = subject, .limits = *limits, .log = &log };
    struct session session = { .is_listened = is_listened, .recorder.log = &log };
    struct process process = PROCESS_NONE;
    struct monitor monitor = { &gateway_role, &session, &launch, &process, .channel = -1 };

    int status = evidence_open(&log, subject, is_listened ? "serve --listen" : "serve", err);
    if (status == 0 && (status = start(arena, &launch, &session, &process, err)) < 0)
        evidence_note_failure(&log, "launch.refused", err);
    if (status < 0) {
        serve_decline(err);
    } else if ((status = monitor_run(&monitor, err)) < 0 || session.failed) {
        if (status == 0)
            *err = session.error;
        status = -1;
        evidence_note_failure(&log, "session.failed", err);
    }
    if (process.violation)
        status = error_refuse(err, "%s: %s", subject->name, process.violation);
    process_free(&process);
    evidence_seal(&log, status < 0 ? "failed" : monitor.interrupted ? "interrupted" : "ok");
    recorder_free(&session.recorder);
    arena_free(&session.arena);
    return status;
}

int serve_session(struct arena *arena, const struct subject *subject, const struct limits *limits,
                  struct error *err)
{
    return serve(arena, subject, limits, false, err);
}

int serve_listened(struct arena *arena, const struct subject *subject, const struct limits *limits,
                   struct error *err)
{
    return serve(arena, subject, limits, true, err);
}
