/* The monitor's side of a gateway. Its table of requests is all that a gateway can do. */
#include "trusted/monitor/serve.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "core/message/suggestion.h"
#include "trusted/launch/hide.h"
#include "trusted/monitor/remote.h"
#include "trusted/monitor/served.h"
#include "trusted/monitor/tickets.h"

#define REFUSALS_SAID_MAX 20

enum { HAS_SERVER = 1, MAY_ASK_ENDING = 2 }; /* permits */

static void tick(void *context)
{
    struct served *s = context;
    if (served_refresh(s))
        send(s->wake, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void silence_bell(struct served *s)
{
    char byte;
    if (s->is_ringing && read(s->bell, &byte, 1) != 0)
        s->is_ringing = false;
}

static void drain_denials(void *context)
{
    struct served *s = context;
    if (!s->is_ringing)
        s->is_ringing = send(s->bell_pull, "", 1, MSG_NOSIGNAL) == 1;
    process_drain_denials(&s->process);
    if (s->process.denials.tries == s->tries_told && !s->process.denials.written.len)
        silence_bell(s);
}

static void say_error(struct served *s, struct arena *arena, const struct error *err)
{
    const char *text = text_escaped(arena, str_of(err->text));
    monitor_say(&s->monitor, str_of(str_format(arena, "pinlatch: %s\n", text)));
}

static int answer_pin(void *context, struct arena *arena, const void *request, void *reply,
                      struct error *err)
{
    const struct pin_query *query = request;
    (void)err;
    *(struct pin_news *)reply = served_news(context, arena, query->generation);
    return 0;
}

/* The gateway decides, but we record no permission that the pin does not bear out. */
static bool is_borne_out(const struct served *s, const struct call_decision *decision)
{
    struct item item = { decision->kind, decision->name, .digest = decision->observed };
    const struct pin *pin = s->honoured && !s->outdated ? honoured_pin(s->honoured) : NULL;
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
    served_judge_dev_calls(s, arena, batch);
    receipt->news = served_news(s, arena, batch->generation);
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
    if (!verdict_stops_server(s->pin_status) && record_unapproved(&s->recorder, request, err) < 0)
        say_error(s, arena, err);
    return 0;
}

static int answer_denial(void *context, struct arena *arena, const void *request, void *reply,
                         struct error *err)
{
    struct served *s = context;
    struct denial_news *news = reply;
    (void)request, (void)err;
    news->left = process_take_left_files(arena, &s->process);
    EACH(seen, s->process.denials.seen)
        VEC_ADD(arena, &news->denials,
                { seen->is_replaced ? 0 : seen->sort, seen->last_try, seen->is_mendable,
                  seen->is_users });
    s->tries_told = s->process.denials.tries;
    silence_bell(s);
    return 0;
}

static int answer_ending(void *context, struct arena *arena, const void *request, void *reply,
                         struct error *err)
{
    struct served *s = context;
    struct server_ending *ending = reply;
    (void)request, (void)err;
    s->monitor.responder.permits = HAS_SERVER;
    process_wait(&s->process, (int)SECONDS);
    process_check(&s->process);
    ending->how = process_ending(arena, &s->process);
    ending->news = served_news(s, arena, -1);
    ending->is_final = s->process.violation;
    if (s->was_stopped && !s->process.violation && s->cause)
        ending->how = str_format(arena, "it was stopped: %s", ending->news.cause.ptr);
    else if (s->was_stopped && !s->process.violation)
        ending->how = hide_has_lapsed(&s->process)
                          ? "it was stopped, as a file that is hidden from it has changed"
                          : "it was stopped, as its pin was removed or now allows less";
    return 0;
}

static int refuse_skill(const struct subject *subject, const struct pin *pin, struct error *err)
{
    if (pin->kind == SUBJECT_SKILL)
        return error_set(err, "%s: this is a skill; `pinlatch serve --skills` serves those",
                         subject->name);
    if (pin->kind == SUBJECT_PLUGIN)
        return error_set(err, "%s: this is a plugin; each of its servers is %s.SERVER",
                         subject->name, subject->name);
    return 0;
}

/* Starts it from the pin as it is now. */
static int start_server(struct served *s, struct error *err)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct start_request request = { .reach = &s->reach, .publishes = true };
    const struct honoured *honoured;
    s->stamp = pin_stamp(s->subject);
    if (pin_honour(&arena, s->subject, &honoured, err) < 0) {
        s->stamp = (struct hash){ 0 };
        return -1;
    }
    struct arena earlier = s->server_arena;
    s->server_arena = arena;
    arena = earlier;
    s->honoured = honoured;
    s->running = pin_copy(&s->server_arena, honoured_pin(honoured));
    s->code = s->running;
    s->pin_status = VERDICT_ALLOW;
    s->cause = NULL;
    s->generation++;
    record_package(s->launch->log, s->running);
    record_pin_status(&s->recorder, s->honoured, s->pin_status, NULL);
    if (refuse_skill(s->subject, s->running, err) < 0)
        return -1;
    if (verify_honoured(&s->server_arena, s->launch, honoured, &request.code, err) < 0)
        return error_prefix(err, "%s", s->subject->name);
    s->code = verified_code(request.code)->pin;
    if (server_start(s->launch, &request, &s->process, err) < 0)
        return error_prefix(err, "%s", s->subject->name);
    honoured_note_use(honoured, s->subject);
    if (known_publish(s->subject, s->running, &s->process.secrets, err) < 0)
        return error_prefix(err, "%s", s->subject->name);
    known_refresh(&s->known, s->subject->places);
    s->was_stopped = s->outdated = false;
    return 0;
}

static int answer_restart(void *context, struct arena *arena, const void *request, void *reply,
                          struct error *err)
{
    struct served *s = context;
    struct server_restart *restart = reply;
    struct process *process = &s->process;
    struct error why;
    (void)request;
    monitor_stop_subject(&s->monitor);
    s->was_stopped = s->outdated = true;
    s->generation++;
    restart->is_final = process->violation;
    if (restart->is_final) {
        restart->failure = process->violation;
        restart->news = served_news(s, arena, -1);
        return 0;
    }
    process_free(process);
    s->tries_told = 0;
    if (start_server(s, &why) < 0) {
        /* The cause may quote what the subject wrote, so a model does not get it. */
        record_launch_refusal(s->launch->log, &why);
        say_error(s, arena, &why);
        process_free(process);
        restart->failure = why.reason == ERR_REVOKED ? text_escaped(arena, str_of(why.text))
                                                     : "it could not be started again";
        restart->news = served_news(s, arena, -1);
        return 0;
    }
    int fds[] = { process->output, process->input, process_denials_fd(process) };
    *restart = (struct server_restart){ .news = served_news(s, arena, 0),
                                        .is_watched = fds[2] >= 0,
                                        .secrets = process->secrets,
                                        .roots = s->reach.roots };
    if (fd_send(s->wake, fds, restart->is_watched ? 3 : 2) < 0)
        return error_errno(err, "cannot hand the new server to the gateway");
    fd_close(&process->input);
    fd_close(&process->output);
    s->monitor.responder.permits = HAS_SERVER | MAY_ASK_ENDING;
    return 0;
}

static int answer_question(void *context, struct arena *arena, const void *request, void *reply,
                           struct error *err)
{
    struct served *s = context;
    const struct question_query *query = request;
    (void)err;
    if (s->process.denials.seen.len && !s->outdated && !s->process.violation)
        ((struct question_text *)reply)->text =
            consent_ask(arena, &s->questions, &s->process, query->since);
    return 0;
}

static int answer_consent(void *context, struct arena *arena, const void *request, void *reply,
                          struct error *err)
{
    struct served *s = context;
    const struct consent_given *given = request;
    struct consent_outcome *outcome = reply;
    served_refresh_pin(s);
    outcome->granted = consent_grant(&s->questions, given->question, s->launch->log, err) == 0;
    if (!outcome->granted) {
        error_prefix(err, "%s: nothing was granted", s->subject->name);
        say_error(s, arena, err);
    }
    return 0;
}

static int answer_ticket(void *context, struct arena *arena, const void *request, void *reply,
                         struct error *err)
{
    struct served *s = context;
    const struct ticket_query *query = request;
    struct ticket_reply *outcome = reply;
    if (query->arguments.len > TICKET_ARGUMENTS_MAX)
        return error_set(err, "the gateway asked about a call that is too large");
    if (!s->honoured)
        return 0;
    struct ticket ticket = ticket_for(arena, s->subject, honoured_digest(s->honoured), query);
    s->has_tickets = true;
    outcome->is_allowed = ticket_redeem(s->subject->places, &ticket);
    if (outcome->is_allowed || !query->is_refused)
        return 0;
    if (ticket_keep(s->subject->places, &ticket, err) < 0)
        say_error(s, arena, err);
    else
        outcome->id = ticket.id;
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

static int answer_client(void *context, struct arena *arena, const void *request, void *reply,
                         struct error *err)
{
    struct served *s = context;
    (void)arena, (void)reply, (void)err;
    if (s->launch) /* with no server there is no log */
        s->launch->log->identity.client = *(const struct client_identity *)request;
    return 0;
}

static const struct request_row gateway_requests[] = {
    { &client_identity_shape, NULL, answer_client, .once = true },
    { &decision_batch_shape, &decision_receipt_shape, answer_decisions, .needs = HAS_SERVER },
    { &call_result_shape, NULL, answer_result, .needs = HAS_SERVER },
    { &pin_query_shape, &pin_news_shape, answer_pin, .needs = HAS_SERVER },
    { &unapproved_item_shape, &item_kept_shape, answer_unapproved, .needs = HAS_SERVER },
    { &denial_query_shape, &denial_news_shape, answer_denial, .needs = HAS_SERVER },
    { &ending_query_shape, &server_ending_shape, answer_ending, .needs = MAY_ASK_ENDING },
    { &restart_request_shape, &server_restart_shape, answer_restart, .needs = HAS_SERVER },
    { &question_query_shape, &question_text_shape, answer_question, .needs = HAS_SERVER },
    { &consent_given_shape, &consent_outcome_shape, answer_consent, .needs = HAS_SERVER },
    { &ticket_query_shape, &ticket_reply_shape, answer_ticket, .needs = HAS_SERVER },
    { &refused_message_shape, NULL, answer_refusal, .needs = 0 },
    { 0 },
};

static int run_gateway(struct served *s, const struct gateway_setup *setup, struct error *err)
{
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    AUTO_CLOSE int bell = -1;
    AUTO_CLOSE int bell_pull = -1;
    if (fd_socket_pair(SOCK_STREAM | SOCK_NONBLOCK, &ours, &theirs, err) < 0 ||
        fd_socket_pair(SOCK_STREAM | SOCK_NONBLOCK, &bell, &bell_pull, err) < 0)
        return -1;
    int fds[] = { [GATEWAY_FROM_CLIENT] = STDIN_FILENO,
                  [GATEWAY_TO_CLIENT] = STDOUT_FILENO,
                  [GATEWAY_WAKE] = theirs,
                  [GATEWAY_BELL] = bell,
                  [GATEWAY_FROM_SERVER] = s->process.output,
                  [GATEWAY_TO_SERVER] = s->process.input,
                  [GATEWAY_DENIALS] = process_denials_fd(&s->process) };
    struct worker_plan plan = { "gateway", MSG(gateway_setup, setup), fds,
                                .fd_count = GATEWAY_BELL };
    s->wake = ours;
    s->bell = bell;
    s->bell_pull = bell_pull;
    s->monitor = (struct monitor){ &setup->limits, &s->process, .has_client = true,
                                   .responder = { gateway_requests, .context = s } };
    if (!setup->failure) {
        plan.fd_count = fds[GATEWAY_DENIALS] < 0 ? GATEWAY_DENIALS : COUNT_OF(fds);
        s->monitor.responder.permits = HAS_SERVER | MAY_ASK_ENDING;
        s->monitor.drain = drain_denials;
        s->monitor.tick = tick;
    }
    return monitor_run(&s->monitor, plan, err);
}

void serve_decline(const struct error *why)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct served none = { .process = PROCESS_NONE };
    struct gateway_setup setup = { .limits = limits_default(),
                                   .failure = text_escaped(&scratch, str_of(why->text)),
                                   .place_flags = suggestions_flags() };
    struct error ignored; /* the caller reports `why` on stderr in any case */
    if (!isatty(STDIN_FILENO))
        run_gateway(&none, &setup, &ignored);
}

int serve_check(const struct subject *subject, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct honoured *honoured;
    if (pin_honour(&scratch, subject, &honoured, err) < 0)
        return -1;
    return refuse_skill(subject, honoured_pin(honoured), err);
}

static int serve(const struct subject *subject, const struct limits *limits, bool is_listened,
                 struct error *err)
{
    struct evidence log = EVIDENCE_CLOSED;
    struct launch launch = { .subject = subject, .limits = *limits, .log = &log };
    struct served s = {
        .subject = subject, .launch = &launch, .process = PROCESS_NONE, .recorder.log = &log
    };

    int status = evidence_open(&log, subject, is_listened ? "serve --listen" : "serve", err);
    if (status == 0) {
        status = start_server(&s, err);
        if (status < 0)
            record_launch_refusal(&log, err);
    }
    if (status < 0) {
        serve_decline(err);
    } else {
        struct gateway_setup setup = { subject->name,
                                       *limits,
                                       s.process.secrets,
                                       s.reach.roots,
                                       .is_listened = is_listened,
                                       .place_flags = suggestions_flags() };
        status = run_gateway(&s, &setup, err);
        bool is_on_record = s.process.has_lost_worker || s.process.allowance.is_exceeded;
        if (status < 0 && !is_on_record)
            record_session_failure(&log, err);
    }
    if (process_verdict(&s.process, err) < 0)
        status = error_prefix(err, "%s", subject->name);
    process_free(&s.process);
    const char *ending = s.monitor.interrupted ? "interrupted" : "ok";
    evidence_seal(&log, status < 0 ? "failed" : ending);
    recorder_free(&s.recorder);
    arena_free(&s.arena);
    arena_free(&s.server_arena);
    arena_free(&s.questions.arena);
    arena_free(&s.known.arena);
    if (s.has_tickets)
        tickets_expire(subject->places);
    return status;
}

int serve_session(const struct subject *subject, const struct limits *limits, struct error *err)
{
    return serve(subject, limits, false, err);
}

int serve_listened(const struct subject *subject, const struct limits *limits, struct error *err)
{
    return serve(subject, limits, true, err);
}
