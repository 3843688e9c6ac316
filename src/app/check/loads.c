#include "app/check/loads.h"

#include "app/clients/hooked.h"
#include "app/clients/variables.h"
#include "base/file.h"
#include "base/path.h"

/* No shell gives these a meaning. */
#define PLAIN_BYTES ALPHANUMERIC "._-/@+:, "

struct load_search {
    struct arena *arena;
    const struct checkout *checkout;
    struct inspector *scanner;
    static_findings *findings;

    const char *folder; /* the project, or the part of it, whose files are at hand */
    const struct load_place *place;
    struct hashmap walked; /* the folders of that place, with no links in them */
};

static const struct {
    enum static_rule rule;
    const char *effect;
} kinds[LOAD_KINDS] = {
    [LOAD_HOOK] = { RULE_UNPINNED_HOOK, "a client would run it outside any sandbox" },
    [LOAD_SERVER] = { RULE_UNWRAPPED_SERVER, "a client would use it without the gate" },
    [LOAD_PLUGIN] = { RULE_UNPINNED_PLUGIN, "a client would load it and run its code" },
    [LOAD_MARKETPLACE] = { RULE_UNPINNED_PLUGIN, "a client would take plugins from it" },
    [LOAD_PERMISSION] = { RULE_LOOSE_PERMISSION, "a client would act without asking" },
    [LOAD_PROMPT] = { RULE_UNPINNED_PROMPT, "a client would give it to the model" },
};

/* Whether `text` only says why the hook failed, and then refuses. */
static bool is_fallback(struct str text)
{
    struct str head;
    struct str message;
    return str_next(&text, '\'', &head) && str_is(head, "|| { echo ") &&
           str_next(&text, '\'', &message) &&
           str_among(text, WORDS(" >&2; exit 2; }", "; exit 2; }"));
}

/* The words after the program, if all that `command` does is to start the installed pinlatch. */
static struct str pinlatch_arguments(const struct load_search *s, const char *command)
{
    struct str words = str_until(str_of(command), "|");
    struct str rest = str_from(str_of(command), words.len);
    struct str first;
    if (!str_only(words, PLAIN_BYTES) || (rest.len && !is_fallback(rest)) ||
        str_find(words, STR("--state")) || str_find(words, STR("--pins")) ||
        !str_next(&words, ' ', &first))
        return STR("");
    const char *program = str_dup(s->arena, first);
    bool is_installed =
        strcmp(program, "pinlatch") == 0 || (strcmp(path_base(program), "pinlatch") == 0 &&
                                             path_is_outside_project(program, s->checkout->root));
    return is_installed ? str_trim(words) : STR("");
}

static bool is_own_hook(const struct load_search *s, const char *command)
{
    struct str words = pinlatch_arguments(s, command);
    return str_starts(words, "hook ") && client_find(str_dup(s->arena, after_last(words, ' '))) &&
           after_last(words, ' ').len + strlen("hook ") == words.len;
}

static bool is_own_script(const struct load_search *s, struct str text)
{
    const struct client *client = client_find(s->place->client);
    struct strv words = { 0 };
    return s->place->form == FORM_SCRIPTS && client->hook && client->hook->form == HOOK_IN_SCRIPT &&
           hook_script_is_ours(s->arena, client, text, &words) &&
           is_own_hook(s, strv_join(s->arena, &words, " "));
}

static bool is_signed(const struct load_search *s, const char *name)
{
    return strv_has(&s->checkout->signed_names, name);
}

/* Whether signed pins stand for all that the load brings. `all` is the loads of its file. */
static bool is_vouched_for(const struct load_search *s, const struct load *load,
                           const load_list *all)
{
    struct str words = pinlatch_arguments(s, load->command);
    struct str verb;
    if (str_next(&words, ' ', &verb) && word_in(verb, "run exec serve"))
        return is_signed(s, str_dup(s->arena, str_until(words, " ")));
    if (load->kind != LOAD_MARKETPLACE)
        return load->kind == LOAD_PLUGIN && strchr(load->name, '@') &&
               str_starts(str_of(load->what), "plugin:") && is_signed(s, load->name);
    bool has_plugin = false;
    EACH(plugin, *all) {
        if (plugin->kind != LOAD_PLUGIN ||
            !str_is(after_last(str_of(plugin->name), '@'), load->name))
            continue;
        if (!is_signed(s, plugin->name))
            return false;
        has_plugin = true;
    }
    return has_plugin;
}

/* A file that the load's command names, or its folder, if the branch changes that; or NULL. What
 * such a file goes on to run is not followed. */
