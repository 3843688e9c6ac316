/* `list` and `show`. */
#include "app/cli/cli.h"
#include "app/report/inventory.h"

static int run_list(struct invocation *in, struct error *err)
{
    struct inventory inventory;
    if (inventory_gather(in->arena, &in->places, &in->limits, NULL, &inventory, err) < 0)
        return -1;
    if (in->format == FORMAT_JSON) {
        struct json_writer w = json_indented(in->arena);
        inventory_write(&w, &inventory);
        print_json(&w);
    } else if (in->format == FORMAT_HTML) {
        fputs(html_page(in->arena, &inventory), stdout);
    } else {
        struct screen screen = terminal_screen(in->arena, stdout);
        inventory_show(&screen, &inventory);
        terminal_print(&screen, stdout);
    }
    return STATUS_CLEAN;
}

const struct command list_command = {
    .name = "list",
    .usage = "",
    .summary = "list the pins, their state and reach, and the clients held to them",
    .description =
        "Lists the project's pins and your own: whether you have accepted each, what awaits a\n"
        "review, what it may reach, and for each client whether it is enforced, checked only or\n"
        "unguarded. Then what clients have that is not pinned. It starts nothing.",
    .example = "pinlatch list --format html >pins.html",
    .has_html = true,
    .flags = FLAGS(FLAG_FORMAT),
    .run = run_list,
};

static int run_show(struct invocation *in, struct error *err)
{
    struct subject subject;
    struct inventory inventory;
    if (subject_find(in->arena, &in->places, in->operands.at[0], &subject, err) < 0)
        return -1;
    if (inventory_gather(in->arena, &in->places, &in->limits, &subject, &inventory, err) < 0)
        return -1;
    struct overview overview = inventory.pinned.at[0];
    if (!overview.pin) {
        *err = overview.error;
        return -1;
    }
    if (in->format == FORMAT_JSON) {
        struct json_writer w = json_indented(in->arena);
        overview_write(&w, &overview, true);
        print_json(&w);
    } else {
        struct screen screen = terminal_screen(in->arena, stdout);
        overview_show(&screen, &overview);
        terminal_page(&screen, stdout);
    }
    return STATUS_CLEAN;
}

const struct command show_command = {
    .name = "show",
    .usage = "NAME",
    .summary = "show one pin in full",
    .description =
        "Shows how a subject is started, what it may reach, and every approved definition.\n"
        "It starts nothing.",
    .example = "pinlatch show notes",
    .least = 1,
    .most = 1,
    .flags = FLAGS(FLAG_FORMAT),
    .run = run_show,
};
