/* The monitor's side of a gateway. Its table of requests is all that a gateway can do. */
#include "trusted/monitor/serve.h"

#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "core/pin/value_rule.h"
#include "trusted/evidence/events.h"
#include "trusted/monitor/monitor.h"
#include "trusted/monitor/remote.h"

#define REFUSALS_SAID_MAX 20

enum { HAS_SERVER = 1 }; /* a permit */

struct served {
    struct monitor monitor;
    const struct subject *subject;
    struct process process;
    struct reach reach;
    int wake; /* a byte on this makes the gateway ask for the pin */
    const struct pin *started_from;
    struct recorder recorder;
    size_t refusals;
    size_t denials;        /* of hosts, as last counted */
    int64_t denied_during; /* the latest invocation that had begun at the last denial */

    /* The pin as it is now. */
    struct arena arena;
    const struct honoured *honoured; /* NULL unless `pin_status` is VERDICT_ALLOW */
    enum verdict pin_status;
    struct hash stamp;
    int64_t generation;
};

/* Returns whether anything changed. A server whose grants are gone must not keep their reach. */
static bool refresh_pin(struct served *s)
{
    if (s->pin_status == VERDICT_SUPERSEDED)
        return false;
    struct hash stamp = pin_stamp(s->subject);
    int64_t dev_until = s->honoured ? honoured_pin(s->honoured)->settings.dev_until : 0;
    if (hash_equal(&stamp, &s->stamp) && (!dev_until || time(NULL) < dev_until))
        return false;
    s->stamp = stamp;
    struct error why;
    s->honoured = NULL;
    arena_free(&s->arena);
    if (pin_honour(&s->arena, s->subject, &s->honoured, &why) < 0) {
        bool is_gone = pin_is_forgotten(s->subject) || why.reason == ERR_FORBIDDEN;
        s->pin_status = is_gone ? VERDICT_SUPERSEDED : VERDICT_PIN_NOT_HONOURED;
    } else {
        /* A server that was started under --dev may be running any bytes. */
        const struct pin *pin = honoured_pin(s->honoured);
        bool left_dev = s->started_from->settings.dev_until && !pin->settings.dev_until;
        bool is_same = pin_same_launch(pin, s->started_from) && !left_dev;
        s->pin_status = is_same ? VERDICT_ALLOW : VERDICT_SUPERSEDED;
        s->honoured = is_same ? s->honoured : NULL;
    }
    s->generation++;
    record_pin_status(&s->recorder, s->honoured, s->pin_status);
    if (s->pin_status == VERDICT_SUPERSEDED)
        process_kill(&s->process);
    return true;
}

