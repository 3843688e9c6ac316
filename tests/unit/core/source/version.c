#include "unit.h"

#include "core/source/version.h"

static void check_ascending(const char *const *versions)
{
    for (size_t i = 0; versions[i]; i++) {
        assert_true(version_compare(str_of(versions[i]), str_of(versions[i])) == 0);
        for (size_t later = i + 1; versions[later]; later++) {
            assert_true(version_compare(str_of(versions[i]), str_of(versions[later])) < 0);
            assert_true(version_compare(str_of(versions[later]), str_of(versions[i])) > 0);
        }
    }
}

TEST(npm_versions_are_in_the_order_of_semantic_versioning)
{
    check_ascending(WORDS("0.0.9", "0.0.10", "0.9.0", "1.0.0-alpha", "1.0.0-alpha.1",
                          "1.0.0-beta.2", "1.0.0-beta.11", "1.0.0-rc.1", "1.0.0", "1.0.1",
                          "2025.7.1", "2025.11.25", "99999999999999999999999.0.0"));
}

TEST(pypi_versions_are_in_the_order_of_pep_440)
{
    check_ascending(WORDS("0.9", "1.0.dev4", "1.0a1", "1.0a2.dev4", "1.0a2", "1.0a12", "1.0b1",
                          "1.0rc1", "1.0", "1.0.post1.dev1", "1.0.post1", "1.0.15", "1.1.dev1",
                          "2026.1", "1!0.1"));
}

TEST(padding_and_builds_make_no_other_version)
{
    assert_true(version_compare(STR("1.0"), STR("1.0.0")) == 0);
    assert_true(version_compare(STR("1.0.0+a"), STR("1.0.0+b")) == 0);
}
