#include "samples.h"

static struct json *written(struct digest digest)
{
    struct json_writer w = json_compact(arena);
    digest_write(&w, NULL, &digest);
    return json_reread(&w);
}

TEST(a_definition_is_hashed_in_canonical_form)
{
    struct digest digest = digest_of_json(parse("{ 'b': 1.0, 'a': '\\u0041' }"));
    struct digest expected =
        digest_known(PROFILE_DEFINITION, sha256_of(STR("{\"a\":\"A\",\"b\":1}")));
    assert_true(digest_match(&digest, &expected));
}

TEST(a_gap_is_never_a_match)
{
    struct digest definition = digest_known(PROFILE_DEFINITION, sha256_of(STR("1")));
    struct digest bytes = digest_known(PROFILE_BYTES, definition.value);
    struct digest unobserved = { 0 };
    struct digest indigestible = digest_of_json(parse("1e999"));
    assert_true(digest_match(&bytes, &bytes));
    assert_false(digest_match(&definition, &bytes));
    assert_false(digest_match(&unobserved, &unobserved));
    assert_false(digest_match(&indigestible, &indigestible));
}

TEST(a_missing_digest_says_why)
{
    assert_json(written((struct digest){ 0 }),
                "{'profile':'pinlatch/1','no_digest':{'reason':'not_observed'}}");
    assert_json(written(digest_of_json(parse("'\\ud800'"))),
                "{'profile':'pinlatch/1','no_digest':{'reason':'not_digestible'}}");
}

TEST(a_digest_reads_back_only_under_its_profile)
{
    struct digest tree = digest_known(PROFILE_TREE, sha256_of(STR("")));
    struct digest read;
    assert_ok(digest_read(written(tree), PROFILE_TREE, &read, &err));
    assert_true(digest_match(&read, &tree));
    assert_fails(digest_read(written(tree), PROFILE_DEFINITION, &read, &err), "under pinlatch/1");
    assert_fails(digest_read(json_get(written(tree), "value"), PROFILE_TREE, &read, &err),
                 "not a SHA-256");
}
