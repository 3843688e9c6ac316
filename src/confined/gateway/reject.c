/* Messages that go no further, and telling whoever waits on them. */
#include "base/text.h"
#include "confined/gateway/session.h"

#define SAMPLE_MAX 160

void session_drop(struct gateway *g, enum sender sender, const char *why, struct str sample)
{
    AUTO_ARENA struct arena scratch = { 0 };
    sample = secrets_mask(&scratch, &g->setup.secrets, str_head(sample, 8 * KIB));
    session_tell(g, &(struct packet){ .head = { .type = TELL_REFUSED, .verdict = sender },
                                      .field[FIELD_TEXT] = str_of(why),
                                      .field[FIELD_DETAIL] = text_clip(sample, SAMPLE_MAX) });
}

/* Ends the request that an unreadable response was meant for. */
static void reject_response(struct gateway *g, enum sender sender, const struct request_id *id,
                            const char *why)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *cause = str_format(&scratch, "its answer was refused: %s", why);
    struct request *request =
        requests_find(sender == FROM_SERVER ? &g->from_client : &g->from_server, id);
    if (sender == FROM_SERVER && lister_awaits(&g->lister, id)) {
        recheck_fail(g, cause);
    } else if (request && request->state == REQUEST_SENT && sender == FROM_SERVER) {
        session_fail(g, request, cause);
    } else if (request && request->state == REQUEST_SENT) {
        outbox_add(&g->to_server, message_error(&scratch, request->id.raw, RPC_REFUSED, cause));
        requests_remove(&g->from_server, request);
    }
}

/* Returns the error that the sender is owed, if any. */
static struct str reject_one(struct gateway *g, struct arena *arena, enum sender sender,
                             const struct sniff *sniffed, int code, const char *why)
{
    struct request_id id = { 0 };
    bool has_id = request_id_sniffed(arena, sniffed, &id);
    if (sniffed->has_outcome && !sniffed->has_method) {
        if (has_id)
            reject_response(g, sender, &id, why);
        return STR(""); /* or two peers could trade errors for ever */
    }
    /* A server's log line may well have an id, or a method. A client's line is never noise. */
    bool is_owed = sender == FROM_SERVER ? has_id && sniffed->has_method
                                         : sniffed->id_len || !sniffed->has_method;
    return is_owed ? message_refusal(arena, id.raw, code, why) : STR("");
}

/* Servers log what they are sent. To answer such a line would have them log the answer, and that
 * would pass for a broken response to the client's request of the same id. */
static bool is_logged_request(struct str line, const struct sniff *sniffed)
{
    return sniffed->has_method &&
           !(str_starts(str_trim(line), "{") && str_find(line, STR("\"jsonrpc\"")));
}

static struct str reject_text(struct gateway *g, struct arena *arena, enum sender sender,
                              struct str text, int code, const char *why)
{
    struct sniff sniffed = { 0 };
    sniff_add(&sniffed, text);
    if (sender == FROM_SERVER && is_logged_request(text, &sniffed))
        return STR("");
    return reject_one(g, arena, sender, &sniffed, code, why);
}

static struct str reject_batch(struct gateway *g, struct arena *arena, enum sender sender,
                               const struct json *batch, const char *why)
{
    struct json_writer w = json_compact(arena);
    size_t count = 0;
    json_open(&w, NULL, '[');
    for (const struct json *member = json_first(batch); member && count < g->setup.limits.requests;
         member = member->next) {
        AUTO_ARENA struct arena scratch = { 0 };
        struct str error = reject_text(g, &scratch, sender, member->raw, RPC_INVALID_REQUEST, why);
        if (error.len)
            json_put_raw(&w, NULL, error);
        count += error.len > 0;
    }
    json_close(&w, ']');
    return count ? json_written(&w) : STR("");
}

static void send_back(struct gateway *g, enum sender sender, struct str line)
{
    if (line.len)
        outbox_add(sender == FROM_CLIENT ? &g->to_client : &g->to_server, line);
}

void session_reject(struct gateway *g, enum sender sender, struct str line, const struct json *root,
                    const char *why)
{
    AUTO_ARENA struct arena scratch = { 0 };
    /* Noise helps whoever mends the server. A message may hold a result, which is never logged. */
    bool is_noise = sender == FROM_SERVER && !str_find(line, STR("\"jsonrpc\""));
    session_drop(g, sender, is_noise ? "a line that is no MCP message" : why,
                 is_noise ? line : STR(""));
    int code = root ? RPC_INVALID_REQUEST : RPC_PARSE_ERROR;
    send_back(g, sender,
              json_is(root, JSON_ARRAY) && json_first(root)
                  ? reject_batch(g, &scratch, sender, root, why)
                  : reject_text(g, &scratch, sender, line, code, why));
}

void gateway_take_oversized(struct gateway *g, enum sender sender, const struct sniff *sniffed)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *why = str_format(&scratch, "a message larger than the `message` limit of %s",
                                 unit_format(UNIT_BYTES, g->setup.limits.message).text);
    if (sender == FROM_CLIENT)
        g->headers = NULL; /* they were for this one */
    session_drop(g, sender, why, STR(""));
    send_back(g, sender, reject_one(g, &scratch, sender, sniffed, RPC_INVALID_REQUEST, why));
}
