#include "app/doctor/doctor.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/doctor/remedies.h"
#include "app/doctor/trials.h"
#include "base/file.h"
#include "base/path.h"
#include "trusted/launch/program.h"
#include "trusted/sandbox/linux/landlock.h"

/* Each prints its version as the first word that starts with a digit. */
static const char *version_of(struct arena *arena, const char *path)
{
    const char *said;
    struct error ignored;
    if (program_ask(arena, "/", WORDS(path, "--version"), &said, &ignored) < 0)
        return NULL;
    said += strcspn(said, DIGITS);
    return *said ? str_dup(arena, (struct str){ said, strcspn(said, " \n") }) : NULL;
}

/* `first` is searched before PATH. */
static struct tool find_tool(struct arena *arena, const char *name, const char *first,
                             const char *without)
{
    const char *path =
        path_which(arena, name, str_format(arena, "%s:%s", first, str_of(getenv("PATH")).ptr));
    return (struct tool){ name, path, path ? version_of(arena, path) : NULL, without };
}

/* A state that does not exist yet is tried where it would be made. */
static int try_writing(struct arena *arena, const char *folder, struct error *err)
{
    while (!file_exists(folder))
        folder = path_parent(arena, folder);
    const char *trial = str_format(arena, "%s/.pinlatch-doctor-%d", folder, getpid());
    if (mkdir(trial, 0700) < 0 || rmdir(trial) < 0)
        return error_errno(err, "cannot write in %s", folder);
    return 0;
}

static void examine_state(struct arena *arena, const struct places *places, struct diagnosis *out)
{
    struct protection state = { "state", "the state is usable and private", HEALTH_HOLDS, NULL };
    struct error err;
    struct stat st;
    bool usable = places_check(places, &err) == 0 && try_writing(arena, places->state, &err) == 0;
    bool exposed = stat(places->state, &st) == 0 && S_ISDIR(st.st_mode) && st.st_uid == geteuid() &&
                   st.st_mode & (S_IRWXG | S_IRWXO);
    if (!usable || exposed) {
        state.health = HEALTH_MISSING;
        state.detail = usable ? str_format(arena, "other users can enter %s", places->state)
                              : str_dup(arena, str_of(err.text));
        remedies_for_state(arena, out, places->state, usable, exposed);
    }
    VEC_ADD(arena, &out->protections, state);
}

static int examine_protections(struct arena *arena, const struct places *places,
                               struct diagnosis *out, struct error *err)
{
    AUTO_STAGE struct stage stage = STAGE_NONE;
    if (stage_set(arena, &stage, err) < 0)
        return -1;
    trials_run(arena, &stage, out);
    remedies_for_sandbox(arena, out);
    examine_state(arena, places, out);
    return 0;
}

static void examine_machine(struct arena *arena, struct diagnosis *out)
{
    struct error obstacle;
    out->landlock_abi = landlock_abi();
    if (sandbox_probe_namespaces(&obstacle) < 0) {
        out->obstacle = str_dup(arena, str_of(obstacle.text));
        out->mode = out->landlock_abi >= LANDLOCK_TRUNCATE ? SANDBOX_LANDLOCK : SANDBOX_NONE;
    }
    out->bubblewrap = find_tool(arena, "bwrap", "/usr/bin:/usr/local/bin:/bin",
                                "there are no namespaces without it");
    /* On a recent Node, npm would leave a cache in TMPDIR just for saying its version. */
    setenv("NODE_DISABLE_COMPILE_CACHE", "1", 1);
    out->npm = find_tool(arena, "npm", "", "optional: only npx commands need it");
    out->uv = find_tool(arena, "uv", "", "optional: only uvx commands need it");
}

int doctor_examine(struct arena *arena, const struct places *places, struct diagnosis *out,
                   struct error *err)
{
    sigset_t endings;
    sigset_t before;
    *out = (struct diagnosis){ .mode = SANDBOX_NAMESPACES };
    examine_machine(arena, out);

    /* The trials are brief, so an interrupt can wait until their files are gone. */
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGHUP);
    sigprocmask(SIG_BLOCK, &endings, &before);
    int status = examine_protections(arena, places, out, err);
    sigprocmask(SIG_SETMASK, &before, NULL);

    EACH(protection, out->protections)
        out->health = GREATER(out->health, protection->health);
    return status;
}
