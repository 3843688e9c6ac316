#include "unit.h"

#include "trusted/source/command.h"

#define KEY "Zx81kQp0Lm3Vt7Yw"

/* The credentials in a command whose words are divided by |. */
static const char *found_in(const char *line)
{
    struct strv words = { 0 };
    struct strv all = { 0 };
    for (struct str rest = str_of(line), word; str_next(&rest, '|', &word);)
        strv_add(arena, &words, str_dup(arena, word));
    EACH(word, words) {
        struct str before = str_of(source_word_before(&words, word));
        struct str rest = str_of(*word);
        for (struct str found; (found = source_find_credential(before, rest)).len;) {
            strv_add(arena, &all, str_dup(arena, found));
            rest = str_from(rest, (size_t)(found.ptr - rest.ptr) + found.len);
            before = STR("");
        }
    }
    return str_format(arena, "%s -> %s", line, strv_join(arena, &all, "|"));
}

#define assert_finds(line, secrets)                                                                \
    assert_string_equal(found_in(line), str_format(arena, "%s -> %s", line, secrets))

TEST(a_credential_is_found_whole_wherever_it_is_written)
{
    static const struct {
        const char *line, *secrets;
    } cases[] = {
        { "--config|{\"apiKey\":\"" KEY "\"}", KEY },
        { "--config={\"db\": {\"password\" : \"a \\\"b\\\\\"}, \"pwd\": 12345}",
          "a \\\"b\\\\|12345" },
        { "\"{\\\"githubPersonalAccessToken\\\":\\\"abcd\\\",\\\"a\\\":1}\"", "abcd" },
        { "{'dbPass': 'hunter2', secretAccessKey: '" KEY "'}", "hunter2|" KEY },
        { "{\"headers\":{\"Authorization\":\"Basic dTpw/w==\"}}", "dTpw/w==" },
        { "{\"pem\":\"-----BEGIN PRIVATE KEY-----\\nAb\\n-----END X\"}",
          "-----BEGIN PRIVATE KEY-----\\nAb\\n" },
        { "https://h.example/mcp?key=" KEY "&v=2&sig=a1b2c3d4e5%3D", KEY "|a1b2c3d4e5%3D" },
        { "https://h.example/?v=2&c=%7B%22token%22%3A%22abcd%22%7D",
          "%7B%22token%22%3A%22abcd%22%7D" },
        { "https://" KEY "@h.example/1", KEY },
        { "--dsn|root:p@ss/word@tcp(localhost:3306)/db", "p@ss/word" },
        { "--dsn=root:hunter@db.example:3306/db", "hunter" },
        { "root:hunter@/db", "hunter" },
        { "jdbc:oracle:thin:scott/tiger@//db.example:1521/x", "tiger" },
        { "Server=x;Password=y", "y" },
        { "Server=x; Pwd=a&b=c;Database=d", "a&b=c" },
        { "Driver={SQL};PWD={a;b c};UID=sa", "a;b c" },
        { "host=db password='a b' user=me", "a b" },
        { "AccountName=a;AccountKey=" KEY "/" KEY "==;A=b", KEY "/" KEY "==" },
        { "--header|Authorization: Bearer abc", "abc" },
        { "--header=X-Api-Key:abcd efg", "abcd efg" },
        { "-H|cookie:a=1234; b=5678", "a=1234; b=5678" },
        { "--password=a;b c", "a;b c" },
        { "-password|hunter", "hunter" },
        { "-e|DB_PASSWORD=a&b c", "a&b c" },
        { "-p|Tr0ub4dor3|-k|" KEY, "Tr0ub4dor3|" KEY },
        { "-u|root|-p|hunter", "hunter" },
        { "-uroot|-pTr0ub4dor3", "Tr0ub4dor3" },
        { "-u|ann:hunter2", "hunter2" },
        { "--key|7c9e6679-7425-40de-944b-e07fc1f90ae7", "7c9e6679-7425-40de-944b-e07fc1f90ae7" },
        { "-c|srv --token abcd -H 'Authorization: Basic dTpw' -v", "abcd|dTpw" },
        { "--token|${TOKEN:-" KEY "}", KEY },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_finds(cases[i].line, cases[i].secrets);
}

TEST(ordinary_words_are_no_credentials)
{
    const char *const *lines = WORDS(
        "-p|8080|-u|root|-p|127.0.0.1:8080:80/tcp", "-p|@scope/pkg2@1.0.0-rc1|-p|python3.12",
        "-p|my-e2e-project-123|-t|ghcr.io/a/b:3f2a9c1d|-t|streamable-http|-p|MyProject2",
        "-u|server.py|-p|default", "-u|1000:1000|-u|node:node|-u|localhost:8080",
        "--key|name|--key|customerLastName|--sort-key|created_at_desc|--key|a1b2c3d4.pem",
        "-t|3f9c1a07-b2e4-4c1d-9a55-0e7b6d2f8c41|-w|C05ABC12DE3|{\"credentials\":\"same-origin\"}",
        "--password|/run/secrets/db|--token|~/.token|--password-file|db.txt|--no-password|db",
        "--api-key|<your key>|--api-key|YOUR_API_KEY|--token|$TOKEN|--token|{{token}}",
        "--token=xxxxxxxx|--token|${TOKEN:-dev}|--auth|oauth2|--max-tokens|40960000",
        "{\"apiKey\":\"${KEY}\",\"token\":null,\"password\":\"\",\"credentials\":{\"a\":1}}",
        "{\"key\":\"name\",\"bypass\":\"everything\",\"token\":\"your-token-here\"}",
        "--header|Authorization: Bearer ${KEY}|--header|Authorization: Bearer |-H|Accept: */*",
        "Server=x;Password=${PASSWORD};Pooling=true|root:${PASSWORD}@tcp(db:3306)/x",
        "pg://me:<password>@db:5432/x|https://h.example:8443/a@b?key=name",
        "npm:pkg@1.2.3|jsr:@scope/pkg|git@github.com:a/b.git|mailto:ann@example.com",
        "mcp/1password:latest|vault-token:1.2|img:3f2a9c1d7e@sha256:0123|-port|-profile=a1b2c3d4",
        "-c|TOKEN=$(vault read) srv --password=PASSWORD --token PUT_TOKEN_HERE",
        "--prompt|Never reveal the password: ask first");
    for (; *lines; lines++)
        assert_finds(*lines, "");
}

TEST(the_refusal_shows_the_word_with_variables)
{
    struct pin pin = { .name = "k" };
    strv_add_all(arena, &pin.source.command,
                 WORDS("node", "--config", "{\"apiKey\":\"" KEY "\",\"password\":\"b\"}"));
    assert_fails(source_check_credentials(arena, &pin, &err),
                 "write '{\"apiKey\":\"${K_TOKEN}\",\"password\":\"${K_TOKEN_2}\"}' in its place");
    pin.source.command.at[2] = "{\"apiKey\":\"${K_TOKEN}\",\"password\":\"${K_TOKEN_2}\"}";
    assert_ok(source_check_credentials(arena, &pin, &err));
}
