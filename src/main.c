/* pinlatch is one program. Its first argument, the name that it was executed under, says whether
 * it is a command that a person runs or one of our own processes. */
#include "app/cli/cli.h"
#include "confined/roles.h"
#include "trusted/sandbox/linux/pid1.h"
#include "trusted/sandbox/linux/probe.h"
#include "trusted/worker/worker.h"

int main(int argc, char **argv)
{
    if (argc > 0 && strcmp(argv[0], PID1_PATH) == 0)
        pid1_main(argv);
    if (argc > 0 && strcmp(argv[0], PROBE_NAME) == 0)
        probe_main(argv);
    worker_main(roles, argv);
    return cli_main(argv + (argc > 0));
}
