/* Linux's table of back ends, and the weaker one: Landlock and seccomp with no namespaces, so that
 * every path stays where it is. */
#include "trusted/sandbox/host.h"
#include "trusted/sandbox/linux/exec_policy.h"
#include "trusted/sandbox/linux/namespaces.h"

static int require_abi(int needed, struct error *err)
{
    if (landlock_abi() >= needed)
        return 0;
    error_refuse(err, "doing without them takes Landlock ABI %d, where this kernel has %d", needed,
                 landlock_abi());
    return error_because(err, ERR_CANNOT_ENFORCE);
}

static int probe_landlock(struct error *err)
{
    return require_abi(LANDLOCK_TRUNCATE, err);
}

static int confine_and_run(const void *policy, struct error *err)
{
    if (exec_policy_apply(policy, err) < 0)
        return -1;
    return exec_policy_run(policy, err);
}

static int start_under_landlock(struct sandbox *sandbox, const struct sandbox_plan *plan,
                                const int stdio[3], struct error *err)
{
    if (require_abi(plan->direct_ports.len ? LANDLOCK_TCP : LANDLOCK_TRUNCATE, err) < 0)
        return -1;
    EACH(mount, plan->view.mounts) {
        if (mount->kind == MOUNT_COVER || (mount->kind == MOUNT_HIDDEN && mount->is_dir)) {
            error_refuse(err, "Landlock alone cannot keep %s %s", mount->path,
                         mount->kind == MOUNT_COVER ? "read-only inside a writable grant"
                                                    : "out of sight");
            return error_because(err, ERR_CANNOT_ENFORCE);
        }
    }
    struct exec_policy policy = exec_policy_of(plan, false);
    struct strv *readable = &policy.landlock.readable;
    strv_add_all(plan->arena, readable, view_system_paths(plan->arena).at);
    strv_add_all(plan->arena, readable,
                 WORDS("/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/proc/self",
                       "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/dev/random",
                       "/dev/urandom"));
    if (plan->direct_ports.len)
        strv_add_all(plan->arena, readable,
                     WORDS("/etc/resolv.conf", "/etc/hosts", "/etc/gai.conf"));
    strv_add_all(plan->arena, &policy.landlock.writable,
                 WORDS("/dev/null", "/dev/zero", "/dev/full"));
    return reaper_start(&sandbox->reaper, stdio, confine_and_run, &policy, err);
}

/* It exposes no socket: a recent Landlock stops connect(), and with an older Landlock the filter
 * allows no Unix socket. */
static const struct sandbox_backend landlock_backend = {
    .name = "landlock",
    .title = "Landlock alone",
    .wanting = "namespaces",
    .confines = true,
    .probe = probe_landlock,
    .start = start_under_landlock,
};

static const struct sandbox_backend no_backend = {
    .name = "none",
    .title = "none",
    .wanting = "Landlock and of namespaces",
    .start = backend_start_unconfined,
};

const struct sandbox_backend *backend_after(const struct sandbox_backend *backend)
{
    static const struct sandbox_backend *const table[] = { &namespaces_backend, &landlock_backend,
                                                           &no_backend };
    for (size_t i = 1; backend && i < COUNT_OF(table); i++)
        if (table[i - 1] == backend)
            return table[i];
    return backend ? NULL : table[0];
}

void sandbox_main(char **argv)
{
    if (str_is(str_of(argv[0]), PID1_PATH))
        pid1_main(argv);
    if (str_is(str_of(argv[0]), PROBE_NAME))
        probe_main(argv);
}
