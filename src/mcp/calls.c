/* A held call's last step: the gate decides, the monitor records, and only then is it sent. */
#include "mcp/notice.h"
#include "mcp/session.h"
#include "model/excerpt.h"
#include "model/mirror.h"

static struct call call_of(const struct request *request)
{
    return (struct call){ .kind = request->rule.kind,
                          .name = json_string(json_get(request->message.params, "name")),
                          .arguments = json_get(request->message.params, "arguments") };
}

/* Returns the invocation, or 0 if the pin has changed or the log cannot be written. Either way
 * `decision` may point into a pin that is gone afterwards. */
static int64_t record(struct gateway *g, const struct request *request,
                      const struct decision *decision, const char *cause, struct error *why_not)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct call call = call_of(request);
    struct str sent = !call.arguments      ? STR("")
                      : decision->stripped ? json_flat(&scratch, call.arguments)
                                           : call.arguments->raw;
    struct digest arguments = digest_known(PROFILE_BYTES, sha256_of(sent));
    if (decision->broken_rule)
        cause = decision->broken_rule;
    if (decision->undeclared.ptr)
        cause = str_format(
            &scratch, "%s %.*s", decision->stripped ? "stripped" : "argument",
            STR_ARG(excerpt_string(&scratch, &g->setup.secrets, STR(""), decision->undeclared)));
    struct packet packet = {
        .head = { .type = ASK_DECISION,
                  .verdict = decision->verdict,
                  .kind = call.kind,
                  .pages = (uint32_t)g->lister.last[call.kind].pages.len },
        .field[FIELD_NAME] = decision->pinned
                                 ? call.name
                                 : excerpt_string(&scratch, &g->setup.secrets, STR(""), call.name),
        .field[FIELD_PINNED] = digest_to_field(decision->pinned ? &decision->pinned->digest : NULL),
        .field[FIELD_OBSERVED] =
            digest_to_field(decision->observed ? &decision->observed->digest : NULL),
        .field[FIELD_DETAIL] = str_of(cause),
        .field[FIELD_ARGUMENTS] = excerpt_json(&scratch, &g->setup.secrets, call.arguments),
        .field[FIELD_ARGUMENTS_DIGEST] = digest_to_field(&arguments),
        .field[FIELD_PROTOCOL] = str_of(request->modern ? MODERN_REVISION : g->revision),
    };
    return session_ask(g, &packet, why_not);
}

/* Stripping changes the tree, so another decision starts again from the bytes. */
static bool reread(struct gateway *g, struct request *request)
{
    struct error ignored;
    return message_read(&request->held, request->message.line, &g->setup.limits, 0,
                        &request->message, &ignored) == 0;
}

static struct decision judge(struct gateway *g, struct request *request, const struct offer *offer,
                             enum verdict imposed)
{
    struct call call = call_of(request);
    if (g->standing != VERDICT_ALLOW)
        return gate_refuse(g->pin, &call, g->standing);
    return offer ? gate_call(g->pin, offer, &call) : gate_refuse(g->pin, &call, imposed);
}

static void send_headers(struct gateway *g, struct strv headers)
{
    AUTO_ARENA struct arena scratch = { 0 };
    if (headers.len)
        outbox_add(&g->to_server, notice_headers(&scratch, &headers));
}

static void carry_out(struct gateway *g, struct request *request, const struct decision *decision,
                      const struct offer *offer, const char *cause)
{
    if (decision->verdict == VERDICT_ALLOW) {
        struct message *m = &request->message;
        struct json *arguments = json_get(m->params, "arguments");
        if (g->pin->url && request->modern && decision->observed)
            send_headers(
                g, mirror_arguments(&request->held, decision->observed->definition, arguments));
        session_forward(g, request,
                        decision->stripped ? message_splice(&request->held, m->line, arguments->raw,
                                                            json_flat(&request->held, arguments))
                                           : m->line);
        return;
    }
    request->invocation = 0;
    struct catalog seen = { 0 };
    if (offer && decision->observed)
        seen = catalog_forms(offer->catalog, decision->observed->kind, decision->observed->name);
    session_keep_unapproved(g, &seen, true);
    session_refuse(g, request, decision, cause);
}

static void settle(struct gateway *g, struct request *request, const struct offer *offer,
                   enum verdict imposed, const char *cause, bool only_allow)
{
    for (;;) {
        int64_t generation = g->generation;
        struct error why_not;
        unsigned needed = gate_kinds_to_list(g->pin, request->rule.kind);
        /* The listing may have begun under an earlier pin, which needed less. */
        if (offer && offer->catalog && (offer->kinds & needed) != needed) {
            request->state = REQUEST_WAITING;
            return;
        }
        struct decision decision = judge(g, request, offer, imposed);
        if (only_allow && decision.verdict != VERDICT_ALLOW)
            return;
        const char *detail = decision.verdict == VERDICT_LISTING_FAILED ? cause : NULL;
        request->invocation = record(g, request, &decision, detail, &why_not);
        if (g->generation == generation) {
            if (!request->invocation && decision.verdict == VERDICT_ALLOW) {
                decision.verdict = VERDICT_NOT_RECORDED;
                detail = why_not.text;
            }
            carry_out(g, request, &decision, offer, detail);
            return;
        }
        /* The pin has changed, and the monitor recorded nothing. */
        if (decision.stripped && !reread(g, request)) {
            session_refuse(g, request, &(struct decision){ 0 }, NULL);
            return;
        }
        /* An old listing was good enough only under the old pin's --recheck. */
        if (only_allow) {
            request->state = REQUEST_WAITING;
            return;
        }
    }
}

void call_decide(struct gateway *g, struct request *request, const struct offer *offer,
                 const char *cause, bool only_allow)
{
    settle(g, request, offer, VERDICT_UNDECIDED, cause, only_allow);
}

void call_refuse(struct gateway *g, struct request *request, enum verdict verdict)
{
    settle(g, request, NULL, verdict, NULL, false);
}

void call_report(struct gateway *g, struct request *request, enum outcome outcome, struct str bytes)
{
    if (!request->invocation)
        return;
    struct digest digest = digest_known(PROFILE_BYTES, sha256_of(bytes));
    session_tell(
        g,
        &(struct packet){
            .head = { .type = TELL_RESULT, .verdict = outcome, .invocation = request->invocation },
            .field[FIELD_OBSERVED] = digest_to_field(bytes.len ? &digest : NULL) });
    request->invocation = 0;
}
