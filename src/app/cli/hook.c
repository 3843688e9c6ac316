#include "app/hook/hook.h"
#include "app/cli/cli.h"

#define HOOKED "claude-code, codex, copilot, cursor, gemini or opencode"

static int find_places(void *context, struct places *out, struct error *err)
{
    struct invocation *in = context;
    int status = invocation_find_places(in, err);
    *out = in->places;
    return status;
}

static int run_hook(struct invocation *in, struct error *err)
{
    struct json_writer answer = json_compact(in->arena);
    const struct client *client = client_find(in->operands.at[0]);
    if (!client || !client->hook)
        return error_set(err,
                         "there is no hook for `%s`, only for " HOOKED "; give other clients "
                         "their skills with `pinlatch serve --skills`",
                         in->operands.at[0]);
    int answered = hook_answer(in->arena, find_places, in, client, &in->limits, &answer, err);
    if (answered < 0)
        return -1;
    if (answered)
        print_json(&answer);
    return STATUS_CLEAN;
}

const struct command hook_command = {
    .name = "hook",
    .usage = "CLIENT",
    .summary = "answer a client's hook, which `init` installs",
    .description =
        "Reads one event on stdin. Denies a skill that is changed or not pinned, a direct run of\n"
        "a skill's script, and the agent's own attempts to approve or to edit pins. When a\n"
        "session starts, says what awaits a review. Any failure exits 2, which the client takes\n"
        "as a denial. CLIENT is " HOOKED ".",
    .example = "pinlatch hook claude-code <event.json",
    .least = 1,
    .most = 1,
    .finds_places = true,
    .failure_status = HOOK_FAILED,
    .flags = FLAGS(FLAG_LIMIT),
    .run = run_hook,
};
