/* What pinlatch-tls reads: a subject's requests, then a zero byte, then a host's responses. */
#include "fuzz.h"

#include "confined/tls/dialogue.h"

#define REAL "ghp_RealValue0123456789"
#define FAKE "ghp_FakeStand9876543210"

static struct site make_site(void)
{
    struct tls_setup setup = { 0 };
    struct site site;
    for (const char *const *grant = WORDS("A@api.test", "A@api.test=query:key"); *grant; grant++)
        VEC_ADD(arena, &setup.secrets, { *grant, STR(REAL), STR(FAKE) });
    strv_add_all(arena, &setup.rules, WORDS("GET api.test/**", "POST api.test/open/*"));
    REQUIRE(site_make(arena, &setup, "api.test:443", &site, &err) == 0);
    return site;
}

/* The body, without its framing. `text` is one message, which may be cut short. */
static struct str content_of(struct str text, struct http1_head *head)
{
    struct buf gathered = { .arena = arena };
    struct buf all = { .arena = arena };
    struct http1_body body;
    REQUIRE(http1_gather(&gathered, &text, &err) == 1);
    REQUIRE(http1_parse(arena, buf_str(&gathered), head, &err) == 0);
    REQUIRE(http1_body_start(&body, head, BODY_DONE, &err) == 0);
    for (struct str content; text.len; buf_add(&all, content))
        REQUIRE(body.stage != BODY_DONE && http1_body_take(&body, &text, &content, &err) == 0);
    return buf_str(&all);
}

/* The first request as the host would understand it, when the bytes come `piece` at a time. */
static struct str converse(struct str requests, struct str responses, size_t piece)
{
    struct site site = make_site();
    struct dialogue d;
    struct http1_head head;
    struct buf understood = { .arena = arena };
    bool has_real = str_find(requests, STR("Real"));
    dialogue_start(&d, &site);
    for (; requests.len; requests = str_from(requests, piece)) {
        struct str bytes = fuzz_exact(str_head(requests, piece));
        dialogue_from_subject(&d, &bytes);
    }
    if (d.to_host.len) {
        struct str body = content_of(str_copy(arena, buf_str(&d.to_host)), &head);
        REQUIRE(str_starts(head.line, "GET /") || str_starts(head.line, "POST /"));
        REQUIRE(has_real || !str_find(body, STR(REAL)));
        REQUIRE(has_real || !str_find(str_until(head.line, "?"), STR(REAL)));
        EACH(field, head.fields)
            REQUIRE(has_real || !str_find(field->value, STR(REAL)) ||
                    http1_field_in(field, "authorization"));
        buf_add(&understood, head.line);
        buf_add(&understood, body);
    }
    for (; responses.len; responses = str_from(responses, piece))
        dialogue_from_host(&d, fuzz_exact(str_head(responses, piece)));
    dialogue_host_ended(&d);
    REQUIRE(!str_find(buf_str(&d.to_subject), STR(REAL)));
    dialogue_free(&d);
    return buf_str(&understood);
}

/* Where a stream is cut into packets must not change what it means. */
FUZZ(dialogue)
{
    const char *zero = str_find(input, STR("\0"));
    struct str requests = str_head(input, zero ? (size_t)(zero - input.ptr) : input.len);
    struct str responses = str_from(input, requests.len + 1);
    REQUIRE(str_equal(converse(requests, responses, input.len),
                      converse(requests, responses, 1 + input.len % 32)));
}
