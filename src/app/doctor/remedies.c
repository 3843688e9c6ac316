#include "app/doctor/remedies.h"

#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "trusted/sandbox/linux/landlock.h"

struct adviser {
    struct arena *arena;
    struct diagnosis *diagnosis;
    const char *sudo; /* what goes before a command that needs root */
};

static void advise(struct adviser *a, const char *id, const char *advice)
{
    VEC_ADD(a->arena, &a->diagnosis->remedies, { .id = id, .advice = advice });
}

/* Adds a command to the latest advice. */
static PRINTF_LIKE(2, 3) void command(struct adviser *a, const char *format, ...)
{
    struct remedy *remedy = &a->diagnosis->remedies.at[a->diagnosis->remedies.len - 1];
    struct buf text = { .arena = a->arena };
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    strv_add(a->arena, &remedy->commands, buf_str(&text).ptr);
}

static void refuses(struct adviser *a, const char *what)
{
    strv_add(a->arena, &a->diagnosis->refused, what);
}

static const char *shell_word(struct arena *arena, const char *word)
{
    struct buf quoted = { .arena = arena };
    if (str_only(str_of(word), ALPHANUMERIC "/._-+"))
        return word;
    for (; *word; word++)
        buf_add(&quoted, *word == '\'' ? STR("'\\''") : (struct str){ word, 1 });
    return str_format(arena, "'%s'", buf_str(&quoted).ptr);
}

/* Empty if it cannot be read. */
static struct str contents(struct arena *arena, const char *path)
{
    struct str text;
    struct error ignored;
    return file_read(arena, path, 16 * MIB, &text, &ignored) < 0 ? STR("") : str_trim(text);
}

static bool obstacle_mentions(const struct adviser *a, const char *words)
{
    return strstr(a->diagnosis->obstacle, words);
}

static void mend_bubblewrap(struct adviser *a)
{
    static const char *const managers[][2] = {
        { "apt-get", "install" }, { "dnf", "install" }, { "zypper", "install" },
        { "pacman", "-S" },       { "apk", "add -u" },
    };
    if (!a->diagnosis->bubblewrap.path)
        advise(a, "install-bubblewrap", "Install bubblewrap.");
    else if (obstacle_mentions(a, "Unknown option"))
        advise(a, "upgrade-bubblewrap",
               "Upgrade bubblewrap to 0.10 or later, or to your distribution's latest update. "
               "pinlatch needs its --bind-fd and --disable-userns.");
    else
        return;
    for (size_t i = 0; i < COUNT_OF(managers); i++) {
        if (path_which(a->arena, managers[i][0], "/usr/bin:/bin:/usr/sbin:/sbin")) {
            command(a, "%s%s %s bubblewrap", a->sudo, managers[i][0], managers[i][1]);
            return;
        }
    }
}

static void mend_apparmor(struct adviser *a)
{
    const char *self;
    struct error ignored;
    if (!str_is(contents(a->arena, "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"), "1"))
        return;
    if (path_resolve(a->arena, "/proc/self/exe", &self, &ignored) < 0)
        self = "pinlatch";
    advise(a, "apparmor",
           "AppArmor keeps user namespaces from programs that have no profile, as on Ubuntu 24.04. "
           "Give pinlatch one.");
    command(a, "%s doctor --apparmor-profile | %stee /etc/apparmor.d/pinlatch",
            shell_word(a->arena, self), a->sudo);
    command(a, "%sapparmor_parser -r /etc/apparmor.d/pinlatch", a->sudo);
}

static void mend_sysctls(struct adviser *a)
{
    static const char *const sysctls[][3] = {
        { "kernel", "unprivileged_userns_clone", "1" }, { "user", "max_user_namespaces", "16384" },
        { "user", "max_mnt_namespaces", "16384" },      { "user", "max_net_namespaces", "16384" },
        { "user", "max_pid_namespaces", "16384" },
    };
    bool advised = false;
    for (size_t i = 0; i < COUNT_OF(sysctls); i++) {
        const char *const *row = sysctls[i];
        if (!str_is(contents(a->arena, str_format(a->arena, "/proc/sys/%s/%s", row[0], row[1])),
                    "0"))
            continue;
        if (!advised)
            advise(a, "sysctl",
                   "A sysctl turns namespaces off. Turn them on, now and at each boot.");
        advised = true;
        command(a, "echo %s.%s=%s | %stee -a /etc/sysctl.d/99-pinlatch.conf", row[0], row[1],
                row[2], a->sudo);
    }
    if (advised)
        command(a, "%ssysctl -p /etc/sysctl.d/99-pinlatch.conf", a->sudo);
}

