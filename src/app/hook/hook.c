#include "app/hook/hook.h"

#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/hook/skills.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "trusted/evidence/events.h"
#include "trusted/worker/worker.h"

/* Claude Code lets a call through when a hook times out, so our deadline must come first. */
#define DEADLINE_SECONDS 20
#define EFFECTS_MAX (64 * MIB)
#define SETTINGS_MAX (16 * MIB)
#define LINKS_MAX 40
#define OWN_TERMINAL                                                                               \
    "Do not work around this. Please ask the user to do it in a terminal of their own."

struct hook {
    struct arena *arena;
    struct places places; /* with the event's cwd */
    struct claude_places claude;
    struct skill_guard skills;
    struct hook_denial denial;
};

static void refuse(struct hook *h, const char *why, const char *advice)
{
    deny(&h->denial, (struct hook_denial){ why, .advice = advice });
}

/* Where a write to `path` would land, also through a link to a file that does not exist yet. */
static const char *landing(struct arena *arena, const char *path)
{
    struct error ignored;
    char target[4096];
    for (int links = 0; links < LINKS_MAX; links++) {
        if (path_resolve_partly(arena, path, &path, &ignored) < 0)
            break;
        ssize_t len = readlink(path, target, sizeof(target));
        if (len <= 0)
            break;
        path = path_from(arena, path_parent(arena, path),
                         str_dup(arena, (struct str){ target, (size_t)len }));
    }
    return path;
}

/* What of ours is at `path`, other than a project's pins; or NULL. */
static const char *describe_own_place(struct hook *h, const char *path)
{
    const struct places *places = &h->places;
    const char *config = path_parent(h->arena, places->user_pins);
    if (path_below(path, places->user_pins) ||
        places_private_project(h->arena, places, path_parent(h->arena, path)) ||
        (places->only_pins && path_below(path, places->only_pins)))
        return "the pins";
    if (path_below(path, places->state))
        return "pinlatch's record of approvals";
    if (path_below(path, "/etc/pinlatch") ||
        (strcmp(path_base(config), "pinlatch") == 0 && path_below(path, config)))
        return "pinlatch's policy";
    return NULL;
}

/* The folder whose .pinlatch holds `path`, or NULL. */
static const char *pins_holder(struct arena *arena, const char *path)
{
    const char *slashed = str_format(arena, "%s/", path);
    const char *pins = strstr(slashed, "/.pinlatch/");
    return pins
               ? path_tidy(arena, str_dup(arena, (struct str){ slashed, (size_t)(pins - slashed) }))
               : NULL;
}

static void check_write(struct hook *h, const char *path)
{
    for (const char *const *at = WORDS(path_tidy(h->arena, path), landing(h->arena, path)); *at;
         at++) {
        const char *what = pins_holder(h->arena, *at) ? "the pins" : describe_own_place(h, *at);
        if (what)
            refuse(h,
                   str_format(h->arena, "a change to %s: only the user may approve or edit that",
                              what),
                   OWN_TERMINAL);
    }
}

/* Whether `path` is one of Claude Code's settings files, and then what it holds now. */
static bool read_settings(struct hook *h, const char *path, struct str *text)
{
    struct strv files = claude_settings_files(h->arena, &h->claude);
    const char *real = landing(h->arena, path);
    struct error ignored;
    EACH(file, files) {
        if (strcmp(landing(h->arena, *file), real) != 0)
            continue;
        if (file_read(h->arena, real, SETTINGS_MAX, text, &ignored) < 0)
            *text = STR("");
        return true;
    }
    return false;
}

static struct str edit_applied(struct arena *arena, struct str text, const struct json *edit)
{
    struct str old = json_string(json_get(edit, "old_string"));
    struct str new = json_string(json_get(edit, "new_string"));
    struct buf out = { .arena = arena };
    if (!old.len)
        return new;
    for (const char *at; out.len < SETTINGS_MAX && (at = str_find(text, old));) {
        buf_add(&out, str_head(text, (size_t)(at - text.ptr)));
        buf_add(&out, new);
        text = str_from(text, (size_t)(at - text.ptr) + old.len);
        if (!json_is_true(json_get(edit, "replace_all")))
            break;
    }
    buf_add(&out, text);
    return buf_str(&out);
}

