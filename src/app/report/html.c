/* The inventory as a web page, with the latest refusals in the log. The page may be shared, so it
 * has no call's arguments. */
#include "app/check/refusals.h"
#include "app/report/inventory.h"
#include "app/report/review.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "core/client/table.h"

#define TABLE_END "</tbody></table></div>\n"
#define NO_VALUE "<td class=faint>–</td>"
#define CHANGES_MAX 20 /* shown for one subject */

/* Escaping keeps a subject's text inert. The content policy is for the day that it fails. */
static const char head[] =
    "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
    "style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'\">\n"
    "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
    "<style>\n"
    ":root{color-scheme:light dark;--ink:#1c2128;--faint:#59636e;--line:#d5dae0;--page:#fff;"
    "--panel:#f5f7f9;--good:#116329;--good-bg:#dff7e5;--warn:#7d4e00;--warn-bg:#fff3cd;"
    "--bad:#a40e26;--bad-bg:#ffe9e7}\n"
    "@media(prefers-color-scheme:dark){:root{--ink:#e6edf3;--faint:#9aa4af;--line:#353c45;"
    "--page:#0f1318;--panel:#181e25;--good:#6fdd8b;--good-bg:#12301c;--warn:#eac54f;"
    "--warn-bg:#382c0b;--bad:#ff9d96;--bad-bg:#42181a}}\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:var(--ink);background:var(--page);"
    "max-width:84rem;margin:2rem auto;padding:0 1.25rem}\n"
    "h1{font-size:1.5rem;margin:0}h2{font-size:1.1rem;margin:2.25rem 0 .6rem}"
    "h3{font-size:1rem;margin:1.1rem 0 .3rem}p{margin:.35rem 0;overflow-wrap:anywhere}\n"
    "small,.faint{color:var(--faint)}small{display:block;font-weight:400}\n"
    ".scroll{overflow-x:auto}table{border-collapse:collapse;width:100%}\n"
    "th,td{text-align:left;vertical-align:top;padding:.45rem .65rem;border:1px solid var(--line)}\n"
    "thead th{background:var(--panel);font-size:.85rem;white-space:nowrap}\n"
    "code,pre{font:.85rem/1.5 ui-monospace,monospace;overflow-wrap:anywhere;unicode-bidi:isolate}\n"
    "td>code{display:block;width:max-content;max-width:18rem}td>p,th>p{margin:0}"
    "time{white-space:nowrap}tbody th{width:14rem;min-width:8rem}#refusals "
    "td:nth-child(2){white-space:nowrap}\n"
    "pre{white-space:pre-wrap;background:var(--panel);border:1px solid var(--line);"
    "padding:.6rem;margin:.4rem 0}\n"
    ".good{color:var(--good);background:var(--good-bg)}"
    ".warn{color:var(--warn);background:var(--warn-bg)}"
    ".bad{color:var(--bad);background:var(--bad-bg)}\n"
    "li{display:inline-block;margin:0 .4rem .4rem 0;padding:.2rem .7rem;border-radius:1rem;"
    "background:var(--panel)}ul{padding:0;margin:.8rem 0 0}\n"
    "</style>\n";

static const struct {
    enum grant_kind kind;
    const char *title;
} columns[] = {
    { GRANT_READ, "Reads" },    { GRANT_WRITE, "Writes" },         { GRANT_NET, "Hosts" },
    { GRANT_ENV, "Variables" }, { GRANT_EXEC, "Starts programs" },
};

static const char *const guarding_classes[GUARDINGS] = { "bad", "warn", "good" };

struct html {
    struct buf out;
    struct arena *arena;
    const struct inventory *inventory;
    const char *home; /* with a slash; a page to share says ~/ instead */
};

static void add_markup_free(struct html *page, struct str text)
{
    while (text.len) {
        size_t taken = 1;
        if (strlen(page->home) > 1 && str_starts(text, page->home)) {
            buf_puts(&page->out, "~/");
            taken = strlen(page->home);
        } else if (strchr("&<>\"'", text.ptr[0])) {
            buf_printf(&page->out, "&#%d;", text.ptr[0]);
        } else {
            buf_putc(&page->out, text.ptr[0]);
        }
        text = str_from(text, taken);
    }
}

