#include "app/cli/cli.h"
#include "trusted/monitor/tickets.h"

static void show_ticket(struct arena *arena, const struct ticket *ticket)
{
    struct screen screen = terminal_screen(arena, stdout);
    const char *label = "arguments";
    screen_row(&screen, STYLE_BOLD, "server", str_dup(arena, ticket->server));
    screen_row(&screen, STYLE_PLAIN, "folder", str_dup(arena, ticket->folder));
    screen_row(&screen, STYLE_BOLD, "tool", str_dup(arena, ticket->tool));
    for (struct str rest = ticket->arguments, line; str_next(&rest, '\n', &line); label = "")
        screen_row(&screen, STYLE_PLAIN, label, str_dup(arena, line));
    terminal_page(&screen, stdout);
}

static int run_allow(struct invocation *in, struct error *err)
{
    struct ticket ticket;
    if (ticket_read(in->arena, &in->places, in->operands.at[0], &ticket, err) < 0)
        return -1;
    show_ticket(in->arena, &ticket);
    if (!flag_value(in, FLAG_YES)) {
        if (!terminal_is_there())
            return error_refuse(err, "the call is not allowed, as there is no terminal to ask at; "
                                     "run this at a terminal, or add --yes");
        if (!terminal_confirm("Allow this call, once?"))
            return error_refuse(err, "the call is not allowed");
    }
    if (ticket_allow(&in->places, &ticket, err) < 0)
        return -1;
    printf("Allowed once. Have the agent make the same call within %d minutes.\n", TICKET_MINUTES);
    return STATUS_CLEAN;
}

const struct command allow_command = {
    .name = "allow",
    .usage = "ID",
    .summary = "let one call through that waits for your confirmation",
    .description =
        "Shows a call that was refused because of --confirm or the policy, with all of its\n"
        "arguments, and asks. After a yes, that same call passes once. The refusal gives the ID.",
    .example = "pinlatch allow 5d41402abc4b2a76",
    .least = 1,
    .most = 1,
    .flags = FLAGS(FLAG_YES),
    .run = run_allow,
};