static void check_edit(struct hook *h, const char *path, const struct json *input)
{
    struct str before;
    check_write(h, path);
    if (!read_settings(h, path, &before))
        return;
    struct str after = before;
    if (json_get(input, "content"))
        after = json_string(json_get(input, "content"));
    else if (json_get(input, "old_string"))
        after = edit_applied(h->arena, after, input);
    JSON_EACH(edit, json_get(input, "edits"))
        after = edit_applied(h->arena, after, edit);
    if (settings_weaken_hook(h->arena, before, after))
        refuse(h, "this edit: it would take away pinlatch's hook, or turn hooks off", OWN_TERMINAL);
}

static void check_shell_write(struct hook *h, const char *path, struct str command)
{
    struct str before;
    check_write(h, path);
    if (str_ends(str_of(path), ".json") && read_settings(h, path, &before) &&
        (settings_call_hook(h->arena, before) || str_find(command, STR("disableAllHooks"))))
        refuse(h, "this command: it could take pinlatch's hook out of the settings",
               "Use the Edit tool for that file, so that the change can be checked.");
}

/* Whether `path` is in a .pinlatch that no project uses, where a copied pin is not accepted. */
static bool is_backup(struct hook *h, const char *path)
{
    const char *holder = pins_holder(h->arena, path);
    if (!holder || describe_own_place(h, path) || path_below(h->places.cwd, holder) ||
        path_below(h->claude.project, holder))
        return false;
    return !file_exists(path_join(h->arena, holder, ".pinlatch")) ||
           !(path_below(holder, h->claude.project) || places_upward(h->arena, holder, ".git"));
}

static void check_removal(struct hook *h, const char *path, struct str command)
{
    check_shell_write(h, path, command);
    if (!file_is_dir(path))
        return;
    /* Removing a link leaves its target, so the last name is not followed. */
    const char *tidy = path_tidy(h->arena, path);
    const char *gone =
        path_join(h->arena, landing(h->arena, path_parent(h->arena, tidy)), path_base(tidy));
    for (const char *const *ours =
             WORDS(h->places.state, h->places.user_pins, policy_user_path(h->arena, &h->places));
         *ours; ours++)
        if (path_below(*ours, gone) && file_exists(*ours))
            check_write(h, *ours);
    for (const char *const *file = CLAUDE_CODE->settings; *file; file++)
        if (!client_path_is_users(*file))
            check_shell_write(h, path_join(h->arena, path, path_base(*file)), command);
}