/* All that is not our own goes through here. `tag` may have attributes. */
static void add_element(struct html *page, const char *tag, const char *text)
{
    buf_printf(&page->out, "<%s>", tag);
    add_markup_free(page, str_of(text_escaped(page->arena, str_of(text))));
    buf_printf(&page->out, "</%.*s>", (int)strcspn(tag, " "), tag);
}

static void open_table(struct html *page, const char *id, const char *const *titles)
{
    buf_printf(&page->out, "<div class=scroll><table id=%s>\n<thead><tr>", id);
    for (; *titles; titles++)
        add_element(page, "th scope=col", *titles);
    buf_puts(&page->out, "</tr></thead>\n<tbody>\n");
}

static void open_row(struct html *page, const char *name, const char *remark)
{
    buf_puts(&page->out, "<tr><th scope=row>");
    add_element(page, "p", name);
    add_element(page, "small", remark);
    buf_puts(&page->out, "</th>");
}

/* Kinds that have no column share the cell of the nearest that has. */
static enum grant_kind column_of(const struct grant *grant)
{
    switch (grant->kind) {
    case GRANT_SAMPLING:
        return GRANT_METHOD;
    case GRANT_PUBLISH:
    case GRANT_SECRET:
    case GRANT_REQUEST:
        return GRANT_NET;
    case GRANT_PROJECT:
        return strcmp(grant->text, "write") == 0 ? GRANT_WRITE : GRANT_READ;
    default:
        return grant->kind;
    }
}

static void add_grants(struct html *page, const struct grants *grants, enum grant_kind column)
{
    grant_list cell = { 0 };
    bool is_wide = false;
    EACH_GRANT(grant, *grants) {
        if (column_of(grant) != column)
            continue;
        VEC_ADD(page->arena, &cell, *grant);
        is_wide |=
            word_in(str_of(grant->text), "~ /") ||
            (grant->host && (grant->host->form == HOST_ANY || host_rule_is_range(grant->host)));
    }
    if (!cell.len) {
        buf_puts(&page->out, NO_VALUE);
        return;
    }
    buf_puts(&page->out, is_wide ? "<td class=warn>" : "<td>");
    EACH(grant, cell) {
        if (grant->kind == GRANT_EXEC)
            buf_puts(&page->out, "yes");
        else if (grant->kind == GRANT_PROJECT)
            add_element(page, "code", "the project");
        else if (grant->kind == column)
            add_element(page, "code", grant->name);
        else
            add_element(page, "code", grant_label(page->arena, grant->kind, grant->name));
    }
    buf_puts(&page->out, "</td>");
}

static void add_reach_row(struct html *page, const struct overview *o)
{
    const struct pin *pin = o->pin;
    const char *remark = pin ? subject_kind_name(pin->kind) : "";
    if (pin && !pin_is_folder(pin))
        remark = str_format(page->arena, "%s, %s", pin_is_remote(pin) ? "remote" : "server",
                            pin_counts(page->arena, pin));
    open_row(page, o->subject->name, remark);
    add_element(page, overview_needs_user(o) ? "td class=warn" : "td",
                overview_status_text(page->arena, o));
    if (!pin) {
        buf_printf(&page->out, "<td class=faint colspan=%zu>The pin cannot be read.</td></tr>\n",
                   COUNT_OF(columns) + 1);
        return;
    }
    if (pin_is_remote(pin)) {
        buf_printf(&page->out, "<td colspan=%zu>", COUNT_OF(columns));
        add_element(page, "code", pin->source.url);
        buf_puts(&page->out,
                 "<small>It runs elsewhere, so only its words are pinned.</small></td>");
    } else if (plugin_reaches_everything(pin)) {
        buf_printf(&page->out, "<td class=bad colspan=%zu>Everything: it has no sandbox.</td>",
                   COUNT_OF(columns));
    } else {
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            add_grants(page, &pin->grants, columns[i].kind);
    }
    add_grants(page, &pin->grants, GRANT_METHOD);
    buf_puts(&page->out, "</tr>\n");
}

