/* pinlatch is one program. Its first argument, the name that it was executed under, says whether
 * it is a command that a person runs or one of our own processes. */
#include "app/cli/cli.h"
#include "confined/roles.h"
#include "trusted/sandbox/sandbox.h"
#include "trusted/worker/worker.h"

int main(int argc, char **argv)
{
    sandbox_main(argv);
    worker_main(roles, argv);
    return cli_main(argv + (argc > 0));
}
