/* What the decoder makes of a worker that has been taken over. */
#include "core/message/msg.h"

#include "core/pin/digest.h"
#include "unit.h"

enum colour { RED, GREEN, COLOURS };

struct specimen {
    bool flag;
    enum colour colour;
    int64_t number;
    struct str bytes;
    const char *text, *optional;
    char word[4];
    struct strv list;
    struct digest digest;
    VEC(int) numbers;
    VEC(struct specimen) inner;
};

static SHAPE(specimen, FIELD(specimen, flag), FIELD_BELOW(specimen, colour, COLOURS),
             FIELD(specimen, number), FIELD(specimen, bytes), FIELD(specimen, text),
             FIELD_NULLABLE(specimen, optional), FIELD(specimen, word), FIELD(specimen, list),
             FIELD_STRUCT(specimen, digest, digest), FIELD_VEC(specimen, numbers),
             FIELD_VEC_OF(specimen, inner, specimen));

static struct str encoded(struct msg msg)
{
    struct buf bundle = { .arena = arena };
    msg_add(&bundle, msg);
    return buf_str(&bundle);
}

static int decode(struct str bundle)
{
    return msg_take(arena, &bundle, MSG(specimen, ARENA_NEW(arena, struct specimen)), &err);
}

static struct specimen full_specimen(void)
{
    struct specimen full = { true,
                             GREEN,
                             -7,
                             STR("a\0b"),
                             "text",
                             "some",
                             "abc",
                             .digest = digest_known(PROFILE_BYTES, sha256_of(STR(""))),
                             .inner = { ARENA_NEW(arena, struct specimen), 1, 1 } };
    strv_add_all(arena, &full.list, WORDS("one", "two"));
    VEC_ADD(arena, &full.numbers, 42);
    return full;
}

/* The full specimen, with the first `old` in its encoding replaced. */
static struct str patched(struct str old, struct str new)
{
    struct specimen full = full_specimen();
    struct str bundle = encoded(MSG(specimen, &full));
    struct buf out = { .arena = arena };
    const char *at = str_find(bundle, old);
    assert_non_null(at);
    buf_add(&out, str_head(bundle, (size_t)(at - bundle.ptr)));
    buf_add(&out, new);
    buf_add(&out, str_from(bundle, (size_t)(at - bundle.ptr) + old.len));
    return buf_str(&out);
}

TEST(every_kind_of_field_arrives_as_it_was_sent)
{
    struct specimen sent = full_specimen();
    struct specimen got;
    struct str bundle = encoded(MSG(specimen, &sent));
    assert_ok(msg_take(arena, &bundle, MSG(specimen, &got), &err));
    assert_int_equal(bundle.len, 0);
    assert_true(got.flag && got.colour == GREEN && got.number == -7);
    assert_true(str_equal(got.bytes, sent.bytes) && digest_match(&got.digest, &sent.digest));
    assert_string_equal(got.optional, "some");
    assert_string_equal(got.word, "abc");
    assert_list(&got.list, "one; two");
    assert_true(got.numbers.len == 1 && got.numbers.at[0] == 42);
    assert_string_equal(got.inner.at->text, "");
    assert_true(!got.inner.at->optional && !got.inner.at->inner.len);
}

TEST(a_message_that_is_cut_short_anywhere_is_refused)
{
    struct specimen full = full_specimen();
    struct str bundle = encoded(MSG(specimen, &full));
    for (size_t len = 0; len < bundle.len; len++)
        assert_fails(decode(str_head(bundle, len)), "a message of type specimen");
}

