/* What `check --static` asks of the files that set up a client's whole session. */
#include "app/check/static.h"
#include "app/clients/claude_settings.h"
#include "app/clients/env_override.h"
#include "base/file.h"
#include "base/path.h"

/* A file as the base has it and as it is now; empty where there is none. */
struct versions {
    const char *path;
    struct str before, after;
};

static int read_versions(const struct static_check *c, const char *path, struct versions *out,
                         struct error *err)
{
    struct error ignored;
    *out = (struct versions){ path, STR(""), STR("") };
    if (file_read(c->arena, path, CONFIG_MAX, &out->after, &ignored) < 0)
        out->after = STR("");
    return branch_base_file(c->arena, &c->branch, path, &out->before, err) < 0 ? -1 : 0;
}

static void check_hook(struct static_check *c, const struct versions *file)
{
    if (c->branch.base && branch_touches(&c->branch, file->path) &&
        settings_weaken_hook(c->arena, file->before, file->after))
        static_add(c, false,
                   (struct static_finding){
                       RULE_WEAKENED_HOOK, .name = CLAUDE_CODE->name, .path = file->path,
                       .message = "pinlatch's hook is taken out, altered or turned off, so Claude "
                                  "Code could load a changed skill; restore it" });
}

static void add_env_override(struct static_check *c, bool is_old, const struct client *client,
                             struct static_finding finding)
{
    finding.rule = RULE_STEERED_GATE;
    finding.message = str_format(c->arena,
                                 "%s would set %s for pinlatch itself, which can change what runs "
                                 "and what counts as accepted; move it to a file that git ignores",
                                 client->title, finding.name);
    static_add(c, is_old, finding);
}

/* Claude Code reads some of what we refuse, such as a repeated key. */
static void check_session(struct static_check *c, const struct versions *file)
{
    struct document old;
    struct document new;
    struct error why;
    if (document_read(c->arena, SYNTAX_JSONC, file->after, &new, &why) < 0) {
        static_add(c, !branch_touches(&c->branch, file->path),
                   (struct static_finding){ RULE_UNREADABLE_CONFIG, .name = CLAUDE_CODE->name,
                                            .path = file->path,
                                            .message = str_dup(c->arena, str_of(why.text)) });
        return;
    }
    const struct value *has = value_get(new.root, "env");
    const struct value *had = document_read(c->arena, SYNTAX_JSONC, file->before, &old, &why) < 0
                                  ? NULL
                                  : value_get(old.root, "env");
    for (size_t i = 0; has && has->type == VALUE_TABLE && i < has->items.len; i++) {
        const struct value *member = has->items.at[i];
        const struct value *earlier = value_get(had, str_dup(c->arena, member->key));
        struct variable variable = { str_dup(c->arena, member->key),
                                     .written = str_dup(c->arena, value_text(member)) };
        if (env_overrides_hook(c->arena, &variable, c->root))
            add_env_override(c, earlier && value_same(earlier, member), CLAUDE_CODE,
                             (struct static_finding){
                                 .name = variable.name, .path = file->path, .line = member->line });
    }
}

int static_check_settings(struct static_check *c, const char *folder, struct error *err)
{
    for (const char *const *name = WORDS(".claude/settings.json", ".claude/settings.local.json");
         *name; name++) {
        struct versions file;
        if (read_versions(c, path_join(c->arena, folder, *name), &file, err) < 0)
            return -1;
        check_hook(c, &file);
        if (static_is_shared(c, file.path))
            check_session(c, &file);
    }
    return 0;
}

static void check_dotenv(struct static_check *c, const struct client *client, const char *path)
{
    struct variables variables = { .arena = c->arena };
    struct error ignored;
    if (!static_is_shared(c, path) || variables_read_file(&variables, path, &ignored) < 0)
        return;
    /* Such a file does not replace a variable that is set, as HOME and PATH are. */
    EACH(variable, variables.all)
        if (variable_name_overrides_gate(variable->name) && strcmp(variable->name, "HOME") != 0)
            add_env_override(c, !branch_touches(&c->branch, path), client,
                             (struct static_finding){ .name = variable->name, .path = path });
}

void static_check_dotenvs(struct static_check *c, const struct config *config)
{
    for (const char *const *name = config->client->dotenvs; name && *name; name++)
        for (const char *folder = config->folder; path_below(folder, c->root);
             folder = path_parent(c->arena, folder)) {
            check_dotenv(c, config->client, path_join(c->arena, folder, *name));
            if (strcmp(folder, c->root) == 0)
                break;
        }
}
