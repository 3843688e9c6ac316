#include "samples.h"

#include "trusted/source/uv.h"

/* Where uv prints `found` for the path of a Python. */
static int choose_python(struct freezing *f, const char *found)
{
    *f = (struct freezing){ arena, &(struct launch){ .subject = sample_subject() },
                            .tool = sample_program("uv", found) };
    return uv_choose_python(f, &(struct strv){ 0 }, &err);
}

TEST(a_python_has_an_absolute_path_and_a_version_of_3)
{
    struct freezing f;
    assert_ok(choose_python(&f, sample_program("python", "3.12")));
    assert_string_equal(f.frozen.python, "3.12");
    assert_fails(choose_python(&f, "python"), "it printed `python`, and no path");
    for (const char *const *said = WORDS("", "2.7", "3.", "Welcome\n3.12", "3.1/../a"); *said;
         said++)
        assert_fails(choose_python(&f, sample_program("python", *said)), "is no Python 3");
}
