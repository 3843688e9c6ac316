#include "app/report/inventory.h"

#include "app/check/exposure.h"
#include "app/report/holdings.h"
#include "app/report/review.h"
#include "app/report/table.h"
#include "base/text.h"

static const char *const status_names[] = {
    [OVERVIEW_UNUSABLE] = "unusable",   [OVERVIEW_NOT_ACCEPTED] = "not-accepted",
    [OVERVIEW_EDITED] = "edited",       [OVERVIEW_SUPERSEDED] = "superseded",
    [OVERVIEW_FORBIDDEN] = "forbidden", [OVERVIEW_ACCEPTED] = "accepted",
};

const char *overview_status_text(struct arena *arena, const struct overview *o)
{
    struct buf text = { .arena = arena };
    buf_puts(&text, o->revoked ? "revoked" : status_names[o->status]);
    if (o->local)
        buf_puts(&text, o->pin->settings.dev_until ? " (dev)" : " (local)");
    if (o->signer)
        buf_printf(&text, " (signed by %s)", text_escaped(arena, str_of(o->signer)));
    if (o->changed)
        buf_puts(&text, ", changed");
    if (o->quarantined)
        buf_printf(&text, ", %zu in quarantine", o->quarantined);
    if (o->pending.len)
        buf_printf(&text, ", %zu to review", o->pending.len);
    return buf_str(&text).ptr;
}

static bool has_code(const struct pin *pin)
{
    return pin->code.roots.len || code_is_frozen(&pin->code);
}

static const char *reach_text(struct arena *arena, const struct pin *pin)
{
    struct strv parts = { 0 };
    if (pin_is_remote(pin))
        strv_add(arena, &parts, str_format(arena, "remote:%s (words only)", pin->source.url));
    else if (pin->settings.no_sandbox)
        return has_code(pin) ? "everything (no sandbox)" : "everything (no sandbox; words only)";
    if (scan_result_observed(&pin->skill.scan) & CAPABILITY_BIT(CAPABILITY_AUTORUN))
        strv_add(arena, &parts, "everything (autorun)");
    EACH_GRANT(value, pin->grants)
        strv_add(arena, &parts, grant_label(arena, value->kind, value->name));
    EACH(server, pin->plugin.servers)
        strv_add(arena, &parts,
                 str_format(arena, "%s(%s)", (*server)->name, reach_text(arena, *server)));
    return parts.len ? strv_join(arena, &parts, " ") : "nothing";
}

struct use_line {
    enum style style;
    const char *text;
};

typedef VEC(struct use_line) use_lines;

/* A line for each degree of guarding, with the clients that have it. */
static use_lines describe_uses(struct arena *arena, const use_list *uses)
{
    use_lines lines = { 0 };
    static const enum style styles[GUARDINGS] = { STYLE_REMOVED, STYLE_WARNING, STYLE_ADDED };
    for (enum guarding guarding = GUARDINGS; guarding-- > 0;) {
        struct strv titles = { 0 };
        const struct use *shown = NULL;
        EACH(use, *uses) {
            if (use->guarding != guarding || use->remedy || use != use_weakest(uses, use->client))
                continue;
            strv_add(arena, &titles, use->client->title);
            shown = use;
        }
        if (shown)
            VEC_ADD(arena, &lines,
                    { shown->is_refused ? STYLE_WARNING : styles[guarding],
                      str_format(arena, "%s in %s", use_name(shown),
                                 strv_join(arena, &titles, ", ")) });
    }
    return lines;
}

static void show_pinned(struct screen *screen, const overview_list *rows)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct table table = table_begin(&scratch, WORDS("NAME", "STATE", "PINNED", "REACH"));
    EACH(o, *rows) {
        table_row(&table, TABLE_UNCUT);
        table_cell(&table, STYLE_BOLD, o->subject->name);
        table_cell(&table, overview_needs_user(o) ? STYLE_WARNING : STYLE_PLAIN,
                   overview_status_text(&scratch, o));
        if (o->pin)
            table_cell(&table, STYLE_PLAIN, pin_counts(&scratch, o->pin));
        table_cell(&table, STYLE_PLAIN,
                   o->pin ? reach_text(&scratch, o->pin)
                          : suggestions_completed(&scratch, o->error.text));
        if (o->revoked)
            table_note(&table, STYLE_REMOVED, TABLE_UNCUT, o->revoked);
        EACH(use, o->autorun)
            table_note(
                &table, STYLE_WARNING, TABLE_UNCUT,
                str_format(&scratch, "outside the sandbox: %s", autorun_line(&scratch, use)));
        use_lines lines = describe_uses(&scratch, &o->uses);
        EACH(line, lines)
            table_note(&table, line->style, TABLE_UNCUT, line->text);
        if (o->pin && !o->uses.len)
            table_note(&table, STYLE_FAINT, TABLE_UNCUT, "in no client that was found");
    }
    table_show(&table, screen);
}

