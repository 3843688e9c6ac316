#include "tools.h"

#include "trusted/launch/tool.h"

static struct str outputs;

void fuzz_programs_print(struct str text)
{
    outputs = text;
}

const char *tool_file_path(struct arena *arena, int index)
{
    return str_format(arena, "/nowhere/%d", index);
}

int tool_run(struct arena *arena, const struct tool_call *call, struct str *output,
             struct error *err)
{
    struct str said = STR("");
    (void)call;
    str_next(&outputs, '\f', &said);
    if (!str_starts(said, "!")) {
        *output = str_copy(arena, said);
        return 0;
    }
    error_set(err, "the program failed");
    err->detail = str_dup(arena, str_from(said, 1));
    return 1;
}

int tool_git(struct arena *arena, const char *folder, const char *const *arguments,
             struct str *output, struct error *err)
{
    (void)folder;
    return tool_run(arena, &(struct tool_call){ .argv = arguments }, output, err);
}

int program_ask(struct arena *arena, const char *cwd, const char *const *argv, const char **out,
                struct error *err)
{
    struct str said;
    if (tool_git(arena, cwd, argv, &said, err) != 0)
        return -1;
    *out = str_dup(arena, str_trim(said));
    return 0;
}
