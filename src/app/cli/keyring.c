#include "trusted/launch/keyring.h"

#include "app/cli/cli.h"
#include "base/text.h"

static int run_keyring(struct invocation *in, struct error *err)
{
    const char *name = in->operands.at[0];
    struct subject subject;
    struct json *sources;
    /* `add` starts the server, so a source can be chosen before there is a pin. */
    if (subject_find(in->arena, &in->places, name, &subject, err) < 0 &&
        (err->reason != ERR_NO_PIN ||
         subject_place(in->arena, &in->places, name, &subject, err) < 0))
        return -1;
    if (in->operands.len > 1) {
        const char *variable = str_dup(in->arena, variable_name(in->operands.at[1]));
        const char *source = strchr(in->operands.at[1], '=');
        if (!source)
            return error_set(err, "%s: write VARIABLE=SOURCE, or VARIABLE= to forget one", name);
        if (keyring_set(&subject, variable, source[1] ? source + 1 : NULL, err) < 0)
            return error_prefix(err, "%s", name);
    }
    if (keyring_read(in->arena, &subject, &sources, err) < 0)
        return -1;
    JSON_EACH(source, sources)
        printf("%s=%s\n", text_escaped(in->arena, source->key),
               text_escaped(in->arena, json_string(source)));
    if (!json_first(sources))
        printf("%s takes no variable from a keyring.\n", name);
    return STATUS_CLEAN;
}

const struct command keyring_command = {
    .name = "keyring",
    .usage = "NAME [VARIABLE=SOURCE]",
    .summary = "take a variable's value from secret-tool, pass or op",
    .description =
        "Has a subject's variable read from your password manager at each start, so that no\n"
        "client's config needs the value. SOURCE is pass:PATH, op://VAULT/ITEM/FIELD or\n"
        "secret-tool:ATTRIBUTE=VALUE[,ATTRIBUTE=VALUE]; with none, the variable is your own "
        "again.\n"
        "The pin must still grant the variable. The choice stays on this machine, and is listed.",
    .example = "pinlatch keyring github GITHUB_TOKEN=pass:work/github",
    .least = 1,
    .most = 2,
    .run = run_keyring,
};
