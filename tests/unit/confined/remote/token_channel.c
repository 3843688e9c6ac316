/* What the monitor lets a worker ask. The test plays the worker's part. */
#include "unit.h"

#include "core/message/remote.h"
#include "trusted/monitor/token_channel.h"

static struct places places;
static struct subject subject;
static struct token_reply reply;
static const char *page_shown;

static void show_page(const struct url *page)
{
    page_shown = str_dup(arena, str_of(page->text));
}

static struct token_channel channel_for(const char *url, void (*show)(const struct url *page))
{
    places = (struct places){ .state = scratch("state") };
    subject = (struct subject){ .places = &places, .state = scratch("state/notes") };
    return token_channel_for(&subject, url, show);
}

#define AUTO_TOKENS __attribute__((cleanup(token_channel_stop)))

static int ask(struct token_channel *tokens, struct msg request)
{
    struct buf bundle = { .arena = arena };
    struct buf replies = { .arena = arena };
    msg_add(&bundle, request);
    tokens->responder.context = tokens;
    if (msg_answer(&tokens->responder, buf_str(&bundle), MIB, &replies, &err) < 0)
        return -1;
    struct str rest = buf_str(&replies);
    return rest.len ? msg_take(arena, &rest, MSG(token_reply, &reply), &err) : 0;
}

#define FETCH(lock) MSG(token_request, &(struct token_request){ lock })
#define STORE(text) MSG(token_store, &(struct token_store){ STR(text) })
#define PAGE(url) MSG(login_page, &(struct login_page){ STR(url) })

TEST(only_the_holder_of_the_lock_may_store_and_only_for_its_own_url)
{
    AUTO_TOKENS struct token_channel one = channel_for("https://a.test/", NULL);
    AUTO_TOKENS struct token_channel other = channel_for("https://b.test/", NULL);
    assert_ok(ask(&one, FETCH(true)));
    assert_ok(ask(&other, FETCH(true)));
    assert_int_equal(reply.status, TOKEN_BUSY);
    assert_fails(ask(&other, STORE("theirs")), "may not");
    assert_ok(ask(&one, STORE("ours")));
    assert_fails(ask(&one, STORE("again")), "may not");

    assert_ok(ask(&one, FETCH(false)));
    assert_str(reply.text, "ours");
    assert_ok(ask(&other, FETCH(true)));
    assert_int_equal(reply.status, TOKEN_OK);
    assert_str(reply.text, "");
}

TEST(only_a_login_may_name_a_page_and_only_one_strict_url)
{
    AUTO_TOKENS struct token_channel login = channel_for("https://a.test/", show_page);
    AUTO_TOKENS struct token_channel odd = channel_for("https://a.test/", show_page);
    AUTO_TOKENS struct token_channel bridge = channel_for("https://a.test/", NULL);
    assert_ok(ask(&login, PAGE("https://login.test/1")));
    assert_fails(ask(&login, PAGE("https://login.test/2")), "may not");
    assert_fails(ask(&bridge, PAGE("https://login.test/3")), "may not");
    assert_fails(ask(&odd, PAGE("file:///page")), "starts with https");
    assert_string_equal(page_shown, "https://login.test/1");
}
