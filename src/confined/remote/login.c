#include "confined/remote/login.h"

#include <poll.h>

#include "base/json/writer.h"
#include "base/units.h"
#include "confined/remote/oauth.h"
#include "core/pin/format.h"

#define LOCK_PATIENCE (OAUTH_TIMEOUT + 10 * SECONDS)
#define LOCK_PAUSE 20

/* clang-format off */
#define MEMBER(name) { #name, offsetof(struct login, name) }
/* clang-format on */

static const struct {
    const char *key;
    size_t offset;
} texts[] = {
    MEMBER(issuer),        MEMBER(token_endpoint), MEMBER(resource),     MEMBER(client_id),
    MEMBER(client_secret), MEMBER(client_method),  MEMBER(scope),        MEMBER(access_token),
    MEMBER(refresh_token), MEMBER(wanted_scope),   MEMBER(metadata_url),
};

static const char **text_at(struct login *login, size_t index)
{
    return (const char **)(void *)((char *)login + texts[index].offset);
}

int login_parse(struct arena *arena, struct str text, struct login *out, struct error *err)
{
    struct json *document = NULL;
    int status = 0;
    if (text.len && (json_read(arena, text, NULL, &document, err) < 0 ||
                     format_check(document, LOGIN_FORMAT, err) < 0)) {
        status = error_prefix(err, "the stored login cannot be read");
        document = NULL;
    }
    *out = (struct login){ .client_is_given = json_is_true(json_get(document, "client_is_given")),
                           .allow_private = json_is_true(json_get(document, "allow_private")) };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *text_at(out, i) = str_dup(arena, json_string(json_get(document, texts[i].key)));
    json_integer(json_get(document, "port"), &out->port);
    json_integer(json_get(document, "renew_at"), &out->renew_at);
    return status;
}

struct str login_text(struct arena *arena, const struct login *login)
{
    struct json_writer w = json_indented(arena);
    struct login copy = *login;
    json_open(&w, NULL, '{');
    json_put_int(&w, "format", LOGIN_FORMAT);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (**text_at(&copy, i))
            json_put_text(&w, texts[i].key, *text_at(&copy, i));
    json_put_bool(&w, "client_is_given", login->client_is_given);
    json_put_bool(&w, "allow_private", login->allow_private);
    json_put_int(&w, "port", login->port);
    json_put_int(&w, "renew_at", login->renew_at);
    json_close(&w, '}');
    return json_line(&w);
}

static int ask(struct arena *arena, int monitor, struct msg request, struct token_reply *reply,
               struct error *err)
{
    if (channel_ask(arena, monitor, request, MSG(token_reply, reply), err) < 0)
        return error_prefix(err, "cannot ask the monitor");
    if (reply->status == TOKEN_FAILED)
        return error_set(err, "%s", reply->text.ptr);
    return 0;
}

int login_fetch(struct arena *arena, int monitor, bool lock, struct str *text, struct error *err)
{
    struct token_request request = { .lock = lock };
    struct token_reply reply;
    for (int64_t deadline = clock_now() + LOCK_PATIENCE; clock_now() < deadline;) {
        if (ask(arena, monitor, MSG(token_request, &request), &reply, err) < 0)
            return -1;
        *text = reply.text;
        if (reply.status == TOKEN_OK)
            return 0;
        poll(NULL, 0, LOCK_PAUSE);
    }
    return error_set(err, "another pinlatch has had the login locked for too long");
}

int login_store(int monitor, struct str text, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct token_store request = { .text = text };
    struct token_reply reply;
    return ask(&scratch, monitor, MSG(token_store, &request), &reply, err);
}
