#include "confined/gateway/skills.h"

#include <errno.h>
#include <poll.h>

#include "confined/gateway/lines.h"
#include "core/gate/arguments.h"
#include "core/mcp/handshake.h"
#include "core/mcp/requests.h"
#include "trusted/worker/channel.h"

#define IDENTITY "{\"name\":\"pinlatch-skills\",\"version\":\"" PINLATCH_VERSION "\"}"
#define INSTRUCTIONS                                                                               \
    "These are the skills that the user has approved. Call list_skills to see them, read_skill "   \
    "before you use one, and run_skill wherever its text says to run one of its scripts."
#define SKILL_ARGUMENT                                                                             \
    "\"name\":{\"type\":\"string\",\"description\":\"The skill, as list_skills names it.\"}"

static const struct tool {
    enum packet_type ask;
    const char *definition;
} tools[] = {
    { ASK_LIST_SKILLS,
      "{\"name\":\"list_skills\",\"description\":\"Lists the approved skills: what each is for, "
      "and its scripts.\","
      "\"inputSchema\":{\"type\":\"object\",\"properties\":{},\"additionalProperties\":false},"
      "\"annotations\":{\"readOnlyHint\":true,\"openWorldHint\":false}}" },
    { ASK_READ_SKILL,
      "{\"name\":\"read_skill\",\"description\":\"Reads a skill's instructions or another of its "
      "files, or lists one "
      "of its folders.\",\"inputSchema\":{\"type\":\"object\",\"properties\":{" SKILL_ARGUMENT ","
      "\"path\":{\"type\":\"string\",\"description\":\"Relative to the skill; SKILL.md by default, "
      "and . for all of "
      "its files.\"}},\"required\":[\"name\"],\"additionalProperties\":false},"
      "\"annotations\":{\"readOnlyHint\":true,\"openWorldHint\":false}}" },
    { ASK_RUN_SKILL,
      "{\"name\":\"run_skill\",\"description\":\"Runs one of a skill's scripts in its sandbox, and "
      "returns its output.\","
      "\"inputSchema\":{\"type\":\"object\",\"properties\":{" SKILL_ARGUMENT ","
      "\"entry\":{\"type\":\"string\",\"description\":\"The script, relative to the skill, unless "
      "it is the default "
      "one.\"},\"args\":{\"type\":\"array\",\"items\":{\"type\":\"string\"},\"description\":\"Its "
      "arguments. No shell "
      "reads them.\"},\"stdin\":{\"type\":\"string\",\"description\":\"Its standard input.\"}},"
      "\"required\":[\"name\"],\"additionalProperties\":false}}" },
};

struct server {
    const struct limits *limits;
    struct arena arena;
    struct item items[COUNT_OF(tools)];
    struct inbox in;
    struct outbox out;
    int monitor;
    struct requests calls; /* the first is with the monitor, if it has been sent */
    size_t held;
};

static struct json_writer begin_result(struct arena *arena, struct str id, bool modern,
                                       bool cacheable)
{
    struct json_writer w = message_begin_result(arena, id);
    if (modern && cacheable)
        message_put_uncached(&w);
    else if (modern)
        json_put_text(&w, "resultType", "complete");
    return w;
}

static void answer_call(struct server *s, struct request *call, const struct str *texts,
                        size_t count, bool failed)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct json_writer w = begin_result(&scratch, call->id.raw, call->modern, false);
    json_open(&w, "content", '[');
    for (size_t i = 0; i < count; i++)
        if (i == 0 || texts[i].len)
            message_put_text(&w, texts[i]);
    json_close(&w, ']');
    if (failed)
        json_put_bool(&w, "isError", true);
    if (call->state != REQUEST_CANCELLED)
        outbox_add(&s->out, message_end(&w));
    s->held -= call->held.size;
    requests_remove(&s->calls, call);
}