/* Quotes `text` to the end of the line, and runs on below where a table would end. It breaks no
 * command in backticks, so that one can be copied. */
static void show_sentence(struct screen *screen, enum style style, const char *text)
{
    AUTO_ARENA struct arena scratch = { 0 };
    size_t width = screen->width ? LESSER(screen->width, (size_t)TABLE_WIDTH) : TABLE_WIDTH;
    for (struct str rest = str_of(message_shown(&scratch, text)); rest.len;) {
        size_t len = 0;
        for (bool quoted = false; len < rest.len && (quoted || rest.ptr[len] != ' '); len++)
            quoted ^= rest.ptr[len] == '`';
        if (screen->column + 1 + text_width(str_head(rest, len)) > width) {
            screen_end_line(screen);
            screen_print(screen, STYLE_PLAIN, "%8s", "");
        }
        screen_print(screen, style, " %s", str_dup(&scratch, str_head(rest, len)));
        rest = str_from(rest, len + 1);
    }
    screen_end_line(screen);
}

/* The column has room only for labels, and these two do not explain themselves. */
static void explain_reach(struct screen *screen, const overview_list *rows)
{
    bool has_project = false;
    bool has_publish = false;
    EACH(o, *rows) {
        has_project |= o->pin && o->pin->grants.of[GRANT_PROJECT].len;
        has_publish |= o->pin && o->pin->grants.of[GRANT_PUBLISH].len;
    }
    if (has_project || has_publish)
        screen_end_line(screen);
    if (has_project)
        screen_print(screen, STYLE_FAINT,
                     "`project` is the checkout that a subject is started in.\n");
    if (has_publish)
        screen_print(screen, STYLE_FAINT,
                     "`publish` is a port of its own that programs on this machine may reach.\n");
}

static const struct {
    const char *key, *words;
} legs[LEGS] = { { "private_data", "private data" },
                 { "untrusted_input", "untrusted input" },
                 { "way_out", "a way out" } };

static void show_exposures(struct screen *screen, const overview_list *rows)
{
    AUTO_ARENA struct arena scratch = { 0 };
    exposure_list exposures = exposures_find(&scratch, rows);
    EACH(exposure, exposures) {
        screen_end_line(screen);
        screen_print(screen, STYLE_BOLD, "Together in %s\n", exposure->client->title);
        for (enum leg leg = 0; leg < LEGS; leg++) {
            screen_print(screen, STYLE_PLAIN, "  %-16s", legs[leg].words);
            show_sentence(screen, STYLE_PLAIN, strv_join(&scratch, &exposure->subjects[leg], ", "));
        }
    }
    if (exposures.len)
        screen_print(screen, STYLE_FAINT,
                     "Such input can talk a model into sending such data out. --confirm has a tool "
                     "ask first.\n");
}

/* What `init` would review, or with `is_gone` the entries that serve a pin that is gone. */
static void show_unpinned(struct screen *screen, const struct inventory *inventory, bool is_gone)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct subject any;
    struct error ignored;
    bool is_local =
        subject_place(&scratch, inventory->places, "any", &any, &ignored) == 0 && any.is_private;
    const char *heading =
        is_gone
            ? "\nIts pin is gone, so it will not start\n"
            : suggestions_completed(
                  &scratch, str_format(&scratch, "\nNot pinned; `pinlatch init%s` reviews these\n",
                                       is_local ? " --local" : ""));
    EACH(usage, inventory->unpinned) {
        bool belongs = false;
        EACH(use, (*usage)->uses)
            belongs |= !!use->remedy == is_gone;
        if (!belongs)
            continue;
        screen_print(screen, STYLE_BOLD, "%s", heading);
        heading = "";
        screen_print(screen, STYLE_PLAIN, "  %-6s", usage_kind(*usage));
        show_sentence(screen, STYLE_BOLD, (*usage)->name);
        use_lines lines = describe_uses(&scratch, &(*usage)->uses);
        for (size_t i = 0; !is_gone && i < lines.len; i++) {
            screen_print(screen, STYLE_PLAIN, "%8s", "");
            show_sentence(screen, lines.at[i].style, lines.at[i].text);
        }
        EACH(use, (*usage)->uses) {
            if (!is_gone || !use->remedy)
                continue;
            screen_print(screen, STYLE_WARNING, "%9s%s", "", use_name(use));
            screen_print(screen, STYLE_PLAIN, " in %s:", use->client->title);
            show_sentence(screen, STYLE_PLAIN, use->remedy);
        }
    }
}