/* The path itself, and what it matches if it is a pattern. */
static struct strv glob_paths(struct arena *arena, const char *pattern)
{
    struct strv paths = { 0 };
    glob_t found = { 0 };
    strv_add(arena, &paths, pattern);
    if (strpbrk(pattern, "*?[{") && glob(pattern, GLOB_BRACE | GLOB_NOMAGIC, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            strv_add(arena, &paths, str_dup(arena, str_of(found.gl_pathv[i])));
    globfree(&found);
    return paths;
}

static int ask_shell_worker(struct hook *h, struct str command, struct shell_effects *out,
                            struct error *err)
{
    /* The worker gets only the variables that may be part of a path that matters. */
    struct shell_request request = { command, h->places.cwd, .project = h->claude.project };
    struct strv names = { 0 };
    strv_add_all(h->arena, &names, CLAUDE_CODE->variables);
    strv_add_all(
        h->arena, &names,
        WORDS("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "PINLATCH_PINS", "PINLATCH_STATE"));
    EACH(name, names)
        if (getenv(*name))
            VEC_ADD(h->arena, &request.variables, { str_of(*name), getenv(*name) });

    AUTO_WORKER struct worker worker = { 0 };
    struct worker_plan plan = { .role = "shell",
                                .setup = MSG(shell_request, &request),
                                .memory = 2 * SHELL_MEMORY_MAX, /* with the trees and the answer */
                                .processor = DEADLINE_SECONDS * SECONDS,
                                .bundle_max = EFFECTS_MAX };
    if (worker_start(&worker, &plan, err) == 0 &&
        worker_receive(&worker, h->arena, MSG(shell_effects, out), NEVER, err) == 0)
        return 0;
    if (worker.state == WORKER_UNSTARTED)
        return error_prefix(err, "cannot confine the process that reads commands");
    return error_set(err, "the command is too involved to follow; split it into simpler ones");
}

static int check_command(struct hook *h, struct str command, struct error *err)
{
    struct shell_effects effects;
    if (ask_shell_worker(h, command, &effects, err) < 0)
        return -1;
    EACH(effect, effects.list) {
        if (effect->kind == EFFECT_DECIDE) {
            refuse(h,
                   str_format(h->arena,
                              "`pinlatch %s`: only the user may approve, or change what is pinned",
                              *effect->what ? effect->what : "…"),
                   OWN_TERMINAL);
            continue;
        }
        struct strv paths = glob_paths(h->arena, effect->what);
        EACH(path, paths) {
            if (effect->kind == EFFECT_COPY && is_backup(h, path_tidy(h->arena, *path)) &&
                is_backup(h, landing(h->arena, *path)))
                continue;
            if (effect->kind == EFFECT_REMOVE)
                check_removal(h, *path, command);
            else if (effect->kind != EFFECT_RUN)
                check_shell_write(h, *path, command);
            else if (skill_guard_run(&h->skills, *path, effect, err) < 0)
                return -1;
        }
    }
    return 0;
}

static int require_text(struct hook *h, const struct json *object, const char *key,
                        const char **out, struct error *err)
{
    *out = json_text(h->arena, json_get(object, key));
    return *out ? 0 : error_set(err, "the event has no text for \"%s\"", key);
}

static int check_tool(struct hook *h, const struct json *event, struct error *err)
{
    const struct json *input = json_get(event, "tool_input");
    const char *text;
    if (require_text(h, event, "tool_name", &text, err) < 0)
        return -1;
    struct str tool = str_of(text);
    if (str_is(tool, "Skill")) {
        if (require_text(h, input, "skill", &text, err) < 0)
            return -1;
        return skill_guard_load(&h->skills, str_dup(h->arena, str_trim(str_of(text))), false, err);
    }
    if (str_is(tool, "Bash") || (str_is(tool, "Monitor") && json_get(input, "command"))) {
        if (require_text(h, input, "command", &text, err) < 0)
            return -1;
        return check_command(h, str_of(text), err);
    }
    if (!word_in(tool, "Read Write Edit MultiEdit NotebookEdit"))
        return 0;

    const char *key = str_is(tool, "NotebookEdit") ? "notebook_path" : "file_path";
    if (require_text(h, input, key, &text, err) < 0)
        return -1;
    const char *path = str_starts(str_of(text), "~/")
                           ? path_join(h->arena, h->places.home, text + 2)
                           : path_from(h->arena, h->places.cwd, text);
    if (str_is(tool, "Read"))
        return skill_guard_read(&h->skills, path, err);
    check_edit(h, path, input);
    return 0;
}

static int check_slash_command(struct hook *h, const struct json *event, struct error *err)
{
    struct str source = json_string(json_get(event, "command_source"));
    const char *name;
    if (str_is(json_string(json_get(event, "expansion_type")), "mcp_prompt"))
        return 0; /* a gateway's business */
    if (require_text(h, event, "command_name", &name, err) < 0)
        return -1;
    /* Claude Code's manual does not list the sources. These are the ones known to be files. */
    bool is_from_file = str_ends(source, "Settings") || word_in(source, "plugin project user");
    h->skills.is_typed = true;
    return skill_guard_load(&h->skills, name, !is_from_file, err);
}

/* Sets `h->denial`, or `notice` for the user, or neither. */
static int check_event(struct hook *h, const struct json *event, const struct limits *limits,
                       const char **notice, struct error *err)
{
    const char *cwd = json_text(h->arena, json_get(event, "cwd"));
    const char *name;
    if (require_text(h, event, "hook_event_name", &name, err) < 0)
        return -1;
    if (cwd && path_resolve_partly(h->arena, cwd, &h->places.cwd, err) < 0)
        return -1;
    h->claude = claude_places_find(h->arena, &h->places);
    h->skills = (struct skill_guard){
        h->arena, &h->claude, { h->arena, &h->places, .limits = limits }, .denial = &h->denial
    };
    if (strcmp(name, "PreToolUse") == 0)
        return check_tool(h, event, err);
    if (strcmp(name, "UserPromptExpansion") == 0)
        return check_slash_command(h, event, err);
    if (strcmp(name, "SessionStart") == 0)
        return skill_guard_pending(&h->skills, notice, err);
    return 0;
}

/* The denial holds whether or not its record can be written. */
static void answer_denial(struct hook *h, struct str event, struct json_writer *out)
{
    const struct hook_denial *denial = &h->denial;
    struct subject client; /* stands in where no pin is concerned */
    struct error ignored;
    if (subject_place(h->arena, &h->places, HOOK_SUBJECT, &client, &ignored) == 0)
        record_hook_refusal(denial->subject ? denial->subject : &client,
                            denial->detail ? denial->detail : denial->why);

    const char *to_model =
        str_format(h->arena, "pinlatch refused %s. %s", denial->why, denial->advice);
    const char *to_user = NULL;
    to_model = text_escaped(h->arena, str_of(to_model));
    if (denial->detail)
        to_user =
            str_format(h->arena, "pinlatch: %s", text_escaped(h->arena, str_of(denial->detail)));
    if (str_is(event, "UserPromptExpansion")) {
        json_put_text(out, "decision", "block");
        json_put_text(out, "reason", to_user ? to_user : to_model);
        return;
    }
    if (to_user)
        json_put_text(out, "systemMessage", to_user);
    json_open(out, "hookSpecificOutput", '{');
    json_put_str(out, "hookEventName", event);
    json_put_text(out, "permissionDecision", "deny");
    json_put_text(out, "permissionDecisionReason", to_model);
    json_close(out, '}');
}

static void deny_and_exit(int number)
{
    static const char late[] = "pinlatch: the hook ran out of time, so this is refused\n";
    static const char stopped[] = "pinlatch: the hook was stopped, so this is refused\n";
    ssize_t ignored = number == SIGALRM ? write(STDERR_FILENO, late, sizeof(late) - 1)
                                        : write(STDERR_FILENO, stopped, sizeof(stopped) - 1);
    (void)ignored;
    _exit(HOOK_FAILED);
}

int hook_answer(struct arena *arena, const struct places *places, const struct limits *limits,
                struct json_writer *out, struct error *err)
{
    static const int fatal[] = { SIGALRM, SIGABRT, SIGBUS,  SIGFPE, SIGHUP,
                                 SIGILL,  SIGINT,  SIGSEGV, SIGTERM };
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        signal(fatal[i], deny_and_exit);
    alarm(DEADLINE_SECONDS);

    struct hook h = { .arena = arena, .places = *places };
    const char *notice = NULL;
    struct json *event;
    struct str text;
    if (fd_read_all(arena, STDIN_FILENO, "the event", limits->buffers, &text, err) < 0 ||
        json_read(arena, text, NULL, &event, err) < 0)
        return error_prefix(err, "the hook cannot read its event, so this is refused");
    if (check_event(&h, event, limits, &notice, err) < 0)
        return error_prefix(err, "the hook cannot decide, so this is refused");

    /* To pass is to say nothing: "allow" would skip the user's own permission prompt. */
    if (!h.denial.why && !notice)
        return 0;
    json_open(out, NULL, '{');
    if (h.denial.why)
        answer_denial(&h, json_string(json_get(event, "hook_event_name")), out);
    else
        json_put_text(out, "systemMessage", notice);
    json_close(out, '}');
    return 1;
}
