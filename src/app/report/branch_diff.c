#include "app/report/branch_diff.h"

#include "app/report/markdown.h"
#include "app/report/review.h"
#include "app/report/terminal.h"
#include "app/report/verdict.h"
#include "base/hashmap.h"
#include "base/text.h"

/* In bytes of output. No one file can use up the room of the others. */
#define FILE_LINES_MAX (24 * KIB)
#define ALL_LINES_MAX (192 * KIB)
#define JSON_LINES_MAX (4 * MIB)
#define NAMES_MAX ((size_t)200) /* after the last file whose lines are shown */

/* Returns whether any of its lines were left out. */
static bool show_file(struct screen *screen, const struct change *file)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct screen own = { .out.arena = &scratch, .colour = screen->colour, .width = screen->width };
    change_show(&own, file);
    struct str whole = buf_str(&own.out);
    struct str kept = screen->full ? whole : str_head(whole, FILE_LINES_MAX);
    while (kept.len && !str_ends(kept, "\n"))
        kept.len--;
    buf_add(&screen->out, kept);
    if (kept.len < whole.len)
        screen_print(screen, STYLE_WARNING, "    cut short, by %zu bytes\n", whole.len - kept.len);
    return kept.len < whole.len;
}

/* Names the files whose lines are not shown or, if they are too many, their packages. */
static void show_left_out(struct screen *screen, const change_list *files)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct hashmap counts = { .arena = &scratch };
    VEC(struct str) folders = { 0 };
    if (files->len <= NAMES_MAX) {
        EACH(file, *files)
            change_show_size(screen, file);
        return;
    }
    EACH(file, *files)
        if (!(*hashmap_at(&counts, package_folder_of(file->name)))++)
            VEC_ADD(&scratch, &folders, package_folder_of(file->name));
    screen_heading(screen, STYLE_BOLD, "Files that are left out");
    for (size_t i = 0; i < LESSER(folders.len, NAMES_MAX); i++) {
        screen_print(screen, STYLE_PLAIN, "  %5zu in ", hashmap_get(&counts, folders.at[i]));
        screen_quote_line(screen, STYLE_PLAIN, text_escaped(&scratch, folders.at[i]));
    }
    if (folders.len > NAMES_MAX)
        screen_print(screen, STYLE_PLAIN, "    and those in %zu more\n", folders.len - NAMES_MAX);
}

static void show_files(struct screen *screen, const change_list *files)
{
    AUTO_ARENA struct arena scratch = { 0 };
    change_list left_out = { 0 };
    size_t start = screen->out.len;
    size_t cut = 0;
    size_t unreadable = 0;
    if (files->len)
        screen_heading(screen, STYLE_BOLD, "Files, its own first");
    EACH(file, *files) {
        unreadable += file->action != CHANGE_REMOVED && !file->after;
        if (screen->full || screen->out.len - start < ALL_LINES_MAX)
            cut += show_file(screen, file);
        else
            VEC_ADD(&scratch, &left_out, *file);
    }
    show_left_out(screen, &left_out);
    if (unreadable)
        screen_print(screen, STYLE_WARNING,
                     "  %zu of the files cannot be compared as lines of text.\n", unreadable);
    if (cut + left_out.len)
        screen_print(screen, STYLE_WARNING,
                     "  Lines of %zu of the %zu files are left out; --full shows them.\n",
                     cut + left_out.len, files->len);
}

static void show(struct screen *screen, const struct branch_diff *diff)
{
    struct arena *arena = screen->out.arena;
    const struct proposal *p = &diff->proposal;
    struct proposal rest = *p;
    change_list packages = { 0 };
    change_list files = { 0 };
    rest.changes = (change_list){ 0 };
    EACH(change, p->changes) {
        change_list *list = change->kind == CHANGE_OF_FILE ? &files : &rest.changes;
        VEC_ADD(arena, change->kind == CHANGE_OF_PACKAGE ? &packages : list, *change);
    }

    screen_print(screen, STYLE_BOLD, "%s: ", p->subject->name);
    screen_print(screen, STYLE_PLAIN, "%s%s since %.12s; nothing was started\n",
                 review_headline(arena, p), p->state.accepted ? "" : ", new", diff->base);
    if (p->differs) {
        struct verdict verdict = verdict_of(arena, p);
        verdict_show(screen, &verdict);
    }
    EACH(caveat, diff->caveats)
        screen_row(screen, STYLE_WARNING, "caveat", text_escaped(arena, str_of(*caveat)));
    review_show_details(screen, &rest);
    if (packages.len)
        screen_heading(screen, STYLE_BOLD, "Packages");
    EACH(package, packages)
        change_show(screen, package);
    if (packages.len > 1)
        screen_print(screen, STYLE_WARNING, "  The scan does not cover dependencies.\n");
    show_files(screen, &files);
}

/* Leaves without lines the files that would take the document past its bound, and counts them. */
static size_t cut_lines(struct arena *arena, change_list *changes)
{
    change_list all = *changes;
    size_t size = 0;
    size_t cut = 0;
    *changes = (change_list){ 0 };
    EACH(it, all) {
        struct change change = *it;
        if (change.kind == CHANGE_OF_FILE && change.after) {
            AUTO_ARENA struct arena scratch = { 0 };
            struct json_writer w = json_indented(&scratch);
            change_write(&w, &change, true);
            if (size + w.out.len <= JSON_LINES_MAX) {
                size += w.out.len;
            } else {
                change.before = change.after = NULL;
                change.note = "its lines are left out; --full gives them";
                cut++;
            }
        }
        VEC_ADD(arena, changes, change);
    }
    return cut;
}

static void print_as_json(struct review *shown, const struct branch_diff *diff)
{
    struct json_writer review = json_compact(shown->arena);
    struct json_writer w = json_indented(shown->arena);
    size_t cut =
        shown->request->output.full ? 0 : cut_lines(shown->arena, &shown->proposal.changes);
    review_write(&review, shown);
    json_open(&w, NULL, '{');
    json_put_text(&w, "base", diff->base);
    json_put_list(&w, "caveats", &diff->caveats);
    json_put_int(&w, "cut", (int64_t)cut);
    JSON_EACH(member, json_reread(&review)) {
        json_key(&w, member->key);
        json_put(&w, NULL, member);
    }
    json_close(&w, '}');
    print_json(&w);
}

void branch_diff_print(const struct review *r, const struct branch_diff *diff)
{
    const struct proposal *p = &diff->proposal;
    FILE *stream = r->request->output.stream;
    struct screen screen = terminal_screen(r->arena, stream);
    struct review shown = { r->arena, r->request, r->subject, .proposal = *p,
                            .outcome = r->outcome };
    screen.full = r->request->output.full;
    if (r->request->output.format == FORMAT_JSON) {
        print_as_json(&shown, diff);
    } else if (r->request->output.format == FORMAT_MARKDOWN) {
        struct screen folded = markdown_screen(r);
        show(&folded, diff);
        markdown_add_shown(&screen.out, &shown, &folded, 1);
        EACH(caveat, diff->caveats)
            buf_printf(&screen.out, "**Caveat**: %s\n\n", markdown_code(r->arena, *caveat));
        terminal_print(&screen, stream);
    } else {
        show(&screen, diff);
        if (p->differs && !p->stray.folder) {
            screen_end_line(&screen);
            if (!review_show_obstacle(&screen, &shown, " --sign"))
                screen_print(&screen, STYLE_PLAIN,
                             "To sign exactly this: pinlatch approve %s --review %s --sign\n",
                             r->subject.name, p->id.text);
        }
        terminal_page(&screen, stream);
    }
}
