#include "app/hook/skills.h"

#include "app/app.h"
#include "app/clients/discover.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "core/finding/skill_file.h"
#include "core/pin/tree.h"
#include "trusted/state/store.h"

#define NAMED_MAX 4

static void refuse(struct skill_guard *g, const struct known_pin *known, const char *why,
                   const char *advice, const char *detail)
{
    deny(g->denial,
         (struct hook_denial){ why, advice, detail, .subject = known ? &known->subject : NULL });
}

const char *skill_guard_operand(struct skill_guard *g, const struct known_pin *known)
{
    const struct subject *subject = &known->subject;
    struct buf out = { .arena = g->arena };
    struct places plain;
    struct subject found;
    struct error ignored;
    bool has_plain = places_find(g->arena, NULL, NULL, &plain, &ignored) == 0;
    plain.cwd = g->index.places->cwd;
    buf_puts(&out, subject->name);
    if (!has_plain || subject_find(g->arena, &plain, subject->name, &found, &ignored) < 0 ||
        strcmp(found.pin_path, subject->pin_path) != 0)
        buf_printf(&out, " --pins %s", shell_quoted(g->arena, subject->pins));
    if (!has_plain || strcmp(plain.state, g->index.places->state) != 0)
        buf_printf(&out, " --state %s", shell_quoted(g->arena, g->index.places->state));
    return buf_str(&out).ptr;
}

const char *skill_guard_init_line(struct skill_guard *g, const struct strv *names)
{
    const struct places *places = g->index.places;
    struct buf line = { .arena = g->arena };
    struct subject any;
    struct places plain;
    struct error ignored;
    const char *separator = "";
    buf_puts(&line, "pinlatch init");
    if (places->only_pins)
        buf_printf(&line, " --pins %s", shell_quoted(g->arena, places->only_pins));
    else if (subject_place(g->arena, places, "any", &any, &ignored) == 0 &&
             (any.is_private || places_pin_folders(g->arena, places).len > 2))
        buf_puts(&line, " --local");
    if (places_find(g->arena, NULL, NULL, &plain, &ignored) < 0 ||
        strcmp(plain.state, places->state) != 0)
        buf_printf(&line, " --state %s", shell_quoted(g->arena, places->state));
    if (names->len > NAMED_MAX)
        return buf_str(&line).ptr;
    EACH(name, *names)
        separator = **name == '-' ? " --" : separator;
    buf_puts(&line, separator);
    EACH(name, *names)
        buf_printf(&line, " %s", shell_quoted(g->arena, *name));
    return buf_str(&line).ptr;
}

static const char *who_can(const struct skill_guard *g)
{
    return g->is_typed ? "You can" : "Do not work around this. Please tell the user, who can";
}

int skill_guard_read_pins(struct skill_guard *g, const char *also, struct error *err)
{
    for (const char *const *from = WORDS(g->index.places->cwd, g->claude->project, also); *from;
         from++)
        if (pin_index_add(&g->index, *from, err) < 0)
            return -1;
    return 0;
}

int skill_guard_list(struct skill_guard *g, struct error *err)
{
    if (g->skills.len)
        return 0;
    if (g->client == CLAUDE_CODE)
        return claude_skills_list(g->arena, g->claude, &g->skills, err);
    struct discovery found = discover_client(g->arena, g->index.places, g->client);
    if (found.errors.len)
        return error_set(err, "%s", found.errors.at[0]);
    EACH(skill, found.skills)
        VEC_ADD(g->arena, &g->skills, { path_base(skill->path), .folder = skill->path });
    return 0;
}

static void deny_pinned(struct skill_guard *g, const struct known_pin *known, const char *cause,
                        const char *command, const char *detail)
{
    const char *operand = skill_guard_operand(g, known);
    const char *for_author =
        known->is_honoured && known->pin->kind == SUBJECT_SKILL
            ? str_format(g->arena,
                         " Its own author can run `pinlatch approve %s --dev`, and "
                         "then edit it freely for some hours.",
                         operand)
            : "";
    refuse(g, known, str_format(g->arena, "the skill \"%s\": %s", known->subject.name, cause),
           str_format(g->arena, "%s run `pinlatch %s %s`.%s", who_can(g), command, operand,
                      for_author),
           detail);
}

/* Denies a skill that is not as it was approved. Otherwise notes its use, which also saves a signed
 * pin among this user's approvals. */