static const char *changed_code(const struct load_search *s, const struct load *load)
{
    const struct branch *branch = &s->checkout->branch;
    if (load->folder) {
        const char *path = path_tidy(s->arena, path_from(s->arena, s->folder, load->folder));
        return path_below(path, branch->top) && branch_touches(branch, path) ? load->folder : NULL;
    }
    for (struct str rest = str_of(load->command); rest.len;) {
        AUTO_ARENA struct arena scratch = { 0 };
        struct str word = str_until(rest, " \t\n\"'`$(){};&|<>=");
        rest = str_from(rest, word.len + 1);
        if (str_ends(str_until(word, "/"), "_DIR")) /* as in $CLAUDE_PROJECT_DIR/hook.sh */
            word = str_from(word, str_until(word, "/").len);
        word = str_from(word, str_starts(word, "/"));
        const char *path = path_join(&scratch, s->folder, str_dup(&scratch, word));
        if (file_is_regular(path) && branch_touches(branch, path_tidy(&scratch, path)))
            return str_dup(s->arena, word);
    }
    return NULL;
}

static void report(const struct load_search *s, const char *path, const struct load *load,
                   const load_list *all, bool is_new)
{
    bool has_base = s->checkout->branch.base;
    const char *code = has_base && !is_new ? changed_code(s, load) : NULL;
    enum static_level level = LEVEL_NOTE;
    const char *remark = "";
    if ((load->kind == LOAD_HOOK && is_own_hook(s, load->command)) ||
        (load->kind == LOAD_PROMPT && has_base && !is_new))
        return;
    if (is_vouched_for(s, load, all)) {
        remark = "; it is pinned and signed";
    } else if (load->kind == LOAD_PROMPT) {
        level = has_base ? LEVEL_WARNING : LEVEL_NOTE;
    } else if (!has_base) {
        level = LEVEL_WARNING;
    } else if (is_new || code) {
        level = LEVEL_ERROR;
        remark = str_format(s->arena, "; the branch %s %s, and no signed pin covers that",
                            code ? "changes" : "adds or changes", code ? code : "it");
    }
    VEC_ADD(s->arena, s->findings,
            { kinds[load->kind].rule, level, load->name, path, load->line,
              str_format(s->arena, "%s: %s%s", load->what, kinds[load->kind].effect, remark) });
}

static void report_unreadable(const struct load_search *s, const char *path, const char *why)
{
    const struct branch *branch = &s->checkout->branch;
    EACH(finding, *s->findings)
        if (finding->rule == RULE_UNREADABLE_CONFIG && strcmp(finding->path, path) == 0)
            return;
    VEC_ADD(s->arena, s->findings,
            { RULE_UNREADABLE_CONFIG,
              branch->base && branch_touches(branch, path) ? LEVEL_ERROR : LEVEL_WARNING,
              s->place->client, path, 0, str_dup(s->arena, str_of(why)) });
}

static int check_file(const struct load_search *s, const char *path, struct error *err)
{
    const struct branch *branch = &s->checkout->branch;
    struct hashmap known = { .arena = s->arena };
    load_list loads = { 0 };
    load_list before = { 0 };
    struct str text;
    struct error why;
    if (file_read(s->arena, path, CONFIG_MAX, &text, &why) < 0 ||
        loads_read(s->arena, s->scanner, s->place, path, text, &loads, &why) < 0) {
        report_unreadable(s, path, why.text);
        return 0;
    }
    if (is_own_script(s, text))
        return 0;
    bool is_touched = branch_touches(branch, path);
    int found = is_touched ? branch_base_file(s->arena, branch, path, &text, err) : 0;
    if (found < 0)
        return -1;
    if (found && loads_read(s->arena, s->scanner, s->place, path, text, &before, &why) == 0)
        EACH(load, before)
            *hashmap_at(&known, str_of(load->what)) = 1;
    EACH(load, loads)
        report(s, path, load, &loads, is_touched && !hashmap_get(&known, str_of(load->what)));
    return 0;
}

/* Clients follow links here, so we do too. */
static int check_path(struct load_search *s, const char *path, struct error *err)
{
    const char *ending = s->place->ending;
    const char *real;
    struct strv names;
    struct error absent;
    if (!checkout_shares(s->checkout, path) || path_resolve(s->arena, path, &real, &absent) < 0)
        return 0;
    if (!ending || !file_is_dir(real))
        return !ending || str_ends(str_of(path), ending) ? check_file(s, path, err) : 0;
    if (!path_below(real, s->checkout->branch.top ? s->checkout->branch.top : s->checkout->root)) {
        report_unreadable(s, path, "it leads out of the project, so what it holds is unknown");
        return 0;
    }
    if ((*hashmap_at(&s->walked, str_of(real)))++)
        return 0;
    if (dir_list(s->arena, path, &names, err) < 0)
        return -1;
    EACH(name, names)
        if (check_path(s, path_join(s->arena, path, *name), err) < 0)
            return -1;
    return 0;
}

int find_loads(struct arena *arena, const struct checkout *checkout, const struct limits *limits,
               const struct strv *folders, static_findings *out, struct error *err)
{
    AUTO_INSPECTOR struct inspector scanner = inspector_for_scan(limits);
    EACH(folder, *folders) {
        EACH(place, load_places) {
            struct load_search s = {
                arena, checkout, &scanner, out, *folder, place, .walked.arena = arena
            };
            if (check_path(&s, path_join(arena, *folder, place->path), err) < 0)
                return -1;
        }
    }
    return 0;
}
