#include "core/source/rollback.h"

#include "samples.h"

/* The server `own`, with `dep` at the top of its tree and `nested` as another version of that. */
static struct pin *locking(const char *own, const char *dep, const char *nested)
{
    struct pin *pin = PIN(LIST_TOOL);
    struct strv words = { 0 };
    strv_add_all(arena, &words, WORDS("npx", "own"));
    assert_ok(source_set_words(arena, &pin->source, words, &err));
    pin->code.frozen.packages =
        parse(str_format(arena,
                         "{'node_modules/own':{'version':'%s'},'node_modules/dep':{'version':'%s'},"
                         "'node_modules/own/node_modules/dep':{'version':'%s'}}",
                         own, dep, nested));
    return pin;
}

static const char *rolled_back(const struct pin *old, const struct pin *new)
{
    rollback_list found = pin_rollbacks(arena, old, new);
    struct strv texts = { 0 };
    EACH(it, found)
        strv_add(arena, &texts,
                 str_format(arena, "%s %s>%s%s", it->package.name, it->from, it->package.version,
                            it->is_of_upgrade ? " in an upgrade" : ""));
    return strv_join(arena, &texts, ", ");
}

TEST(only_a_release_that_replaces_a_higher_one_is_a_rollback)
{
    const struct pin *old = locking("1.10.0", "2.0.0", "1.0.5");
    assert_string_equal(rolled_back(old, old), "");
    assert_string_equal(rolled_back(old, locking("1.11.0", "2.1.0", "1.1.0")), "");
    assert_string_equal(rolled_back(old, locking("1.10.0", "1.0.5", "2.0.0")), "");
    assert_string_equal(rolled_back(locking("1.10.0", "2.0.0", "2.0.0"), old), "");
    assert_string_equal(rolled_back(old, locking("1.9.0", "2.0.0", "1.0.5")), "own 1.10.0>1.9.0");
    assert_string_equal(rolled_back(old, locking("1.10.0", "2.0.0", "1.0.1")), "dep 1.0.5>1.0.1");
    assert_string_equal(rolled_back(old, locking("2.0.0", "2.0.0-rc.1", "1.0.5")),
                        "dep 2.0.0>2.0.0-rc.1 in an upgrade");
}
