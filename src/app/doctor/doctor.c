#include "app/doctor/doctor.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "trusted/launch/program.h"
#include "trusted/monitor/monitor.h"
#include "trusted/policy/policy.h"

#define ADVICE_WIDTH 78

static const struct needed_tool optional_tools[] = {
    { "npm", .without = "optional: only npx commands need it" },
    { "uv", .without = "optional: only uvx commands need it" },
    { "skopeo", .without = "optional: only docker run commands need it" },
    { "umoci", .without = "optional: only docker run commands need it" },
};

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
    out->disk = disk_examine(arena, places);
    bool is_full = out->disk.room == DISK_FULL;
    if (is_full)
        error_set(&err, "the disk that holds %s is full", places->state);
    bool usable =
        !is_full && places_check(places, &err) == 0 && try_writing(arena, places->state, &err) == 0;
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
        advise(arena, out, "state-mode", "Make the state private.",
               str_format(arena, "chmod 700 %s", shell_quoted(arena, places->state)));
    } else if (!usable && !is_full) {
        advise(arena, out, "state-place",
               "Keep the state in a folder of your own that you can write: set PINLATCH_STATE, or "
               "pass --state DIR.",
               NULL);
    }
    if (out->disk.room != DISK_HAS_ROOM)
        advise(arena, out, "disk-room",
               "Make room, since a call that cannot be recorded is refused. A folder under "
               "subjects or removed is a server's own data. For the store there is gc. This "
               "removes the log's older runs, such as those before 30d:",
               "pinlatch log prune --keep DURATION");
    if (state.detail)
        state.health = out->health = HEALTH_MISSING;
    VEC_ADD(arena, &out->protections, state);
    if (store_measure(places, &out->store, &err) < 0)
        out->store_error = str_dup(arena, str_of(err.text));
}

static void examine_policy(struct arena *arena, const struct places *places, struct diagnosis *out)
{
    struct policy policy;
    struct error err;
    if (policy_read(arena, places, &policy, &err) == 0)
        return;
    VEC_ADD(
        arena, &out->protections,
        { "policy", "the policy can be read", HEALTH_MISSING, str_dup(arena, str_of(err.text)) });
    strv_add(arena, &out->host.refused, "to approve or serve anything, until the policy is mended");
    out->health = HEALTH_MISSING;
}

int doctor_examine(struct arena *arena, const struct places *places, struct diagnosis *out,
                   struct error *err)
{
    *out = (struct diagnosis){ .host = host_examine(arena) };
    VEC_ADD(
        arena, &out->tools,
        examine_tool(arena, "bwrap", out->host.bubblewrap, "there are no namespaces without it"));
    /* On a recent Node, npm would leave a cache in TMPDIR just for saying its version. */
    setenv("NODE_DISABLE_COMPILE_CACHE", "1", 1);
    for (size_t i = 0; i < COUNT_OF(optional_tools); i++) {
        const struct needed_tool *tool = &optional_tools[i];
        const char *path = path_which(arena, tool->name, getenv("PATH"));
        VEC_ADD(arena, &out->tools, examine_tool(arena, tool->name, path, tool->without));
    }

