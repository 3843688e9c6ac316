#include "report/subject.h"

#include "base/text.h"
#include "base/units.h"
#include "report/review.h"
#include "report/skill.h"

struct overview overview_of(struct arena *arena, const struct subject *subject)
{
    static const char *const states[] = { [ACCEPTED_NEVER] = "not-accepted",
                                          [ACCEPTED_OTHER] = "edited",
                                          [ACCEPTED_EARLIER] = "superseded",
                                          [ACCEPTED] = "accepted" };
    struct overview o = { .subject = subject, .state = "unusable" };
    struct pin_state state;
    struct catalog seen;
    if (pin_state_read(arena, subject, &state, &o.error) < 0 ||
        seen_read(arena, subject, &seen, &o.error) < 0)
        return o;
    o.state = states[state.acceptance];
    o.local = state.local;
    o.pin = pin_state_require(subject, &state, &o.error) < 0 ? state.file : state.accepted;
    EACH(item, o.pin->words.catalog)
        o.quarantined += item->quarantined;
    EACH(item, seen)
        o.pending += item_standing(o.pin, item) < STANDING_WITHHELD;
    return o;
}

static const char *state_text(struct arena *arena, const struct overview *o)
{
    return str_format(arena, "%s%s%s%s", o->state,
                      o->local ? o->pin->settings.dev_until ? " (dev)" : " (local)" : "",
                      o->quarantined ? str_format(arena, ", %zu in quarantine", o->quarantined)
                                     : "",
                      o->pending ? str_format(arena, ", %zu to review", o->pending) : "");
}

static bool has_code(const struct pin *pin)
{
    return pin->code.roots.len || code_is_frozen(&pin->code);
}

static const char *reach_text(struct arena *arena, const struct pin *pin)
{
    struct strv parts = { 0 };
    if (pin->settings.no_sandbox)
        return has_code(pin) ? "everything (no sandbox)" : "everything (no sandbox; words only)";
    for (enum grant_kind kind = 0; kind < GRANT_KINDS; kind++)
        EACH(value, pin->grants.of[kind])
            strv_add(
                arena, &parts,
                grant_label(arena, kind,
                            kind == GRANT_ENV ? str_dup(arena, variable_name(*value)) : *value));
    return parts.len ? strv_join(arena, &parts, " ") : "nothing";
}

void overview_show_table(struct screen *screen, const struct overview *rows, size_t count)
{
    AUTO_ARENA struct arena scratch = { 0 };
    int widths[] = { (int)strlen("NAME"), (int)strlen("STATE"), (int)strlen("PINNED") };
    for (const struct overview *o = rows; o < rows + count; o++) {
        widths[0] = GREATER(widths[0], (int)strlen(o->subject->name));
        widths[1] = GREATER(widths[1], (int)strlen(state_text(&scratch, o)));
        widths[2] = GREATER(widths[2], o->pin ? (int)strlen(review_counts(&scratch, o->pin)) : 0);
    }
    screen_print(screen, STYLE_FAINT, "%-*s  %-*s  %-*s  REACH\n", widths[0], "NAME", widths[1],
                 "STATE", widths[2], "PINNED");
    for (const struct overview *o = rows; o < rows + count; o++) {
        screen_print(screen, STYLE_BOLD, "%-*s  ", widths[0], o->subject->name);
        screen_print(screen, o->error.text[0] || o->pending ? STYLE_WARNING : STYLE_PLAIN, "%-*s  ",
                     widths[1], state_text(&scratch, o));
        if (o->pin)
            screen_print(screen, STYLE_PLAIN, "%-*s  ", widths[2], review_counts(&scratch, o->pin));
        screen_quote(screen, STYLE_PLAIN,
                     str_of(o->pin ? reach_text(&scratch, o->pin) : o->error.text));
        screen_end_line(screen);
    }
}

void overview_show(struct screen *screen, const struct overview *o)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct settings *settings = &o->pin->settings;
    screen_print(screen, STYLE_BOLD, "%s: ", o->subject->name);
    screen_print(screen, STYLE_PLAIN, "%s; %s\n", state_text(&scratch, o),
                 review_counts(&scratch, o->pin));
    if (o->error.text[0])
        review_show_row(screen, STYLE_WARNING, "next", o->error.text);
    review_show_row(screen, STYLE_PLAIN, "pin", o->subject->pin_path);
    review_show_launch(screen, o->pin);
    if (o->pin->is_skill) {
        skill_show_contents(screen, o->subject->places, o->pin);
        return;
    }
    review_show_row(screen, STYLE_PLAIN, "settings",
                    str_format(&scratch, "--on-change %s --recheck %s --unknown-args %s",
                               settings->stop_on_any_change ? "all" : "item",
                               unit_format(UNIT_TIME, settings->recheck).text,
                               settings->strip_unknown_args ? "strip" : "refuse"));
    EACH(label, settings->withheld)
        review_show_row(screen, STYLE_PLAIN, "withheld", *label);
    EACH(label, settings->bare)
        review_show_row(screen, STYLE_PLAIN, "bare", *label);
    EACH(rule, settings->value_rules)
        review_show_row(screen, STYLE_PLAIN, "arg", *rule);
    EACH(id, settings->waived)
        review_show_row(screen, STYLE_WARNING, "waived", *id);
    screen_end_line(screen);
    EACH(item, o->pin->words.catalog) {
        struct change change = item_change(&scratch, NULL, item);
        change.note = item->quarantined ? "in quarantine" : NULL;
        review_show_change(screen, &change);
    }
}

void overview_write(struct json_writer *w, const struct overview *o, bool whole)
{
    json_open(w, NULL, '{');
    json_put_text(w, "name", o->subject->name);
    json_put_text(w, "state", o->state);
    json_put_text(w, "path", o->subject->pin_path);
    if (o->error.text[0])
        json_put_text(w, "error", o->error.text);
    if (o->pin) {
        struct digest digest = pin_digest(o->pin);
        json_put_text(w, "kind", pin_kind(o->pin));
        json_put_bool(w, "local", o->local);
        json_put_int(w, "quarantined", (int64_t)o->quarantined);
        json_put_int(w, "pending", (int64_t)o->pending);
        json_put_int(w, "tools", (int64_t)catalog_count(&o->pin->words.catalog, ITEM_TOOL));
        json_put_bool(w, "sandbox", !o->pin->settings.no_sandbox);
        json_put_bool(w, "code_pinned", has_code(o->pin));
        grants_write(w, "grants", &o->pin->grants);
        digest_write(w, "digest", &digest);
    }
    if (o->pin && whole)
        pin_write(w, "pin", o->pin);
    json_close(w, '}');
}
