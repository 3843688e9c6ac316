#include "app/report/review.h"

#include "app/report/findings.h"
#include "app/report/lines.h"
#include "app/report/skill.h"
#include "base/json/diff.h"
#include "base/text.h"

#define BRIEF_CHANGES_MAX 40
#define BRIEF_VALUE_MAX 60

const char *review_counts(struct arena *arena, const struct pin *pin)
{
    struct strv parts = { 0 };
    if (pin->kind == SUBJECT_SKILL)
        return "a skill";
    for (enum item_kind kind = ITEM_TOOL; kind < ITEM_KINDS; kind++) {
        size_t count = catalog_count(&pin->words.catalog, kind);
        if (count || kind == ITEM_TOOL)
            strv_add(
                arena, &parts,
                str_format(arena, "%zu %s%s", count, item_kind_name(kind), count == 1 ? "" : "s"));
    }
    return strv_join(arena, &parts, ", ");
}

/* A name is one word, or it is quoted, so that it cannot read as a name and a remark. */
static struct str shown_name(struct arena *arena, const struct change *change)
{
    bool is_item = change->pinned || change->observed;
    return is_item && !str_only(change->name, ALPHANUMERIC "_-./:{}")
               ? json_flat(arena, json_new_string(arena, change->name))
               : change->name;
}

static const char *title_of(struct arena *arena, const struct change *change)
{
    return str_format(arena, "%s%s%s", change->kind, change->name.len ? " " : "",
                      str_dup(arena, shown_name(arena, change)));
}

const char *review_summary(struct arena *arena, const struct change *change)
{
    const char *what = change->widens.len ? strv_join(arena, &change->widens, ", ")
                       : change->note     ? change->note
                                          : change_action_name(change->action);
    return str_format(arena, "%s: %s", title_of(arena, change), what);
}

static enum style style_of(const struct json *before, const struct json *after)
{
    return !before ? STYLE_ADDED : !after ? STYLE_REMOVED : STYLE_PLAIN;
}

static void show_value(struct screen *screen, struct arena *arena, const struct json *before,
                       const struct json *after, bool whole_item)
{
    const struct json *either = after ? after : before;
    enum style style = whole_item ? STYLE_PLAIN : style_of(before, after);
    if (json_is(before, JSON_STRING) && json_is(after, JSON_STRING))
        screen_quote_change(screen, before->string, after->string);
    else if (before && after)
        screen_quote_change(screen, json_flat(arena, before), json_flat(arena, after));
    else if (json_string(either).len)
        screen_quote(screen, style, either->string);
    else
        screen_quote(screen, style, json_flat(arena, either));
}

/* The field less its last name, if this is a short value that can share a line with its siblings.
 */
static struct str brief_parent(struct arena *arena, const struct json_difference *d)
{
    const struct json *value = d->after ? d->after : d->before;
    const char *dot = strrchr(d->field, '.');
    if ((d->before && d->after) || !dot || strpbrk(dot, "\"]") ||
        json_flat(arena, value).len > BRIEF_VALUE_MAX || str_find(json_string(value), STR(" ")))
        return STR("");
    return (struct str){ d->field, (size_t)(dot - d->field) };
}

static void show_fields(struct screen *screen, struct arena *arena, const struct change *change)
{
    json_differences fields = json_diff(arena, change->before, change->after);
    bool whole_item = !change->before;
    struct str open_parent = STR("");
    EACH(d, fields) {
        struct str parent = brief_parent(arena, d);
        enum style style = whole_item ? STYLE_PLAIN : style_of(d->before, d->after);
        if (whole_item && change->name.len && strcmp(d->field, "name") == 0 &&
            str_equal(json_string(d->after), change->name))
            continue;
        if (!parent.len || !str_equal(parent, open_parent) || !d->before != !d[-1].before) {
            screen_end_line(screen);
            screen_print(screen, style, "    %s ",
                         whole_item   ? " "
                         : !d->before ? "+"
                         : !d->after  ? "-"
                                      : "~");
            screen_quote(screen, STYLE_FAINT, parent.len ? parent : str_of(d->field));
            screen_print(screen, STYLE_FAINT, "%s", *d->field ? ":" : "|");
        }
        open_parent = parent;
        if (parent.len) {
            screen_quote(screen, style,
                         str_of(str_format(arena, " %s=%s", d->field + parent.len + 1,
                                           json_flat(arena, d->after ? d->after : d->before).ptr)));
        } else {
            screen_print(screen, STYLE_PLAIN, " ");
            show_value(screen, arena, d->before, d->after, whole_item);
        }
    }
}

static void show_title(struct screen *screen, const struct change *change, const char *text)
{
    static const enum style styles[] = { STYLE_ADDED, STYLE_REMOVED, STYLE_BOLD };
    screen_print(screen, styles[change->action], "  %c ", "+-~"[change->action]);
    screen_quote(screen, styles[change->action], str_of(text));
}

void review_show_change(struct screen *screen, const struct change *change)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct item *item = change->observed;
    show_title(screen, change, text_escaped(&scratch, str_of(title_of(&scratch, change))));
    if (change->note)
        screen_quote(
            screen, STYLE_FAINT,
            str_of(str_format(&scratch, " (%s)", text_escaped(&scratch, str_of(change->note)))));
    if (change_is_file(change)) {
        screen_end_line(screen);
        lines_show(screen, json_string(change->before), json_string(change->after));
        return;
    }
    if (item && item->doubled)
        screen_print(screen, STYLE_WARNING, " (listed more than once)");
    else if (item && item->offer != OFFER_ALWAYS)
        screen_print(screen, STYLE_FAINT,
                     item->offer == OFFER_IN_SESSION ? " (seen in mid-session)"
                                                     : " (for some clients)");
    if (item) {
        show_fields(screen, &scratch, change);
    } else if (!change->pinned && (change->before || change->after)) {
        screen_print(screen, STYLE_PLAIN, ": ");
        show_value(screen, &scratch, change->before, change->after, false);
    }
    screen_end_line(screen);
}

