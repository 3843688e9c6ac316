#include "trusted/monitor/skill.h"

#include "base/file.h"
#include "base/path.h"
#include "core/secret/excerpt.h"
#include "trusted/evidence/events.h"
#include "trusted/launch/program.h"

#define LINKS_MAX 8

static const struct {
    const char *suffix, *interpreter;
} languages[] = {
    { ".py", "python3" }, { ".js", "node" },  { ".mjs", "node" }, { ".cjs", "node" },
    { ".ts", "node" },    { ".mts", "node" }, { ".sh", "bash" },  { ".bash", "bash" },
    { ".rb", "ruby" },    { ".pl", "perl" },  { ".ps1", "pwsh" },
};

static int verify_skill(struct arena *arena, const struct launch *launch, struct open_skill *out,
                        struct error *err)
{
    const struct subject *subject = launch->subject;
    const struct honoured *honoured;
    if (pin_honour(arena, subject, &honoured, err) < 0)
        return -1;
    const struct pin *pin = honoured_pin(honoured);
    out->pin_digest = *honoured_digest(honoured);
    if (pin->kind != SUBJECT_SKILL)
        return error_set(err, "%s: this is a server; a client starts it with `pinlatch serve %s`",
                         pin->name, pin->name);
    if (verify_honoured(arena, launch, honoured, &out->code, err) < 0)
        return error_prefix(err, "%s", pin->name);
    out->pin = verified_code(out->code)->pin;
    out->root = verified_code(out->code)->roots.at[0];
    if (store_manifest(arena, subject->places, &pin_skill_root(out->pin)->tree, &out->files, err) <
        0)
        return error_prefix(err, "%s", pin->name);
    for (enum runtime kind = 0; kind < RUNTIMES; kind++) {
        const struct packages *packages = &pin->skill.packages[kind];
        if (!packages_are_frozen(packages))
            continue;
        if (store_verify(subject->places, &launch->limits, &packages->frozen.tree, err) < 0) {
            store_is_unsound(launch, err);
            return error_prefix(err, "%s", pin->name);
        }
        out->packages[kind] = store_tree(arena, subject->places, &packages->frozen.tree);
    }
    return 0;
}

int skill_open(struct arena *arena, const struct launch *launch, struct open_skill *out,
               struct error *err)
{
    *out = (struct open_skill){ 0 };
    if (verify_skill(arena, launch, out, err) == 0)
        return 0;
    record_launch_refusal(launch->log, err);
    return -1;
}

static const struct tree_entry *entry_at(struct arena *arena, const struct tree *files,
                                         const char *path)
{
    for (int links = 0; links < LINKS_MAX; links++) {
        const struct tree_entry *found = NULL;
        path = path_tidy(arena, path) + 1;
        EACH(entry, *files)
            found = strcmp(entry->path, path) == 0 ? entry : found;
        if (!found || !found->link)
            return found;
        path = path_join(arena, path_parent(arena, found->path), found->link);
    }
    return NULL;
}

const struct tree_entry *skill_find(struct arena *arena, const struct open_skill *skill,
                                    const struct places *places, const char *path)
{
    const char *root = skill->root.origin;
    const char *below =
        path[0] == '/' ? NULL : path_below(path_tidy(arena, path_join(arena, root, path)), root);
    const struct tree_entry *found = below ? entry_at(arena, &skill->files, below) : NULL;
    struct error ignored;
    if (found || path_resolve(arena, path_from(arena, places->cwd, path), &path, &ignored) < 0)
        return found;
    return path_below(path, root) ? entry_at(arena, &skill->files, path_below(path, root)) : NULL;
}

static const char *interpreter_for(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(languages); i++)
        if (str_ends(str_of(path), languages[i].suffix))
            return languages[i].interpreter;
    return NULL;
}

struct strv skill_scripts(struct arena *arena, const struct open_skill *skill)
{
    struct strv scripts = { 0 };
    EACH(entry, skill->files)
        if (!entry->link && !strstr(entry->path, "node_modules/") &&
            strcmp(path_base(entry->path), "__init__.py") != 0 &&
            (interpreter_for(entry->path) ||
             (entry->executable && !strchr(path_base(entry->path), '.'))))
            strv_add(arena, &scripts, entry->path);
    return scripts;
}

