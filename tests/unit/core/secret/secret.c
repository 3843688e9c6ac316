#include "unit.h"

#include "core/secret/secret.h"

/* In two parts, so that no scanner takes it for a real one. */
#define TOKEN                                                                                      \
    "ghp"                                                                                          \
    "_0123456789ABCDEF"

/* `text` as masked for a subject that was given these names and values. */
static const char *masked(const char *const *variables, const char *text)
{
    secret_list secrets = { 0 };
    for (; *variables; variables += 2)
        secrets_add(arena, &secrets, variables[0], variables[1]);
    return str_dup(arena, secrets_mask(arena, &secrets, str_of(text)));
}

TEST(a_token_is_known_by_its_prefix_and_length)
{
    assert_str(secret_find(STR("--header=x " TOKEN ", then")), TOKEN);
    assert_str(secret_find(str_head(STR(TOKEN), strlen(TOKEN) - 1)), "");
    assert_str(secret_find(STR("sk-learn-is-a-python-package")), "");
    assert_str(secret_find(STR("task-0123456789ABCDEF")), "");
}

TEST(a_password_in_a_url_is_found)
{
    assert_str(secret_find(STR("postgres://ann:p@ss@db.test/x")), "p@ss");
    assert_str(secret_find(STR("postgres://ann:${PASSWORD}@db.test/x")), "");
    assert_str(secret_find(STR("https://db.test:8443/a@b")), "");
    assert_str(secret_find(STR("ssh://git@db.test")), "");
}

TEST(a_value_is_known_by_its_name)
{
    assert_str(secret_find(STR("https://a.test/?x=1&api_key=abcd&y=2")), "abcd");
    assert_str(secret_find(STR("--Password=x")), "x");
    const char *const *harmless = WORDS("TOKEN=abc", "TOKEN=${TOKEN}", "TOKEN=/run/token",
                                        "USE_TOKEN=true", "MAX_TOKENS=4096", "SORT_KEY=name");
    for (; *harmless; harmless++)
        assert_str(secret_find(str_of(*harmless)), "");
}

TEST(every_echo_of_a_secret_is_masked)
{
    assert_string_equal(masked(WORDS("T", TOKEN), TOKEN " and " TOKEN "."), "${T} and ${T}.");
    assert_string_equal(masked(WORDS("DB", "pg://ann:hunter2hunter2@db"), "bad: hunter2hunter2"),
                        "bad: ${DB}");
}

TEST(ordinary_values_are_not_masked)
{
    const char *const *ordinary = WORDS("us-east-1", "/srv/notes/2026", "https://a.test/v1", "Ab1");
    for (; *ordinary; ordinary++)
        assert_string_equal(masked(WORDS("SETTING", *ordinary), *ordinary), *ordinary);
    assert_string_equal(masked(WORDS("PASSWORD", "us-east-1"), "us-east-1"), "${PASSWORD}");
}

/* One base64 key in 64 does. */
TEST(a_key_that_starts_with_a_slash_is_no_path)
{
    const char *key = "/k7Qw+Zr2LmX9aB4cD6eF8gH0iJ1kL3mN5oP7qRs";
    assert_string_equal(masked(WORDS("AWS_SECRET_ACCESS_KEY", key), key),
                        "${AWS_SECRET_ACCESS_KEY}");
}

TEST(a_secret_that_holds_another_is_masked_whole)
{
    assert_string_equal(masked(WORDS("ID", "Client-01234", "KEY", "Client-01234:S3cretPart"),
                               "Client-01234:S3cretPart"),
                        "${KEY}");
}

TEST(keys_and_escaped_strings_are_masked_at_any_depth)
{
    secret_list secrets = { 0 };
    struct json *value = parse("{'a':[{'Hunter2-x':'\\u0048unter2-x!'}]}");
    secrets_add(arena, &secrets, "P", "Hunter2-x");
    secrets_mask_json(arena, &secrets, value);
    assert_json(value, "{'a':[{'${P}':'${P}!'}]}");
}

TEST(a_long_token_is_found_to_its_end)
{
    const char *token = str_format(arena, "eyJ%s", repeat("aB1.", 1000));
    assert_str(secret_find(str_of(str_format(arena, "use %s now", token))), token);
}
