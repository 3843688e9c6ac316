#include "trusted/state/places.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/text.h"
#include "core/pin/pin.h"
#include "trusted/state/accept.h"

#define PROJECT_PINS ".pinlatch"
#define PRIVATE_PINS ".pins"

static const char *variable(const void *context, const char *name)
{
    (void)context;
    return getenv(name);
}

static const char *setting(const char *flag, const char *name)
{
    const char *value = flag ? flag : getenv(name);
    return value && *value ? value : NULL;
}

static const char *xdg_folder(struct arena *arena, const char *name, const char *home,
                              const char *fallback)
{
    const char *value = getenv(name);
    return value && value[0] == '/' ? value : path_join(arena, home, fallback);
}

int places_find(struct arena *arena, const char *pins, const char *state, struct places *out,
                struct error *err)
{
    const char *home = getenv("HOME");
    if (!home || home[0] != '/') {
        const struct passwd *user = getpwuid(getuid());
        home = user ? user->pw_dir : NULL;
    }
    if (!home)
        return error_set(err, "cannot tell where the home folder is; set HOME");
    const char *config = xdg_folder(arena, "XDG_CONFIG_HOME", home, ".config");
    pins = setting(pins, "PINLATCH_PINS");
    state = setting(state, "PINLATCH_STATE");
    if (!state)
        state =
            path_join(arena, xdg_folder(arena, "XDG_STATE_HOME", home, ".local/state"), "pinlatch");

    *out = (struct places){ .user_pins = path_join(arena, config, "pinlatch/pins") };
    if (path_resolve(arena, ".", &out->cwd, err) < 0)
        out->cwd = "/"; /* a client may start us in a folder that is gone, or not ours to enter */
    if (path_resolve_partly(arena, home, &out->home, err) < 0)
        out->home = home;
    const char *user_pins;
    if (path_resolve_partly(arena, out->user_pins, &user_pins, err) == 0)
        out->user_pins = user_pins;
    if (pins && path_resolve_partly(arena, pins, &out->only_pins, err) < 0)
        return -1;
    return path_resolve_partly(arena, state, &out->state, err);
}

struct places places_without_flags(struct arena *arena, const struct places *places)
{
    struct places usual;
    struct error ignored;
    if (places_find(arena, NULL, NULL, &usual, &ignored) < 0)
        usual = (struct places){ .state = "", .only_pins = "" }; /* it would not start */
    usual.cwd = places->cwd;
    return usual;
}

const char *places_user(struct arena *arena)
{
    const struct passwd *user = getpwuid(getuid());
    return user ? str_dup(arena, str_of(user->pw_name)) : str_format(arena, "%u", getuid());
}

const char *places_host(struct arena *arena)
{
    char host[256] = "";
    return str_dup(arena, str_of(gethostname(host, sizeof(host) - 1) == 0 ? host : ""));
}

int places_check(const struct places *places, struct error *err)
{
    struct stat st;
    if (stat(places->state, &st) < 0)
        return errno == ENOENT ? 0 : error_errno(err, "cannot use the state %s", places->state);
    if (st.st_uid != geteuid())
        return error_set(err, "the state %s belongs to another user; choose another with --state",
                         places->state);
    if (!S_ISDIR(st.st_mode))
        return error_set(err, "the state %s is not a folder", places->state);
    if (st.st_mode & S_IWOTH) {
        AUTO_ARENA struct arena scratch = { 0 };
        struct buf folder = { .arena = &scratch };
        text_shell_quote(&folder, places->state);
        return error_set(err, "anyone can write to the state; run `chmod 700 %s`",
                         buf_str(&folder).ptr);
    }
    return 0;
}

int places_make(const struct places *places, const char *folder, struct error *err)
{
    if (places_check(places, err) < 0)
        return -1;
    return dir_make(folder, 0700, err);
}