static void check_pinned(struct skill_guard *g, const struct known_pin *known)
{
    const struct honoured *honoured;
    struct error err = { 0 };
    if (!known->is_honoured && known->error.reason == ERR_REVOKED)
        deny_pinned(g, known, text_escaped(g->arena, str_of(known->error.text)), "check",
                    known->error.text);
    else if (!known->is_honoured)
        deny_pinned(g, known, "its pin is not accepted on this machine, or the policy forbids it",
                    "approve", known->error.text);
    else if (known_pin_check(known, g->index.limits, &err) < 0)
        deny_pinned(g, known, "it has changed since it was approved", "diff",
                    str_format(g->arena, "%s: %s", known->subject.name, err.text));
    else if (pin_honour(g->arena, &known->subject, &honoured, &err) == 0)
        honoured_note_use(honoured, &known->subject);
}

static bool deny_if_damaged(struct skill_guard *g)
{
    const struct known_pin *damaged = pin_index_damaged(&g->index);
    if (damaged)
        refuse(g, damaged,
               str_format(g->arena, "this skill: the pin \"%s\" may be its own, and cannot be read",
                          damaged->subject.name),
               str_format(g->arena, "%s run `pinlatch list`.", who_can(g)), damaged->error.text);
    return damaged != NULL;
}

/* Whether `init`, in the session's folder, knows this skill by its folder's name. */
static bool init_finds(struct skill_guard *g, const char *folder)
{
    struct discovery found = discover(g->arena, g->index.places, SCOPE_PROJECT | SCOPE_USER);
    EACH(skill, found.skills)
        if (strcmp(skill->path, folder) == 0)
            return true;
    return false;
}

/* The denial may name the folder, since the client has shown the model that name already. */
static void deny_unpinned(struct skill_guard *g, const char *folder)
{
    const char *below = path_below(folder, g->index.places->cwd);
    struct error ignored;
    const char *name =
        pin_check_name(path_base(folder), &ignored) == 0 ? path_base(folder) : "NAME";
    if (deny_if_damaged(g))
        return;
    const char *how = str_format(g->arena, "`pinlatch add %s --skill %s`", name,
                                 shell_quoted(g->arena, below && *below ? below : folder));
    struct strv names = { 0 };
    strv_add(g->arena, &names, path_base(folder));
    if (init_finds(g, folder))
        how = str_format(g->arena, "`%s`, which is short for %s", skill_guard_init_line(g, &names),
                         how);
    refuse(g, NULL, str_format(g->arena, "the skill \"%s\": it is not pinned", name),
           str_format(g->arena, "%s review it with %s.", who_can(g), how), NULL);
}

int skill_guard_find_pin(struct skill_guard *g, const char *folder, const struct known_pin **out,
                         struct error *err)
{
    const char *real;
    const char *entry;
    if (path_resolve(g->arena, folder, &real, err) < 0)
        return -1;
    if (skill_guard_read_pins(g, folder, err) < 0)
        return -1;
    *out = pin_index_find(&g->index, real, &entry);
    if (*out && tree_ignores_path(entry))
        *out = NULL;
    return 0;
}

static bool is_clients_own(struct skill_guard *g, const char *name)
{
    return g->client == CLAUDE_CODE ? claude_has_command(g->arena, g->claude, name)
                                    : word_in(str_of(name), g->client->hook->bundled);
}

/* A client also loads skills from below the project and from folders that it is given, and does not
 * tell the hook which. Only a pin can tell us of such a skill. */
static void check_skill_elsewhere(struct skill_guard *g, const char *name)
{
    bool found = false;
    bool can_type = g->client == CLAUDE_CODE && !g->is_typed;
    EACH(known, g->index.pins) {
        bool answers = (*known)->folders.len && strcmp((*known)->subject.name, name) == 0;
        EACH(folder, (*known)->folders)
            answers = answers || claude_skill_answers_to(g->arena, *folder, name);
        if (answers)
            check_pinned(g, *known);
        found = found || answers;
    }
    if (found || is_clients_own(g, name) || deny_if_damaged(g))
        return;
    refuse(
        g, NULL,
        str_format(g->arena, "the skill \"%.*s\": it is not pinned, and its folder was not found",
                   STR_ARG(str_of(name))),
        str_format(g->arena, "%s review it with `pinlatch add NAME --skill FOLDER`%s.", who_can(g),
                   can_type ? ", or type it as a slash command if it is part of Claude Code" : ""),
        NULL);
}

/* The folders that `name` could load. A plugin's name before it is passed over, so that a skill of
 * that name in any plugin counts. */
