#include "app/report/holdings.h"

#include "app/report/table.h"
#include "base/hashmap.h"
#include "base/text.h"
#include "core/source/package.h"

#define DATE_LEN 10       /* of a time */
#define SHORT_HASH_LEN 12 /* of a commit, or of an image's digest */

static const char *package_name(struct arena *arena, const struct package *package)
{
    return str_format(arena, "%s:%s", package_kind_name(package->kind), package->name);
}

void own_package_write(struct json_writer *w, const struct pin *pin)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct package own;
    bool has_own = pin_own_package(&scratch, pin, &own);
    json_put_text(w, "package", has_own ? package_name(&scratch, &own) : NULL);
    json_put_text(w, "version", has_own && *own.version ? own.version : NULL);
}

static void write_pin(struct json_writer *w, const struct holding *holding)
{
    AUTO_ARENA struct arena scratch = { 0 };
    package_list packages = pin_packages(&scratch, holding->pin);
    struct hashmap written = { .arena = &scratch };
    json_put_text(w, "kind", subject_kind_name(holding->pin->kind));
    own_package_write(w, holding->pin);
    if (pin_is_remote(holding->pin))
        json_put_text(w, "url", holding->pin->source.url);
    digest_write(w, "digest", &holding->digest);
    json_put_text(w, "accepted_at", holding->accepted_at);
    json_put_text(w, "last_used", holding->last_used);
    if (holding->signer)
        json_put_text(w, "signer", holding->signer);
    json_put_text(w, "revoked", holding->revoked);
    json_open(w, "packages", '[');
    EACH(package, packages) {
        const char *text = package_text(&scratch, package);
        if (!(*hashmap_at(&written, str_of(text)))++)
            json_put_text(w, NULL, text);
    }
    json_close(w, ']');
}

void holdings_write(struct json_writer *w, const struct holdings *holdings)
{
    json_open(w, NULL, '{');
    json_put_text(w, "user", holdings->user);
    json_put_text(w, "host", holdings->host);
    json_open(w, "subjects", '[');
    EACH(holding, holdings->all) {
        json_open(w, NULL, '{');
        json_put_text(w, "name", holding->name);
        json_put_text(w, "state", holding->state);
        json_put_text(w, "project", holding->project);
        json_put_text(w, "pins", holding->pins);
        /* Each row stands by itself once the rows of many machines are put together. */
        json_put_text(w, "user", holdings->user);
        json_put_text(w, "host", holdings->host);
        if (holding->error)
            json_put_text(w, "error", holding->error);
        if (holding->pin)
            write_pin(w, holding);
        json_open(w, "earlier", '[');
        EACH(earlier, holding->earlier) {
            json_open(w, NULL, '{');
            write_pin(w, earlier);
            json_close(w, '}');
        }
        json_close(w, ']');
        json_close(w, '}');
    }
    json_close(w, ']');
    json_close(w, '}');
}

struct own_cells {
    const char *package, *version, *last_use;
};

static struct own_cells own_cells(struct arena *arena, const struct holding *holding)
{
    const struct pin *pin = holding->pin;
    struct own_cells cells = { pin_is_remote(pin) ? pin->source.url : "local files", "-", "-" };
    struct package own;
    if (holding->last_used)
        cells.last_use = str_format(arena, "%.*s", DATE_LEN, holding->last_used);
    if (!pin_own_package(arena, pin, &own))
        return cells;
    cells.package = package_name(arena, &own);
    cells.version = own.version;
    if (own.kind == PACKAGE_GIT || own.kind == PACKAGE_IMAGE)
        cells.version =
            str_dup(arena, str_head(after_last(str_of(own.version), ':'), SHORT_HASH_LEN));
    return cells;
}

static void add_row(struct table *table, const struct holding *holding)
{
    struct arena *arena = table->arena;
    bool is_well = strcmp(holding->state, "accepted") == 0;
    table_row(table, TABLE_UNCUT);
    table_cell(table, STYLE_BOLD, holding->name);
    table_cell(table, is_well ? STYLE_PLAIN : STYLE_WARNING,
               holding->revoked ? "revoked" : holding->state);
    if (!holding->pin) {
        table_cell(table, STYLE_PLAIN, holding->error);
        return;
    }
    struct own_cells cells = own_cells(arena, holding);
    table_cell(table, STYLE_PLAIN, cells.package);
    table_cell(table, STYLE_PLAIN, cells.version);
    table_cell(table, STYLE_PLAIN, cells.last_use);
    if (holding->revoked || holding->error)
        table_note(table, STYLE_REMOVED, TABLE_UNCUT,
                   holding->revoked ? holding->revoked : holding->error);
    EACH(earlier, holding->earlier) {
        if (!earlier->revoked)
            continue;
        table_note(table, STYLE_WARNING, TABLE_UNCUT,
                   str_format(arena, "an earlier pin (accepted %.*s, last use %s): %s", DATE_LEN,
                              str_of(earlier->accepted_at).ptr, own_cells(arena, earlier).last_use,
                              earlier->revoked));
    }
}

void holdings_show(struct screen *screen, const struct places *places,
                   const struct holdings *holdings)
{
    AUTO_ARENA struct arena scratch = { 0 };
    screen_print(screen, STYLE_PLAIN, "%s by %s on %s.\n",
                 holdings->all.len ? "The pins accepted" : "No pin has been accepted",
                 text_escaped(&scratch, str_of(holdings->user)),
                 text_escaped(&scratch, str_of(holdings->host)));
    for (size_t i = 0; i < holdings->all.len;) {
        const char *project = holdings->all.at[i].project;
        struct table table =
            table_begin(&scratch, WORDS("NAME", "STATE", "PACKAGE", "VERSION", "LAST USE"));
        screen_end_line(screen);
        screen_print(screen, STYLE_BOLD, project ? "Project " : "In no project");
        screen_quote_line(screen, STYLE_BOLD,
                          project ? path_from_home(&scratch, places, project) : "");
        for (; i < holdings->all.len && str_is(str_of(project), holdings->all.at[i].project); i++)
            add_row(&table, &holdings->all.at[i]);
        table_show(&table, screen);
    }
}
