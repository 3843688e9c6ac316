#include "app/clients/claude_settings.h"

#include <errno.h>
#include <regex.h>

#include "base/file.h"
#include "base/json/writer.h"
#include "base/path.h"
#include "base/text.h"

/* The calls without which a skill can be loaded or run unchecked. */
static const struct need {
    const char *event, *tool;
} needs[] = {
    { "PreToolUse", "Skill" },
    { "PreToolUse", "Bash" },
    { "UserPromptExpansion", NULL },
};

struct call {
    struct str event, matcher;
    const struct json *handler;
};

typedef VEC(struct call) call_list;

struct strv claude_settings_files(struct arena *arena, const struct claude_places *claude)
{
    struct strv files = { 0 };
    struct strv drop_ins = { 0 };
    struct error ignored;
    const char *checkout = places_upward(arena, claude->project, ".git");
    const char *top = checkout ? checkout : claude->project;
    strv_add(arena, &files, path_join(arena, claude->config, "settings.json"));
    for (const char *const *dir = WORDS(top, claude->project); *dir; dir++) {
        strv_add_once(arena, &files, path_join(arena, *dir, ".claude/settings.json"));
        strv_add_once(arena, &files, path_join(arena, *dir, ".claude/settings.local.json"));
    }
    strv_add(arena, &files, CLAUDE_MANAGED "/managed-settings.json");
    if (dir_list(arena, CLAUDE_MANAGED "/managed-settings.d", &drop_ins, &ignored) == 0)
        EACH(name, drop_ins)
            strv_add(arena, &files, path_join(arena, CLAUDE_MANAGED "/managed-settings.d", *name));
    return files;
}

/* Claude Code takes a byte order mark, but no comment or trailing comma. */
static const struct json *settings_read(struct arena *arena, struct str text)
{
    struct json *settings;
    struct error ignored;
    return json_read(arena, text_skip_bom(text), NULL, &settings, &ignored) < 0 ? NULL : settings;
}

static bool is_ours(const struct json *handler)
{
    const struct json *args = json_get(handler, "args");
    return str_find(json_string(json_get(handler, "command")), STR(HOOK_WORDS)) ||
           (json_has_string(args, STR("hook")) && json_has_string(args, STR("claude-code")));
}

static call_list calls_in(struct arena *arena, const struct json *settings)
{
    call_list calls = { 0 };
    JSON_EACH(event, json_get(settings, "hooks"))
        JSON_EACH(group, event)
            JSON_EACH(handler, json_get(group, "hooks"))
                if (is_ours(handler))
                    VEC_ADD(arena, &calls,
                            { event->key, json_string(json_get(group, "matcher")), handler });
    return calls;
}

bool settings_call_hook(struct arena *arena, struct str text)
{
    return calls_in(arena, settings_read(arena, text)).len > 0;
}

static bool same_call(struct arena *arena, const struct call *a, const struct call *b)
{
    struct buf forms[] = { { .arena = arena }, { .arena = arena } };
    struct error ignored;
    return str_equal(a->event, b->event) && str_equal(a->matcher, b->matcher) &&
           json_canonical(&forms[0], a->handler, &ignored) == 0 &&
           json_canonical(&forms[1], b->handler, &ignored) == 0 &&
           str_equal(buf_str(&forms[0]), buf_str(&forms[1]));
}

bool settings_weaken_hook(struct arena *arena, struct str before, struct str after)
{
    const struct json *old = settings_read(arena, before);
    const struct json *new = settings_read(arena, after);
    call_list had = calls_in(arena, old);
    call_list has = calls_in(arena, new);
    /* Claude Code reads some of what we refuse, such as a repeated key. */
    if (new ? json_is_true(json_get(new, "disableAllHooks")) &&
                  !json_is_true(json_get(old, "disableAllHooks"))
            : str_find(after, STR("disableAllHooks")) != NULL)
        return true;
    EACH(call, had) {
        bool kept = false;
        EACH(other, has)
            kept = kept || same_call(arena, call, other);
        if (!kept)
            return true;
    }
    return false;
}

static bool matches(struct arena *arena, struct str matcher, const char *tool)
{
    regex_t pattern;
    if (!matcher.len || str_is(matcher, "*") || str_is(matcher, ".*"))
        return true;
    if (!tool)
        return false;
    if (str_only(matcher, ALPHANUMERIC "_- ,|")) {
        for (struct str list; str_next(&matcher, '|', &list);)
            for (struct str name; str_next(&list, ',', &name);)
                if (str_is(str_trim(name), tool))
                    return true;
        return false;
    }
    if (regcomp(&pattern, str_dup(arena, matcher), REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool found = regexec(&pattern, tool, 0, NULL, 0) == 0;
    regfree(&pattern);
    return found;
}

static bool is_met(struct arena *arena, const struct need *need, const call_list *calls)
{
    EACH(call, *calls)
        if (str_is(call->event, need->event) && matches(arena, call->matcher, need->tool) &&
            !json_is_true(json_get(call->handler, "async")) && !json_get(call->handler, "if"))
            return true;
    return false;
}

const char *claude_hook_gap(struct arena *arena, const struct claude_places *claude)
{
    struct strv files = claude_settings_files(arena, claude);
    call_list calls = { 0 };
    const char *disabled_in = NULL;
    const char *unread = NULL;
    EACH(file, files) {
        struct json *settings;
        struct error err = { 0 };
        if (json_read_file(arena, *file, &settings, &err) < 0) {
            if (err.code != ENOENT)
                unread = str_format(arena,
                                    "Claude Code passes over settings that are not plain JSON: %s",
                                    err.text);
            continue;
        }
        call_list more = calls_in(arena, settings);
        if (path_below(*file, CLAUDE_MANAGED) && more.len)
            disabled_in = NULL; /* no user's setting turns a managed hook off */
        else if (json_is_true(json_get(settings, "allowManagedHooksOnly")))
            disabled_in = *file;
        if (json_get(settings, "disableAllHooks"))
            disabled_in = json_is_true(json_get(settings, "disableAllHooks")) ? *file : NULL;
        EACH(call, more)
            VEC_ADD(arena, &calls, *call);
    }
    if (!calls.len)
        return unread ? unread : "the hook is not installed; run `pinlatch init`";
    if (disabled_in)
        return str_format(arena, "hooks are turned off in %s", disabled_in);
    for (const struct need *need = needs; need < needs + COUNT_OF(needs); need++)
        if (!is_met(arena, need, &calls))
            return str_format(arena, "the hook is not called for %s",
                              need->tool ? need->tool : need->event);
    return NULL;
}
