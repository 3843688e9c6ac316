/* The command line of uvx. */
#include "core/pin/launcher.h"

static int read_flag(struct launcher_line *line, struct error *err)
{
    const char *value;
    if (word_in(str_of(launcher_word(line)),
                "-y --yes -q --quiet --silent --prefer-offline --prefer-online --isolated "
                "--refresh --no-cache --no-progress --native-tls --"))
        return 0;
    if ((value = launcher_flag_value(line, "--from")))
        return launcher_add_requirement(line, value, true, err);
    if ((value = launcher_flag_value(line, "--with -w")))
        return launcher_add_requirement(line, value, false, err);
    size_t flag = line->at;
    if ((value = launcher_flag_value(line, "--python -p")) && str_only(str_of(value), DIGITS ".")) {
        line->runner.python = value;
        return 0;
    }
    line->at = flag;
    return launcher_refuse_flag(line, "uv", err);
}

int uvx_read(struct launcher_line *line, struct error *err)
{
    struct runner *runner = &line->runner;
    for (; launcher_at_flag(line); line->at++)
        if (read_flag(line, err) < 0)
            return -1;
    if (launcher_read_target(line, err) < 0)
        return -1;
    /* By default, the program is named as the package is. */
    if (!runner->program)
        runner->program =
            str_dup(line->arena, str_until(str_of(runner->requirements.at[0].name), "["));
    return 0;
}