static void add_reach(struct html *page)
{
    struct strv titles = { 0 };
    buf_puts(&page->out, "<h2>Reach</h2>\n");
    if (!page->inventory->pinned.len) {
        buf_puts(&page->out,
                 "<p>There are no pins here. <code>pinlatch init</code> makes them.</p>\n");
        return;
    }
    strv_add_all(page->arena, &titles, WORDS("Subject", "State"));
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        strv_add(page->arena, &titles, columns[i].title);
    strv_add(page->arena, &titles, "MCP extras");
    open_table(page, "reach", titles.at);
    EACH(o, page->inventory->pinned)
        add_reach_row(page, o);
    buf_puts(&page->out, TABLE_END);
}

typedef VEC(const struct client *) client_columns;

static void add_uses(struct html *page, const use_list *uses, const client_columns *shown)
{
    EACH(client, *shown) {
        const struct use *use = use_weakest(uses, *client);
        if (!use) {
            buf_puts(&page->out, NO_VALUE);
            continue;
        }
        buf_printf(&page->out, "<td class=%s>",
                   guarding_classes[use->is_refused ? GUARDING_CHECKED : use->guarding]);
        add_element(page, "b", use_name(use));
        add_element(page, "small", use->how);
        buf_puts(&page->out, "</td>");
    }
    buf_puts(&page->out, "</tr>\n");
}

static void add_clients(struct html *page)
{
    const struct inventory *inventory = page->inventory;
    struct strv titles = { 0 };
    client_columns shown = { 0 };
    strv_add(page->arena, &titles, "Subject");
    EACH(client, all_clients) {
        bool is_in_use = false;
        EACH(o, inventory->pinned)
            is_in_use |= use_weakest(&o->uses, client) != NULL;
        EACH(usage, inventory->unpinned)
            is_in_use |= use_weakest(&(*usage)->uses, client) != NULL;
        if (!is_in_use)
            continue;
        VEC_ADD(page->arena, &shown, client);
        strv_add(page->arena, &titles, client->title);
    }
    buf_puts(&page->out, "<h2>Clients</h2>\n");
    EACH(problem, inventory->unread)
        add_element(page, "p class=warn",
                    str_format(page->arena, "Not read, so not listed: %s", *problem));
    if (!shown.len) {
        buf_puts(&page->out, "<p>No client was found with a server or a skill.</p>\n");
        return;
    }
    open_table(page, "clients", titles.at);
    EACH(o, inventory->pinned) {
        open_row(page, o->subject->name, o->pin ? subject_kind_name(o->pin->kind) : "");
        add_uses(page, &o->uses, &shown);
    }
    EACH(usage, inventory->unpinned) {
        open_row(page, (*usage)->name,
                 str_format(page->arena, "%s, not pinned", usage_kind(*usage)));
        add_uses(page, &(*usage)->uses, &shown);
    }
    buf_puts(&page->out, TABLE_END);
    buf_puts(&page->out,
             "<p class=faint>Enforced: a change is refused. Checked only: <code>pinlatch "
             "check</code> reports a change, but nothing stops it. Unguarded: the client "
             "goes around pinlatch.</p>\n");
}

static bool has_pending(const struct overview *o)
{
    return overview_needs_user(o) || o->quarantined || o->offers.len;
}

static void add_pending(struct html *page)
{
    bool any = false;
    buf_puts(&page->out, "<section id=pending><h2>Pending changes</h2>\n");
    EACH(o, page->inventory->pinned) {
        if (!has_pending(o))
            continue;
        any = true;
        add_element(page, "h3", o->subject->name);
        if (o->error.text[0] || o->changed)
            add_element(page, "p", o->changed ? o->changed : o->error.text);
        if (o->pending.len) {
            struct screen screen = { .out.arena = page->arena };
            for (size_t i = 0; i < LESSER(o->pending.len, (size_t)CHANGES_MAX); i++) {
                struct change change = item_change(page->arena, o->pin, &o->pending.at[i]);
                change_show(&screen, &change);
            }
            if (o->pending.len > CHANGES_MAX)
                screen_print(&screen, STYLE_PLAIN, "  and %zu more\n",
                             o->pending.len - CHANGES_MAX);
            buf_puts(&page->out, "<pre>");
            add_markup_free(page, buf_str(&screen.out)); /* the screen has escaped it */
            buf_puts(&page->out, "</pre>\n");
        }
        if (o->quarantined)
            buf_printf(&page->out, "<p>Definitions in quarantine: %zu</p>", o->quarantined);
        struct strv deeds = { 0 };
        EACH(offer, o->offers)
            strv_add(page->arena, &deeds, offer_deed(page->arena, offer));
        if (deeds.len)
            add_element(page, "p",
                        str_format(page->arena, "Was denied when it tried to %s",
                                   strv_join(page->arena, &deeds, ", ")));
        if (o->pin && !o->error.text[0] && !o->changed) {
            buf_puts(&page->out, "<p class=faint>Review with ");
            add_element(page, "code",
                        str_format(page->arena, "pinlatch diff %s", o->subject->name));
            buf_puts(&page->out, "</p>\n");
        }
    }
    if (!any)
        buf_puts(&page->out, "<p>None has been seen. No server was started for this page; "
                             "<code>pinlatch check</code> asks them.</p>\n");
    buf_puts(&page->out, "</section>\n");
}

