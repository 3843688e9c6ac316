#include "core/mcp/notice.h"

static struct json_writer begin(struct arena *arena)
{
    struct json_writer w = json_compact(arena);
    buf_putc(&w.out, '!');
    json_open(&w, NULL, '{');
    return w;
}

static struct str end(struct json_writer *w)
{
    json_close(w, '}');
    return json_written(w);
}

struct str notice_failure(struct arena *arena, struct str id, enum notice_blame blame,
                          const char *cause)
{
    struct json_writer w = begin(arena);
    json_put_raw(&w, "id", id);
    json_put_text(&w, "cause", cause);
    json_put_int(&w, "blame", blame);
    return end(&w);
}

struct str notice_new_handshake(struct arena *arena, struct str result)
{
    struct json_writer w = begin(arena);
    json_put_raw(&w, "reopened", result);
    return end(&w);
}

struct str notice_session_lost(struct arena *arena, enum notice_blame blame, const char *cause)
{
    struct json_writer w = begin(arena);
    if (cause)
        json_put_text(&w, "cause", cause);
    json_put_int(&w, "blame", blame);
    return end(&w);
}

struct str notice_loss(void)
{
    return STR("!{}");
}

bool notice_read(struct arena *arena, struct str line, const struct limits *limits,
                 struct notice *out)
{
    struct json_limits json_limits = limits_for_json(limits, 0);
    struct json *root;
    struct error ignored;
    int64_t blame = BLAME_TRANSPORT;
    if (!str_starts(line, "!") ||
        json_read(arena, str_from(line, 1), &json_limits, &root, &ignored) < 0)
        return false;
    json_integer(json_get(root, "blame"), &blame);
    *out = (struct notice){ .kind = NOTICE_LOSS,
                            .cause = json_text(arena, json_get(root, "cause")),
                            .blame = (enum notice_blame)blame,
                            .handshake = json_get(root, "reopened") };
    if (out->handshake)
        out->kind = NOTICE_NEW_HANDSHAKE;
    if (!json_get(root, "id"))
        return true;
    out->kind = NOTICE_FAILURE;
    return out->cause && request_id_of(arena, json_get(root, "id"), &out->id);
}

struct str notice_headers(struct arena *arena, const struct strv *headers)
{
    struct json_writer w = begin(arena);
    json_put_list(&w, "headers", headers);
    return end(&w);
}

bool notice_read_headers(struct arena *arena, struct str line, struct strv *out)
{
    struct json *root;
    struct error ignored;
    return str_starts(line, "!") &&
           json_read(arena, str_from(line, 1), NULL, &root, &ignored) == 0 &&
           json_get_list(arena, root, "headers", out, &ignored) == 0;
}