static void show_heading(struct screen *screen, enum style style, const char *heading)
{
    screen_end_line(screen);
    screen_print(screen, style, "%s\n", heading);
}

static void show_widenings(struct screen *screen, const change_list *changes)
{
    AUTO_ARENA struct arena scratch = { 0 };
    bool any = false;
    EACH(change, *changes) {
        EACH(widening, change->widens) {
            if (!any)
                show_heading(screen, STYLE_WARNING, "Widens");
            any = true;
            screen_print(screen, STYLE_WARNING, "  ! ");
            screen_quote(screen, STYLE_BOLD, str_of(title_of(&scratch, change)));
            screen_print(screen, STYLE_PLAIN, ": ");
            screen_quote(screen, STYLE_PLAIN, str_of(text_escaped(&scratch, str_of(*widening))));
            screen_end_line(screen);
        }
    }
}

static void show_problems(struct screen *screen, const struct proposal *p, bool notes)
{
    findings_show(screen, p, notes);
    if (p->problems.len)
        show_heading(screen, STYLE_WARNING, "Cannot be pinned, and so withheld");
    EACH(problem, p->problems) {
        screen_print(screen, STYLE_WARNING, "  ! ");
        screen_quote(screen, STYLE_PLAIN, str_of(*problem));
        screen_end_line(screen);
    }
}

static void show_remarks(struct screen *screen, const struct proposal *p)
{
    if (p->unobserved) {
        show_heading(
            screen, STYLE_WARNING,
            "The new code would not run in a preview, so its definitions were not compared");
        review_show_row(screen, STYLE_PLAIN, "because", p->unobserved);
    }
    if (p->denied.len)
        show_heading(screen, STYLE_WARNING, "Tried to reach, and was denied");
    EACH(host, p->denied)
        screen_print(screen, STYLE_PLAIN, "  %s: to grant it, pinlatch approve %s --net %s\n",
                     *host, p->subject->name, *host);
}

static void show_headline(struct screen *screen, const struct proposal *p)
{
    AUTO_ARENA struct arena scratch = { 0 };
    size_t count = p->changes.len + p->seen_items.len;
    screen_print(screen, STYLE_BOLD, "%s: ", p->subject->name);
    if (!p->state.accepted)
        screen_print(screen, STYLE_PLAIN, "%s%s\n", review_counts(&scratch, p->pin),
                     p->state.file ? "; this pin is not accepted on this machine" : "");
    else if (p->state.acceptance != ACCEPTED)
        screen_print(screen, STYLE_PLAIN,
                     "the pin file is not accepted on this machine; %zu "
                     "change%s from the last that was\n",
                     count, count == 1 ? "" : "s");
    else if (count)
        screen_print(screen, STYLE_PLAIN, "%zu change%s\n", count, count == 1 ? "" : "s");
    else
        screen_print(screen, STYLE_PLAIN, "unchanged (%s)\n", review_counts(&scratch, p->pin));
}

/* With no earlier pin all is new, so there is no widening to single out. */
static void show_first_review(struct screen *screen, const struct proposal *p)
{
    show_heading(screen, STYLE_WARNING, "Runs and reaches");
    review_show_launch(screen, p->pin);
    EACH(change, p->changes)
        if (strcmp(change->kind, "setting") == 0 && !str_is(change->name, "sandbox"))
            review_show_change(screen, change);
    show_problems(screen, p, true);
    show_heading(screen, STYLE_BOLD, "Tells the model");
    if (p->pin->kind == SUBJECT_SKILL)
        skill_show_contents(screen, p->subject->places, p->pin);
    EACH(change, p->changes)
        if (change->observed)
            review_show_change(screen, change);
}

void review_show(struct screen *screen, const struct proposal *p)
{
    show_headline(screen, p);
    if (!p->state.accepted) {
        show_first_review(screen, p);
        return;
    }
    show_widenings(screen, &p->changes);
    show_problems(screen, p, true);
    if (p->changes.len)
        show_heading(screen, STYLE_BOLD, "Changes");
    for (int widening = 1; widening >= 0; widening--)
        EACH(change, p->changes)
            if (!!change->widens.len == widening)
                review_show_change(screen, change);
    if (p->seen_items.len)
        show_heading(screen, STYLE_WARNING,
                     "Also seen in mid-session, and not part of this approval");
    EACH(change, p->seen_items)
        review_show_change(screen, change);
    show_remarks(screen, p);
}

void review_show_briefly(struct screen *screen, const struct proposal *p)
{
    AUTO_ARENA struct arena scratch = { 0 };
    size_t shown = 0;
    show_headline(screen, p);
    if (!p->state.accepted)
        review_show_launch(screen, p->pin);
    for (int widening = 1; p->state.accepted && widening >= 0; widening--) {
        EACH(change, p->changes) {
            if (!!change->widens.len != widening || ++shown > BRIEF_CHANGES_MAX)
                continue;
            show_title(screen, change,
                       text_escaped(&scratch, str_of(review_summary(&scratch, change))));
            screen_end_line(screen);
        }
    }
    if (shown > BRIEF_CHANGES_MAX)
        screen_print(screen, STYLE_PLAIN, "    and %zu more\n", shown - BRIEF_CHANGES_MAX);
    EACH(change, p->seen_items) {
        show_title(screen, change, title_of(&scratch, change));
        screen_print(screen, STYLE_PLAIN, ": seen in mid-session\n");
    }
    show_problems(screen, p, false);
}
