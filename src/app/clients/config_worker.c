/* Reading is spread over discovery, editing, `check` and the hook, and an edit reads its result
 * back, so the worker belongs to the process and not to a caller. The fuzzer replaces this file. */
#include <stdlib.h>

#include "app/clients/document.h"
#include "trusted/worker/worker.h"

#define PATIENCE (20 * SECONDS) /* for each file */

static struct worker worker;

static void stop(void)
{
    worker_stop(&worker);
}

int config_ask(struct arena *arena, struct msg request, struct msg reply, struct error *err)
{
    static const struct worker_plan plan = { .role = "config",
                                             .memory = 8 * CONFIG_MAX,
                                             .bundle_max = 2 * CONFIG_MAX };
    if (!worker.role && atexit(stop) != 0)
        memory_exhausted();
    if (!worker.pid && worker_start(&worker, &plan, err) < 0)
        return -1;
    return worker_ask(&worker, arena, request, reply, clock_now() + PATIENCE, err);
}
