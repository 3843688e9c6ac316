/* Commands and folders that cannot be pinned, and taking a server's data out of its code. */
#include <stdlib.h>

#include "base/file.h"
#include "base/path.h"
#include "core/pin/tree.h"
#include "trusted/infer/go_run.h"
#include "trusted/infer/infer.h"
#include "trusted/launch/program.h"
#include "trusted/state/store.h"

static bool runs_containers(const struct pin *pin)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct strv *command = &pin->source.command;
    const char *line = strv_join(&scratch, command, " ");
    if (str_is(str_of(program_language(command->at[0])), "sh"))
        return strstr(line, " docker run ") || strstr(line, " podman run ");
    return word_in(str_of(path_base(command->at[0])),
                   "docker podman nerdctl docker-compose podman-compose");
}

static bool fetches_code(const struct pin *pin)
{
    struct str program = str_of(path_base(pin->source.command.at[0]));
    EACH(word, pin->source.command)
        if (str_is(program, "deno") && word_in(str_until(str_of(*word), ":"), "npm jsr") &&
            strchr(*word, ':'))
            return true;
    return word_in(program, "npm pnpm pnpx yarn bunx pipx poetry") ||
           (str_is(program, "uv") && !str_is(str_of(pin->source.command.at[1]), "tool"));
}

bool has_unseen_code(const struct pin *pin)
{
    return runs_containers(pin) || fetches_code(pin) || pin->source.obstacle;
}

/* Unless its user has granted a place to build in, or named the code. */
static bool builds_in_its_source(const struct pin *pin)
{
    const struct strv *command = &pin->source.command;
    return strcmp(path_base(command->at[0]), "dotnet") == 0 &&
           str_is(str_of(command->at[1]), "run") && !pin->code.roots.len &&
           !pin->grants.of[GRANT_WRITE].len;
}

/* Under WSL. The program is found, but Windows runs it, outside any sandbox of ours. */
static bool leaves_linux(const struct pin *pin)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *program = pin->source.command.at[0];
    return word_in(str_of(path_base(program)), "cmd.exe powershell.exe node.exe wsl.exe") &&
           (program[0] == '/' ? file_exists(program)
                              : !!path_which(&scratch, program, str_of(getenv("PATH")).ptr));
}

int infer_check_command(const struct pin *pin, struct error *err)
{
    if (pin->settings.no_sandbox || pin->source.kind != SOURCE_LOCAL)
        return 0;
    if (runs_containers(pin)) {
        error_set(err, "%s",
                  pin->source.obstacle
                      ? pin->source.obstacle
                      : "a container can be confined only if the command starts with `docker run` "
                        "or `podman run`; compose, exec and the like need the engine");
        error_advise(err, "to pin its words only, pass --no-sandbox");
        return error_because(err, ERR_NEEDS_NO_SANDBOX);
    }
    if (pin->source.obstacle)
        return error_set(err, "%s", pin->source.obstacle);
    if (leaves_linux(pin)) {
        error_set(err, "%s runs on Windows, which no sandbox here can hold",
                  path_base(pin->source.command.at[0]));
        return error_advise(err, "name a Linux program in its place");
    }
    if (builds_in_its_source(pin)) {
        error_set(err, "`dotnet run` restores packages and writes into its source at each start, "
                       "which cannot be pinned");
        return error_advise(err, "build it once, and name the result, as in `dotnet Server.dll`");
    }
    if (fetches_code(pin)) {
        error_set(err, "%s chooses and fetches code at each start, which cannot be pinned",
                  path_base(pin->source.command.at[0]));
        return error_advise(err, "use npx or uvx, or name the interpreter and the script, as in "
                                 "`.venv/bin/python server.py`");
    }
    if (!str_is(str_of(program_language(pin->source.command.at[0])), "sh"))
        return 0;
    /* As in `env A=1 npx …` and `sh -c 'npx …'`. */
    EACH(argument, pin->source.command)
        for (struct str rest = str_of(*argument), word; str_next(&rest, ' ', &word);)
            if (word_in(word, "npx uvx")) {
                error_set(err, "npx or uvx can be frozen only as the command's first word");
                return error_advise(err, "set variables with --env");
            }
    return 0;
}

bool runs_other_code(const char *program)
{
    const char *names = "go cargo dart flutter swift zig make just task mvn gradle mix "
                        "elixir erl R Rscript julia lua nix nix-shell flatpak snap ssh sudo "
                        "timeout nice nohup stdbuf setsid xargs direnv mise busybox";
    return word_in(str_of(path_base(program)), names);
}

