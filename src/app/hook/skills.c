#include "app/hook/skills.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "core/pin/compare.h"
#include "core/pin/tree.h"
#include "trusted/state/store.h"
#include "trusted/state/subject_data.h"

#define NOTICE_LINES 12

static void refuse(struct skill_guard *g, const struct known_pin *known, const char *why,
                   const char *advice, const char *detail)
{
    deny(g->denial, (struct hook_denial){ why, advice, detail, known ? &known->subject : NULL });
}

static const char *quoted(struct arena *arena, const char *word)
{
    struct buf out = { .arena = arena };
    text_shell_quote(&out, word);
    return buf_str(&out).ptr;
}

/* The words that lead to this pin from the session's folder, in a shell without our flags. */
static const char *pin_operand(struct skill_guard *g, const struct known_pin *known)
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
        buf_printf(&out, " --pins %s", quoted(g->arena, subject->pins));
    if (!has_plain || strcmp(plain.state, g->index.places->state) != 0)
        buf_printf(&out, " --state %s", quoted(g->arena, g->index.places->state));
    return buf_str(&out).ptr;
}

static const char *who_can(const struct skill_guard *g)
{
    return g->is_typed ? "You can" : "Do not work around this. Please tell the user, who can";
}

static int load_pins(struct skill_guard *g, const char *also, struct error *err)
{
    for (const char *const *from = WORDS(g->index.places->cwd, g->claude->project, also); *from;
         from++)
        if (pin_index_add(&g->index, *from, err) < 0)
            return -1;
    return 0;
}

static void deny_pinned(struct skill_guard *g, const struct known_pin *known, const char *cause,
                        const char *command, const char *detail)
{
    refuse(g, known, str_format(g->arena, "the skill \"%s\": %s", known->subject.name, cause),
           str_format(g->arena, "%s run `pinlatch %s %s`.", who_can(g), command,
                      pin_operand(g, known)),
           detail);
}

