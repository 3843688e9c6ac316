#include "cli/cli.h"
#include "report/subject.h"
#include "report/terminal.h"

static int run(struct invocation *in, struct error *err)
{
    VEC(struct overview) rows = { 0 };
    subject_list subjects;
    if (subjects_list(in->arena, &in->places, &subjects, err) < 0)
        return -1;
    EACH(subject, subjects)
        VEC_ADD(in->arena, &rows, overview_of(in->arena, subject));

    if (in->format == FORMAT_JSON) {
        struct json_writer w = json_indented(in->arena);
        json_open(&w, NULL, '{');
        json_open(&w, "subjects", '[');
        EACH(row, rows)
            overview_write(&w, row, false);
        json_close(&w, ']');
        json_close(&w, '}');
        print_json(&w);
    } else if (rows.len) {
        struct screen screen = terminal_screen(in->arena, stdout);
        overview_show_table(&screen, rows.at, rows.len);
        terminal_print(&screen, stdout);
    } else {
        puts("There are no pins here. Make one with `pinlatch add NAME -- COMMAND`.");
    }
    return STATUS_CLEAN;
}

const struct command list_command = {
    .name = "list",
    .usage = "",
    .summary = "list the pins and their state",
    .description =
        "Lists the project's pins and your own: whether you have accepted each, what awaits\n"
        "a review, and what it may reach. It starts nothing.",
    .example = "pinlatch list --format json",
    .flags = FLAGS(FLAG_FORMAT),
    .run = run,
};
