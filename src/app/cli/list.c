#include "app/cli/cli.h"
#include "app/report/inventory.h"
#include "app/report/refusals.h"
#include "app/report/terminal.h"

static int run(struct invocation *in, struct error *err)
{
    struct inventory inventory;
    if (inventory_gather(in->arena, &in->places, &in->limits, NULL, &inventory, err) < 0)
        return -1;
    if (in->format == FORMAT_JSON) {
        struct json_writer w = json_indented(in->arena);
        inventory_write(&w, &inventory);
        print_json(&w);
    } else if (in->format == FORMAT_HTML) {
        struct refusals refusals = refusals_recent(in->arena, &inventory);
        fputs(html_page(in->arena, &inventory, &refusals), stdout);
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
    .run = run,
};
