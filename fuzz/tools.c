/* This takes the place of trusted/launch/tool.c, so that no target runs a program. */
#include "fuzz.h"

#include "trusted/launch/tool.h"

static struct str outputs;

void fuzz_programs_print(struct str text)
{
    outputs = text;
}

const char *tool_file_path(struct arena *own, int index)
{
    return str_format(own, "/nowhere/%d", index);
}

int tool_run(struct arena *own, const struct tool_call *call, struct str *output,
             struct error *failure)
{
    struct str said = STR("");
    (void)call;
    str_next(&outputs, '\f', &said);
    if (!str_starts(said, "!")) {
        *output = str_copy(own, said);
        return 0;
    }
    error_set(failure, "the program failed");
    failure->detail = str_dup(own, str_from(said, 1));
    return 1;
}

int tool_git(struct arena *own, const char *folder, const char *const *arguments,
             struct str *output, struct error *failure)
{
    (void)folder;
    return tool_run(own, &(struct tool_call){ .argv = arguments }, output, failure);
}

int program_ask(struct arena *own, const char *cwd, const char *const *argv, const char **out,
                struct error *failure)
{
    struct str said;
    if (tool_git(own, cwd, argv, &said, failure) != 0)
        return -1;
    *out = str_dup(own, str_trim(said));
    return 0;
}
