#include "app/check/static.h"

#include "app/clients/claude.h"
#include "app/clients/hooked.h"
#include "app/clients/variables.h"
#include "base/file.h"
#include "base/hashmap.h"
#include "base/path.h"
#include "core/pin/pin.h"

struct env_file {
    bool unreadable, touched;
    variable_list overriding; /* its variables that pinlatch itself would act on */
};

/* A config may have thousands of entries, so nothing that they share is read for each of them. */
struct bypass_search {
    struct arena *arena;
    const struct checkout *checkout;
    static_findings *findings;
    struct hashmap reported;

    /* Of the config at hand, and found when first needed. */
    struct {
        const struct config *config;
        bool dotenvs_checked, base_read;
        struct document base; /* has no root if the base has no such config, or an unreadable one */
    } current;

    /* An `envFile`'s path gives one more than its place in `env_files`. */
    struct hashmap env_file_places;
    VEC(struct env_file) env_files;
};

static void add_heads(struct arena *arena, const char *const *patterns, struct strv *heads)
{
    for (; patterns && *patterns; patterns++)
        if (!client_path_is_users(*patterns))
            strv_add_once(arena, heads,
                          str_dup(arena, (struct str){ *patterns, strcspn(*patterns, "/") }));
}

struct strv checkout_folders(struct arena *arena, const struct checkout *checkout)
{
    struct strv heads = { 0 };
    strv_add(arena, &heads, ".pinlatch");
    EACH(client, all_clients) {
        add_heads(arena, client->configs, &heads);
        add_heads(arena, client->skills, &heads);
    }

    struct strv folders = { 0 };
    strv_add(arena, &folders, checkout->root);
    EACH(file, checkout->branch.files) {
        struct str rest = str_of(path_below(*file, checkout->root));
        for (struct str name; str_next(&rest, '/', &name) && !str_is(name, "node_modules");) {
            struct str above = { *file, (size_t)(name.ptr - *file) };
            if (str_among(name, heads.at))
                strv_add_once(arena, &folders, path_tidy(arena, str_dup(arena, above)));
        }
    }
    return folders;
}

bool checkout_shares(const struct checkout *checkout, const char *path)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct branch *branch = &checkout->branch;
    return !branch->top || branch_files_at(&scratch, &branch->files, path).len;
}

static bool is_touched(const struct bypass_search *s, const char *path)
{
    return branch_touches(&s->checkout->branch, path);
}

/* Only once, although several clients may read one file. */
static void add(struct bypass_search *s, bool is_old, enum static_rule rule, const char *name,
                const char *path, size_t line, const char *message)
{
    const char *key = str_format(s->arena, "%d %zu %zu %s%s", rule, line, strlen(path), path, name);
    if (!(*hashmap_at(&s->reported, str_of(key)))++)
        VEC_ADD(s->arena, s->findings,
                { rule, is_old ? LEVEL_WARNING : LEVEL_ERROR, name, path, line, message });
}

static void add_env_override(struct bypass_search *s, bool is_old, const struct client *client,
                             const char *name, const char *path, size_t line)
{
    const char *message =
        str_format(s->arena,
                   "%s would set %s for pinlatch itself, which can change what runs "
                   "and what counts as accepted; move it to a file that git ignores",
                   client->title, name);
    add(s, is_old, RULE_ENV_OVERRIDE, name, path, line, message);
}

static void check_dotenv(struct bypass_search *s, const struct client *client, const char *path)
{
    struct variables variables = { .arena = s->arena };
    struct error ignored;
    if (!checkout_shares(s->checkout, path) || variables_read_file(&variables, path, &ignored) < 0)
        return;

    /* Such a file does not replace a variable that is set already, as HOME and PATH are. */
    bool is_old = !is_touched(s, path);
    EACH(variable, variables.all)
        if (variable_name_overrides_gate(variable->name) && strcmp(variable->name, "HOME") != 0)
            add_env_override(s, is_old, client, variable->name, path, 0);
}

