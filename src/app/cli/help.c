#include "app/cli/cli.h"

void help_command(struct arena *arena, const struct command *command)
{
    flag_texts flags = command_flags(arena, command);
    printf("usage: pinlatch %s %s\n\n%s\n\n", command->name, command->usage, command->description);
    EACH(flag, flags) {
        int width = printf("  --%s%s%s", flag->name, flag_needs_value(flag) ? " " : "",
                           flag->value ? flag->value : "");
        printf("%*s %s\n", GREATER(30 - width, 0), "", flag->help);
    }
    printf("\nExample:\n  %s\n", command->example);
}

void help_overview(void)
{
    puts("usage: pinlatch COMMAND [ARGUMENT…]\n\n"
         "The gate between an AI agent and its third-party tools. What differs from what you\n"
         "approved is refused and recorded until you have looked.\n");
    for (const struct command *const *command = commands; *command; command++)
        if ((*command)->summary)
            printf("  %-10s %s\n", (*command)->name, (*command)->summary);
    puts("\nExit status: 0 fine, 1 a finding or a refusal, 2 no verdict.\n"
         "`pinlatch COMMAND --help` says more; `pinlatch --version` prints the version.");
}