/* The kernel mounts no new /proc for one who cannot see the whole of the old. */
static bool is_proc_masked(struct arena *arena)
{
    for (struct str rest = contents(arena, "/proc/self/mounts"), line;
         str_next(&rest, '\n', &line);)
        if (str_find(line, STR(" /proc/")) && !str_find(line, STR(" /proc/sys/fs/binfmt_misc ")))
            return true;
    return false;
}

static void mend_container(struct adviser *a)
{
    if (str_find(contents(a->arena, "/proc/self/status"), STR("\nSeccomp:\t2"))) {
        advise(a, "container-seccomp",
               "pinlatch runs under a seccomp filter. Docker's default one denies user namespaces, "
               "and its AppArmor profile denies mounts. Doing without them weakens the container "
               "itself; a filter of your own that allows clone, unshare, setns, mount, umount2, "
               "pivot_root and sethostname gives up less.");
        command(a, "docker run --security-opt seccomp=unconfined --security-opt "
                   "apparmor=unconfined ...");
    }
    if (is_proc_masked(a->arena)) {
        advise(a, "container-proc",
               "Parts of /proc are masked, as in a container, so a sandbox cannot mount its own. "
               "With Podman the option is unmask=ALL.");
        command(a, "docker run --security-opt systempaths=unconfined ...");
    }
}

static void mend_namespaces(struct adviser *a)
{
    size_t before = a->diagnosis->remedies.len;
    mend_bubblewrap(a);
    mend_apparmor(a);
    mend_sysctls(a);
    mend_container(a);
    if (a->diagnosis->remedies.len == before)
        advise(a, "namespaces",
               "No setting in sight explains why bubblewrap fails. If pinlatch runs inside another "
               "sandbox or a chroot, run it outside. Otherwise check that the kernel has "
               "CONFIG_USER_NS, and that the limits in /proc/sys/user are not used up.");
}

static void explain_weaker_mode(struct adviser *a)
{
    if (a->diagnosis->mode == SANDBOX_NONE) {
        refuses(a, "every server that is to run in a sandbox");
        advise(a, "landlock",
               "Landlock alone can hold servers that need no network. That takes Linux 6.2 or "
               "later, with landlock among the modules in /sys/kernel/security/lsm (the lsm= boot "
               "option).");
        return;
    }
    refuses(a, "servers that have a --net grant");
    refuses(a, "a --write grant that holds a guarded name, such as .git");
    refuses(a, a->diagnosis->landlock_abi < LANDLOCK_TCP ? "to install npx and uvx packages"
                                                         : "--install-scripts");
}

static bool any_is_missing(const struct diagnosis *diagnosis)
{
    EACH(protection, diagnosis->protections)
        if (protection->health == HEALTH_MISSING)
            return true;
    return false;
}

void remedies_for_sandbox(struct arena *arena, struct diagnosis *diagnosis)
{
    struct adviser a = { arena, diagnosis, geteuid() == 0 ? "" : "sudo " };
    if (diagnosis->obstacle) {
        mend_namespaces(&a);
        explain_weaker_mode(&a);
        advise(&a, "no-sandbox",
               "Or let one server run with all of your own reach, on this machine only.");
        command(&a, "pinlatch approve NAME --local --no-sandbox");
    } else if (any_is_missing(diagnosis)) {
        advise(
            &a, "broken",
            "The sandbox starts but does not do all that it should, and a launch may not notice. "
            "Do not rely on it for what is missing above. Reinstall bubblewrap and pinlatch, and "
            "if that does not help, report this output as a bug.");
    }
}

void remedies_for_state(struct arena *arena, struct diagnosis *diagnosis, const char *state,
                        bool usable, bool exposed)
{
    struct adviser a = { arena, diagnosis, "" };
    if (!usable)
        refuses(&a, "to approve or serve anything, since it cannot keep its records");
    if (exposed) {
        advise(&a, "state-mode", "Make the state private.");
        command(&a, "chmod 700 %s", shell_word(arena, state));
    } else {
        advise(&a, "state-place",
               "Keep the state in a folder of your own that you can write: set PINLATCH_STATE, or "
               "pass --state DIR.");
    }
}