/* Denies a skill that is not as it was approved. */
static void check_pinned(struct skill_guard *g, const struct known_pin *known)
{
    struct error err = { 0 };
    if (!known->is_honoured)
        deny_pinned(g, known, "its pin is not accepted on this machine, or the policy forbids it",
                    "approve", known->error.text);
    else if (pin_check_source(&known->subject, known->pin, g->index.limits, &err) < 0)
        deny_pinned(g, known, "it has changed since it was approved", "diff",
                    str_format(g->arena, "%s: %s", known->subject.name, err.text));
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

/* The denial may name the folder, since Claude Code has shown the model that name already. */
static void deny_unpinned(struct skill_guard *g, const char *folder)
{
    const char *below = path_below(folder, g->index.places->cwd);
    struct error ignored;
    const char *name =
        pin_check_name(path_base(folder), &ignored) == 0 ? path_base(folder) : "NAME";
    if (!deny_if_damaged(g))
        refuse(g, NULL, str_format(g->arena, "the skill \"%s\": it is not pinned", name),
               str_format(g->arena,
                          "%s review it with `pinlatch add %s --skill %s`, or all "
                          "that are new with `pinlatch init`.",
                          who_can(g), name, quoted(g->arena, below && *below ? below : folder)),
               NULL);
}

/* A pin's digest leaves out some names, such as .venv, and all that is below those names. */
static bool is_hashed(struct arena *arena, const char *entry)
{
    for (struct str rest = str_of(entry), name; str_next(&rest, '/', &name);)
        if (tree_ignores(str_dup(arena, name)))
            return false;
    return true;
}

static int find_covering_pin(struct skill_guard *g, const char *folder,
                             const struct known_pin **out, struct error *err)
{
    const char *real;
    const char *entry;
    if (path_resolve(g->arena, folder, &real, err) < 0)
        return -1;
    if (load_pins(g, folder, err) < 0)
        return -1;
    *out = pin_index_find(&g->index, real, &entry);
    if (*out && !is_hashed(g->arena, entry))
        *out = NULL;
    return 0;
}

/* Claude Code also loads skills from below the project and from folders that it is given, and does
 * not tell the hook which. Only a pin can tell us of such a skill. */
static void check_skill_elsewhere(struct skill_guard *g, const char *name, bool is_claudes_own)
{
    bool found = false;
    if (is_claudes_own)
        return;
    EACH(known, g->index.pins) {
        bool answers = (*known)->folders.len && strcmp((*known)->subject.name, name) == 0;
        EACH(folder, (*known)->folders)
            answers = answers || claude_skill_answers_to(g->arena, *folder, name);
        if (answers)
            check_pinned(g, *known);
        found = found || answers;
    }
    if (found || claude_has_command(g->arena, g->claude, name) || deny_if_damaged(g))
        return;
    refuse(g, NULL,
           str_format(g->arena,
                      "the skill \"%.*s\": it is not pinned, and its folder was not found",
                      STR_ARG(str_of(name))),
           str_format(g->arena,
                      "%s review it with `pinlatch add NAME --skill FOLDER`, or type it as a "
                      "slash command if it is part of Claude Code.",
                      who_can(g)),
           NULL);
}

int skill_guard_load(struct skill_guard *g, const char *name, bool is_claudes_own,
                     struct error *err)
{
    struct strv folders;
    name += name[0] == '/';
    if (claude_skills_named(g->arena, g->claude, name, &folders, err) < 0)
        return -1;
    if (load_pins(g, NULL, err) < 0)
        return -1;
    if (!folders.len)
        check_skill_elsewhere(g, name, is_claudes_own);
    EACH(folder, folders) {
        const struct known_pin *known;
        if (find_covering_pin(g, *folder, &known, err) < 0)
            return -1;
        if (known)
            check_pinned(g, known);
        else
            deny_unpinned(g, *folder);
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
    if (load_pins(g, path, err) < 0)
        return -1;
    const struct known_pin *known = pin_index_find(&g->index, path, &entry);
    if (known)
        check_pinned(g, known);
    return 0;
}

static int check_unpinned_run(struct skill_guard *g, const char *path, struct error *err)
{
    claude_skill_list skills;
    if (deny_if_damaged(g))
        return 0;
    if (claude_skills_list(g->arena, g->claude, &skills, err) < 0)
        return -1;
    EACH(skill, skills) {
        const char *real;
        struct error ignored;
        if (path_resolve(g->arena, skill->folder, &real, &ignored) == 0 && path_below(path, real))
            deny_unpinned(g, skill->folder);
    }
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
                          path_join(arena, *folder ? quoted(arena, folder) : "", rest));
    return quoted(arena, str_format(arena, "%.*s%s", flag, text, path_join(arena, folder, rest)));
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
    if (moves)
        buf_printf(&out,
                   "Run it from %s, not from the skill's folder, and keep any pipes and "
                   "redirections, with their paths from there. ",
                   quoted(g->arena, from));
    else
        buf_puts(&out, "Keep the rest of the line, such as any cd, pipes and redirections. ");
    buf_printf(&out, "For that one command, write this instead: pinlatch run %s",
               pin_operand(g, known));
    if (*entry)
        buf_printf(&out, " %s", quoted(g->arena, entry));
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
    if (load_pins(g, path, err) < 0)
        return -1;
    const struct known_pin *known = pin_index_find(&g->index, path, &entry);
    if (!known)
        return check_unpinned_run(g, path, err);
    if (!is_hashed(g->arena, entry))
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

int skill_guard_pending(struct skill_guard *g, const char **notice, struct error *err)
{
    struct strv lines = { 0 };
    struct strv unpinned = { 0 };
    struct buf text = { .arena = g->arena };
    claude_skill_list skills;
    if (load_pins(g, NULL, err) < 0)
        return -1;
    if (claude_skills_list(g->arena, g->claude, &skills, err) < 0)
        return -1;
    EACH(skill, skills) {
        const struct known_pin *known;
        if (find_covering_pin(g, skill->folder, &known, err) < 0)
            return -1;
        if (!known)
            strv_add_once(g->arena, &unpinned, skill->name);
    }
    if (unpinned.len)
        strv_add(g->arena, &lines,
                 str_format(g->arena,
                            "skills that are not pinned, and so refused until `pinlatch init`: %s",
                            strv_join(g->arena, &unpinned, ", ")));
    EACH(it, g->index.pins) { /* no server is started for this */
        const struct known_pin *known = *it;
        const struct subject *subject = &known->subject;
        struct error why = { 0 };
        struct catalog seen = { 0 };
        size_t count = 0;
        if (!known->is_honoured)
            strv_add(g->arena, &lines, known->error.text);
        else if (pin_check_source(subject, known->pin, g->index.limits, &why) < 0 ||
                 seen_read(g->arena, subject, &seen, &why) < 0)
            strv_add(g->arena, &lines, str_format(g->arena, "%s: %s", subject->name, why.text));
        else
            EACH(item, seen)
                count += item_status(known->pin, item) < ITEM_IS_WITHHELD;
        if (count)
            strv_add(
                g->arena, &lines,
                str_format(
                    g->arena, "%s: %zu definition%s changed or new; review with `pinlatch diff %s`",
                    subject->name, count, count == 1 ? " is" : "s are", pin_operand(g, known)));
    }
    if (!lines.len)
        return 0;
    buf_puts(&text, "pinlatch: these await your review, in a terminal of your own:");
    for (size_t i = 0; i < LESSER(lines.len, (size_t)NOTICE_LINES); i++)
        buf_printf(&text, "\n  %s", text_escaped(g->arena, text_clip(str_of(lines.at[i]), 500)));
    if (lines.len > NOTICE_LINES)
        buf_printf(&text, "\n  and %zu more; see `pinlatch list`", lines.len - NOTICE_LINES);
    *notice = buf_str(&text).ptr;
    return 0;
}