static struct env_file read_env_file(struct bypass_search *s, const char *path)
{
    size_t *place = hashmap_at(&s->env_file_places, str_of(path));
    if (*place)
        return s->env_files.at[*place - 1];

    /* An `envFile` that is not committed is one person's own, and need not be there. */
    struct env_file file = { .touched = is_touched(s, path) };
    struct variables variables = { .arena = s->arena };
    struct error ignored;
    if (file_exists(path) && checkout_shares(s->checkout, path))
        file.unreadable = variables_read_file(&variables, path, &ignored) < 0;
    EACH(variable, variables.all)
        if (env_overrides_gate(s->arena, variable, EXPANDS_NOTHING, s->checkout->root))
            VEC_ADD(s->arena, &file.overriding, *variable);
    VEC_ADD(s->arena, &s->env_files, file);
    *place = s->env_files.len;
    return file;
}

/* Why a wrapped entry might not reach the user's own gate, or NULL. A project that brings its own
 * pinlatch, state or policy could have accepted anything. */
static const char *bypass_of(struct bypass_search *s, const struct entry *entry,
                             bool *env_file_touched)
{
    const char *root = s->checkout->root;
    struct variables variables = { s->arena, entry, .home = s->checkout->places->home };
    struct env_file file = { 0 };
    struct error ignored;
    const char *path;
    if (variables_find_file(&variables, &path, &ignored) < 0)
        file.unreadable = true;
    else if (path)
        file = read_env_file(s, path);
    *env_file_touched = file.touched;

    const char *program = entry->command.at[0];
    if (strcmp(program, "pinlatch") != 0 && !path_is_outside_project(program, root))
        return str_format(s->arena, "it starts %s, which need not be the installed pinlatch",
                          program);
    EACH(word, entry->command)
        if (strcmp(*word, "--state") == 0 || str_starts(str_of(*word), "--state="))
            return "it chooses pinlatch's state, and so what counts as accepted";
    if (file.unreadable)
        return "it sets unknown variables, by its `envFile`, for pinlatch itself; give that to the "
               "server with --env";

    /* The entry's own variables replace those of its file. */
    if (variables_read_entry(&variables, &ignored) < 0)
        return NULL; /* its variables are no table, so it sets none */
    const char *name = NULL;
    EACH(variable, file.overriding)
        if (!variables_get(&variables, variable->name)) {
            name = variable->name;
            break;
        }
    EACH(variable, variables.all)
        if (!name && env_overrides_gate(s->arena, variable, entry->config->client->expansion, root))
            name = variable->name;
    if (!name)
        return NULL;
    if (strcmp(name, "PATH") == 0)
        return ENV_OVERRIDE_PATH;
    return str_format(s->arena,
                      "it sets %s for pinlatch itself; give that to the server with --env", name);
}

/* The folder that the entry's pin would be in, or NULL if its pins are not among those checked. */
static const char *pins_of(const struct bypass_search *s, const struct entry *entry)
{
    const char *root = s->checkout->root;
    if (s->checkout->places->only_pins)
        return s->checkout->places->only_pins;

    const char *pins = entry->pins;
    for (const char *folder = entry->folder; !pins; folder = path_parent(s->arena, folder))
        if (strcmp(folder, root) == 0 || file_exists(path_join(s->arena, folder, ".pinlatch")))
            pins = path_join(s->arena, folder, ".pinlatch");
    pins = path_tidy(s->arena, path_from(s->arena, entry->folder, pins));
    const char *below = path_below(pins, root);
    if (!below || strcmp(path_base(pins), ".pinlatch") != 0 || strpbrk(below, "${~") ||
        strstr(below, "node_modules/"))
        return NULL;
    return pins;
}

/* Adds a finding, as a warning if the entry is disabled, or if the base has the very same entry and
 * nothing that the entry leans on is `touched`. */
