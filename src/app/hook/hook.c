#include "app/hook/hook.h"

#include <glob.h>
#include <unistd.h>

#include "app/clients/claude.h"
#include "app/hook/reader.h"
#include "app/hook/session.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "confined/scan/source.h"
#include "trusted/evidence/evidence.h"

#define SETTINGS_MAX (16 * MIB)
#define LINKS_MAX 40
#define OWN_TERMINAL                                                                               \
    "Do not work around this. Please ask the user to do it in a terminal of their own."

/* The denial holds whether or not this can be written. */
static void record(struct session *s, const struct known_pin *known, const char *reason)
{
    struct subject client; /* stands in where no pin is concerned */
    struct evidence log = EVIDENCE_CLOSED;
    struct error ignored;
    if (subject_place(s->arena, &s->places, HOOK_SUBJECT, &client, &ignored) < 0 ||
        evidence_open(&log, known ? &known->subject : &client, "hook", &ignored) < 0)
        return;
    json_put_text(evidence_begin(&log, "hook.refused", CHANNEL_SELF_REPORT, 0), "reason", reason);
    evidence_note(&log);
    evidence_seal(&log, "ok");
}

void hook_deny(struct session *s, const struct known_pin *known, const char *why,
               const char *advice, const char *detail)
{
    if (s->answer.denial)
        return;
    s->answer.denial = text_escaped(
        s->arena, str_of(str_format(s->arena, "pinlatch refused %s. %s", why, advice)));
    if (detail)
        s->answer.notice =
            str_format(s->arena, "pinlatch: %s", text_escaped(s->arena, str_of(detail)));
    record(s, known, detail ? detail : why);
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
static const char *placed_at(struct session *s, const char *path)
{
    const struct places *places = &s->places;
    const char *config = path_parent(s->arena, places->user_pins);
    if (path_below(path, places->user_pins) ||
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

static const char *ours_at(struct session *s, const char *path)
{
    return pins_holder(s->arena, path) ? "the pins" : placed_at(s, path);
}

static void judge_write(struct session *s, const char *path)
{
    const char *what = ours_at(s, path_tidy(s->arena, path));
    what = what ? what : ours_at(s, landing(s->arena, path));
    if (what)
        hook_deny(
            s, NULL,
            str_format(s->arena, "a change to %s: only the user may approve or edit that", what),
            OWN_TERMINAL, NULL);
}

/* Whether `path` is one of Claude Code's settings files, and then what it holds now. */
static bool read_settings(struct session *s, const char *path, struct str *text)
{
    struct strv files = claude_settings_files(s->arena, &s->claude);
    const char *real = landing(s->arena, path);
    struct error ignored;
    EACH(file, files) {
        if (strcmp(landing(s->arena, *file), real) != 0)
            continue;
        if (file_read(s->arena, real, SETTINGS_MAX, text, &ignored) < 0)
            *text = STR("");
        return true;
    }
    return false;
}

static struct str replaced(struct arena *arena, struct str text, const struct json *edit)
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

static void judge_edit(struct session *s, const char *path, const struct json *input)
{
    struct str before;
    judge_write(s, path);
    if (!read_settings(s, path, &before))
        return;
    struct str after = before;
    if (json_get(input, "content"))
        after = json_string(json_get(input, "content"));
    else if (json_get(input, "old_string"))
        after = replaced(s->arena, after, input);
    JSON_EACH(edit, json_get(input, "edits"))
        after = replaced(s->arena, after, edit);
    if (settings_weaken_hook(s->arena, before, after))
        hook_deny(s, NULL, "this edit: it would take away pinlatch's hook, or turn hooks off",
                  OWN_TERMINAL, NULL);
}

static void judge_shell_write(struct session *s, const char *path, struct str command)
{
    struct str before;
    judge_write(s, path);
    if (str_ends(str_of(path), ".json") && read_settings(s, path, &before) &&
        (settings_call_hook(s->arena, before) || str_find(command, STR("disableAllHooks"))))
        hook_deny(s, NULL, "this command: it could take pinlatch's hook out of the settings",
                  "Use the Edit tool for that file, so that the change can be checked.", NULL);
}

/* Whether `path` is in a folder of pins that no project goes by. Such a copy is accepted nowhere.
 */
static bool is_backup(struct session *s, const char *path)
{
    const char *holder = pins_holder(s->arena, path);
    if (!holder || placed_at(s, path) || path_below(s->places.cwd, holder) ||
        path_below(s->claude.project, holder))
        return false;
    return !file_exists(path_join(s->arena, holder, ".pinlatch")) ||
           !(path_below(holder, s->claude.project) || places_upward(s->arena, holder, ".git"));
}

static void judge_copy(struct session *s, const char *path, struct str command)
{
    if (!is_backup(s, path_tidy(s->arena, path)) || !is_backup(s, landing(s->arena, path)))
        judge_shell_write(s, path, command);
}

static void judge_removal(struct session *s, const char *path, struct str command)
{
    judge_shell_write(s, path, command);
    if (!file_is_dir(path))
        return;
    /* A link goes without what it leads to, so the last name is not followed. */
    const char *tidy = path_tidy(s->arena, path);
    const char *gone =
        path_join(s->arena, landing(s->arena, path_parent(s->arena, tidy)), path_base(tidy));
    for (const char *const *ours =
             WORDS(s->places.state, s->places.user_pins, policy_user_path(s->arena, &s->places));
         *ours; ours++)
        if (path_below(*ours, gone) && file_exists(*ours))
            judge_write(s, *ours);
    for (const char *const *name = WORDS("settings.json", "settings.local.json"); *name; name++)
        judge_shell_write(s, path_join(s->arena, path, *name), command);
}

/* The path itself, and what it matches if it is a pattern. */
static struct strv expand(struct arena *arena, const char *pattern)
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

static int judge_command(struct session *s, struct str command, struct error *err)
{
    effect_list effects;
    if (shell_effects(s->arena, command, s->places.cwd, s->claude.project, &effects, err) < 0)
        return -1;
    EACH(effect, effects) {
        if (effect->kind == EFFECT_DECIDE) {
            hook_deny(
                s, NULL,
                str_format(s->arena,
                           "`pinlatch %s`: only the user may approve, or change what is pinned",
                           *effect->what ? effect->what : "…"),
                OWN_TERMINAL, NULL);
            continue;
        }
        struct strv paths = expand(s->arena, effect->what);
        EACH(path, paths) {
            if (effect->kind == EFFECT_REMOVE)
                judge_removal(s, *path, command);
            else if (effect->kind == EFFECT_WRITE)
                judge_shell_write(s, *path, command);
            else if (effect->kind == EFFECT_COPY)
                judge_copy(s, *path, command);
            else if (hook_judge_run(s, *path, effect, err) < 0)
                return -1;
        }
    }
    return 0;
}

static int require_text(struct session *s, const struct json *object, const char *key,
                        const char **out, struct error *err)
{
    *out = json_text(s->arena, json_get(object, key));
    return *out ? 0 : error_set(err, "the event has no text for \"%s\"", key);
}

static int judge_tool(struct session *s, const struct json *event, struct error *err)
{
    const struct json *input = json_get(event, "tool_input");
    const char *name;
    const char *text;
    if (require_text(s, event, "tool_name", &name, err) < 0)
        return -1;
    struct str tool = str_of(name);
    if (str_is(tool, "Skill"))
        return require_text(s, input, "skill", &text, err) < 0
                   ? -1
                   : hook_judge_skill(s, str_dup(s->arena, str_trim(str_of(text))), false, err);
    if (str_is(tool, "Bash") || (str_is(tool, "Monitor") && json_get(input, "command")))
        return require_text(s, input, "command", &text, err) < 0
                   ? -1
                   : judge_command(s, str_of(text), err);
    if (!word_in(tool, "Read Write Edit MultiEdit NotebookEdit"))
        return 0;
    if (require_text(s, input, str_is(tool, "NotebookEdit") ? "notebook_path" : "file_path", &text,
                     err) < 0)
        return -1;
    text = str_starts(str_of(text), "~/") ? path_join(s->arena, s->places.home, text + 2)
                                          : path_from(s->arena, s->places.cwd, text);
    if (str_is(tool, "Read"))
        return hook_judge_read(s, text, err);
    judge_edit(s, text, input);
    return 0;
}

static int judge_typed(struct session *s, const struct json *event, struct error *err)
{
    struct str source = json_string(json_get(event, "command_source"));
    const char *name;
    if (str_is(json_string(json_get(event, "expansion_type")), "mcp_prompt"))
        return 0; /* a gateway's business */
    if (require_text(s, event, "command_name", &name, err) < 0)
        return -1;
    /* The reference does not list the sources, so these are the ones known to be files. */
    bool is_from_file = str_ends(source, "Settings") || word_in(source, "plugin project user");
    s->is_typed = true;
    return hook_judge_skill(s, name, !is_from_file, err);
}

int hook_decide(struct arena *arena, const struct places *places, const struct limits *limits,
                const struct json *event, struct hook_answer *out, struct error *err)
{
    struct session s = { .arena = arena, .places = *places };
    const char *cwd = json_text(arena, json_get(event, "cwd"));
    const char *name;
    int status = 0;
    if (require_text(&s, event, "hook_event_name", &name, err) < 0 ||
        (cwd && path_resolve_partly(arena, cwd, &s.places.cwd, err) < 0))
        return -1;
    s.claude = claude_places_find(arena, &s.places);
    s.index = (struct pin_index){ .arena = arena, .places = &s.places, .limits = limits };
    if (strcmp(name, "PreToolUse") == 0)
        status = judge_tool(&s, event, err);
    else if (strcmp(name, "UserPromptExpansion") == 0)
        status = judge_typed(&s, event, err);
    else if (strcmp(name, "SessionStart") == 0)
        status = hook_tell_pending(&s, err);
    *out = s.answer;
    return status;
}
