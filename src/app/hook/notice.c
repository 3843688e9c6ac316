/* What the user is told when a session starts. No server is started for it. */
#include <errno.h>
#include <sys/file.h>

#include "app/check/folders.h"
#include "app/clients/newcomers.h"
#include "app/hook/skills.h"
#include "app/plugin/installed.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "core/pin/compare.h"
#include "trusted/state/subject_data.h"

#define NOTICE_LINES 12
#define LINE_MAX_BYTES 500

/* Names without repeats. */
struct name_set {
    struct strv names;
    struct hashmap seen;
};

static void add_name(struct arena *arena, struct name_set *set, const char *name)
{
    set->seen.arena = arena;
    if ((*hashmap_at(&set->seen, str_of(name)))++ == 0)
        strv_add(arena, &set->names, name);
}

/* The command comes before the names, because a long line is cut at its end. */
static void add_line(struct skill_guard *g, const char *what, const char *command,
                     const struct strv *names, struct strv *lines)
{
    if (names->len)
        strv_add(g->arena, lines,
                 str_format(g->arena, "%s until `%s`: %s", what, command,
                            strv_join(g->arena, names, ", ")));
}

static void name_new_servers(struct skill_guard *g, struct strv *lines)
{
    entry_list entries = newcomers_find(g->arena, g->index.places);
    struct name_set added = { 0 };
    struct name_set changed = { 0 };
    EACH(entry, entries)
        add_name(g->arena, entry->hidden_by ? &changed : &added, entry->name);
    add_line(g, "servers that are new, and run unguarded", skill_guard_init_line(g, &added.names),
             &added.names, lines);
    add_line(g, "servers that the project has changed, and that run as before",
             skill_guard_init_line(g, &changed.names), &changed.names, lines);
}

static void name_new_plugins(struct skill_guard *g, struct strv *lines)
{
    struct installed_plugins found =
        plugins_find(g->arena, g->index.places, g->claude->project, g->client);
    struct name_set own = { 0 };
    EACH(plugin, found.all)
        if (plugin->is_on && !plugin->is_copy && !plugin->obstacle)
            add_name(g->arena, &own, plugin->name);
    add_line(g, "plugins that run unguarded", skill_guard_init_line(g, &own.names), &own.names,
             lines);
}

static int name_new_skills(struct skill_guard *g, struct strv *lines, struct error *err)
{
    struct name_set unpinned = { 0 };
    if (skill_guard_list(g, err) < 0)
        return -1;
    EACH(skill, g->skills) {
        const struct known_pin *known;
        if (skill_guard_find_pin(g, skill->folder, &known, err) < 0)
            return -1;
        if (!known)
            add_name(g->arena, &unpinned, skill->name);
    }
    add_line(g, "skills that are not pinned, and so refused",
             skill_guard_init_line(g, &(struct strv){ 0 }), &unpinned.names, lines);
    return 0;
}

/* Why a pin awaits the user, or NULL. */
static const char *trouble_of(struct skill_guard *g, const struct known_pin *known)
{
    const struct subject *subject = &known->subject;
    struct error why = { 0 };
    struct catalog seen;
    size_t count = 0;
    if (!known->is_honoured)
        return known->error.text;
    if (pin_check_source(subject, known->pin, g->index.limits, &why) < 0 ||
        seen_read(g->arena, subject, &seen, &why) < 0)
        return str_format(g->arena, "%s: %s", subject->name, why.text);
    EACH(item, seen)
        count += item_status(known->pin, item) < ITEM_IS_WITHHELD;
    if (!count)
        return NULL;
    return str_format(
        g->arena, "%s: %zu definition%s changed or new; review with `pinlatch diff %s`",
        subject->name, count, count == 1 ? " is" : "s are", skill_guard_operand(g, known));
}

/* A client runs the project's hook and the user's if their commands differ. The state keeps which
 * command last spoke, and what it said to which session, so that the other keeps quiet. */
static bool is_told_by_another(struct skill_guard *g, struct str session, struct str notice)
{
    const struct places *places = g->index.places;
    const char *file = path_join(g->arena, places->state, "last-notice");
    const char *said =
        str_format(g->arena, "%s %s ", sha256_of(session).hex, sha256_of(notice).hex);
    struct str mine = str_of(str_format(g->arena, "%s%s\n", said, program_invocation_name));
    struct str last;
    struct error ignored;
    AUTO_CLOSE int lock = session.len ? dir_lock(places->state, LOCK_EX, &ignored) : -1;
    if (lock < 0)
        return false;
    if (file_read(g->arena, file, 64 * KIB, &last, &ignored) == 0 && str_starts(last, said))
        return !str_equal(last, mine);
    (void)!file_replace(file, mine, 0600, &ignored); /* at worst the user is told twice */
    return false;
}

int skill_guard_pending(struct skill_guard *g, struct str session, const char **notice,
                        struct error *err)
{
    struct strv lines = { 0 };
    struct buf text = { .arena = g->arena };
    name_new_servers(g, &lines);
    name_new_plugins(g, &lines);
    if (skill_guard_read_pins(g, NULL, err) < 0 || name_new_skills(g, &lines, err) < 0)
        return -1;
    EACH(known, g->index.pins) {
        const char *trouble = trouble_of(g, *known);
        if (trouble)
            strv_add(g->arena, &lines, trouble);
    }
    if (!lines.len)
        return 0;
    buf_puts(&text, "pinlatch: these await your review, in a terminal of your own:");
    for (size_t i = 0; i < LESSER(lines.len, (size_t)NOTICE_LINES); i++)
        buf_printf(&text, "\n  %s",
                   text_escaped(g->arena, text_clip(str_of(lines.at[i]), LINE_MAX_BYTES)));
    if (lines.len > NOTICE_LINES)
        buf_printf(&text, "\n  and %zu more; see `pinlatch list`", lines.len - NOTICE_LINES);
    if (!is_told_by_another(g, session, buf_str(&text)))
        *notice = suggestions_completed(g->arena, buf_str(&text).ptr);
    return 0;
}