int skill_choose_script(struct arena *arena, const struct open_skill *skill,
                        const struct places *places, const char *entry, const char **out,
                        struct error *err)
{
    const struct pin *pin = skill->pin;
    struct strv scripts = skill_scripts(arena, skill);
    entry = entry ? entry : pin->skill.scan.entry;
    const struct tree_entry *found = skill_find(arena, skill, places, entry ? entry : "main.py");
    if (found || (!entry && scripts.len == 1)) {
        *out = found ? found->path : scripts.at[0];
        return 0;
    }
    if (entry)
        error_set(err, "%s: %.*s is not one of its pinned files", pin->name,
                  STR_ARG(str_of(entry)));
    else
        error_set(err, "%s: it has no default script", pin->name);
    return scripts.len ? error_suffix(err, "name one of %s", strv_join(arena, &scripts, ", "))
                       : error_suffix(err, "it has no scripts at all");
}

/* A #! line often names a launcher such as `uv run`, which would fetch code, so the file's ending
 * decides. A shell script's line decides for it, since shells differ. */
int skill_command(struct arena *arena, const struct subject *subject,
                  const struct open_skill *skill, const char *script, struct strv *out,
                  struct error *err)
{
    const struct tree_entry *entry = entry_at(arena, &skill->files, script);
    const struct pin *pin = skill->pin;
    const char *version = pin->skill.packages[RUNTIME_PYTHON].frozen.python;
    const char *interpreter = interpreter_for(script);
    struct str text;
    *out = (struct strv){ 0 };
    if (!interpreter || strcmp(interpreter, "bash") == 0) {
        if (store_read(arena, subject->places, &pin_skill_root(pin)->tree, entry, &text, err) < 0)
            return -1;
        if (str_starts(text, "#!") || (str_starts(text, "\177ELF") && entry->executable))
            interpreter = NULL;
        else if (!interpreter)
            return error_set(err, "%s is no script: it has neither a known ending nor a #! line",
                             script);
    }
    if (version && str_is(str_of(interpreter), "python3") &&
        program_find_python(arena, subject, NULL, version, &interpreter, err) < 0)
        return error_prefix(err, "its packages are for Python %s", version);
    if (interpreter)
        strv_add(arena, out, interpreter);
    strv_add(arena, out, path_join(arena, skill->root.stored, script));
    return 0;
}

const char *skill_module_folder(struct arena *arena, const struct open_skill *skill,
                                const char *script)
{
    const char *root = skill->root.stored;
    const char *own = path_parent(arena, path_join(arena, root, script));
    const char *folder = own;
    while (strcmp(folder, root) != 0 && file_exists(path_join(arena, folder, "__init__.py")))
        folder = path_parent(arena, folder);
    return folder != own && str_ends(str_of(script), ".py") ? folder : NULL;
}

static struct str logged_arguments(struct arena *arena, const struct subject *subject,
                                   const struct pin *pin, const struct strv *arguments)
{
    struct json_writer w = json_compact(arena);
    struct strv names = { 0 };
    secret_list secrets = { 0 };
    EACH(grant, pin->grants.of[GRANT_ENV]) {
        strv_add(arena, &names, grant->name);
        portable_variables(arena, grant->text, &names);
    }
    EACH(name, names)
        secrets_add(arena, &secrets, *name, machine_variable(&subject->machine, *name));
    json_open(&w, NULL, '[');
    EACH(word, *arguments) /* a flag names the word after it */
        json_put_str(&w, NULL,
                     excerpt_string(arena, &secrets, str_of(word > arguments->at ? word[-1] : ""),
                                    str_of(*word)));
    json_close(&w, ']');
    return excerpt_json(arena, &secrets, json_reread(&w));
}

int skill_record_use(const struct launch *launch, const struct open_skill *skill,
                     const char *action, const char *path, const struct strv *arguments,
                     struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct skill_use_record use = { skill->pin, skill->pin_digest, action, path, NULL };
    struct str logged;
    if (arguments) {
        logged = logged_arguments(&scratch, launch->subject, use.pin, arguments);
        use.arguments = &logged;
    }
    return record_skill_use(launch->log, &use, err);
}