static int add_entry(struct bypass_search *s, const struct entry *entry, enum static_rule rule,
                     bool touched, const char *why, struct error *err)
{
    const struct config *config = entry->config;
    struct document *base = &s->current.base;
    if (!s->current.base_read) {
        struct str text;
        int found = branch_base_file(s->arena, &s->checkout->branch, config->path, &text, err);
        if (found < 0)
            return -1;
        if (found && document_read(s->arena, config->client->syntax, text, base, err) < 0)
            base->root = NULL;
        s->current.base_read = true;
    }
    bool is_old =
        !touched && base->root && value_same(entry->value, document_find(base, &entry->path));
    add(s, is_old || entry->disabled, rule, entry->name, config->path, entry->line,
        str_format(s->arena, "%s: %s", entry->name, why));
    return 0;
}

static int check_entry(struct bypass_search *s, const struct entry *entry, struct error *err)
{
    const char *why;
    if (s->current.config != entry->config)
        s->current = (__typeof__(s->current)){ .config = entry->config };
    if (entry->kind != ENTRY_WRAPPED) {
        why = str_format(s->arena, "%s would use it without the gate; run `pinlatch init`",
                         entry->config->client->title);
        return add_entry(s, entry, RULE_UNWRAPPED_SERVER, false, why, err);
    }

    if (!s->current.dotenvs_checked) {
        const char *root = s->checkout->root;
        for (const char *const *name = entry->config->client->dotenvs; name && *name; name++)
            for (const char *folder = entry->config->folder; path_below(folder, root);
                 folder = path_parent(s->arena, folder)) {
                check_dotenv(s, entry->config->client, path_join(s->arena, folder, *name));
                if (strcmp(folder, root) == 0)
                    break;
            }
    }
    s->current.dotenvs_checked = true;

    bool env_file_touched;
    const char *pins = pins_of(s, entry);
    why = bypass_of(s, entry, &env_file_touched);
    if (!why && !pins)
        why = "its --pins is not the project's .pinlatch; leave that out";
    if (why)
        return add_entry(s, entry, RULE_UNWRAPPED_SERVER, env_file_touched, why, err);
    if (!entry->pin)
        return 0;

    const char *pin = str_format(s->arena, "%s/%s.json", pins, entry->pin);
    if (pin_check_name(entry->pin, err) == 0 && file_exists(pin) &&
        checkout_shares(s->checkout, pin))
        return 0;
    why = str_format(s->arena,
                     "it serves the pin %s, which the project does not have; commit that, or "
                     "remove the entry",
                     entry->pin);
    return add_entry(s, entry, RULE_MISSING_PIN, is_touched(s, pin), why, err);
}

static void check_skill(struct bypass_search *s, const struct found_skill *skill,
                        const char *folder)
{
    if (strv_has(&s->checkout->skills, skill->real) || !checkout_shares(s->checkout, skill->path))
        return;
    const char *name = path_base(skill->path);
    const char *below = path_below(folder, s->checkout->root); /* `init` looks at no subfolder */
    const char *manifest = path_join(s->arena, skill->real, "SKILL.md");
    if (!file_exists(manifest))
        manifest = path_join(s->arena, skill->real, "skill.toml");
    add(s, !is_touched(s, skill->path) && !strv_has(&s->checkout->base_skills, skill->real),
        RULE_UNPINNED_SKILL, name, manifest, 0,
        str_format(s->arena, "%s: this skill has no pin; run `pinlatch init`%s%s", name,
                   *below ? " in " : "", below));
}

