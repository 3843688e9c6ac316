/* What `check --static` asks of clients' files: is there a way past the gate? One that the base has
 * too is only a warning, so that it does not fail every branch. */
#include "app/check/static.h"
#include "app/clients/env_override.h"
#include "base/file.h"
#include "base/path.h"

static void add_heads(struct arena *arena, const char *const *patterns, struct strv *heads)
{
    for (; patterns && *patterns; patterns++)
        if (!strchr("~$", **patterns))
            strv_add_once(arena, heads,
                          str_dup(arena, (struct str){ *patterns, strcspn(*patterns, "/") }));
}

struct strv static_project_folders(const struct static_check *c)
{
    struct strv heads = { 0 };
    struct strv folders = { 0 };
    strv_add(c->arena, &folders, c->root);
    strv_add(c->arena, &heads, ".pinlatch");
    for (const struct client *client = clients; client < clients + CLIENT_COUNT; client++) {
        add_heads(c->arena, client->configs, &heads);
        add_heads(c->arena, client->skills, &heads);
    }
    EACH(file, c->branch.files) {
        struct str rest = str_of(path_below(*file, c->root));
        for (struct str name; str_next(&rest, '/', &name) && !str_is(name, "node_modules");)
            if (str_among(name, heads.at))
                strv_add_once(
                    c->arena, &folders,
                    path_tidy(c->arena, str_dup(c->arena, (struct str){ *file, (size_t)(name.ptr -
                                                                                        *file) })));
    }
    return folders;
}

bool static_is_shared(const struct static_check *c, const char *path)
{
    return !c->branch.top || branch_files_at(c->arena, &c->branch.files, path).len;
}

void static_add(struct static_check *c, bool is_old, struct static_finding finding)
{
    EACH(other, c->findings)
        if (other->rule == finding.rule && other->line == finding.line &&
            strcmp(other->path, finding.path) == 0 && str_is(str_of(other->name), finding.name))
            return; /* several clients read one file */
    finding.level = is_old ? LEVEL_WARNING : LEVEL_ERROR;
    VEC_ADD(c->arena, &c->findings, finding);
}

/* Returns 1 if the base has the very same entry. */
static int entry_is_old(const struct static_check *c, const struct entry *entry, struct error *err)
{
    struct document document;
    struct str text;
    int found = branch_base_file(c->arena, &c->branch, entry->config->path, &text, err);
    if (found <= 0)
        return found;
    return document_read(c->arena, entry->config->client->syntax, text, &document, err) == 0 &&
           value_same(entry->value, document_find(&document, &entry->path));
}

/* An `envFile` that is not committed is one person's own, and need not be there. */
static const char *overriding_variable(const struct static_check *c, const struct entry *entry)
{
    struct variables variables = { c->arena, entry, .home = c->in->places.home };
    struct error ignored;
    const char *file;
    if (variables_find_file(&variables, &file, &ignored) < 0 ||
        (file && file_exists(file) && static_is_shared(c, file) &&
         variables_read_file(&variables, file, &ignored) < 0))
        return "unknown variables, by its `envFile`,";
    if (variables_read_entry(&variables, &ignored) < 0)
        return NULL; /* then it is no table, and sets nothing */
    EACH(variable, variables.all)
        if (env_overrides_gate(c->arena, variable, entry->config->client->expansion, c->root))
            return variable->name;
    return NULL;
}

/* A project that brings its own pinlatch, state or policy could have accepted anything. */
static const char *bypass_of(const struct static_check *c, const struct entry *entry)
{
    const char *program = entry->command.at[0];
    if (strcmp(program, "pinlatch") != 0 && !path_is_outside_project(program, c->root))
        return str_format(c->arena, "it starts %s, which need not be the installed pinlatch",
                          program);
    EACH(word, entry->command)
        if (strcmp(*word, "--state") == 0 || str_starts(str_of(*word), "--state="))
            return "it chooses pinlatch's state, and so what counts as accepted";
    const char *name = overriding_variable(c, entry);
    if (str_is(str_of(name), "PATH"))
        return ENV_OVERRIDE_PATH;
    return name ? str_format(c->arena,
                             "it sets %s for pinlatch itself; give that to the server with --env",
                             name)
                : NULL;
}