void inventory_show(struct screen *screen, const struct inventory *inventory)
{
    if (inventory->pinned.len)
        show_pinned(screen, &inventory->pinned);
    else
        screen_print(screen, STYLE_PLAIN,
                     "There are no pins here. Make them with `pinlatch init` or `pinlatch add NAME "
                     "-- COMMAND`.\n");
    explain_reach(screen, &inventory->pinned);
    show_exposures(screen, &inventory->pinned);
    show_unpinned(screen, inventory, false);
    show_unpinned(screen, inventory, true);

    bool any_weak = false;
    bool any_pending = false;
    bool any_cloned = false;
    bool any_forbidden = false;
    EACH(o, inventory->pinned) {
        if (o->status == OVERVIEW_NOT_ACCEPTED)
            any_cloned = true;
        else if (o->status == OVERVIEW_FORBIDDEN)
            any_forbidden = true;
        else if (o->pin && overview_needs_user(o))
            any_pending = true;
        EACH(use, o->uses)
            any_weak |= use->guarding != GUARDING_ENFORCED;
    }
    if (any_weak || any_pending || any_cloned || any_forbidden || inventory->unread.len)
        screen_end_line(screen);
    if (any_cloned)
        screen_print(screen, STYLE_FAINT, "`pinlatch install` reviews what is not accepted.\n");
    if (any_forbidden)
        screen_print(screen, STYLE_FAINT, "`pinlatch show NAME` says what the policy forbids.\n");
    if (any_pending)
        screen_print(screen, STYLE_FAINT, "`pinlatch diff NAME` shows what awaits a review.\n");
    if (any_weak)
        screen_print(screen, STYLE_FAINT,
                     "`pinlatch show NAME` says why a client is not held to a pin.\n");
    EACH(problem, inventory->unread) {
        screen_print(screen, STYLE_WARNING, "Not read, so not listed:");
        show_sentence(screen, STYLE_PLAIN, *problem);
    }
}

static void write_uses(struct json_writer *w, const use_list *uses)
{
    static const char *const ids[GUARDINGS] = { "unguarded", "checked-only", "enforced" };
    json_open(w, "clients", '[');
    EACH(use, *uses) {
        if (use != use_weakest(uses, use->client))
            continue;
        json_open(w, NULL, '{');
        json_put_text(w, "client", use->client->name);
        json_put_text(w, "standing", ids[use->guarding]);
        json_put_text(w, "how", use->how);
        json_put_text(w, "path", use->path);
        if (use->remedy)
            json_put_text(w, "next", use->remedy);
        json_close(w, '}');
    }
    json_close(w, ']');
}

static void write_exposures(struct json_writer *w, const overview_list *rows)
{
    AUTO_ARENA struct arena scratch = { 0 };
    exposure_list exposures = exposures_find(&scratch, rows);
    if (!exposures.len)
        return;
    json_open(w, "together", '[');
    EACH(exposure, exposures) {
        json_open(w, NULL, '{');
        json_put_text(w, "client", exposure->client->name);
        for (enum leg leg = 0; leg < LEGS; leg++)
            json_put_list(w, legs[leg].key, &exposure->subjects[leg]);
        json_close(w, '}');
    }
    json_close(w, ']');
}

void inventory_write(struct json_writer *w, const struct inventory *inventory)
{
    json_open(w, NULL, '{');
    json_open(w, "subjects", '[');
    EACH(o, inventory->pinned)
        overview_write(w, o, false);
    json_close(w, ']');
    if (inventory->unpinned.len) {
        json_open(w, "unpinned", '[');
        EACH(usage, inventory->unpinned) {
            json_open(w, NULL, '{');
            json_put_text(w, "name", (*usage)->name);
            json_put_text(w, "kind", usage_kind(*usage));
            write_uses(w, &(*usage)->uses);
            json_close(w, '}');
        }
        json_close(w, ']');
    }
    write_exposures(w, &inventory->pinned);
    if (inventory->unread.len)
        json_put_list(w, "unread", &inventory->unread);
    json_close(w, '}');
}

