/* The command lines of npx, and of the other programs that run a package from npm's registry. */
#include "core/pin/launcher.h"

static int read_flag(struct launcher_line *line, struct error *err)
{
    const char *value;
    if (word_in(str_of(launcher_word(line)),
                "-y --yes -q --quiet --silent --prefer-offline --prefer-online --isolated "
                "--refresh --no-cache --no-progress --native-tls --"))
        return 0;
    if ((value = launcher_flag_value(line, "-p --package")))
        return launcher_add_requirement(line, value, true, err);
    return launcher_refuse_flag(line, "npm", err);
}

int npx_read(struct launcher_line *line, struct error *err)
{
    for (; launcher_at_flag(line); line->at++)
        if (read_flag(line, err) < 0)
            return -1;
    return launcher_read_target(line, err);
}
