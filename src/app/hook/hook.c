#include "app/hook/hook.h"

#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/clients/hooked.h"
#include "app/hook/event.h"
#include "app/hook/skills.h"
#include "app/plugin/installed.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "trusted/evidence/events.h"
#include "trusted/worker/worker.h"

/* A client lets a call through when a hook times out, so our deadline must come first. */
#define DEADLINE_SECONDS 20
#define EFFECTS_MAX (64 * MIB)
#define SETTINGS_MAX (16 * MIB)
#define LINKS_MAX 40
#define UNCONFINED "cannot confine the process that reads commands"
#define OWN_TERMINAL                                                                               \
    "Do not work around this. Please ask the user to do it in a terminal of their own."

struct settings_file {
    const struct client *client;
    const char *path, *real;
};

typedef VEC(struct settings_file) settings_list;

struct hook {
    struct arena *arena;
    struct places places; /* with the event's cwd */
    struct hook_event event;
    struct claude_places claude;
    struct skill_guard skills;
    struct hook_denial denial;
    settings_list settings; /* see settings_files() */
    struct worker shell;    /* only for a command; it exits while we check what it found */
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
        if (!what && gemini_file_switches_copy(h->arena, &h->places, *at))
            what = "which extensions Gemini CLI loads";
        if (what)
            refuse(h,
                   str_format(h->arena, "a change to %s: only the user may approve or edit that",
                              what),
                   OWN_TERMINAL);
    }
}

/* Of every client, since an agent in one could unhook another. */
static const settings_list *settings_files(struct hook *h)
{
    if (h->settings.len)
        return &h->settings;
    EACH(client, all_clients) {
        struct strv files = hook_files(h->arena, &h->places, client, h->claude.project);
        EACH(file, files)
            VEC_ADD(h->arena, &h->settings, { client, *file, landing(h->arena, *file) });
    }
    return &h->settings;
}

/* The client that looks for hooks in the file at `path`, and then what the file holds now; or NULL.
 */
static const struct client *read_settings(struct hook *h, const char *path, struct str *text)
{
    const char *real = landing(h->arena, path);
    struct error ignored;
    EACH(file, *settings_files(h)) {
        if (strcmp(file->real, real) != 0)
            continue;
        if (file_read(h->arena, real, SETTINGS_MAX, text, &ignored) < 0)
            *text = STR("");
        return file->client;
    }
    return NULL;
}

static void check_edit(struct hook *h, const char *path)
{
    struct str before;
    const struct client *client = read_settings(h, path, &before);
    check_write(h, path);
    if (!client)
        return;
    struct str after = event_edited(h->arena, &h->event, before, SETTINGS_MAX);
    if (hook_is_weakened(h->arena, client, before, after))
        refuse(h, "this edit: it would take away pinlatch's hook, or turn hooks off", OWN_TERMINAL);
    if (client != CLAUDE_CODE || h->denial.why)
        return;
    struct installed_plugins found = plugins_find(h->arena, &h->places, h->claude.project, client);
    if (plugins_edit_unguards(h->arena, &found, before, after))
        refuse(h, "this edit: it would have a plugin loaded in place of its approved copy",
               OWN_TERMINAL);
}

static bool has_plugin_copy(struct hook *h)
{
    struct installed_plugins found =
        plugins_find(h->arena, &h->places, h->claude.project, CLAUDE_CODE);
    EACH(plugin, found.all)
        if (plugin->is_copy)
            return true;
    return false;
}