const char *places_upward(struct arena *arena, const char *start, const char *name)
{
    for (const char *dir = start;; dir = path_parent(arena, dir)) {
        if (file_exists(path_join(arena, dir, name)))
            return dir;
        if (strcmp(dir, "/") == 0)
            return NULL;
    }
}

/* Reads one of git's files that hold a path, which is relative to the folder that it is in. */
static const char *read_git_pointer(struct arena *arena, const char *dir, const char *name,
                                    const char *prefix)
{
    struct str text;
    struct error ignored;
    if (file_read(arena, path_join(arena, dir, name), 8 * KIB, &text, &ignored) < 0 ||
        !str_starts(text, prefix))
        return NULL;
    const char *target = str_dup(arena, str_trim(str_from(text, strlen(prefix))));
    target = path_from(arena, dir, target);
    return path_resolve(arena, target, &target, &ignored) < 0 ? NULL : target;
}

/* A checkout's .git, or for a worktree the .git that it shares. Any folder can claim to be a
 * worktree, so the repository has to hold the entry, and the entry has to point back. */
static const char *git_folder(struct arena *arena, const char *checkout)
{
    const char *own = path_join(arena, checkout, ".git");
    const char *entry = read_git_pointer(arena, checkout, ".git", "gitdir:");
    const char *back = entry ? read_git_pointer(arena, entry, "gitdir", "") : NULL;
    if (!back || strcmp(back, own) != 0)
        return own;
    const char *entries = path_parent(arena, entry);
    return strcmp(path_base(entries), "worktrees") == 0 ? path_parent(arena, entries) : own;
}

struct strv places_worktree_pins(struct arena *arena, const char *project)
{
    struct strv folders = { 0 };
    strv_add(arena, &folders, project);
    /* The second is for a bare repository, whose own path stands for the main checkout. */
    for (const char *const *list = WORDS(".git/worktrees", "worktrees"); *list; list++) {
        const char *top = places_upward(arena, project, *list);
        const char *entries = top ? path_join(arena, top, *list) : NULL;
        struct strv names;
        struct error ignored;
        if (!top || dir_list(arena, entries, &names, &ignored) < 0)
            continue;
        EACH(name, names) {
            const char *git =
                read_git_pointer(arena, path_join(arena, entries, *name), "gitdir", "");
            if (git)
                strv_add(arena, &folders,
                         path_join(arena, path_parent(arena, git), path_below(project, top)));
        }
    }
    return folders;
}

/* A submodule's git folder, which the checkout around it has to hold; or NULL. */
static const char *submodule_git_folder(struct arena *arena, const char *checkout)
{
    const char *entry = read_git_pointer(arena, checkout, ".git", "gitdir:");
    const char *outer = places_upward(arena, path_parent(arena, checkout), ".git");
    if (!entry || !outer || strcmp(outer, checkout) == 0)
        return NULL;
    const char *holder = submodule_git_folder(arena, outer);
    const char *below = path_below(entry, holder ? holder : git_folder(arena, outer));
    return below && strstr(path_join(arena, "/", below), "/modules/") ? entry : NULL;
}

struct project places_project(struct arena *arena, const struct places *places)
{
    struct stat st;
    if (path_below(places->home, places->cwd))
        return (struct project){ 0 };
    /* A home may be a checkout, and anyone can make a .git in a shared folder such as /tmp. */
    const char *root = places_upward(arena, places->cwd, ".git");
    if (!root || path_below(places->home, root))
        return (struct project){ .root = places->cwd };
    const char *own = path_join(arena, root, ".git");
    if (lstat(own, &st) < 0 || (st.st_uid != geteuid() && geteuid() != 0))
        return (struct project){ .root = places->cwd };
    if (S_ISDIR(st.st_mode))
        return (struct project){ root, own, own };

    const char *common = git_folder(arena, root);
    if (strcmp(common, own) != 0)
        return (struct project){ root, read_git_pointer(arena, root, ".git", "gitdir:"), common };
    common = submodule_git_folder(arena, root);
    return (struct project){ root, common, common };
}

