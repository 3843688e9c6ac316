#include "launch/serve.h"
#include "cli/cli.h"
#include "launch/serve_skills.h"

static int run(struct invocation *in, struct error *err)
{
    struct subject subject;
    if (!in->operands.len == !flag_value(in, FLAG_SKILLS)) {
        error_set(err, "usage: pinlatch serve NAME, or pinlatch serve --skills");
        serve_decline(err);
        return -1;
    }
    if (!in->operands.len)
        return serve_skills(&in->places, &in->limits, err);
    if (subject_find(in->arena, &in->places, in->operands.at[0], &subject, err) < 0) {
        serve_decline(err);
        return -1;
    }
    return serve_session(in->arena, &subject, &in->limits, err);
}

const struct command serve_command = {
    .name = "serve",
    .usage = "NAME | --skills",
    .summary = "the MCP gateway, which a client starts in place of the server",
    .description =
        "Starts the pinned server and relays MCP on stdin and stdout. The client is shown only\n"
        "approved definitions, and each call is checked against a fresh listing first.\n"
        "With --skills it is a server of its own, with tools to list, read and run the pinned\n"
        "skills. If the client starts it outside the project, pass --pins.",
    .example = "{ \"command\": \"pinlatch\", \"args\": [\"serve\", \"notes\"] }",

    .most = 1,
    .speaks_mcp = true,
    .flags = FLAGS(FLAG_SKILLS, FLAG_LIMIT),
    .run = run,
};