/* A write by a command or a patch, whose outcome we cannot work out. */
static void check_blind_write(struct hook *h, const char *path)
{
    struct str before;
    check_write(h, path);
    if (!word_in(after_last(str_of(path), '.'), "json js"))
        return;
    const struct client *client = read_settings(h, path, &before);
    if (!client)
        return;
    struct str command = str_of(h->event.text);
    const char *advice =
        h->event.action != ACTION_RUN || h->event.client->hook == &codex_hook
            ? OWN_TERMINAL
            : "Use the Edit tool for that file, so that the change can be checked.";
    if (hook_is_called(h->arena, client, before) || hook_switch_is_named(command))
        refuse(h, "this command: it could take pinlatch's hook out of the settings", advice);
    else if (client == CLAUDE_CODE &&
             (claude_settings_name_copy(before) || str_find(command, STR("enabledPlugins"))) &&
             has_plugin_copy(h))
        refuse(h, "this command: it could have a plugin loaded in place of its approved copy",
               advice);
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

static void check_removal(struct hook *h, const char *path)
{
    check_blind_write(h, path);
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
    if (path_below(h->claude.project, gone))
        return;
    EACH(file, *settings_files(h))
        if (path_below(file->path, gone) || path_below(file->real, gone))
            check_blind_write(h, file->path);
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

static int start_shell_worker(struct hook *h, struct error *err)
{
    struct worker_plan plan = { .role = "shell",
                                .memory = 2 * SHELL_MEMORY_MAX, /* with the trees and the answer */
                                .processor = DEADLINE_SECONDS * SECONDS,
                                .bundle_max = EFFECTS_MAX };
    return worker_start(&h->shell, &plan, err) < 0 ? error_prefix(err, UNCONFINED) : 0;
}

static int ask_shell_worker(struct hook *h, struct str command, struct shell_effects *out,
                            struct error *err)
{
    /* The worker gets only the variables that may be part of a path that matters. */
    struct shell_request request = { command,
                                     h->event.run_in
                                         ? path_from(h->arena, h->places.cwd, h->event.run_in)
                                         : h->places.cwd,
                                     .project = h->claude.project };
    struct strv names = { 0 };
    strv_add_all(h->arena, &names, CLAUDE_CODE->variables);
    strv_add_all(
        h->arena, &names,
        WORDS("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "PINLATCH_PINS", "PINLATCH_STATE"));
    EACH(name, names)
        if (getenv(*name))
            VEC_ADD(h->arena, &request.variables, { str_of(*name), getenv(*name) });

    if (worker_ask(&h->shell, h->arena, MSG(shell_request, &request), MSG(shell_effects, out),
                   NEVER, err) == 0)
        return 0;
    if (h->shell.state == WORKER_UNSTARTED)
        return error_prefix(err, UNCONFINED);
    return error_set(err, "the command is too involved to follow; split it into simpler ones");
}

static int check_effect(struct hook *h, const struct shell_effect *effect, const char *path,
                        struct error *err)
{
    if (effect->kind == EFFECT_RUN)
        return skill_guard_run(&h->skills, path, effect, err);
    if (effect->kind == EFFECT_READ)
        return skill_guard_read(&h->skills, path, err);
    if (effect->kind == EFFECT_REMOVE)
        check_removal(h, path);
    else if (effect->kind != EFFECT_COPY || !is_backup(h, path_tidy(h->arena, path)) ||
             !is_backup(h, landing(h->arena, path)))
        check_blind_write(h, path);
    return 0;
}

static void check_enabling(struct hook *h, const char *name)
{
    struct installed_plugins found = plugins_find(h->arena, &h->places, h->claude.project, NULL);
    if (plugins_replace(&found, name))
        refuse(h, "this command: it would have a plugin loaded in place of its approved copy",
               OWN_TERMINAL);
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
        if (effect->kind == EFFECT_ENABLE) {
            check_enabling(h, effect->what);
            continue;
        }
        struct strv paths = glob_paths(h->arena, effect->what);
        EACH(path, paths)
            if (check_effect(h, effect, *path, err) < 0)
                return -1;
    }
    return 0;
}

static const char *full_path(struct hook *h, const char *path)
{
    return str_starts(str_of(path), "~/") ? path_join(h->arena, h->places.home, path + 2)
                                          : path_from(h->arena, h->places.cwd, path);
}

static void check_patch(struct hook *h)
{
    struct strv paths = event_patched(h->arena, &h->event);
    EACH(path, paths)
        check_blind_write(h, full_path(h, *path));
}

/* Sets `h->denial`, or `notice` for the user, or neither. */
static int check_event(struct hook *h, const struct limits *limits, const char **notice,
                       struct error *err)
{
    const struct hook_event *event = &h->event;
    if (event->cwd && path_resolve_partly(h->arena, event->cwd, &h->places.cwd, err) < 0)
        return -1;
    h->claude = claude_places_find(h->arena, &h->places);
    h->skills = (struct skill_guard){ h->arena,
                                      event->client,
                                      &h->claude,
                                      { h->arena, &h->places, .limits = limits },
                                      .is_typed = event->action == ACTION_COMMAND ||
                                                  event->action == ACTION_PROMPT,
                                      .denial = &h->denial };
    switch (event->action) {
    case ACTION_LOAD:
    case ACTION_COMMAND:
    case ACTION_INLINE:
        return skill_guard_load(&h->skills, str_dup(h->arena, str_trim(str_of(event->text))),
                                event->may_be_built_in, err);
    case ACTION_PROMPT:
        return skill_guard_prompt(&h->skills, event->text, err);
    case ACTION_RUN:
        return check_command(h, str_of(event->text), err);
    case ACTION_READ:
        return skill_guard_read(&h->skills, full_path(h, event->text), err);
    case ACTION_START:
        return skill_guard_pending(&h->skills, event->occasion, notice, err);
    case ACTION_EDIT:
        check_edit(h, full_path(h, event->text));
        break;
    case ACTION_REMOVE:
        check_removal(h, full_path(h, event->text));
        break;
    case ACTION_PATCH:
        check_patch(h);
        break;
    case ACTION_NONE:
        break;
    }
    return 0;
}

/* The denial holds whether or not its record can be written. */
static void answer_denial(struct hook *h, struct json_writer *out)
{
    const struct hook_denial *denial = &h->denial;
    struct subject client; /* stands in where no pin is concerned */
    struct error ignored;
    if (subject_place(h->arena, &h->places, h->event.client->name, &client, &ignored) == 0)
        record_hook_refusal(denial->subject ? denial->subject : &client, h->event.client->name,
                            denial->detail ? denial->detail : denial->why);

    const char *to_model = str_format(h->arena, "pinlatch refused %s. %s", denial->why,
                                      suggestions_completed(h->arena, denial->advice));
    const char *to_user = NULL;
    if (denial->detail)
        to_user =
            str_format(h->arena, "pinlatch: %s", text_escaped(h->arena, str_of(denial->detail)));
    event_deny(&h->event, text_escaped(h->arena, str_of(to_model)), to_user, out);
}

/* Where a client would show only our exit status, the failure is put as a denial. */
static int fail(struct hook *h, const char *what, struct json_writer *out, struct error *err)
{
    error_prefix(err, "the hook cannot %s, so this is refused", what);
    if (!h->event.client->hook->hides_errors)
        return -1;
    event_deny(&h->event,
               str_format(h->arena, "pinlatch: %s", text_escaped(h->arena, str_of(err->text))),
               NULL, out);
    return 1;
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

static void end_hook(struct hook *h)
{
    worker_stop(&h->shell);
}

int hook_answer(struct arena *arena, places_finder *find, void *context,
                const struct client *client, const struct limits *limits, struct json_writer *out,
                struct error *err)
{
    static const int fatal[] = { SIGALRM, SIGABRT, SIGBUS,  SIGFPE, SIGHUP,
                                 SIGILL,  SIGINT,  SIGSEGV, SIGTERM };
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        signal(fatal[i], deny_and_exit);
    alarm(DEADLINE_SECONDS);

    __attribute__((cleanup(end_hook))) struct hook h = { .arena = arena, .event.client = client };
    const char *notice = NULL;
    struct str text;
    if (fd_read_all(arena, STDIN_FILENO, "the event", limits->buffers, &text, err) < 0 ||
        event_read(arena, text, &h.event, err) < 0)
        return fail(&h, "read its event", out, err);
    if (h.event.action == ACTION_RUN && start_shell_worker(&h, err) < 0)
        return fail(&h, "decide", out, err);
    if (find(context, &h.places, err) < 0)
        return -1;
    if (check_event(&h, limits, &notice, err) < 0)
        return fail(&h, "decide", out, err);

    /* To pass is to say nothing: "allow" would skip the user's own permission prompt. */
    if (h.denial.why) {
        answer_denial(&h, out);
    } else if (notice) {
        json_open(out, NULL, '{');
        json_put_text(out, "systemMessage", notice);
        json_close(out, '}');
    } else {
        return h.denial.hint && event_hint(&h.event, h.denial.hint, out);
    }
    return 1;
}
