/* MCP's framing, and the gateway's state machine. The first byte of each line says what happens:
 *
 *   C S   the rest comes from the client, or from the server. $ID is the id of our latest listing
 *   P     a pin is approved; the next byte chooses its settings
 *   W     the pin is withdrawn
 *   F     the log fills up, or has room again
 *   T     ten seconds pass
 *   E     the server ends
 *   c s   as C and S, in one read with the next line */
#include "fuzz.h"

#include "confined/gateway/gateway.h"

#define LINE_LIMIT 2048

static const char *const tools[] = {
    "{\"name\":\"read\",\"inputSchema\":{\"properties\":{\"path\":{}}}}",
    "{\"name\":\"list\"}",
};

struct world {
    struct gateway gateway;
    struct pin *pin;
    int64_t generation, invocations;
    enum verdict pin_status;
    bool log_is_full;
    size_t allowed, forwarded;
};

static void add_item(struct pin *pin, enum item_kind kind, const char *text)
{
    struct json *definition;
    struct item item;
    REQUIRE(json_read(arena, str_of(text), NULL, &definition, &err) == 0);
    REQUIRE(item_make(kind, definition, &item));
    VEC_ADD(arena, &pin->words.catalog, item);
}

static void approve(struct world *world, unsigned choices)
{
    struct pin *pin = world->pin = ARENA_NEW(arena, struct pin);
    pin->name = "notes";
    strv_add(arena, &pin->source.command, "server");
    add_item(pin, ITEM_TOOL, tools[0]);
    add_item(pin, choices & 1 ? ITEM_PROMPT : ITEM_TOOL, tools[1]);
    catalog_merge(&pin->words.catalog);
    pin->settings.stop_on_any_change = choices & 2;
    pin->settings.strip_unknown_args = choices & 4;
    pin->settings.recheck = choices & 8 ? 15 * SECONDS : 0;
    if (choices & 16)
        strv_add(arena, &pin->settings.value_rules, "read.path=folder:/notes");
    world->pin_status = VERDICT_ALLOW;
    world->generation++;
}

static void answer(struct world *world, struct arena *scratch, const struct packet *request,
                   struct packet *reply)
{
    bool is_current = request->head.generation == world->generation;
    *reply = (struct packet){ .head.generation = request->head.generation };
    if (request->head.type == ASK_KEEP || request->head.type == ASK_DENIED) {
        reply->head.invocation = world->invocations & ~1;
        return;
    }
    reply->head.generation = world->generation;
    reply->head.verdict = world->pin_status;
    if (!is_current)
        reply->field[FIELD_TEXT] = pin_text(scratch, world->pin);
    if (request->head.type != ASK_DECISION || !is_current || world->log_is_full)
        return;
    reply->head.invocation = ++world->invocations;
    if (request->head.verdict == VERDICT_ALLOW) {
        struct item item = packet_item(request);
        REQUIRE(world->pin_status == VERDICT_ALLOW);
        REQUIRE(catalog_match(&world->pin->words.catalog, &item));
        world->allowed++;
    }
}

static int monitor(void *context, struct arena *scratch, const struct packet *request,
                   struct packet *reply)
{
    for (; reply; request = request->next, reply = reply->next) {
        answer(context, scratch, request, reply);
        reply->next = request->next ? ARENA_NEW(scratch, struct packet) : NULL;
    }
    return 0;
}

/* Whatever the most lenient of servers would take for a call. */
static bool is_call(const struct json *message)
{
    JSON_EACH(member, message)
        if (could_be_read_as(member->key, "method") &&
            (could_be_read_as(json_string(member), "tools/call") ||
             could_be_read_as(json_string(member), "prompts/get")))
            return true;
    return false;
}

/* Every line that leaves is one JSON value, and every call in one has been recorded as allowed. */
static void drain(struct world *world, struct outbox *out)
{
    struct str rest = { out->data.ptr, out->data.len };
    for (struct str line; str_next(&rest, '\n', &line);) {
        AUTO_ARENA struct arena scratch = { 0 };
        struct json *message;
        REQUIRE(json_read(&scratch, line, NULL, &message, &err) == 0);
        REQUIRE(!memchr(line.ptr, '\r', line.len));
        if (out == &world->gateway.to_server && is_call(message))
            REQUIRE(++world->forwarded <= world->allowed);
    }
    out->data.len = 0;
}

static struct str with_listing_id(const struct gateway *g, struct str line)
{
    const char *mark = str_find(line, STR("$ID"));
    return fuzz_exact(
        mark ? message_splice(arena, line, (struct str){ mark, 3 }, str_of(g->lister.id)) : line);
}

static void act(struct world *world, struct str line)
{
    struct gateway *g = &world->gateway;
    switch (line.ptr[0]) {
    case 'C':
    case 'S':
    case 'c':
    case 's':
        gateway_take_line(g, strchr("Cc", line.ptr[0]) ? FROM_CLIENT : FROM_SERVER,
                          with_listing_id(g, str_from(line, 1)));
        break;
    case 'P':
        approve(world, line.len > 1 ? (unsigned char)line.ptr[1] : 0);
        break;
    case 'W':
        world->pin_status = line.len > 1 ? VERDICT_SUPERSEDED : VERDICT_PIN_NOT_HONOURED;
        world->generation++;
        break;
    case 'F':
        world->log_is_full = !world->log_is_full;
        break;
    case 'T':
        g->now += 10 * SECONDS;
        break;
    case 'E':
        gateway_lose_server(g, NULL);
        break;
    default:
        gateway_refresh(g);
    }
}

static void take_lines(struct world *world, struct inbox *in)
{
    struct gateway *g = &world->gateway;
    struct str line;
    for (enum line_status status; (status = inbox_next(in, LINE_LIMIT, &line));) {
        if (status == LINE_READY) {
            REQUIRE(line.len && line.len <= LINE_LIMIT && !memchr(line.ptr, '\n', line.len));
            act(world, line);
            if (str_starts(line, "c") || str_starts(line, "s"))
                continue;
        } else {
            gateway_take_oversized(g, in->sniffed.has_method ? FROM_CLIENT : FROM_SERVER,
                                   &in->sniffed);
        }
        REQUIRE(gateway_advance(g) > g->now);
        drain(world, &g->to_server);
        drain(world, &g->to_client);
    }
}

FUZZ(gateway)
{
    struct world world = { 0 };
    struct gateway_setup setup = { .name = "notes",
                                   .limits = limits_default(),
                                   .roots = STR("[{\"uri\":\"file:///notes\"}]"),
                                   .monitor = monitor,
                                   .context = &world };
    struct inbox in = { .fd = -1, .data.arena = &in.arena };
    REQUIRE(limits_set(&setup.limits, STR("nesting=32,items=8,pages=4,requests=8"), &err) == 0);
    secrets_add(arena, &setup.secrets, "API_TOKEN", "hunter2hunter2");
    approve(&world, 0);
    REQUIRE(gateway_init(&world.gateway, &setup, &err) == 0);
    world.gateway.now = SECONDS;
    for (size_t piece = 1 + input.len % 512; input.len; input = str_from(input, piece)) {
        buf_add(&in.data, str_head(input, piece));
        take_lines(&world, &in);
    }
    gateway_free(&world.gateway);
    arena_free(&in.arena);
}