    /* The trials are brief, so an interrupt can wait until their files are gone. */
    sigset_t before = monitor_hold_signals();
    int status = trials_run(arena, out, err);
    if (status == 0) {
        EACH(protection, out->protections)
            out->health = GREATER(out->health, protection->health);
        if (out->host.obstacle)
            advise(arena, out, "no-sandbox",
                   "Or let one server run with all of your own reach, on this machine only.",
                   "pinlatch approve NAME --local --no-sandbox");
        else if (out->health == HEALTH_MISSING)
            advise(arena, out, "broken",
                   "The sandbox starts but does not do all that it should, and a launch may not "
                   "notice. Do not rely on it for what is missing above. Reinstall bubblewrap and "
                   "pinlatch, and if that does not help, report this output as a bug.",
                   NULL);
        examine_state(arena, places, out);
        examine_policy(arena, places, out);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}

/* A diagnosis, for a person and as JSON */

static const struct {
    const char *name, *verdict;
    enum style style;
} healths[] = {
    [HEALTH_HOLDS] = { "holds", "Every protection holds.", STYLE_ADDED },
    [HEALTH_UNPROVEN] = { "unproven", "No verdict: not every protection could be tried.",
                          STYLE_WARNING },
    [HEALTH_MISSING] = { "missing", "Not every protection holds.", STYLE_REMOVED },
};

static void show_tool(struct screen *screen, const struct needed_tool *tool)
{
    screen_print(screen, STYLE_BOLD, "%-10s", tool->name);
    if (!tool->path) {
        screen_print(screen, STYLE_PLAIN, "not found (%s)\n", tool->without);
        return;
    }
    screen_quote(screen, STYLE_PLAIN, str_of(tool->version ? tool->version : "unknown version"));
    screen_print(screen, STYLE_PLAIN, " at ");
    screen_quote(screen, STYLE_PLAIN, str_of(tool->path));
    screen_end_line(screen);
}

static void show_store(struct screen *screen, const struct diagnosis *diagnosis)
{
    const struct store_usage *store = &diagnosis->store;
    screen_print(screen, STYLE_BOLD, "%-10s", "store");
    if (diagnosis->store_error)
        screen_quote(screen, STYLE_WARNING, str_of(diagnosis->store_error));
    else
        screen_print(screen, STYLE_PLAIN, "%s in %zu %s of code",
                     unit_rounded_bytes(store->bytes).text, store->trees,
                     store->trees == 1 ? "copy" : "copies");
    if (store->unused_trees)
        screen_print(screen, STYLE_PLAIN, "; `pinlatch gc` frees %s",
                     unit_rounded_bytes(store->unused_bytes).text);
    screen_end_line(screen);
}

static void show_disk(struct screen *screen, const struct disk *disk)
{
    if (disk->room == DISK_HAS_ROOM)
        return;
    screen_print(screen, STYLE_BOLD, "%-10s", "disk");
    screen_print(screen, STYLE_WARNING, "%s: %s of %s free%s; the state takes %s\n",
                 disk->room == DISK_FULL ? "full" : "nearly full",
                 unit_rounded_bytes(disk->free).text, unit_rounded_bytes(disk->size).text,
                 disk->lacks_files ? ", but no inodes" : "",
                 unit_rounded_bytes(disk->state_bytes).text);
    EACH(user, disk->largest) {
        screen_print(screen, STYLE_PLAIN, "%-12s%s in ", "", unit_rounded_bytes(user->bytes).text);
        screen_quote(screen, STYLE_PLAIN, str_of(user->path));
        screen_end_line(screen);
    }
}

static void show_remedy(struct screen *screen, const struct remedy *remedy)
{
    screen_print(screen, STYLE_PLAIN, "  -");
    for (struct str rest = str_of(remedy->advice), word; str_next(&rest, ' ', &word);) {
        if (screen->column + word.len >= ADVICE_WIDTH) {
            screen_end_line(screen);
            screen_print(screen, STYLE_PLAIN, "   ");
        }
        screen_print(screen, STYLE_PLAIN, " %.*s", STR_ARG(word));
    }
    screen_end_line(screen);
    /* Never wrapped, so that they can be copied. */
    EACH(command, remedy->commands) {
        AUTO_ARENA struct arena scratch = { 0 };
        screen_print(screen, STYLE_BOLD, "      %s\n", message_shown(&scratch, *command));
    }
}

void diagnosis_show(struct screen *screen, const struct diagnosis *diagnosis)
{
    screen_print(screen, STYLE_BOLD, "%-10s", "sandbox");
    screen_print(screen, STYLE_PLAIN, "%s", diagnosis->host.summary);
    screen_quote(screen, STYLE_PLAIN, str_of(diagnosis->host.obstacle));
    screen_end_line(screen);
    screen_print(screen, STYLE_BOLD, "%-10s", "Landlock");
    if (diagnosis->host.landlock_abi)
        screen_print(screen, STYLE_PLAIN, "ABI %d\n", diagnosis->host.landlock_abi);
    else
        screen_print(screen, STYLE_PLAIN, "not available\n");
    EACH(tool, diagnosis->tools)
        show_tool(screen, tool);
    screen_print(screen, STYLE_BOLD, "%-10s", "watcher");
    if (diagnosis->sees_denials)
        screen_print(screen, STYLE_PLAIN, "sees denials\n");
    else
        screen_print(screen, STYLE_WARNING,
                     "not available: denials of files, ports and programs go unseen\n");
    show_store(screen, diagnosis);
    show_disk(screen, &diagnosis->disk);
    screen_end_line(screen);
    EACH(protection, diagnosis->protections) {
        screen_print(screen, healths[protection->health].style, "%-10s",
                     healths[protection->health].name);
        screen_print(screen, STYLE_PLAIN, "%s\n", protection->promise);
        if (!protection->detail)
            continue;
        screen_print(screen, STYLE_PLAIN, "%-12s", "");
        screen_quote(screen, STYLE_FAINT, str_of(protection->detail));
        screen_end_line(screen);
    }
    screen_heading(screen, healths[diagnosis->health].style, healths[diagnosis->health].verdict);
    if (diagnosis->host.refused.len)
        screen_heading(screen, STYLE_BOLD, "On this machine pinlatch will refuse:");
    EACH(what, diagnosis->host.refused)
        screen_print(screen, STYLE_PLAIN, "  - %s\n", *what);
    if (diagnosis->host.remedies.len)
        screen_heading(screen, STYLE_BOLD, "To mend that:");
    EACH(remedy, diagnosis->host.remedies)
        show_remedy(screen, remedy);
}

static void write_tool(struct json_writer *w, const struct needed_tool *tool)
{
    json_open(w, tool->name, '{');
    json_put_text(w, "path", tool->path);
    json_put_text(w, "version", tool->version);
    json_close(w, '}');
}

static void write_disk(struct json_writer *w, const struct disk *disk)
{
    if (disk->room == DISK_HAS_ROOM)
        return;
    json_open(w, "disk", '{');
    json_put_bool(w, "full", disk->room == DISK_FULL);
    json_put_int(w, "free_bytes", (int64_t)disk->free);
    json_put_int(w, "state_bytes", (int64_t)disk->state_bytes);
    json_open(w, "largest", '[');
    EACH(user, disk->largest) {
        json_open(w, NULL, '{');
        json_put_text(w, "path", user->path);
        json_put_int(w, "bytes", (int64_t)user->bytes);
        json_close(w, '}');
    }
    json_close(w, ']');
    json_close(w, '}');
}

void diagnosis_write(struct json_writer *w, const struct diagnosis *diagnosis)
{
    json_open(w, NULL, '{');
    json_put_text(w, "status", healths[diagnosis->health].name);
    json_put_text(w, "sandbox", sandbox_name(diagnosis->host.backend));
    json_put_text(w, "obstacle", diagnosis->host.obstacle);
    json_put_int(w, "landlock_abi", diagnosis->host.landlock_abi);
    json_put_bool(w, "sees_denials", diagnosis->sees_denials);
    write_disk(w, &diagnosis->disk);
    json_open(w, "store", '{');
    if (diagnosis->store_error) {
        json_put_text(w, "error", diagnosis->store_error);
    } else {
        json_put_int(w, "trees", (int64_t)diagnosis->store.trees);
        json_put_int(w, "bytes", (int64_t)diagnosis->store.bytes);
        json_put_int(w, "unused_bytes", (int64_t)diagnosis->store.unused_bytes);
    }
    json_close(w, '}');
    json_open(w, "tools", '{');
    EACH(tool, diagnosis->tools)
        write_tool(w, tool);
    json_close(w, '}');
    json_open(w, "protections", '[');
    EACH(protection, diagnosis->protections) {
        json_open(w, NULL, '{');
        json_put_text(w, "id", protection->id);
        json_put_text(w, "promise", protection->promise);
        json_put_text(w, "status", healths[protection->health].name);
        json_put_text(w, "detail", protection->detail);
        json_close(w, '}');
    }
    json_close(w, ']');
    json_put_list(w, "refused", &diagnosis->host.refused);
    json_open(w, "remedies", '[');
    EACH(remedy, diagnosis->host.remedies) {
        json_open(w, NULL, '{');
        json_put_text(w, "id", remedy->id);
        json_put_text(w, "advice", remedy->advice);
        json_put_list(w, "commands", &remedy->commands);
        json_close(w, '}');
    }
    json_close(w, ']');
    json_close(w, '}');
}
