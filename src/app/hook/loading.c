#include "app/hook/session.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "confined/shell/programs.h"
#include "core/pin/compare.h"
#include "core/pin/tree.h"
#include "trusted/state/pending.h"

#define NOTICE_LINES 12

static const char *quoted(struct arena *arena, const char *word)
{
    struct buf out = { .arena = arena };
    text_shell_quote(&out, word);
    return buf_str(&out).ptr;
}

/* The words that lead to this pin from the session's folder, in a shell without our flags. */
static const char *pin_operand(struct session *s, const struct known_pin *known)
{
    const struct subject *subject = &known->subject;
    struct buf out = { .arena = s->arena };
    struct places plain;
    struct subject found;
    struct error ignored;
    bool has_plain = places_find(s->arena, NULL, NULL, &plain, &ignored) == 0;
    plain.cwd = s->places.cwd;
    buf_puts(&out, subject->name);
    if (!has_plain || subject_find(s->arena, &plain, subject->name, &found, &ignored) < 0 ||
        strcmp(found.pin_path, subject->pin_path) != 0)
        buf_printf(&out, " --pins %s", quoted(s->arena, subject->pins));
    if (!has_plain || strcmp(plain.state, s->places.state) != 0)
        buf_printf(&out, " --state %s", quoted(s->arena, s->places.state));
    return buf_str(&out).ptr;
}

static const char *who_can(const struct session *s)
{
    return s->is_typed ? "You can" : "Do not work around this. Please tell the user, who can";
}

static int load_pins(struct session *s, const char *also, struct error *err)
{
    for (const char *const *from = WORDS(s->places.cwd, s->claude.project, also); *from; from++)
        if (pin_index_add(&s->index, *from, err) < 0)
            return -1;
    return 0;
}

static void deny_pinned(struct session *s, const struct known_pin *known, const char *cause,
                        const char *command, const char *detail)
{
    hook_deny(s, known, str_format(s->arena, "the skill \"%s\": %s", known->subject.name, cause),
              str_format(s->arena, "%s run `pinlatch %s %s`.", who_can(s), command,
                         pin_operand(s, known)),
              detail);
}

/* Denies a skill that is not as it was approved. */
static void judge_pinned(struct session *s, const struct known_pin *known)
{
    struct error err = { 0 };
    if (known->error.text[0])
        deny_pinned(s, known, "its pin is not accepted on this machine, or the policy forbids it",
                    "approve", known->error.text);
    else if (pin_check_source(&known->subject, known->pin, s->index.limits, &err) < 0)
        deny_pinned(s, known, "it has changed since it was approved", "diff",
                    str_format(s->arena, "%s: %s", known->subject.name, err.text));
}

static bool deny_if_damaged(struct session *s)
{
    const struct known_pin *damaged = pin_index_damaged(&s->index);
    if (damaged)
        hook_deny(s, damaged,
                  str_format(s->arena,
                             "this skill: the pin \"%s\" may be its own, and cannot be read",
                             damaged->subject.name),
                  str_format(s->arena, "%s run `pinlatch list`.", who_can(s)), damaged->error.text);
    return damaged != NULL;
}

/* Claude Code has shown the model this folder's name already. */
static void deny_unpinned(struct session *s, const char *folder)
{
    const char *below = path_below(folder, s->places.cwd);
    struct error ignored;
    const char *name =
        pin_check_name(path_base(folder), &ignored) == 0 ? path_base(folder) : "NAME";
    if (!deny_if_damaged(s))
        hook_deny(s, NULL, str_format(s->arena, "the skill \"%s\": it is not pinned", name),
                  str_format(s->arena,
                             "%s review it with `pinlatch add %s --skill %s`, or all "
                             "that are new with `pinlatch init`.",
                             who_can(s), name, quoted(s->arena, below && *below ? below : folder)),
                  NULL);
}

/* A pin's digest leaves some names out, so it says nothing of what is below them. */
static bool is_hashed(struct arena *arena, const char *entry)
{
    for (struct str rest = str_of(entry), name; str_next(&rest, '/', &name);)
        if (tree_ignores(str_dup(arena, name)))
            return false;
    return true;
}

static int find_cover(struct session *s, const char *folder, const struct known_pin **out,
                      struct error *err)
{
    const char *real;
    const char *entry;
    if (path_resolve(s->arena, folder, &real, err) < 0 || load_pins(s, folder, err) < 0)
        return -1;
    *out = pin_index_find(&s->index, real, &entry);
    if (*out && !is_hashed(s->arena, entry))
        *out = NULL;
    return 0;
}