/* Where the entry's pin would be, or NULL if that is not among those that we check. */
static const char *pin_path_of(const struct static_check *c, const struct entry *entry)
{
    const char *pins = c->in->places.only_pins ? c->in->places.only_pins : entry->pins;
    for (const char *folder = entry->folder; !pins; folder = path_parent(c->arena, folder))
        if (strcmp(folder, c->root) == 0 || file_exists(path_join(c->arena, folder, ".pinlatch")))
            pins = path_join(c->arena, folder, ".pinlatch");
    pins = path_tidy(c->arena, path_from(c->arena, entry->folder, pins));
    bool is_checked = c->in->places.only_pins ||
                      (path_below(pins, c->root) && strcmp(path_base(pins), ".pinlatch") == 0 &&
                       !strpbrk(path_below(pins, c->root), "${~") &&
                       !strstr(path_below(pins, c->root), "node_modules/"));
    return is_checked ? str_format(c->arena, "%s/%s.json", pins, entry->pin ? entry->pin : "")
                      : NULL;
}

static bool touches_env_file(const struct static_check *c, const struct entry *entry)
{
    struct variables variables = { c->arena, entry, .home = c->in->places.home };
    struct error ignored;
    const char *file;
    return variables_find_file(&variables, &file, &ignored) == 0 && file &&
           branch_touches(&c->branch, file);
}

static int check_entry(struct static_check *c, const struct entry *entry, struct error *err)
{
    bool is_wrapped = entry->kind == ENTRY_WRAPPED;
    const char *pin = is_wrapped ? pin_path_of(c, entry) : NULL;
    const char *why = is_wrapped ? bypass_of(c, entry) : NULL;
    enum static_rule rule = RULE_UNWRAPPED_SERVER;
    if (is_wrapped)
        static_check_dotenvs(c, entry->config);
    if (!is_wrapped) {
        why = str_format(c->arena, "%s would use it without the gate; run `pinlatch init`",
                         entry->config->client->title);
    } else if (!why && !pin) {
        why = "its --pins is not the project's .pinlatch; leave that out";
    } else if (!why && entry->pin &&
               (pin_check_name(entry->pin, err) < 0 || !file_exists(pin) ||
                !static_is_shared(c, pin))) {
        rule = RULE_MISSING_PIN;
        why = str_format(c->arena,
                         "it serves the pin %s, which the project does not have; commit that, or "
                         "remove the entry",
                         entry->pin);
    }
    int is_old = why ? entry_is_old(c, entry, err) : 0;
    if (is_old < 0)
        return -1;
    if (rule == RULE_MISSING_PIN ? branch_touches(&c->branch, pin)
                                 : is_wrapped && why && touches_env_file(c, entry))
        is_old = false;
    if (why)
        static_add(c, is_old || entry->disabled,
                   (struct static_finding){
                       rule, .name = entry->name, .path = entry->config->path, .line = entry->line,
                       .message = str_format(c->arena, "%s: %s", entry->name, why) });
    return 0;
}

static void check_skill(struct static_check *c, const struct found_skill *skill)
{
    if (strv_has(&c->skills, skill->real) || !static_is_shared(c, skill->path))
        return;
    const char *name = path_base(skill->path);
    const char *manifest = path_join(c->arena, skill->real, "SKILL.md");
    static_add(c,
               !branch_touches(&c->branch, skill->path) && !strv_has(&c->base_skills, skill->real),
               (struct static_finding){
                   RULE_UNPINNED_SKILL, .name = name,
                   .path = file_exists(manifest) ? manifest
                                                 : path_join(c->arena, skill->real, "skill.toml"),
                   .message = str_format(c->arena, "%s: this skill has no pin; run `pinlatch init`",
                                         name) });
}

int static_check_clients(struct static_check *c, const char *folder, struct error *err)
{
    struct discovery found = discover_project(c->arena, folder);
    if (found.errors.len)
        return error_set(err, "%s", found.errors.at[0]);
    EACH(each, found.configs) {
        const struct config *config = *each;
        if (config->error && static_is_shared(c, config->path))
            static_add(c, !branch_touches(&c->branch, config->path),
                       (struct static_finding){ RULE_UNREADABLE_CONFIG,
                                                .name = config->client->name, .path = config->path,
                                                .message = config->error });
    }
    EACH(entry, found.entries)
        if (static_is_shared(c, entry->config->path) && check_entry(c, entry, err) < 0)
            return -1;
    EACH(skill, found.skills)
        check_skill(c, skill);
    return static_check_settings(c, folder, err);
}