const char *places_main_path(struct arena *arena, const char *path)
{
    const char *checkout = places_upward(arena, path, ".git");
    if (!checkout)
        return path;
    const char *git = git_folder(arena, checkout);
    if (strcmp(path_base(git), ".git") == 0)
        git = path_parent(arena, git);
    return path_tidy(arena, path_join(arena, git, path_below(path, checkout)));
}

static const char *private_top(struct arena *arena, const struct places *places)
{
    const char *top = path_join(arena, path_parent(arena, places->user_pins), "local");
    const char *real;
    struct error ignored;
    return path_resolve_partly(arena, top, &real, &ignored) < 0 ? top : real;
}

const char *places_private_pins(struct arena *arena, const struct places *places, const char *root)
{
    return str_format(arena, "%s%s/" PRIVATE_PINS, private_top(arena, places),
                      places_main_path(arena, root));
}

const char *places_private_project(struct arena *arena, const struct places *places,
                                   const char *pins)
{
    if (!pins || strcmp(path_base(pins), PRIVATE_PINS) != 0)
        return NULL;
    const char *below = path_below(path_parent(arena, pins), private_top(arena, places));
    return below ? path_join(arena, "/", below) : NULL;
}

/* The nearest private pins, from the caller's folder up to the top of its checkout; or NULL. */
static const char *find_private_pins(struct arena *arena, const struct places *places)
{
    if (!file_exists(private_top(arena, places)))
        return NULL;
    for (const char *dir = places->cwd; !str_is(str_of(dir), "/"); dir = path_parent(arena, dir)) {
        const char *pins = places_private_pins(arena, places, dir);
        if (file_exists(pins))
            return pins;
        if (file_exists(path_join(arena, dir, ".git")))
            break;
    }
    return NULL;
}

/* A folder of the main checkout, as it is in the caller's worktree if that is of the same
 * repository. */
static const char *in_own_worktree(struct arena *arena, const struct places *places,
                                   const char *folder)
{
    const char *checkout = places_upward(arena, places->cwd, ".git");
    if (!checkout)
        return folder;
    const char *below = path_below(folder, places_main_path(arena, checkout));
    return below ? path_tidy(arena, path_join(arena, checkout, below)) : folder;
}

static struct subject subject_in(struct arena *arena, const struct places *places, const char *pins,
                                 const char *name)
{
    struct subject subject = {
        .places = places,
        .name = name,
        .pins = pins,
        .pin_path = str_format(arena, "%s/%s.json", pins, name),
        .project = pins,
        .machine = { .home = places->home, .variable = variable },
    };
    const char *private_for = places_private_project(arena, places, pins);
    if (private_for) {
        subject.is_private = true;
        subject.machine.workspace = in_own_worktree(arena, places, private_for);
    } else if (strcmp(path_base(pins), PROJECT_PINS) == 0) {
        const char *workspace = subject.machine.workspace = path_parent(arena, pins);
        subject.checkout = places_upward(arena, workspace, ".git");
        /* Named as in the main checkout, so that a later `git init` changes nothing. */
        subject.project = path_join(arena, places_main_path(arena, workspace), PROJECT_PINS);
    }
    subject.state = str_format(arena, "%s/subjects/%s-%.32s", places->state, name,
                               sha256_of(str_of(subject.project)).hex);
    subject.machine.plugin = subject_plugin_root(arena, &subject);
    return subject;
}

const char *subject_plugin_root(struct arena *arena, const struct subject *subject)
{
    return path_join(arena, subject->state, "plugin");
}

struct subject subject_of_server(struct arena *arena, const struct subject *plugin,
                                 const char *name)
{
    struct subject server = subject_in(arena, plugin->places, plugin->pins, name);
    struct subject *whole = ARENA_NEW(arena, struct subject);
    *whole = *plugin;
    server.plugin = whole;
    server.state = str_format(arena, "%s.server", server.state); /* no other pin's */
    server.pin_path = plugin->pin_path;
    server.machine = plugin->machine;
    return server;
}

