#include "unit.h"

#include "base/text.h"
#include "core/secret/marks.h"

#define KEY "k9/Qz+7Lm?Xw4>Rt8~Vb3Nc6"
#define MASK "[API_TOKEN, masked by pinlatch]"

static mark_list marks_of(const char *name, const char *value, enum mark_use use)
{
    secret_list secrets = { 0 };
    mark_list marks = { 0 };
    secrets_add(arena, &secrets, name, value);
    marks_add(arena, &marks, &secrets, use);
    return marks;
}

/* The inside of a JSON string, masked. NULL if it holds no secret. */
static const char *masked(const char *inside, size_t encoded_most)
{
    mark_list marks = marks_of("API_TOKEN", KEY, MARK_FOR_OTHERS);
    struct mark_search search = { &marks, .encoded_most = encoded_most };
    struct str json = str_of(str_format(arena, "{\"a\\\"\":[1,\"\\\\\"],\"b\":\"%s\"}", inside));
    struct str text = marks_mask(arena, &search, json);
    struct json *value;
    assert_ok(json_read(arena, text, NULL, &value, &err));
    if (!search.found) {
        assert_ptr_equal(text.ptr, json.ptr);
        return NULL;
    }
    assert_string_equal(search.found, "API_TOKEN");
    assert_null(masked(str_dup(arena, json_string(json_get(value, "b"))), encoded_most));
    return json_text(arena, json_get(value, "b"));
}

static const char *hexadecimal(const char *text, bool is_upper)
{
    struct buf out = { .arena = arena };
    for (; *text; text++)
        buf_printf(&out, is_upper ? "%02X" : "%02x", *text);
    return buf_str(&out).ptr;
}

TEST(only_a_credential_beyond_doubt_is_marked)
{
    const char *const harmless[][2] = {
        { "PGPASSWORD", "postgres" },
        { "PGPASSWORD", "mysecretpassword" },
        { "PGPASSWORD", "Password1234!" },
        { "DATABASE_URL", "postgres://postgres:postgres@localhost:5432/App2024" },
        { "API_TOKEN", "Short1" },
        { "API_TOKEN", "YOUR_API_TOKEN_HERE" },
        { "TEAM", "T01ABCDEF23456789" },
        { "MODEL", "Qwen2.5-Coder-32B-Instruct" },
        { "JIRA_PROJECT_KEY", "PLATFORM_TEAM" },
        { "JIRA_PROJECT_KEY", "PLATFORM2024" },
        { "SONAR_PROJECT_KEY", "MyOrg_my-project2" },
        { "FIGMA_FILE_KEY", "k3Yq7Zr2Lw9Xc4Vb8Nm1Td" },
        { "S3_KEY", "reports/2024/Q1/summary" },
        { "SSH_KEY", "id_ed25519_work" },
        { "SSH_KEY", "/home/me/.ssh/id_ed25519" },
        { "LANGFUSE_PUBLIC_KEY", "pk-lf-0a1b2c3d4e5f6a7b8c9d" },
    };
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (marks_of(harmless[i][0], harmless[i][1], MARK_FOR_HOLDER).len)
            fail_msg("%s is marked", harmless[i][1]);

    const char *const credentials[][2] = {
        { "FAL_KEY", "3f2b8c1e-7a4d-4e9b-b6c2-91d05e7f3a68:9c1b7e42d8a3f605" },
        { "STRIPE_KEY", "k3Yq7Zr2Lw9Xc4Vb8Nm1Td" },
        { "LOGS_WORKSPACE_KEY", "k3Yq7Zr2/w9Xc4Vb8Nm1Td6H==" },
        { "OPENAI_PROJECT_KEY", "sk-proj-k3Yq7Zr2Lw9Xc4Vb8Nm1Td" },
        { "SERVICE_API_KEY", "Blue-Horse-2024" },
    };
    for (size_t i = 0; i < COUNT_OF(credentials); i++)
        if (!marks_of(credentials[i][0], credentials[i][1], MARK_FOR_HOLDER).len)
            fail_msg("%s is not marked", credentials[i][1]);

    mark_list marks =
        marks_of("DATABASE_URL", "postgres://me:x7Kq92mZpL4w@db/app", MARK_FOR_HOLDER);
    assert_int_equal(marks.len, 1);
    assert_int_equal(marks.at[0].len, strlen("x7Kq92mZpL4w"));
    assert_int_equal(marks_of("PGPASSWORD", "x7Kq92mZpL4w", MARK_FOR_OTHERS).len, 0);
}

TEST(a_secret_is_masked_however_json_or_a_url_spells_it)
{
    assert_string_equal(masked(KEY, 0), MASK);
    assert_string_equal(masked("a" KEY KEY "b", 0), "a" MASK MASK "b");
    assert_string_equal(masked("\\u006b9\\/Qz+7Lm?Xw4\\u003eRt8~Vb3Nc\\u0036.", 0), MASK ".");
    assert_string_equal(masked(str_format(arena, "?k=%s&%%", percent_encode(arena, STR(KEY))), 0),
                        "?k=" MASK "&%");
    assert_string_equal(masked("100% k9\\u00252fQz+7Lm?Xw4>Rt8~Vb3Nc6", 0), "100% " MASK);
    assert_null(masked("K9/Qz+7Lm?Xw4>Rt8~Vb3Nc6 9/Qz+7Lm?Xw4>Rt8~Vb3Nc6 %4", SIZE_MAX));
}

TEST(a_secret_is_found_at_any_offset_of_an_encoding)
{
    for (int offset = 0; offset < 4; offset++) {
        struct str plain = str_of(str_format(arena, "%.*s" KEY "after", offset, "user"));
        const char *const forms[] = { base64_encode(arena, plain), base64url_encode(arena, plain),
                                      hexadecimal(plain.ptr, false), hexadecimal(plain.ptr, true) };
        for (size_t i = 0; i < COUNT_OF(forms); i++) {
            const char *text = str_format(arena, "%.*s%s", offset, "xyz", forms[i]);
            assert_int_equal(strlen(masked(text, SIZE_MAX)), strlen(text));
            assert_null(masked(text, 32));
            assert_non_null(masked(str_format(arena, "%.21s\\n%s", text, text + 21), SIZE_MAX));
        }
    }
}

TEST(a_secret_is_found_anywhere_in_a_long_string)
{
    for (int blanks = MARKED_MOST - 30; blanks < (int)MARKED_MOST + 2; blanks++)
        assert_string_equal(masked(str_format(arena, "%*s" KEY, blanks, ""), 0) + blanks, MASK);
}