TEST(a_value_that_its_field_cannot_hold_is_refused)
{
    assert_ok(decode(patched(STR("text"), STR("next"))));
    assert_fails(decode(patched(STR("specimen"), STR("speciman"))), "was expected");
    assert_fails(decode(patched(STR("specimen\0\1"), STR("specimen\0\2"))), "malformed");
    assert_fails(decode(patched(STR("text"), STR("te\0t"))), "malformed");
    assert_fails(decode(patched(STR("text\0"), STR("texts"))), "malformed");
    assert_fails(decode(patched(STR("e3b0"), STR("../."))), "malformed");
    assert_fails(decode(encoded(MSG(specimen, &(struct specimen){ .colour = COLOURS }))),
                 "malformed");
    struct specimen valueless = { .digest.state = DIGEST_KNOWN };
    assert_fails(decode(encoded(MSG(specimen, &valueless))), "malformed");
    struct specimen overlong = { .word = { 'a', 'b', 'c', 'd' } }; /* ended by what follows */
    assert_fails(decode(encoded(MSG(specimen, &overlong))), "malformed");
}

TEST(nesting_is_bounded)
{
    struct specimen *chain = arena_alloc(arena, MSG_DEPTH_MAX * sizeof(*chain));
    for (size_t i = 0; i + 1 < MSG_DEPTH_MAX; i++) {
        chain[i].inner.at = &chain[i + 1];
        chain[i].inner.len = 1;
    }
    assert_ok(decode(encoded(MSG(specimen, chain + 1)))); /* the last digest is one level more */
    assert_fails(decode(encoded(MSG(specimen, chain))), "malformed");
}

struct bulky {
    bool flag;
    char unsent[KIB];
};

struct bulk {
    VEC(struct bulky) all;
};

static SHAPE(bulky, FIELD(bulky, flag));
static SHAPE(bulk, FIELD_VEC_OF(bulk, all, bulky));

TEST(a_small_message_cannot_claim_much_memory)
{
    struct bulk bulk = { { arena_alloc(arena, 100 * sizeof(struct bulky)), 1, 100 } };
    struct str few = encoded(MSG(bulk, &bulk));
    bulk.all.len = 100;
    struct str many = encoded(MSG(bulk, &bulk));
    assert_ok(msg_take(arena, &few, MSG(bulk, &bulk), &err));
    assert_fails(msg_take(arena, &many, MSG(bulk, &bulk), &err), "malformed");
}

static SHAPE_EMPTY(plain);
static SHAPE_EMPTY(single);
static SHAPE_EMPTY(guarded);
static SHAPE_EMPTY(unlisted);

static int count_request(void *context, struct arena *scratch_arena, const void *request,
                         void *reply, struct error *failure)
{
    (void)scratch_arena, (void)request, (void)reply, (void)failure;
    ++*(size_t *)context;
    return 0;
}

static int make_requests(struct msg request, size_t copies, unsigned permits)
{
    static const struct request_row rows[] = {
        { &plain_shape, NULL, .answer = count_request },
        { &single_shape, NULL, count_request, .once = true },
        { &guarded_shape, NULL, count_request, .needs = 3 },
        { 0 },
    };
    struct buf bundle = { .arena = arena };
    struct buf replies = { .arena = arena };
    size_t served = 0;
    for (size_t i = 0; i < copies; i++)
        msg_add(&bundle, request);
    int status = msg_answer(&(struct responder){ rows, &served, permits, 0 }, buf_str(&bundle), MIB,
                            &replies, &err);
    assert_int_equal(served, status == 0 ? copies : copies - 1);
    return status;
}

TEST(only_what_the_table_permits_is_answered)
{
    assert_ok(make_requests(MSG_EMPTY(plain), BUNDLE_REQUESTS_MAX, 0));
    assert_fails(make_requests(MSG_EMPTY(plain), BUNDLE_REQUESTS_MAX + 1, 0), "too much at once");
    assert_ok(make_requests(MSG_EMPTY(single), 1, 0));
    assert_fails(make_requests(MSG_EMPTY(single), 2, 0), "it may not");
    assert_ok(make_requests(MSG_EMPTY(guarded), 1, 3));
    assert_fails(make_requests(MSG_EMPTY(guarded), 1, 1), "it may not");
    assert_fails(make_requests(MSG_EMPTY(unlisted), 1, 3), "it may not");
}
