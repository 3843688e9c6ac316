/* Calls and lists wait here for a listing. One round runs at a time, and it serves only the
 * requests that were already waiting when it began. */
#include "confined/gateway/session.h"

static unsigned kinds_needed(const struct gateway *g, const struct request *request)
{
    return request->rule.treatment == TREAT_CALL ? gate_kinds_to_list(g->pin, request->rule.kind)
                                                 : KIND_BIT(request->rule.kind);
}

/* Whether a round must ask for `kind`. Some servers never answer a method that they lack. */
static bool is_worth_asking(const struct gateway *g, const struct round *round, enum item_kind kind)
{
    bool modern = round->meta.len;
    unsigned offers = modern ? g->lister.last[ITEM_SERVER].offers : g->handshake.offers;
    if (!(round->kinds & KIND_BIT(kind)) || kind == ITEM_INSTRUCTIONS)
        return false;
    if (kind == ITEM_SERVER)
        return modern; /* a handshake cannot be asked for again */
    return round->kinds == KIND_BIT(kind) || kind == ITEM_TOOL || offers & KIND_BIT(kind) ||
           catalog_count(&g->pin->words.catalog, kind);
}

/* All that a finished round saw, as one catalog. */
static struct offer offer_of(const struct gateway *g, struct arena *arena,
                             const struct round *round)
{
    struct catalog *all = ARENA_NEW(arena, struct catalog);
    if (round->kinds & KIND_BIT(ITEM_SERVER) && !round->meta.len)
        EACH(item, g->handshake.catalog)
            VEC_ADD(arena, all, *item);
    for (enum item_kind kind = 0; kind < ITEM_KINDS; kind++) {
        if (round->kinds == KIND_BIT(kind))
            return (struct offer){ &g->lister.last[kind].catalog, round->kinds };
        if (round->listed & KIND_BIT(kind))
            EACH(item, g->lister.last[kind].catalog)
                VEC_ADD(arena, all, *item);
    }
    return (struct offer){ all, round->kinds };
}

static struct str list_response(const struct gateway *g, struct arena *arena,
                                const struct request *request)
{
    const struct listing *listing = &g->lister.last[request->rule.kind];
    if (listing->error_code)
        return handshake_error(arena, g->pin, request->id.raw, listing->error_code);
    bool *shown = arena_alloc(arena, listing->catalog.len + 1);
    struct json_writer w = message_begin_result(arena, request->id.raw);
    json_open(&w, lister_result_key(request->rule.kind), '[');
    EACH(live, listing->in_order) {
        size_t place = (size_t)(catalog_forms(&listing->catalog, live->kind, live->name).at -
                                listing->catalog.at);
        const struct json *approved = gate_shown_definition(arena, g->pin, live);
        if (approved && !shown[place])
            json_put(&w, NULL, approved);
        shown[place] = true;
    }
    json_close(&w, ']');
    if (request->modern)
        message_put_uncached(&w);
    return message_end(&w);
}

static void answer_list(struct gateway *g, struct request *request, const char *failure)
{
    AUTO_ARENA struct arena scratch = { 0 };
    gateway_refresh(g);
    if (g->pin_status != VERDICT_ALLOW)
        session_refuse(g, request, &(struct decision){ .verdict = g->pin_status }, NULL);
    else if (!failure)
        session_answer(g, request, list_response(g, &scratch, request));
    else if (g->lister.failure_code)
        session_answer(g, request,
                       handshake_error(&scratch, g->pin, request->id.raw, g->lister.failure_code));
    else
        session_fail(g, request, failure);
}

static void round_free(struct round *round)
{
    arena_free(&round->arena);
    *round = (struct round){ 0 };
}

void recheck_forget(struct gateway *g)
{
    for (size_t kind = 0; kind < ITEM_KINDS; kind++)
        round_free(&g->fresh[kind]);
}

static void remember_round(struct gateway *g, bool succeeded)
{
    for (enum item_kind kind = 0; kind < ITEM_KINDS; kind++) {
        struct round *fresh = &g->fresh[kind];
        bool touched = g->round.kinds & KIND_BIT(kind);
        if (touched || fresh->kinds & g->round.kinds)
            round_free(fresh);
        if (touched && succeeded && g->round.began && g->pin->settings.recheck) {
            *fresh = g->round;
            fresh->arena = (struct arena){ 0 };
            fresh->meta = str_copy(&fresh->arena, g->round.meta);
        }
    }
}

static void keep_unapproved(struct gateway *g)
{
    for (enum item_kind kind = 0; kind < ITEM_KINDS; kind++) {
        struct listing *listing = &g->lister.last[kind];
        if (g->round.listed & KIND_BIT(kind) && listing->reported_in != g->generation) {
            session_keep_unapproved(g, &listing->catalog, false);
            listing->reported_in = g->generation;
        }
    }
}

/* `failure` is NULL if every listing is complete. */
static void end_round(struct gateway *g, const char *failure)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct offer offer = failure ? (struct offer){ 0 } : offer_of(g, &scratch, &g->round);
    lister_stop(&g->lister);
    if (!failure)
        keep_unapproved(g);
    EACH_REQUEST(request, g->from_client) {
        if (request->state == REQUEST_CHECKING && request->rule.treatment == TREAT_CALL)
            request->state = REQUEST_DUE;
        else if (request->state == REQUEST_CHECKING)
            answer_list(g, request, failure);
    }
    calls_settle(g, &(struct call_basis){ .offer = &offer, .cause = failure });
    remember_round(g, !failure);
    round_free(&g->round);
}

void recheck_fail(struct gateway *g, const char *cause)
{
    end_round(g, cause);
}