static int folders_named(struct skill_guard *g, const char *name, struct strv *out,
                         struct error *err)
{
    const char *base = after_last(str_of(name), ':').ptr;
    if (g->client == CLAUDE_CODE)
        return claude_skills_named(g->arena, g->claude, name, out, err);
    if (skill_guard_list(g, err) < 0)
        return -1;
    EACH(skill, g->skills) {
        const char *own = skill_own_name(g->arena, skill->folder);
        if (strcmp(skill->name, base) == 0 || strcmp(own, name) == 0 || strcmp(own, base) == 0)
            strv_add_once(g->arena, out, skill->folder);
    }
    return 0;
}

/* A skill's packages are nowhere but in its sandbox, so the agent has to be told of `exec`.
 * This gives that sentence, or "" for a skill with no packages. */
static const char *exec_offer(struct skill_guard *g, const struct known_pin *known)
{
    const struct packages *packages = known->pin ? known->pin->skill.packages : NULL;
    if (!packages || !(packages_are_frozen(&packages[RUNTIME_PYTHON]) ||
                       packages_are_frozen(&packages[RUNTIME_NODE])))
        return "";
    return str_format(g->arena,
                      "This skill's packages are installed in its sandbox. Run code that you write "
                      "for it with `pinlatch exec %s -- COMMAND…`. ",
                      skill_guard_operand(g, known));
}

static int check_folder(struct skill_guard *g, const char *folder, struct error *err)
{
    const struct known_pin *known;
    if (skill_guard_find_pin(g, folder, &known, err) < 0)
        return -1;
    if (known)
        check_pinned(g, known);
    else
        deny_unpinned(g, folder);
    if (known && *exec_offer(g, known))
        g->denial->hint = exec_offer(g, known);
    return 0;
}

int skill_guard_load(struct skill_guard *g, const char *name, bool may_be_built_in,
                     struct error *err)
{
    struct strv folders = { 0 };
    name += name[0] == '/';
    if (folders_named(g, name, &folders, err) < 0 || skill_guard_read_pins(g, NULL, err) < 0)
        return -1;
    if (!folders.len && !may_be_built_in)
        check_skill_elsewhere(g, name);
    EACH(folder, folders)
        if (check_folder(g, *folder, err) < 0)
            return -1;
    return 0;
}

/* Most such words are no skill's name, as $PATH is not, and those pass. */
int skill_guard_prompt(struct skill_guard *g, const char *prompt, struct error *err)
{
    char sign = g->client->hook->mention;
    struct hashmap named = { .arena = g->arena };
    for (const char *at = prompt; sign && (at = strchr(at, sign)); at++) {
        struct str name = { at + 1, strspn(at + 1, ALPHANUMERIC "_-") };
        bool is_in_path = sign == '/' && at > prompt && !strchr(" \t\n", at[-1]);
        if (name.len && !is_in_path)
            *hashmap_at(&named, name) = 1;
    }
    if (!named.len)
        return 0;
    if (skill_guard_list(g, err) < 0)
        return -1;
    EACH(skill, g->skills) {
        const char *own = skill_own_name(g->arena, skill->folder);
        if ((hashmap_get(&named, str_of(skill->name)) ||
             hashmap_get(&named, str_until(str_of(own), ": ."))) &&
            check_folder(g, skill->folder, err) < 0)
            return -1;
    }
    return 0;
}

/* Denies a file that no pin covers, if it is in one of the client's skills. */
static int check_unpinned(struct skill_guard *g, const char *path, struct error *err)
{
    if (deny_if_damaged(g))
        return 0;
    if (skill_guard_list(g, err) < 0)
        return -1;
    EACH(skill, g->skills) {
        const char *real;
        struct error ignored;
        if (path_resolve(g->arena, skill->folder, &real, &ignored) == 0 && path_below(path, real))
            deny_unpinned(g, skill->folder);
    }
    return 0;
}

/* The nearest folder that is a skill, from `path` upward. Most files have none, and then no pin
 * needs to be read. */
static const char *skill_around(struct arena *arena, const char *path)
{
    for (; strcmp(path, "/") != 0; path = path_parent(arena, path))
        if (claude_skill_file(arena, path) || file_exists(path_join(arena, path, "skill.toml")))
            return path;
    return NULL;
}

int skill_guard_read(struct skill_guard *g, const char *path, struct error *err)
{
    const char *entry;
    struct error ignored;
    if (!str_ends(str_of(path), ".md"))
        return 0;
    if (path_resolve(g->arena, path, &path, &ignored) < 0 || !skill_around(g->arena, path))
        return 0;
    if (skill_guard_read_pins(g, path, err) < 0)
        return -1;
    const struct known_pin *known = pin_index_find(&g->index, path, &entry);
    if (known)
        check_pinned(g, known);
    else if (g->client->hook->loads_by_reading && skill_is_manifest(path_base(path)))
        return check_unpinned(g, path, err);
    return 0;
}