/* PLUGIN.SERVER, where either name may hold dots. */
static bool find_in_plugin(struct arena *arena, const struct places *places, const char *pins,
                           const char *name, struct subject *out)
{
    for (const char *dot = name; (dot = strchr(dot + 1, '.'));) {
        const char *start = str_dup(arena, (struct str){ name, (size_t)(dot - name) });
        struct subject plugin = subject_in(arena, places, pins, start);
        struct pin_state state;
        struct error ignored;
        if (pin_file_read(arena, &plugin, &state, &ignored) == 0 &&
            state.file->kind == SUBJECT_PLUGIN) {
            *out = subject_of_server(arena, &plugin, name);
            return true;
        }
    }
    return false;
}

struct strv places_pin_folders(struct arena *arena, const struct places *places)
{
    struct strv folders = { 0 };
    if (places->only_pins) {
        strv_add(arena, &folders, places->only_pins);
        return folders;
    }
    const char *workspace = places_upward(arena, places->cwd, PROJECT_PINS);
    if (workspace)
        strv_add(arena, &folders, path_join(arena, workspace, PROJECT_PINS));
    const char *private_pins = find_private_pins(arena, places);
    if (private_pins)
        strv_add(arena, &folders, private_pins);
    strv_add(arena, &folders, places->user_pins);
    return folders;
}

int subject_find(struct arena *arena, const struct places *places, const char *name,
                 struct subject *out, struct error *err)
{
    if (pin_check_name(name, err) < 0)
        return -1;
    struct strv folders = places_pin_folders(arena, places);
    EACH(folder, folders) {
        *out = subject_in(arena, places, *folder, name);
        if (file_exists(out->pin_path) || find_in_plugin(arena, places, *folder, name, out))
            return 0;
    }
    error_set(err, "%s: there is no pin of that name in %s", name,
              strv_join(arena, &folders, " or "));
    error_advise(
        err, "`pinlatch list` has the names, or make one with `pinlatch add %s -- COMMAND`", name);
    return error_because(err, ERR_NO_PIN);
}

int subject_place(struct arena *arena, const struct places *places, const char *name,
                  struct subject *out, struct error *err)
{
    if (pin_check_name(name, err) < 0)
        return -1;
    const char *checkout = places_upward(arena, places->cwd, ".git");
    const char *workspace = places_upward(arena, places->cwd, PROJECT_PINS);
    const char *pins = places->only_pins;
    if (!workspace || (checkout && !path_below(workspace, checkout))) {
        /* A project that has only private pins is not given a .pinlatch unasked. */
        pins = pins ? pins : find_private_pins(arena, places);
        workspace = checkout;
    }
    if (!pins)
        pins = workspace ? path_join(arena, workspace, PROJECT_PINS) : places->user_pins;
    *out = subject_in(arena, places, pins, name);
    return 0;
}

int subjects_list(struct arena *arena, const struct places *places, subject_list *out,
                  struct error *err)
{
    struct strv folders = places_pin_folders(arena, places);
    *out = (subject_list){ 0 };
    EACH(folder, folders) {
        struct strv files;
        if (dir_list(arena, *folder, &files, err) < 0)
            return -1;
        EACH(file, files) {
            struct error ignored;
            struct str file_name = str_of(*file);
            if (!str_ends(file_name, ".json"))
                continue;
            const char *name = str_dup(arena, str_head(file_name, file_name.len - strlen(".json")));
            bool shadowed = false;
            for (const char **earlier = folders.at; earlier < folder; earlier++)
                shadowed |= file_exists(path_join(arena, *earlier, *file));
            if (!shadowed && pin_check_name(name, &ignored) == 0)
                VEC_ADD(arena, out, subject_in(arena, places, *folder, name));
        }
    }
    return 0;
}