const char *infer_remark_on_code(const struct pin *pin)
{
    if (pin->source.kind != SOURCE_LOCAL || !pin->source.command.len)
        return NULL;
    /* A toolchain outside the system's folders is pinned only so that the sandbox has it. */
    bool has_toolchain = pin->code.roots.len == 1 && runs_other_code(pin->source.command.at[0]);
    if (!pin->code.roots.len || (has_toolchain && runs_other_code(pin->code.roots.at->path)))
        return "none of its code is pinned, only its words; --code names its code";
    if (go_run_read(&pin->source.command).package)
        return "its source is pinned, but not Go's caches, from which it runs";
    EACH(root, pin->code.roots)
        if (strstr(root->path, "/site-packages/") || strstr(root->path, "/dist-packages/"))
            return "its package is pinned, but not the interpreter's others, which it may import";
    return NULL;
}

bool is_on_windows_drive(const char *path)
{
    return byte_is(path[0], BYTE_LETTER) && path[1] == ':' && (path[2] == '\\' || path[2] == '/');
}

int infer_explain_absence(const char *const *words, struct error *err)
{
    struct str word = str_of(words[0]);
    if (word_in(word, "cmd cmd.exe") && word_in(str_of(words[1]), "/c /C"))
        return error_set(
            err, "its command is written for Windows; on Linux, leave out `%s %s` at its start",
            words[0], words[1]);
    if (is_on_windows_drive(words[0]) || word_in(str_of(strrchr(words[0], '.')), ".exe .cmd .bat"))
        return error_set(err, "its command is written for Windows, and there is no %s here",
                         words[0]);
    return -1;
}

int infer_check_root(const struct subject *subject, const char *path, struct error *err)
{
    const struct places *places = subject->places;
    if (path_below(places->state, path) || path_below(path, places->state))
        return error_set(err, "%s overlaps pinlatch's own state; name a narrower folder", path);
    if (path_below(subject->pins, path))
        return error_set(
            err,
            "%s holds the pin, which would change its own digest; name the files and folders in it",
            path);
    return 0;
}

static int pin_all_but(struct arena *arena, const struct subject *subject, struct code *code,
                       const char *folder, const char *portable, struct error *err)
{
    struct strv names = { 0 };
    const char *path;
    if (portable_expand(arena, &subject->machine, folder, &path, err) < 0 ||
        dir_list(arena, path, &names, err) < 0)
        return -1;
    EACH(name, names) {
        const char *part = portable_path(arena, &subject->machine, path_join(arena, path, *name));
        if (tree_ignores(*name) || strcmp(part, portable) == 0)
            continue;
        if (!path_below(portable, part))
            code_add_root(arena, code, part);
        else if (pin_all_but(arena, subject, code, part, portable, err) < 0)
            return -1;
    }
    return 0;
}

/* Each part of the folder becomes a new root, and a review does not compare a new root's files with
 * anything. So the folder must be as it was approved, and no link may leave it. */
static int check_whole(struct arena *arena, const struct subject *subject,
                       const struct code_root *root, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct limits limits = limits_default();
    struct tree tree;
    const char *path;
    if (portable_expand(arena, &subject->machine, root->path, &path, err) < 0 ||
        tree_walk(&scratch, path, &(struct walk_options){ .limits = &limits }, &tree, err) < 0)
        return -1;
    struct digest digest = tree_digest(&tree);
    if (root->tree.state == DIGEST_KNOWN && !digest_match(&digest, &root->tree))
        return error_set(
            err,
            "it is part of code that has changed; first review that with `pinlatch approve %s`",
            subject->name);
    return 0;
}

int infer_take_out(struct arena *arena, const struct subject *subject, struct pin *pin,
                   const char *portable, struct error *err)
{
    struct code kept = { .frozen = pin->code.frozen };
    const struct code_root *outer = NULL;
    if (!code_holds(&pin->code, portable) || pin->settings.no_sandbox)
        return 0;
    bool holds_script = is_source_file(portable);
    EACH(word, pin->source.command)
        if (path_below(*word, portable))
            holds_script |= word == pin->source.command.at || is_source_file(*word);
    if (holds_script)
        return error_set(err, "that is its pinned code, which cannot be written");
    EACH(root, pin->code.roots) {
        if (code_holds(&(struct code){ .roots = { root, 1, 1 } }, portable))
            outer = root;
        else
            VEC_ADD(arena, &kept.roots, *root);
    }
    if (outer && strcmp(outer->path, portable) != 0 &&
        (check_whole(arena, subject, outer, err) < 0 ||
         pin_all_but(arena, subject, &kept, outer->path, portable, err) < 0))
        return -1;
    pin->code = kept;
    return 0;
}
