#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "app/cli/cli.h"
#include "app/hook/hook.h"
#include "base/file.h"

/* Claude Code lets a call through when a hook times out, so ours must come first. */
#define DEADLINE_SECONDS 20

/* Claude Code takes any status but 2 as leave to go on. */
static void deny_and_exit(int number)
{
    static const char late[] = "pinlatch: the hook ran out of time, so this is refused\n";
    static const char stopped[] = "pinlatch: the hook was stopped, so this is refused\n";
    ssize_t ignored = number == SIGALRM ? write(STDERR_FILENO, late, sizeof(late) - 1)
                                        : write(STDERR_FILENO, stopped, sizeof(stopped) - 1);
    (void)ignored;
    _exit(STATUS_ERROR);
}

static void fail_closed(void)
{
    static const int signals[] = { SIGALRM, SIGABRT, SIGBUS,  SIGFPE, SIGHUP,
                                   SIGILL,  SIGINT,  SIGSEGV, SIGTERM };
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        signal(signals[i], deny_and_exit);
    alarm(DEADLINE_SECONDS);
}

/* To pass is to say nothing: "allow" would skip the user's own permission prompt. */
static void print_answer(struct arena *arena, struct str event, const struct hook_answer *answer)
{
    struct json_writer w = json_compact(arena);
    json_open(&w, NULL, '{');
    if (str_is(event, "UserPromptExpansion")) {
        json_put_text(&w, "decision", "block");
        json_put_text(&w, "reason", answer->notice ? answer->notice : answer->denial);
    } else if (answer->notice) {
        json_put_text(&w, "systemMessage", answer->notice);
    }
    if (str_is(event, "PreToolUse")) {
        json_open(&w, "hookSpecificOutput", '{');
        json_put_str(&w, "hookEventName", event);
        json_put_text(&w, "permissionDecision", "deny");
        json_put_text(&w, "permissionDecisionReason", answer->denial);
        json_close(&w, '}');
    }
    json_close(&w, '}');
    print_json(&w);
}

static int run(struct invocation *in, struct error *err)
{
    struct hook_answer answer;
    struct json *event;
    struct str text;
    if (strcmp(in->operands.at[0], "claude-code") != 0)
        return error_set(err,
                         "there is no hook for `%s`, only for `claude-code`; give other clients "
                         "their skills with `pinlatch serve --skills`",
                         in->operands.at[0]);
    fail_closed();
    if (fd_read_all(in->arena, STDIN_FILENO, "the event", in->limits.buffers, &text, err) < 0 ||
        json_read(in->arena, text, NULL, &event, err) < 0)
        return error_prefix(err, "the hook cannot read its event, so this is refused");
    if (hook_decide(in->arena, &in->places, &in->limits, event, &answer, err) < 0)
        return error_prefix(err, "the hook cannot decide, so this is refused");
    if (answer.denial || answer.notice)
        print_answer(in->arena, json_string(json_get(event, "hook_event_name")), &answer);
    return STATUS_CLEAN;
}

const struct command hook_command = {
    .name = "hook",
    .usage = "claude-code",
    .summary = "answer a client's hook, which `init` installs",
    .description =
        "Reads one event on stdin. Denies a skill that is changed or not pinned, a direct run of\n"
        "a skill's script, and the agent's own attempts to approve or to edit pins. When a\n"
        "session starts, says what awaits a review. Any failure exits 2, which the client takes\n"
        "as a denial.",
    .example = "pinlatch hook claude-code <event.json",
    .least = 1,
    .most = 1,
    .failure_status = STATUS_ERROR,
    .flags = FLAGS(FLAG_LIMIT),
    .run = run,
};
