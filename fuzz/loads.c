/* The commands that a project's files have a client run. */
#include "app/check/loads.c"      /* NOLINT(bugprone-suspicious-include) */
#include "app/check/load_files.c" /* NOLINT(bugprone-suspicious-include) */

#include "base/text.h"
#include "readers.h"

/* A hook that passes for ours starts nothing else. Each !{ of a prompt is inside a command that is
 * reported. */
void fuzz_hook_command(struct str text)
{
    struct load_search search = { arena, .checkout = &(struct checkout){ .root = "/project" } };
    const char *command = str_dup(arena, text);
    if (is_own_hook(&search, command)) {
        struct str rest = str_of(command);
        struct buf unquoted = { .arena = arena };
        for (struct str piece; str_next(&rest, '\'', &piece); str_next(&rest, '\'', &piece))
            buf_add(&unquoted, piece);
        REQUIRE(!strpbrk(buf_str(&unquoted).ptr, "$`(\n\\\"<") && !strstr(unquoted.ptr, "&&"));
    }

    load_list loads = { 0 };
    struct reading reading = { arena, .out = &loads };
    REQUIRE(read_injections(&reading, value_add_text(arena, NULL, NULL, command)) == 0);
    REQUIRE((loads.len > 0) == (strstr(command, "!{") != NULL));

    /* OpenCode's hook is a script, which passes for ours only with nothing added. */
    const struct client *client = client_find("opencode");
    struct strv words = { 0 };
    struct strv found = { 0 };
    strv_add_all(arena, &words, WORDS("pinlatch", "hook", command));
    struct str script = hook_script(arena, client, &words);
    if (utf8_valid(str_of(command)))
        REQUIRE(hook_script_is_ours(arena, client, script, &found) && strv_equal(&found, &words));
    script = str_of(str_format(arena, "%s\n%s", script.ptr, command));
    REQUIRE(!hook_script_is_ours(arena, client, script, &(struct strv){ 0 }));
}