static void tick(void *context)
{
    struct served *s = context;
    if (refresh_pin(s))
        send(s->wake, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* The gateway cannot look at this machine, so its folders are spelled out for it. A folder that
 * cannot be expanded stays as it is, and then its rule allows no value at all. */
static const struct pin *with_real_folders(struct arena *arena, const struct subject *subject,
                                           const struct pin *pin)
{
    struct pin *copy = pin_copy(arena, pin);
    EACH(text, copy->settings.value_rules) {
        struct value_rule rule;
        struct error ignored;
        const char *folder;
        if (value_rule_parse(*text, &rule, &ignored) < 0 || rule.kind != VALUE_FOLDER)
            continue;
        if (portable_expand(arena, &subject->machine, str_dup(arena, rule.value), &folder,
                            &ignored) < 0)
            continue;
        rule.value = str_of(folder);
        *text = value_rule_text(arena, &rule);
    }
    return copy;
}

static void count_denials(struct served *s)
{
    process_drain_denials(&s->process);
    if (s->process.denials.tries != s->denials)
        s->denied_during = s->recorder.invocations;
    s->denials = s->process.denials.tries;
}

/* For a gateway that has generation `known`. Its first pin is the one that the server started from;
 * later, the pin and the server are looked at afresh. */
static struct pin_news news_since(struct served *s, struct arena *arena, int64_t known)
{
    if (known) {
        refresh_pin(s);
        count_denials(s);
        process_check_anchors(&s->process);
    }
    struct json_writer w = json_compact(arena);
    if (known == s->generation || !s->honoured)
        return (struct pin_news){ s->generation, s->pin_status, STR("") };
    pin_write(&w, NULL, with_real_folders(arena, s->subject, honoured_pin(s->honoured)));
    return (struct pin_news){ s->generation, s->pin_status, json_written(&w) };
}

static void say_error(struct served *s, struct arena *arena, const struct error *err)
{
    monitor_say(&s->monitor, str_of(str_format(arena, "pinlatch: %s\n", err->text)));
}

static int answer_pin(void *context, struct arena *arena, const void *request, void *reply,
                      struct error *err)
{
    const struct pin_query *query = request;
    (void)err;
    *(struct pin_news *)reply = news_since(context, arena, query->generation);
    return 0;
}

/* The gateway decides, but we record no permission that the pin does not bear out. */
static bool is_borne_out(const struct served *s, const struct call_decision *decision)
{
    struct item item = { decision->kind, decision->name, .digest = decision->observed };
    const struct pin *pin = s->honoured ? honoured_pin(s->honoured) : NULL;
    return pin && (pin->settings.dev_until || catalog_match(&pin->words.catalog, &item));
}

static int answer_decisions(void *context, struct arena *arena, const void *request, void *reply,
                            struct error *err)
{
    struct served *s = context;
    const struct decision_batch *batch = request;
    struct decision_receipt *receipt = reply;
    if (batch->decisions.len > DECISIONS_MAX)
        return error_set(err, "the gateway made too many decisions at once");
    receipt->news = news_since(s, arena, batch->generation);
    if (batch->generation != s->generation)
        return 0;
    EACH(decision, batch->decisions) {
        struct error failure;
        if (decision->verdict == VERDICT_ALLOW && !is_borne_out(s, decision))
            return error_set(err, "the gateway made a decision that the pin does not allow");
        int64_t invocation = record_decision(&s->recorder, decision, &failure);
        VEC_ADD(arena, &receipt->invocations, invocation);
        if (!invocation) {
            receipt->failure = strerror(failure.code);
            say_error(s, arena, &failure);
        }
    }
    return 0;
}

static int answer_unapproved(void *context, struct arena *arena, const void *request, void *reply,
                             struct error *err)
{
    struct served *s = context;
    (void)reply;
    if (s->pin_status != VERDICT_SUPERSEDED && record_unapproved(&s->recorder, request, err) < 0)
        say_error(s, arena, err);
    return 0;
}

static int answer_denial(void *context, struct arena *arena, const void *request, void *reply,
                         struct error *err)
{
    struct served *s = context;
    (void)arena, (void)request, (void)err;
    count_denials(s);
    ((struct denial_news *)reply)->invocation = s->denied_during;
    return 0;
}

static int answer_ending(void *context, struct arena *arena, const void *request, void *reply,
                         struct error *err)
{
    struct served *s = context;
    struct server_ending *ending = reply;
    (void)request, (void)err;
    process_wait(&s->process, (int)SECONDS);
    ending->how = process_ending(arena, &s->process);
    ending->news = news_since(s, arena, -1);
    return 0;
}

static int answer_result(void *context, struct arena *arena, const void *request, void *reply,
                         struct error *err)
{
    struct served *s = context;
    const struct call_result *result = request;
    (void)arena, (void)reply;
    if (result->invocation < 1 || result->invocation > s->recorder.invocations)
        return error_set(err, "the gateway reported the result of no call");
    record_result(&s->recorder, result);
    return 0;
}

static int answer_refusal(void *context, struct arena *arena, const void *request, void *reply,
                          struct error *err)
{
    struct served *s = context;
    const struct refused_message *refused = request;
    (void)reply;
    if (!(s->monitor.responder.permits & HAS_SERVER))
        return 0; /* there is no log either */
    if (refused->invocation < 0 || refused->invocation > s->recorder.invocations)
        return error_set(err, "the gateway refused the answer to no call");
    record_refused_message(&s->recorder, refused);
    if (s->refusals++ >= REFUSALS_SAID_MAX)
        return 0;
    const char *line = str_format(
        arena, "pinlatch: %s: refused from the %s: %s%s%s\n", s->subject->name,
        refused->sender == FROM_CLIENT ? "client" : "server", text_escaped(arena, refused->reason),
        refused->sample.len ? ": " : "", text_escaped(arena, refused->sample));
    monitor_say(&s->monitor, str_of(line));
    return 0;
}

static const struct request_row gateway_requests[] = {
    { &decision_batch_shape, &decision_receipt_shape, answer_decisions, .needs = HAS_SERVER },
    { &call_result_shape, NULL, answer_result, .needs = HAS_SERVER },
    { &pin_query_shape, &pin_news_shape, answer_pin, .needs = HAS_SERVER },
    { &unapproved_item_shape, &item_kept_shape, answer_unapproved, .needs = HAS_SERVER },
    { &denial_query_shape, &denial_news_shape, answer_denial, .needs = HAS_SERVER },
    { &ending_query_shape, &server_ending_shape, answer_ending, .needs = HAS_SERVER, .once = true },
    { &refused_message_shape, NULL, answer_refusal, .needs = 0 },
    { 0 },
};

static int run_gateway(struct served *s, const struct gateway_setup *setup, struct error *err)
{
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    if (fd_socket_pair(SOCK_STREAM, &ours, &theirs, err) < 0)
        return -1;
    int fds[] = { [GATEWAY_FROM_CLIENT] = STDIN_FILENO,
                  [GATEWAY_TO_CLIENT] = STDOUT_FILENO,
                  [GATEWAY_WAKE] = theirs,
                  [GATEWAY_FROM_SERVER] = s->process.output,
                  [GATEWAY_TO_SERVER] = s->process.input };
    struct worker_plan plan = { "gateway", MSG(gateway_setup, setup), fds,
                                .fd_count = GATEWAY_FROM_SERVER };
    s->wake = ours;
    s->monitor = (struct monitor){ &setup->limits, &s->process, .has_client = true,
                                   .responder = { gateway_requests, .context = s } };
    if (!setup->failure) {
        plan.fd_count = COUNT_OF(fds);
        s->monitor.responder.permits = HAS_SERVER;
        s->monitor.tick = tick;
    }
    return monitor_run(&s->monitor, plan, err);
}

void serve_decline(const struct error *why)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct served none = { .process = PROCESS_NONE };
    struct gateway_setup setup = { .limits = limits_default(),
                                   .failure = text_escaped(&scratch, str_of(why->text)) };
    struct error ignored; /* the caller reports `why` on stderr in any case */
    if (!isatty(STDIN_FILENO))
        run_gateway(&none, &setup, &ignored);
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

static int start_server(struct arena *arena, const struct launch *launch, struct served *s,
                        struct error *err)
{
    struct start_request request = { .reach = &s->reach };
    s->stamp = pin_stamp(s->subject);
    if (pin_honour(arena, s->subject, &s->honoured, err) < 0)
        return -1;
    s->started_from = honoured_pin(s->honoured);
    s->pin_status = VERDICT_ALLOW;
    s->generation = 1;
    record_pin_status(&s->recorder, s->honoured, s->pin_status);
    if (refuse_skill(s->subject, s->started_from, err) < 0)
        return -1;
    if (verify_honoured(arena, launch, s->honoured, &request.code, err) < 0)
        return error_prefix(err, "%s", s->subject->name);
    if (server_start(launch, &request, &s->process, err) < 0)
        return error_prefix(err, "%s", s->subject->name);
    return 0;
}

static int serve(struct arena *arena, const struct subject *subject, const struct limits *limits,
                 bool is_listened, struct error *err)
{
    struct evidence log = EVIDENCE_CLOSED;
    struct launch launch = { .subject = subject, .limits = *limits, .log = &log };
    struct served s = { .subject = subject, .process = PROCESS_NONE, .recorder.log = &log };

    int status = evidence_open(&log, subject, is_listened ? "serve --listen" : "serve", err);
    if (status == 0) {
        status = start_server(arena, &launch, &s, err);
        if (status < 0)
            record_launch_refusal(&log, err);
    }
    if (status < 0) {
        serve_decline(err);
    } else {
        struct gateway_setup setup = { subject->name, *limits, s.process.secrets, s.reach.roots,
                                       .is_listened = is_listened };
        status = run_gateway(&s, &setup, err);
        if (status < 0)
            record_session_failure(&log, err);
    }
    if (s.process.violation)
        status = error_refuse(err, "%s: %s", subject->name, s.process.violation);
    process_free(&s.process);
    const char *ending = s.monitor.interrupted ? "interrupted" : "ok";
    evidence_seal(&log, status < 0 ? "failed" : ending);
    recorder_free(&s.recorder);
    arena_free(&s.arena);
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