/* An argument that was for a command in `cwd`, as it must be written for one in `from`. Only
 * the leading dots are rewritten, since the rest may be a pattern. */
static const char *moved_argument(struct arena *arena, const struct shell_word *word,
                                  const char *cwd, const char *from)
{
    const char *text = word->text.ptr;
    int flag = text[0] == '-' && strchr(text, '=') ? (int)strcspn(text, "=") + 1 : 0; /* --to= */
    const char *rest = text + flag;
    if (rest[0] == '/' || !strpbrk(rest, "/.") || strstr(text, UNKNOWN_WORD) ||
        !(str_starts(str_of(rest), "../") || file_exists(path_join(arena, cwd, rest))))
        return word->written.ptr;
    for (struct str left = str_of(rest), name;
         str_next(&left, '/', &name) && word_in(name, ". ..");) {
        cwd = name.len == 2 ? path_parent(arena, cwd) : cwd;
        rest = left.len ? left.ptr : "";
    }
    const char *folder = path_below(cwd, from) ? path_below(cwd, from) : cwd;
    folder = *folder || (*rest && *rest != '-') ? folder : ".";
    if (str_equal(word->text, word->written))
        return str_format(arena, "%.*s%s", flag, text,
                          path_join(arena, *folder ? shell_quoted(arena, folder) : "", rest));
    return shell_quoted(arena,
                        str_format(arena, "%.*s%s", flag, text, path_join(arena, folder, rest)));
}

static bool is_in_skill(const struct known_pin *known, const char *folder)
{
    EACH(own, known->folders)
        if (path_below(folder, *own))
            return true;
    return false;
}

/* A skill's own folder is never granted as the caller's, so a run from there is moved out of it. */
static const char *replacement(struct skill_guard *g, const struct known_pin *known,
                               const char *entry, const struct shell_effect *run)
{
    struct buf out = { .arena = g->arena };
    const char *from =
        is_in_skill(known, g->index.places->cwd) ? g->claude->project : g->index.places->cwd;
    const char *cwd;
    struct error ignored;
    bool moves = path_resolve(g->arena, run->cwd, &cwd, &ignored) == 0 && is_in_skill(known, cwd) &&
                 !is_in_skill(known, from);
    buf_puts(&out, exec_offer(g, known));
    if (moves)
        buf_printf(&out,
                   "Run it from %s, not from the skill's folder, and keep any pipes and "
                   "redirections, with their paths from there. ",
                   shell_quoted(g->arena, from));
    else
        buf_puts(&out, "Keep the rest of the line, such as any cd, pipes and redirections. ");
    buf_printf(&out, "For that one command, write this instead: pinlatch run %s",
               skill_guard_operand(g, known));
    if (*entry)
        buf_printf(&out, " %s", shell_quoted(g->arena, entry));
    const char *separator = " -- ";
    EACH(word, run->arguments) {
        if (!word->written.len)
            continue;
        buf_printf(&out, "%s%s", separator,
                   moves ? moved_argument(g->arena, word, cwd, from) : word->written.ptr);
        separator = " ";
    }
    return buf_str(&out).ptr;
}

int skill_guard_run(struct skill_guard *g, const char *path, const struct shell_effect *run,
                    struct error *err)
{
    const char *entry;
    struct error ignored;
    /* The path may go by way of a folder that the command has yet to make. */
    if (path_resolve(g->arena, path, &path, &ignored) < 0 &&
        path_resolve(g->arena, path_tidy(g->arena, path), &path, &ignored) < 0)
        return 0;
    if (path_below(path, store_folder(g->arena, g->index.places)) ||
        path_below(path, share_folder(g->arena, g->index.places)))
        refuse(g, NULL, "this command: it would run stored code outside the sandbox",
               "Use `pinlatch run NAME ENTRY -- ARGUMENT…`.", NULL);
    if (!skill_around(g->arena, path))
        return 0;
    if (skill_guard_read_pins(g, path, err) < 0)
        return -1;
    const struct known_pin *known = pin_index_find(&g->index, path, &entry);
    if (!known)
        return check_unpinned(g, path, err);
    if (tree_ignores_path(entry))
        return 0; /* such as pip in its .venv, which `run` does not have */
    if (file_exists(path_join(g->arena, path, "__main__.py")))
        entry = path_join(g->arena, entry, "__main__.py");
    else if (file_is_dir(path))
        entry = "";
    refuse(g, known,
           str_format(g->arena,
                      "this command: it would run a script of the pinned skill \"%s\" "
                      "outside its sandbox",
                      known->subject.name),
           replacement(g, known, entry, run), NULL);
    return 0;
}