void recheck_start_over(struct gateway *g)
{
    recheck_forget(g);
    EACH_REQUEST(request, g->from_client)
        if (request->state == REQUEST_CHECKING && request->started_over) {
            end_round(g, "its session ended twice while it was being listed");
            return;
        }
    EACH_REQUEST(request, g->from_client)
        if (request->state == REQUEST_CHECKING) {
            request->state = REQUEST_WAITING;
            request->started_over = true;
        }
    lister_stop(&g->lister);
    round_free(&g->round);
}

/* Asks for the next kind from `kind` on, or ends the round. */
static void continue_round(struct gateway *g, enum item_kind kind)
{
    while (kind < ITEM_KINDS && !is_worth_asking(g, &g->round, kind))
        kind++;
    if (kind < ITEM_KINDS)
        lister_start(&g->lister, kind, g->round.meta);
    else
        end_round(g, NULL);
}

void recheck_take(struct gateway *g, struct str line)
{
    struct error err;
    enum item_kind kind = g->lister.kind;
    enum lister_status status = lister_take(&g->lister, line, &err);
    if (status == LISTER_FAILED) {
        end_round(g, err.text);
    } else if (status == LISTER_DONE) {
        g->round.listed |= KIND_BIT(kind);
        continue_round(g, kind + 1);
    }
}

static void begin_round(struct gateway *g, const struct request *first)
{
    struct round *round = &g->round;
    *round = (struct round){ .active = true, .kinds = kinds_needed(g, first), .began = g->now };
    round->meta = str_copy(&round->arena, first->meta);
    EACH_REQUEST(request, g->from_client)
        if (request->state == REQUEST_WAITING && kinds_needed(g, request) == round->kinds &&
            str_equal(request->meta, round->meta))
            request->state = REQUEST_CHECKING;
    continue_round(g, 0);
}

bool recheck_refuse_early(struct gateway *g, struct request *request)
{
    bool has_session = request->modern || g->revision || g->handshake_until;
    if (g->pin_status != VERDICT_ALLOW)
        gateway_refresh(g);
    if (has_session && g->pin_status == VERDICT_ALLOW)
        return false;
    enum verdict verdict = g->pin_status != VERDICT_ALLOW ? g->pin_status : VERDICT_NO_HANDSHAKE;
    if (request->rule.treatment == TREAT_CALL) {
        request->state = REQUEST_DUE;
        calls_settle(g, &(struct call_basis){ .imposed = verdict });
    } else {
        session_refuse(g, request, &(struct decision){ .verdict = verdict }, NULL);
    }
    return true;
}

static bool may_skip_listing(const struct gateway *g, const struct request *request)
{
    const struct round *fresh = &g->fresh[request->rule.kind];
    return request->rule.treatment == TREAT_CALL && !request->needs_listing && fresh->active &&
           g->now - fresh->began < (int64_t)g->pin->settings.recheck &&
           str_equal(fresh->meta, request->meta);
}

/* Under --recheck: decides on `first`, and on the like calls right behind it. */
static void reuse_round(struct gateway *g, const struct request *first)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct offer offer = offer_of(g, &scratch, &g->fresh[first->rule.kind]);
    EACH_REQUEST(request, g->from_client) {
        if (request->state != REQUEST_WAITING)
            continue;
        if (request->rule.kind != first->rule.kind || !may_skip_listing(g, request))
            break;
        request->state = REQUEST_DUE;
    }
    calls_settle(g, &(struct call_basis){ .offer = &offer, .reused_under = g->generation });
}

static struct request *first_in_state(const struct gateway *g, enum request_state state)
{
    EACH_REQUEST(request, g->from_client)
        if (request->state == state)
            return request;
    return NULL;
}

void recheck_hasten(struct gateway *g)
{
    for (struct request *first; !g->round.active && !g->handshake_until &&
                                (first = first_in_state(g, REQUEST_WAITING)) &&
                                may_skip_listing(g, first);)
        reuse_round(g, first);
}

/* Many servers answer one request at a time, and a slow call is no fault of the listing's. */
static bool server_is_busy(const struct gateway *g)
{
    EACH_REQUEST(request, g->from_client)
        if (request->state == REQUEST_SENT && request->sent_after < g->lister.sent &&
            request->rule.treatment != TREAT_SUBSCRIBE && request->rule.treatment != TREAT_OPEN)
            return true;
    return false;
}

/* Ends a round that is late or that nobody waits for. Otherwise returns when it will be late. */
static int64_t watch_round(struct gateway *g)
{
    AUTO_ARENA struct arena scratch = { 0 };
    size_t limit = g->server_spoke ? g->setup.limits.listing : g->setup.limits.start;
    g->round.clock = server_is_busy(g) ? 0 : g->round.clock ? g->round.clock : g->now;
    int64_t deadline = g->round.clock ? g->round.clock + (int64_t)limit : NEVER;
    if (g->now >= deadline || !first_in_state(g, REQUEST_CHECKING))
        end_round(g, str_format(&scratch, "it did not finish a listing within the `%s` limit of %s",
                                g->server_spoke ? "listing" : "start",
                                unit_format(UNIT_TIME, limit).text));
    return deadline;
}

int64_t recheck_advance(struct gateway *g)
{
    for (;;) {
        int64_t deadline = g->round.active ? watch_round(g) : NEVER;
        if (g->round.active)
            return deadline;
        recheck_hasten(g);
        struct request *first = first_in_state(g, REQUEST_WAITING);
        if (!first)
            return NEVER;
        if (!recheck_refuse_early(g, first))
            begin_round(g, first);
    }
}
