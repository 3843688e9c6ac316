/* A held call's last step: the gate decides, the monitor records, and only then is it sent. */
#include "confined/gateway/session.h"
#include "core/mcp/headers.h"
#include "core/mcp/notice.h"
#include "core/secret/excerpt.h"

static struct call call_of(const struct request *request)
{
    return (struct call){ .kind = request->rule.kind,
                          .name = json_string(json_get(request->message.params, "name")),
                          .arguments = json_get(request->message.params, "arguments") };
}

/* A decision, and the request that has it recorded. */
struct decided_call {
    struct request *request;
    struct decision decision; /* points into the pin, which the monitor's reply may replace */
    const char *cause;
    struct digest arguments;
    struct packet packet;
};

static struct packet record_of(const struct gateway *g, struct arena *arena,
                               struct decided_call *ruling)
{
    const struct request *request = ruling->request;
    const struct decision *decision = &ruling->decision;
    const char *cause = ruling->cause;
    struct call call = call_of(request);
    struct str sent = !call.arguments      ? STR("")
                      : decision->stripped ? json_flat(arena, call.arguments)
                                           : call.arguments->raw;
    ruling->arguments = digest_known(PROFILE_BYTES, sha256_of(sent));
    if (decision->broken_rule)
        cause = decision->broken_rule;
    if (decision->undeclared.ptr)
        cause = str_format(
            arena, "%s %.*s", decision->stripped ? "stripped" : "argument",
            STR_ARG(excerpt_string(arena, &g->setup.secrets, STR(""), decision->undeclared)));
    return (struct packet){
        .head = { .type = ASK_DECISION,
                  .verdict = decision->verdict,
                  .kind = call.kind,
                  .pages = (uint32_t)g->lister.last[call.kind].pages.len },
        .field[FIELD_NAME] = decision->pinned
                                 ? call.name
                                 : excerpt_string(arena, &g->setup.secrets, STR(""), call.name),
        .field[FIELD_PINNED] = digest_to_field(decision->pinned ? &decision->pinned->digest : NULL),
        .field[FIELD_OBSERVED] =
            digest_to_field(decision->observed ? &decision->observed->digest : NULL),
        .field[FIELD_DETAIL] = str_of(cause),
        .field[FIELD_ARGUMENTS] = excerpt_json(arena, &g->setup.secrets, call.arguments),
        .field[FIELD_ARGUMENTS_DIGEST] = digest_to_field(&ruling->arguments),
        .field[FIELD_PROTOCOL] = str_of(request->modern ? MODERN_REVISION : g->revision),
    };
}

/* Stripping changes the tree, so another decision starts again from the bytes. */
static void start_again(struct gateway *g, const struct decided_call *ruling)
{
    struct request *request = ruling->request;
    struct error ignored;
    if (ruling->decision.stripped &&
        message_read(&request->held, request->message.line, &g->setup.limits, 0, &request->message,
                     &ignored) < 0)
        session_refuse(g, request, &(struct decision){ 0 }, NULL);
}

/* Returns false if the call has to wait for another listing. */
static bool judge(struct gateway *g, const struct call_basis *basis, struct decided_call *ruling)
{
    const struct offer *offer = basis->offer;
    struct call call = call_of(ruling->request);
    unsigned needed = gate_kinds_to_list(g->pin, call.kind);
    /* The listing may have begun under an earlier pin, which needed less. */
    if (offer && offer->catalog && (offer->kinds & needed) != needed)
        return false;
    if (basis->reused_under && basis->reused_under != g->generation)
        return false;
    if (g->pin_status != VERDICT_ALLOW)
        ruling->decision = gate_refuse(g->pin, &call, g->pin_status);
    else if (offer)
        ruling->decision = gate_call(g->pin, offer, &call);
    else
        ruling->decision = gate_refuse(g->pin, &call, basis->imposed);
    ruling->cause = ruling->decision.verdict == VERDICT_LISTING_FAILED ? basis->cause : NULL;
    return !basis->reused_under || ruling->decision.verdict == VERDICT_ALLOW;
}

static void send_headers(struct gateway *g, struct strv headers)
{
    AUTO_ARENA struct arena scratch = { 0 };
    if (headers.len)
        outbox_add(&g->to_server, notice_headers(&scratch, &headers));
}

static void forward(struct gateway *g, struct request *request, const struct decision *decision)
{
    struct message *m = &request->message;
    struct json *arguments = json_get(m->params, "arguments");
    if (g->pin->source.url && request->modern && decision->observed)
        send_headers(
            g, mcp_headers_arguments(&request->held, decision->observed->definition, arguments));
    session_forward(g, request,
                    decision->stripped ? message_splice(&request->held, m->line, arguments->raw,
                                                        json_flat(&request->held, arguments))
                                       : m->line);
}

static void carry_out(struct gateway *g, const struct offer *offer, struct decided_call *ruling,
                      const struct packet *reply)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct decision *decision = &ruling->decision;
    struct catalog seen = { 0 };
    if (decision->verdict == VERDICT_ALLOW && reply->head.invocation) {
        ruling->request->invocation = reply->head.invocation;
        forward(g, ruling->request, decision);
        return;
    }
    if (decision->verdict == VERDICT_ALLOW) {
        decision->verdict = VERDICT_NOT_RECORDED;
        ruling->cause = str_format(&scratch, "%.*s", STR_ARG(reply->field[FIELD_DETAIL]));
    }
    if (offer && decision->observed)
        seen = catalog_forms(offer->catalog, decision->observed->kind, decision->observed->name);
    session_keep_unapproved(g, &seen, true);
    session_refuse(g, ruling->request, decision, ruling->cause);
}

typedef VEC(struct decided_call) decided_calls;

/* Calls keep their order, so those behind one that waits wait too. */
static decided_calls judge_due(struct gateway *g, struct arena *arena,
                               const struct call_basis *basis)
{
    decided_calls rulings = { 0 };
    bool waiting = false;
    EACH_REQUEST(request, g->from_client) {
        struct decided_call ruling = { .request = request };
        if (request->state != REQUEST_DUE || rulings.len == DECISIONS_MAX)
            continue;
        waiting = waiting || !judge(g, basis, &ruling);
        if (waiting) {
            request->state = REQUEST_WAITING;
            request->needs_listing = true;
        } else {
            VEC_ADD(arena, &rulings, ruling);
        }
    }
    return rulings;
}

/* Returns whether any call was judged. */
static bool settle_some(struct gateway *g, const struct call_basis *basis)
{
    AUTO_ARENA struct arena scratch = { 0 };
    decided_calls rulings = judge_due(g, &scratch, basis);
    int64_t generation = g->generation;
    if (!rulings.len)
        return false;
    EACH(ruling, rulings) {
        ruling->packet = record_of(g, &scratch, ruling);
        if (ruling > rulings.at)
            ruling[-1].packet.next = &ruling->packet;
    }
    const struct packet *reply = session_ask(g, &scratch, &rulings.at[0].packet);
    bool is_recorded = g->generation == generation; /* under a new pin, nothing was */
    EACH(ruling, rulings) {
        if (is_recorded)
            carry_out(g, basis->offer, ruling, reply);
        else
            start_again(g, ruling);
        reply = reply->next ? reply->next : reply;
    }
    return true;
}

void calls_settle(struct gateway *g, const struct call_basis *basis)
{
    while (settle_some(g, basis))
        continue;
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
