#include "unit.h"

#include "core/source/bridge.h"

/* "URL|HEADER|…", or "local". */
static const char *reading(const char *line)
{
    struct strv command = { 0 };
    struct bridge bridge;
    for (struct str rest = str_of(line), word; str_next(&rest, ' ', &word);)
        strv_add(arena, &command, str_dup(arena, word));
    if (!bridge_read(arena, &command, &bridge))
        return "local";
    return str_format(arena, "%s|%s", bridge.url, strv_join(arena, &bridge.headers, "|"));
}

TEST(a_bridge_is_its_url_and_its_headers)
{
    const char *const cases[][2] = {
        { "npx -y mcp-remote@latest https://h/mcp 3334 --debug", "https://h/mcp|" },
        { "mcp-remote https://h --header A:${B} --transport http-only", "https://h|A:${B}" },
        { "npx -p mcp-remote mcp-remote http://localhost:1", "http://localhost:1|" },
        { "bunx supergateway --sse https://h --oauth2Bearer a",
          "https://h|Authorization: Bearer a" },
        { "uvx mcp-proxy --transport=streamablehttp -H A b https://h", "https://h|A: b" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(reading(cases[i][0]), cases[i][1]);
}

TEST(what_a_remote_pin_cannot_do_stays_with_the_bridge)
{
    for (const char *const *line =
             WORDS("npx mcp-remote", "npx mcp-remote http://example.com --allow-http",
                   "npx mcp-remote https://h --ignore-tool a", "npx mcp-remote https://h https://i",
                   "npx mcp-remote https://h --header Host:i", "npx supergateway --stdio a",
                   "uvx mcp-proxy --port 1 a", "npx mcp-proxy https://h",
                   "npx -p a mcp-remote https://h");
         *line; line++)
        assert_string_equal(reading(*line), "local");
}