void overview_show(struct screen *screen, const struct overview *o)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct settings *settings = &o->pin->settings;
    screen_print(screen, STYLE_BOLD, "%s: ", o->subject->name);
    screen_print(screen, STYLE_PLAIN, "%s; %s\n", overview_status_text(&scratch, o),
                 pin_counts(&scratch, o->pin));
    if (o->error.text[0])
        screen_row(screen, STYLE_WARNING, "next", suggestions_completed(&scratch, o->error.text));
    if (o->changed)
        screen_row(screen, STYLE_WARNING, "next", suggestions_completed(&scratch, o->changed));
    screen_row(screen, STYLE_PLAIN, "pin", o->subject->pin_path);
    if (o->home)
        screen_row(screen, STYLE_PLAIN, "home", o->home);
    EACH(use, o->uses)
        screen_rowf(screen, use->guarding == GUARDING_ENFORCED ? STYLE_PLAIN : STYLE_WARNING,
                    "client", "%s: %s: %s (%s)", use->client->title, guarding_name(use->guarding),
                    suggestions_completed(&scratch, use->how), use->path);
    pin_show_launch(screen, o->subject, o->pin);
    if (pin_is_folder(o->pin)) {
        pin_show_skill(screen, o->subject->places, o->pin);
        return;
    }
    screen_rowf(screen, STYLE_PLAIN, "settings", "--on-change %s --recheck %s --unknown-args %s",
                settings->stop_on_any_change ? "all" : "item",
                unit_format(UNIT_TIME, settings->recheck).text,
                settings->strip_unknown_args ? "strip" : "refuse");
    EACH(label, settings->withheld)
        screen_row(screen, STYLE_PLAIN, "withheld", *label);
    EACH(label, settings->bare)
        screen_row(screen, STYLE_PLAIN, "bare", *label);
    EACH(pattern, settings->confirmed)
        screen_row(screen, STYLE_PLAIN, "confirm", *pattern);
    EACH(rule, settings->value_rules)
        screen_row(screen, STYLE_PLAIN, "arg", *rule);
    EACH(text, settings->allowed_args)
        screen_row(screen, STYLE_WARNING, "allow-arg", *text);
    EACH(id, settings->waived)
        screen_row(screen, STYLE_WARNING, "waived", *id);
    screen_end_line(screen);
    EACH(item, o->pin->words.catalog) {
        struct change change = item_change(&scratch, NULL, item);
        change.note = item->quarantined ? "in quarantine" : NULL;
        change_show(screen, &change);
    }
}

void overview_write(struct json_writer *w, const struct overview *o, bool whole)
{
    json_open(w, NULL, '{');
    json_put_text(w, "name", o->subject->name);
    json_put_text(w, "state", status_names[o->status]);
    json_put_text(w, "path", o->subject->pin_path);
    if (o->error.text[0])
        json_put_text(w, "error", o->error.text);
    if (o->pin) {
        struct digest digest = pin_digest(o->pin);
        json_put_text(w, "kind", subject_kind_name(o->pin->kind));
        own_package_write(w, o->pin);
        if (o->revoked)
            json_put_text(w, "revoked", o->revoked);
        json_put_bool(w, "local", o->local);
        if (o->signer)
            json_put_text(w, "signer", o->signer);
        json_put_int(w, "quarantined", (int64_t)o->quarantined);
        json_put_int(w, "pending", (int64_t)o->pending.len);
        json_put_text(w, "changed", o->changed);
        json_put_int(w, "tools", (int64_t)catalog_count(&o->pin->words.catalog, ITEM_TOOL));
        if (pin_is_remote(o->pin))
            json_put_text(w, "url", o->pin->source.url);
        json_put_bool(w, "sandbox", !plugin_reaches_everything(o->pin) && !pin_is_remote(o->pin));
        json_put_bool(w, "code_pinned", has_code(o->pin));
        grants_write(w, "grants", &o->pin->grants);
        if (o->pin->kind != SUBJECT_SERVER)
            autorun_write(w, "autorun", &o->autorun);
        digest_write(w, "digest", &digest);
    }
    write_uses(w, &o->uses);
    if (o->pin && whole)
        pin_write(w, "pin", o->pin);
    json_close(w, '}');
}