/* Returns what is wrong with the call, or NULL. */
static const char *make_packet(struct server *s, struct request *call, struct packet *out)
{
    struct json *arguments = json_get(call->message.params, "arguments");
    struct buf words = { .arena = &call->arena };
    const struct json *undeclared = NULL;
    size_t i = 0;
    while (i < COUNT_OF(tools) &&
           !str_equal(s->items[i].name, json_string(json_get(call->message.params, "name"))))
        i++;
    if (i == COUNT_OF(tools))
        return "There is no such tool. The tools are list_skills, read_skill and run_skill.";
    if (!arguments_check(&s->items[i], arguments, false, &undeclared) || undeclared)
        return "The call has an argument that this tool does not declare.";
    JSON_EACH(argument, arguments)
        if (argument->type != JSON_NULL &&
            argument->type != (str_is(argument->key, "args") ? JSON_ARRAY : JSON_STRING))
            return "`args` is a list of strings, and every other argument is a string.";
    JSON_EACH(word, json_get(arguments, "args")) {
        if (!json_text(&call->arena, word))
            return "`args` is a list of strings with no NUL in them.";
        buf_add(&words, word->string);
        buf_putc(&words, '\0');
    }
    *out = (struct packet){
        .head.type = tools[i].ask,
        .field[FIELD_NAME] = json_string(json_get(arguments, "name")),
        .field[FIELD_DETAIL] =
            json_string(json_get(arguments, tools[i].ask == ASK_RUN_SKILL ? "entry" : "path")),
        .field[FIELD_ARGUMENTS] = buf_str(&words),
        .field[FIELD_TEXT] = json_string(json_get(arguments, "stdin")),
    };
    return NULL;
}

static int send_next(struct server *s)
{
    for (struct request *call; (call = s->calls.first) && call->state == REQUEST_WAITING;) {
        struct packet packet;
        struct str fault = str_of(make_packet(s, call, &packet));
        if (!fault.len) {
            call->state = REQUEST_SENT;
            return packet_send(s->monitor, &packet);
        }
        answer_call(s, call, &fault, 1, true);
    }
    return 0;
}

static int take_reply(struct server *s)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct packet reply;
    if (packet_receive(&scratch, s->monitor, SIZE_MAX / 2, &reply) < 0 || !s->calls.first)
        return -1;
    answer_call(s, s->calls.first,
                (struct str[]){ reply.field[FIELD_TEXT], reply.field[FIELD_DETAIL] }, 2,
                reply.head.verdict);
    return 0;
}

static int take_cancellation(struct server *s, const struct json *params)
{
    struct request *call = requests_named(&s->calls, json_get(params, "requestId"));
    if (!call || call->state == REQUEST_CANCELLED)
        return 0;
    bool running = call->state == REQUEST_SENT;
    requests_cancel(&s->calls, call);
    if (running)
        return packet_send(s->monitor, &(struct packet){ .head.type = TELL_CANCEL });
    answer_call(s, call, NULL, 0, true);
    return 0;
}

static struct str answer_at_once(struct server *s, struct arena *arena, const struct message *m,
                                 bool modern)
{
    bool discover = str_is(m->method, "server/discover");
    struct json_writer w =
        begin_result(arena, m->id.raw, modern || discover, !str_is(m->method, "ping"));
    if (str_is(m->method, "tools/list")) {
        json_open(&w, "tools", '[');
        for (size_t i = 0; i < COUNT_OF(tools); i++)
            json_put(&w, NULL, s->items[i].definition);
        json_close(&w, ']');
    } else if (discover || str_is(m->method, "initialize")) {
        struct str asked = json_string(json_get(m->params, "protocolVersion"));
        if (discover) {
            json_put_raw(&w, "supportedVersions", STR("[\"" MODERN_REVISION "\"]"));
            json_put_raw(&w, "_meta", STR("{\"" META_SERVER "\":" IDENTITY "}"));
        } else {
            json_put_str(&w, "protocolVersion",
                         revision_has_handshake(asked) ? asked : STR(NEWEST_HANDSHAKE));
            json_put_raw(&w, "serverInfo", STR(IDENTITY));
        }
        json_put_raw(&w, "capabilities", STR("{\"tools\":{}}"));
        json_put_text(&w, "instructions", INSTRUCTIONS);
    } else if (!str_is(m->method, "ping")) {
        return message_error(arena, m->id.raw, RPC_NO_METHOD, "Method not found");
    }
    return message_end(&w);
}