/* To the minute. */
static const char *time_text(struct arena *arena, const char *stamp)
{
    struct str time = str_of(stamp);
    return str_format(arena, "%.*s %.*s", STR_ARG(str_head(time, 10)),
                      STR_ARG(str_head(str_from(time, 11), 5)));
}

static void add_refusals(struct html *page, const struct refusals *refusals)
{
    buf_puts(&page->out, "<h2>Recent refusals</h2>\n");
    if (refusals->damaged)
        buf_puts(&page->out, "<p class=warn>Some of the log cannot be read; see <code>pinlatch log "
                             "verify</code>.</p>\n");
    if (!refusals->latest.len) {
        buf_puts(&page->out, "<p>None.</p>\n");
        return;
    }
    open_table(page, "refusals", WORDS("Latest (UTC)", "Subject", "What", "Why", "Times"));
    EACH(refusal, refusals->latest) {
        buf_puts(&page->out, "<tr><td>");
        add_element(page, "time", time_text(page->arena, refusal->time));
        buf_puts(&page->out, "</td>");
        add_element(page, "td", refusal->subject);
        buf_puts(&page->out, "<td>");
        add_element(page, "code", refusal->what);
        buf_puts(&page->out, "</td><td>");
        add_element(page, "p", refusal->why);
        buf_printf(&page->out, "</td><td>%zu</td></tr>\n", refusal->count);
    }
    buf_puts(&page->out, TABLE_END);
}

const char *html_page(struct arena *arena, const struct inventory *inventory)
{
    struct refusals refusals = refusals_recent(arena, inventory);
    const struct places *places = inventory->places;
    struct html page = {
        { .arena = arena }, arena, inventory, str_format(arena, "%s/", places->home)
    };
    const char *workspace =
        inventory->pinned.len ? inventory->pinned.at->subject->machine.workspace : NULL;
    const char *title = workspace
                            ? str_format(arena, "Servers and skills in %s", path_base(workspace))
                            : "Servers and skills";
    buf_puts(&page.out, head);
    add_element(&page, "title", title);
    add_element(&page, "h1", title);
    buf_printf(&page.out, "\n<p class=faint>As of %s UTC, by pinlatch " PINLATCH_VERSION "</p>\n",
               time_text(arena, clock_timestamp().text));

    size_t pending = 0;
    size_t weak = 0;
    EACH(o, inventory->pinned) {
        bool is_weak = false;
        EACH(use, o->uses)
            is_weak = is_weak || use->guarding != GUARDING_ENFORCED;
        pending += has_pending(o);
        weak += is_weak;
    }
    buf_printf(&page.out, "<ul><li>%zu pinned</li>", inventory->pinned.len);
    if (pending)
        buf_printf(&page.out, "<li class=warn>%zu to review</li>", pending);
    if (weak)
        buf_printf(&page.out, "<li class=warn>%zu not enforced in every client</li>", weak);
    if (inventory->unpinned.len)
        buf_printf(&page.out, "<li class=bad>%zu not pinned</li>", inventory->unpinned.len);
    buf_puts(&page.out, "</ul>\n");

    add_reach(&page);
    add_clients(&page);
    add_pending(&page);
    add_refusals(&page, &refusals);
    return buf_str(&page.out).ptr;
}