/* Claude Code also loads skills from below the project and from folders that it is given, and does
 * not say which. Only a pin can tell us of those. */
static void judge_elsewhere(struct session *s, const char *name, bool is_claudes_own)
{
    bool found = false;
    if (is_claudes_own)
        return;
    EACH(known, s->index.pins) {
        bool answers = (*known)->folders.len && strcmp((*known)->subject.name, name) == 0;
        EACH(folder, (*known)->folders)
            answers = answers || claude_skill_answers_to(s->arena, *folder, name);
        if (answers)
            judge_pinned(s, *known);
        found = found || answers;
    }
    if (found || claude_has_command(s->arena, &s->claude, name) || deny_if_damaged(s))
        return;
    hook_deny(s, NULL,
              str_format(s->arena,
                         "the skill \"%.*s\": it is not pinned, and its folder was not found",
                         STR_ARG(str_of(name))),
              str_format(s->arena,
                         "%s review it with `pinlatch add NAME --skill FOLDER`, or type it as a "
                         "slash command if it is part of Claude Code.",
                         who_can(s)),
              NULL);
}

int hook_judge_skill(struct session *s, const char *name, bool is_claudes_own, struct error *err)
{
    struct strv folders;
    name += name[0] == '/';
    if (claude_skills_named(s->arena, &s->claude, name, &folders, err) < 0 ||
        load_pins(s, NULL, err) < 0)
        return -1;
    if (!folders.len)
        judge_elsewhere(s, name, is_claudes_own);
    EACH(folder, folders) {
        const struct known_pin *known;
        if (find_cover(s, *folder, &known, err) < 0)
            return -1;
        if (known)
            judge_pinned(s, known);
        else
            deny_unpinned(s, *folder);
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

int hook_judge_read(struct session *s, const char *path, struct error *err)
{
    const char *entry;
    struct error ignored;
    if (!str_ends(str_of(path), ".md") || path_resolve(s->arena, path, &path, &ignored) < 0 ||
        !skill_around(s->arena, path))
        return 0;
    if (load_pins(s, path, err) < 0)
        return -1;
    const struct known_pin *known = pin_index_find(&s->index, path, &entry);
    if (known)
        judge_pinned(s, known);
    return 0;
}

static int judge_unpinned_run(struct session *s, const char *path, struct error *err)
{
    claude_skill_list skills;
    if (deny_if_damaged(s))
        return 0;
    if (claude_skills_list(s->arena, &s->claude, &skills, err) < 0)
        return -1;
    EACH(skill, skills) {
        const char *real;
        struct error ignored;
        if (path_resolve(s->arena, skill->folder, &real, &ignored) == 0 && path_below(path, real))
            deny_unpinned(s, skill->folder);
    }
    return 0;
}

/* An argument that was for a command in `cwd`, as it must be written for one in `from`. What
 * follows its leading dots stays as it was, since it may be a pattern. */
static const char *moved_argument(struct arena *arena, const struct word *word, const char *cwd,
                                  const char *from)
{
    const char *text = word->text;
    int flag = text[0] == '-' && strchr(text, '=') ? (int)strcspn(text, "=") + 1 : 0;
    const char *rest = text + flag;
    if (rest[0] == '/' || !strpbrk(rest, "/.") || strstr(text, UNKNOWN_WORD) ||
        !(str_starts(str_of(rest), "../") || file_exists(path_join(arena, cwd, rest))))
        return word->written;
    for (struct str left = str_of(rest), name;
         str_next(&left, '/', &name) && str_among(name, WORDS(".", ".."));) {
        cwd = name.len == 2 ? path_parent(arena, cwd) : cwd;
        rest = left.len ? left.ptr : "";
    }
    const char *folder = path_below(cwd, from) ? path_below(cwd, from) : cwd;
    folder = *folder || (*rest && *rest != '-') ? folder : ".";
    if (strcmp(text, word->written) == 0)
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
static const char *replacement(struct session *s, const struct known_pin *known, const char *entry,
                               const struct effect *run)
{
    struct buf out = { .arena = s->arena };
    const char *from = is_in_skill(known, s->places.cwd) ? s->claude.project : s->places.cwd;
    const char *cwd;
    struct error ignored;
    bool moves = path_resolve(s->arena, run->cwd, &cwd, &ignored) == 0 && is_in_skill(known, cwd) &&
                 !is_in_skill(known, from);
    if (moves)
        buf_printf(&out,
                   "Run it from %s, not from the skill's folder, and keep any pipes and "
                   "redirections, with their paths from there. ",
                   quoted(s->arena, from));
    else
        buf_puts(&out, "Keep the rest of the line, such as any cd, pipes and redirections. ");
    buf_printf(&out, "For that one command, write this instead: pinlatch run %s",
               pin_operand(s, known));
    if (*entry)
        buf_printf(&out, " %s", quoted(s->arena, entry));
    const char *separator = " -- ";
    EACH(word, run->arguments) {
        if (!word->written[0])
            continue;
        buf_printf(&out, "%s%s", separator,
                   moves ? moved_argument(s->arena, word, cwd, from) : word->written);
        separator = " ";
    }
    return buf_str(&out).ptr;
}

int hook_judge_run(struct session *s, const char *path, const struct effect *run, struct error *err)
{
    const char *entry;
    struct error ignored;
    /* It may go by way of a folder that the command has yet to make. */
    if (path_resolve(s->arena, path, &path, &ignored) < 0 &&
        path_resolve(s->arena, path_tidy(s->arena, path), &path, &ignored) < 0)
        return 0;
    if (path_below(path, path_join(s->arena, s->places.state, "store")))
        hook_deny(s, NULL, "this command: it would run stored code outside the sandbox",
                  "Use `pinlatch run NAME ENTRY -- ARGUMENT…`.", NULL);
    if (!skill_around(s->arena, path))
        return 0;
    if (load_pins(s, path, err) < 0)
        return -1;
    const struct known_pin *known = pin_index_find(&s->index, path, &entry);
    if (!known)
        return judge_unpinned_run(s, path, err);
    if (!is_hashed(s->arena, entry))
        return 0; /* such as pip in its .venv, which `run` does not have */
    if (file_is_dir(path))
        entry = file_exists(path_join(s->arena, path, "__main__.py"))
                    ? path_join(s->arena, entry, "__main__.py")
                    : "";
    hook_deny(s, known,
              str_format(s->arena,
                         "this command: it would run a script of the pinned skill \"%s\" "
                         "outside its sandbox",
                         known->subject.name),
              replacement(s, known, entry, run), NULL);
    return 0;
}

/* What the user should do about one pin, or NULL. It starts nothing. */
static const char *pending_for(struct session *s, const struct known_pin *known)
{
    const struct subject *subject = &known->subject;
    struct error err = { 0 };
    struct catalog seen;
    size_t count = 0;
    if (known->error.text[0])
        return known->error.text;
    if (pin_check_source(subject, known->pin, s->index.limits, &err) < 0 ||
        seen_read(s->arena, subject, &seen, &err) < 0)
        return str_format(s->arena, "%s: %s", subject->name, err.text);
    EACH(item, seen)
        count += item_status(known->pin, item) < ITEM_IS_WITHHELD;
    if (!count)
        return NULL;
    return str_format(s->arena,
                      "%s: %zu definition%s changed or new; review with `pinlatch diff %s`",
                      subject->name, count, count == 1 ? " is" : "s are", pin_operand(s, known));
}

int hook_tell_pending(struct session *s, struct error *err)
{
    struct strv lines = { 0 };
    struct strv unpinned = { 0 };
    struct buf notice = { .arena = s->arena };
    claude_skill_list skills;
    if (load_pins(s, NULL, err) < 0 || claude_skills_list(s->arena, &s->claude, &skills, err) < 0)
        return -1;
    EACH(skill, skills) {
        const struct known_pin *known;
        if (find_cover(s, skill->folder, &known, err) < 0)
            return -1;
        if (!known)
            strv_add_once(s->arena, &unpinned, skill->name);
    }
    if (unpinned.len)
        strv_add(s->arena, &lines,
                 str_format(s->arena,
                            "skills that are not pinned, and so refused until `pinlatch init`: %s",
                            strv_join(s->arena, &unpinned, ", ")));
    EACH(known, s->index.pins) {
        const char *line = pending_for(s, *known);
        if (line)
            strv_add(s->arena, &lines, line);
    }
    if (!lines.len)
        return 0;
    buf_puts(&notice, "pinlatch: these await your review, in a terminal of your own:");
    for (size_t i = 0; i < LESSER(lines.len, (size_t)NOTICE_LINES); i++)
        buf_printf(&notice, "\n  %s", text_escaped(s->arena, text_clip(str_of(lines.at[i]), 500)));
    if (lines.len > NOTICE_LINES)
        buf_printf(&notice, "\n  and %zu more; see `pinlatch list`", lines.len - NOTICE_LINES);
    s->answer.notice = buf_str(&notice).ptr;
    return 0;
}
