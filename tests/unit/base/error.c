#include "unit.h"

#include <errno.h>

TEST(context_is_added_without_losing_the_cause)
{
    errno = ENOSPC;
    assert_int_equal(error_errno(&err, "cannot write %s", "pin"), -1);
    assert_int_equal(error_prefix(&err, "notes"), -1);
    assert_int_equal(error_suffix(&err, "free some space"), -1);
    assert_string_equal(err.text,
                        "notes: cannot write pin: No space left on device; free some space");
    assert_int_equal(err.code, ENOSPC);
    assert_int_equal(errno, ENOSPC);
}

TEST(a_refusal_stays_one_until_a_new_error_is_set)
{
    error_refuse(&err, "changed");
    error_prefix(&err, "notes");
    assert_true(err.refusal);
    error_set(&err, "after %s", err.text);
    assert_false(err.refusal);
    assert_string_equal(err.text, "after notes: changed");
}

TEST(long_text_is_cut_to_fit)
{
    error_set(&err, "%s", repeat("x", 5000));
    error_suffix(&err, "more");
    error_prefix(&err, "first");
    assert_int_equal(strlen(err.text), sizeof(err.text) - 1);
    assert_true(str_starts(str_of(err.text), "first: xxx"));
}
