/* pinlatch is one program. Its first argument, the name that it was executed under, says whether
 * it is a command that a person runs or one of our own processes. */
#include "app/cli/cli.h"
#include "confined/roles.h"
#include "libraries.h"
#include "trusted/sandbox/sandbox.h"
#include "trusted/worker/worker.h"

int main(int argc, char **argv)
{
    sandbox_main(argv);
    const struct role *role = worker_role(roles, argv);
    if (role && !role->is_lean)
        libraries_load_all();
    if (role)
        worker_main(role, argv[0]);
    return cli_main(argv + (argc > 0));
}