static void reject(struct server *s, const struct sniff *sniffed, const char *why)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct request_id id = { 0 };
    if (request_id_sniffed(&scratch, sniffed, &id) || !sniffed->has_method)
        outbox_add(&s->out, message_refusal(&scratch, id.raw, RPC_INVALID_REQUEST, why));
}

static int take_line(struct server *s, struct str line)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct sniff sniffed = { 0 };
    struct message m;
    struct error err;
    if (message_read(&arena, str_copy(&arena, line), s->limits, 0, &m, &err) < 0) {
        sniff_add(&sniffed, line);
        reject(s, &sniffed, err.text);
        return 0;
    }
    if (m.type != MESSAGE_REQUEST)
        return str_is(m.method, "notifications/cancelled") ? take_cancellation(s, m.params) : 0;
    struct str revision = json_string(message_meta(&m, META_VERSION));
    bool modern = str_is(revision, MODERN_REVISION);
    if (revision.len && !modern && !revision_has_handshake(revision)) {
        outbox_add(&s->out, handshake_unsupported(&arena, m.id.raw, revision));
    } else if (!str_is(m.method, "tools/call")) {
        outbox_add(&s->out, answer_at_once(s, &arena, &m, modern));
    } else if (s->calls.count >= s->limits->requests || s->held + arena.size > s->limits->buffers) {
        outbox_add(&s->out, message_error(&arena, m.id.raw, RPC_REFUSED,
                                          "pinlatch: more calls are waiting than the "
                                          "`requests` or `buffers` limit allows"));
    } else {
        struct request *call = requests_add(&s->calls, &m.id);
        call->modern = modern;
        call->message = m;
        call->held = arena;
        s->held += arena.size;
        arena = (struct arena){ 0 };
    }
    return 0;
}

static int take_input(struct server *s)
{
    struct str line;
    inbox_fill(&s->in);
    for (enum line_status status; (status = inbox_next(&s->in, s->limits->message, &line));) {
        if (status != LINE_READY)
            reject(s, &s->in.sniffed, "a message larger than the `message` limit");
        else if (take_line(s, line) < 0)
            return -1;
    }
    return 0;
}

static int serve(struct server *s)
{
    for (;;) {
        if (outbox_waiting(&s->out) < BACKLOG_MAX && send_next(s) < 0)
            return -1;
        outbox_flush(&s->out);
        size_t waiting = outbox_waiting(&s->out);
        if (s->out.broken || (s->in.ended && !s->calls.first && !waiting))
            return 0;
        struct pollfd fds[] = { { s->in.ended || waiting > BACKLOG_MAX ? -1 : s->in.fd, POLLIN, 0 },
                                { s->monitor, POLLIN, 0 },
                                { s->out.fd, waiting ? POLLOUT : 0, 0 } };
        bool can_send =
            s->calls.first && s->calls.first->state == REQUEST_WAITING && waiting < BACKLOG_MAX;
        if ((poll(fds, COUNT_OF(fds), can_send ? 0 : -1) < 0 && errno != EINTR) ||
            (fds[0].revents && take_input(s) < 0) || (fds[1].revents && take_reply(s) < 0))
            return -1;
        if (fds[2].revents & (POLLERR | POLLHUP))
            return 0;
    }
}

int skills_server_run(int from_client, int to_client, int monitor, const struct limits *limits)
{
    struct server s = {
        .limits = limits, .in.fd = from_client, .out.fd = to_client, .monitor = monitor
    };
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        struct json_writer w = json_compact(&s.arena);
        json_put_raw(&w, NULL, str_of(tools[i].definition));
        item_make(ITEM_TOOL, json_reread(&w), &s.items[i]);
    }
    int status = serve(&s);
    EACH_REQUEST(call, s.calls)
        requests_remove(&s.calls, call);
    arena_free(&s.in.arena);
    arena_free(&s.out.arena);
    arena_free(&s.arena);
    return status;
}