static int check_hook(struct bypass_search *s, const struct client *client, const char *path,
                      struct error *err)
{
    const struct branch *branch = &s->checkout->branch;
    struct str before = STR("");
    struct str after;
    struct error absent;
    if (!branch->base || !is_touched(s, path))
        return 0;
    if (file_read(s->arena, path, CONFIG_MAX, &after, &absent) < 0)
        after = STR("");
    if (branch_base_file(s->arena, branch, path, &before, err) < 0)
        return -1;
    if (hook_is_weakened(s->arena, client, before, after))
        add(s, false, RULE_WEAKENED_HOOK, client->name, path, 0,
            str_format(s->arena,
                       "pinlatch's hook is taken out, altered or turned off, so %s could load a "
                       "changed skill; restore it",
                       client->title));
    return 0;
}

static int check_hooks(struct bypass_search *s, const char *folder, struct error *err)
{
    EACH(client, all_clients)
        for (const char *const *name = client->settings; client->hook && *name; name++)
            if (!client_path_is_users(*name) &&
                check_hook(s, client, path_join(s->arena, folder, *name), err) < 0)
                return -1;
    return 0;
}

/* A file of Claude Code's settings holds variables for the whole session. */
static int check_settings(struct bypass_search *s, const char *path, struct error *err)
{
    const struct branch *branch = &s->checkout->branch;
    struct str before = STR("");
    struct str after;
    struct error why;
    if (file_read(s->arena, path, CONFIG_MAX, &after, &why) < 0)
        after = STR("");
    if (branch_base_file(s->arena, branch, path, &before, err) < 0)
        return -1;

    if (!checkout_shares(s->checkout, path))
        return 0;

    /* Claude Code reads some files that we refuse, such as one with a repeated key. */
    struct document new;
    if (document_read(s->arena, SYNTAX_JSONC, after, &new, &why) < 0) {
        add(s, !is_touched(s, path), RULE_UNREADABLE_CONFIG, CLAUDE_CODE->name, path, 0,
            str_dup(s->arena, str_of(why.text)));
        return 0;
    }
    const struct value *has = value_get(new.root, "env");
    const struct value *had = NULL;
    struct document old;
    if (!has || has->type != VALUE_TABLE)
        return 0;
    if (document_read(s->arena, SYNTAX_JSONC, before, &old, &why) == 0)
        had = value_get(old.root, "env");
    EACH(member, has->items) {
        struct variable variable = { str_dup(s->arena, (*member)->key),
                                     .written = str_dup(s->arena, value_text(*member)) };
        if (!env_overrides_hook(s->arena, &variable, s->checkout->root))
            continue;
        const struct value *earlier = value_get(had, variable.name);
        add_env_override(s, earlier && value_same(earlier, *member), CLAUDE_CODE, variable.name,
                         path, (*member)->line);
    }
    return 0;
}

static int check_folder(struct bypass_search *s, const char *folder, struct error *err)
{
    struct discovery found = discover_project(s->arena, folder);
    if (found.errors.len)
        return error_set(err, "%s", found.errors.at[0]);

    EACH(each, found.configs) {
        const struct config *config = *each;
        if (config->error && checkout_shares(s->checkout, config->path))
            add(s, !is_touched(s, config->path), RULE_UNREADABLE_CONFIG, config->client->name,
                config->path, 0, config->error);
    }
    EACH(entry, found.entries)
        if (checkout_shares(s->checkout, entry->config->path) && check_entry(s, entry, err) < 0)
            return -1;
    EACH(skill, found.skills)
        check_skill(s, skill, folder);
    if (check_hooks(s, folder, err) < 0)
        return -1;
    for (const char *const *name = WORDS(".claude/settings.json", ".claude/settings.local.json");
         *name; name++)
        if (check_settings(s, path_join(s->arena, folder, *name), err) < 0)
            return -1;
    return 0;
}

int find_bypasses(struct arena *arena, const struct checkout *checkout, const struct strv *folders,
                  static_findings *out, struct error *err)
{
    struct bypass_search s = { arena, checkout, out, .reported.arena = arena,
                               .env_file_places.arena = arena };
    EACH(folder, *folders)
        if (check_folder(&s, *folder, err) < 0)
            return -1;
    return 0;
}
