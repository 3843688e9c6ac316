#include "unit.h"

#include "core/interop/digest_set.h"

#define PICK(...) pick(WORDS(__VA_ARGS__))

static const char *pick(const char *const *choices)
{
    size_t count = 0;
    while (choices[count])
        count++;
    return choices[random_below(count)];
}

/* The facts that a document was made from, kept apart from what the reader makes of it. */
struct made {
    struct digest_set set;
    const char *profile, *value;
    bool sound;
};

static struct made make(void)
{
    const char *zeros = repeat("0", 64);
    const char *ones = repeat("1", 64);
    struct made m = { .profile = PICK("mtl/1", "mtl/1", "mtl/1", "gustoms/1", "other/1", ""),
                      .value = PICK(zeros, zeros, ones, "", "00") };
    const char *rest = PICK("", "", ",'algorithm':'sha256'", ",'algorithm':'md5'",
                            ",'no_digest':{'reason':'not_observed'}", ",'no_digest':{}");
    const char *complete = PICK("true", "true", "true", "false", "'yes'");
    const char *text =
        str_format(arena,
                   "{'set':{'profile':'%s','profile_revision':'%s','value':'%s'%s},'varies':%s,"
                   "'capture':{'protocol':{'negotiated':'%s'},'pages':{'complete':%s}}}",
                   m.profile, PICK("1.0", "1.1"), m.value, rest, PICK("true", "false", "false"),
                   PICK("a", "b"), complete);
    m.sound = str_among(str_of(m.profile), WORDS("mtl/1", "gustoms/1")) && strlen(m.value) == 64 &&
              (!*rest || strstr(rest, "sha256")) && strcmp(complete, "true") == 0;
    assert_ok(digest_set_read(arena, parse(text), &m.set, &err));
    return m;
}

TEST(no_input_turns_a_gap_into_a_match)
{
    size_t seen[3] = { 0 };
    for (int i = 0; i < 20000; i++) {
        struct made a = make();
        struct made b = make();
        enum comparison status = digest_sets_compare(arena, &a.set, &b.set).status;
        bool comparable = a.sound && b.sound && strcmp(a.profile, b.profile) == 0;
        assert_int_equal(status == COMPARISON_MATCH, comparable && strcmp(a.value, b.value) == 0);
        assert_true(comparable || status == COMPARISON_GAP);
        assert_int_equal(digest_sets_compare(arena, &b.set, &a.set).status, status);
        seen[status]++;
    }
    assert_true(seen[COMPARISON_GAP] && seen[COMPARISON_MATCH] && seen[COMPARISON_CONTRADICTED]);
}
