#include "app/doctor/doctor.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "trusted/launch/program.h"

/* Each tool prints its version as the first word that starts with a digit. */
static struct needed_tool examine_tool(struct arena *arena, const char *name, const char *path,
                                       const char *without)
{
    struct needed_tool tool = { name, path, NULL, without };
    const char *said;
    struct error ignored;
    if (!path || program_ask(arena, "/", WORDS(path, "--version"), &said, &ignored) < 0)
        return tool;
    said += strcspn(said, DIGITS);
    if (*said)
        tool.version = str_dup(arena, (struct str){ said, strcspn(said, " \n") });
    return tool;
}

static void examine_tools(struct arena *arena, struct diagnosis *out)
{
    out->bubblewrap =
        examine_tool(arena, "bwrap", out->host.bubblewrap, "there are no namespaces without it");
    /* On a recent Node, npm would leave a cache in TMPDIR just for saying its version. */
    setenv("NODE_DISABLE_COMPILE_CACHE", "1", 1);
    out->npm = examine_tool(arena, "npm", path_which(arena, "npm", getenv("PATH")),
                            "optional: only npx commands need it");
    out->uv = examine_tool(arena, "uv", path_which(arena, "uv", getenv("PATH")),
                           "optional: only uvx commands need it");
}

/* `command` may be NULL. */
static void advise(struct arena *arena, struct diagnosis *out, const char *id, const char *advice,
                   const char *command)
{
    struct remedy remedy = { .id = id, .advice = advice };
    strv_add_all(arena, &remedy.commands, WORDS(command));
    VEC_ADD(arena, &out->host.remedies, remedy);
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
    if (!usable) {
        state.detail = str_dup(arena, str_of(err.text));
        strv_add(arena, &out->host.refused,
                 "to approve or serve anything, since it cannot keep its records");
    } else if (exposed) {
        state.detail = str_format(arena, "other users can enter %s", places->state);
    }
    if (exposed) {
        struct buf command = { .arena = arena };
        buf_puts(&command, "chmod 700 ");
        text_shell_quote(&command, places->state);
        advise(arena, out, "state-mode", "Make the state private.", buf_str(&command).ptr);
    } else if (!usable) {
        advise(arena, out, "state-place",
               "Keep the state in a folder of your own that you can write: set PINLATCH_STATE, or "
               "pass --state DIR.",
               NULL);
    }
    if (state.detail)
        state.health = out->health = HEALTH_MISSING;
    VEC_ADD(arena, &out->protections, state);
}

static int examine_protections(struct arena *arena, const struct places *places,
                               struct diagnosis *out, struct error *err)
{
    if (trials_run(arena, out, err) < 0)
        return -1;
    EACH(protection, out->protections)
        out->health = GREATER(out->health, protection->health);
    if (out->host.obstacle)
        advise(arena, out, "no-sandbox",
               "Or let one server run with all of your own reach, on this machine only.",
               "pinlatch approve NAME --local --no-sandbox");
    else if (out->health == HEALTH_MISSING)
        advise(
            arena, out, "broken",
            "The sandbox starts but does not do all that it should, and a launch may not notice. "
            "Do not rely on it for what is missing above. Reinstall bubblewrap and pinlatch, and "
            "if that does not help, report this output as a bug.",
            NULL);
    examine_state(arena, places, out);
    return 0;
}

int doctor_examine(struct arena *arena, const struct places *places, struct diagnosis *out,
                   struct error *err)
{
    sigset_t endings;
    sigset_t before;
    *out = (struct diagnosis){ .host = host_examine(arena) };
    examine_tools(arena, out);

    /* The trials are brief, so an interrupt can wait until their files are gone. */
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGHUP);
    sigprocmask(SIG_BLOCK, &endings, &before);
    int status = examine_protections(arena, places, out, err);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}
