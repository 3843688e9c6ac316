#include "trusted/monitor/serve.h"
#include "app/cli/serve_listen.h"

static int find_subject(struct invocation *in, struct subject *subject, struct error *err)
{
    if (!in->operands.len == !flag_value(in, FLAG_SKILLS))
        return error_set(err, "usage: pinlatch serve NAME, or pinlatch serve --skills");
    for (const enum flag *flag = FLAGS(FLAG_ALLOW_ORIGIN, FLAG_TOKEN_FILE, FLAG_NO_TOKEN); *flag;
         flag++)
        if (flag_value(in, *flag) && !flag_value(in, FLAG_LISTEN))
            return error_set(err, "--%s goes with --listen", flag_name(*flag));
    return in->operands.len ? subject_find(in->arena, &in->places, in->operands.at[0], subject, err)
                            : 0;
}

static int run(struct invocation *in, struct error *err)
{
    struct subject subject;
    bool listens = flag_value(in, FLAG_LISTEN) != NULL;
    if (find_subject(in, &subject, err) < 0) {
        if (!listens)
            serve_decline(err);
        return -1;
    }
    if (listens)
        return serve_listen(in, in->operands.len ? &subject : NULL, err);
    return in->operands.len ? serve_session(in->arena, &subject, &in->limits, err)
                            : serve_skills(&in->places, &in->limits, err);
}

const struct command serve_command = {
    .name = "serve",
    .usage = "NAME | --skills",
    .summary = "the MCP gateway, which a client starts in place of the server",
    .description =
        "Starts the pinned server and relays MCP on stdin and stdout. The client is shown only\n"
        "approved definitions, and each call is checked against a fresh listing first.\n"
        "With --skills it is a server of its own, with tools to list, read and run the pinned\n"
        "skills. If the client starts it outside the project, pass --pins.\n"
        "With --listen it serves Streamable HTTP at /mcp, to clients that send its bearer token.",
    .example = "{ \"command\": \"pinlatch\", \"args\": [\"serve\", \"notes\"] }",

    .most = 1,
    .speaks_mcp = true,
    .flags = FLAGS(FLAG_SKILLS, FLAG_LISTEN, FLAG_TOKEN_FILE, FLAG_NO_TOKEN, FLAG_ALLOW_ORIGIN,
                   FLAG_LIMIT),
    .run = run,
};
