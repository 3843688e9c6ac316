/* Commands and folders that cannot be pinned. */
#include "base/path.h"
#include "trusted/launch/program.h"
#include "trusted/source/infer.h"

static bool runs_containers(const struct pin *pin)
{
    return str_among(str_of(path_base(pin->source.command.at[0])),
                     WORDS("docker", "podman", "nerdctl"));
}

static bool fetches_code(const struct pin *pin)
{
    struct str program = str_of(path_base(pin->source.command.at[0]));
    return str_among(program, WORDS("npm", "pnpm", "pnpx", "yarn", "bunx", "pipx", "poetry")) ||
           (str_is(program, "uv") && !str_is(str_of(pin->source.command.at[1]), "tool"));
}

bool has_unseen_code(const struct pin *pin)
{
    return runs_containers(pin) || fetches_code(pin);
}

/* As in `env A=1 npx …` and `sh -c 'npx …'`. */
static bool wraps_a_runner(const struct pin *pin)
{
    if (!str_is(str_of(program_language(pin->source.command.at[0])), "sh"))
        return false;
    EACH(argument, pin->source.command)
        for (struct str rest = str_of(*argument), word; str_next(&rest, ' ', &word);)
            if (str_among(word, WORDS("npx", "uvx")))
                return true;
    return false;
}

int infer_check_command(const struct pin *pin, struct error *err)
{
    if (pin->settings.no_sandbox)
        return 0;
    if (runs_containers(pin)) {
        error_set(err, "a container cannot be confined or hashed from here");
        error_advise(err, "to pin its words only, pass --no-sandbox");
        return error_because(err, ERR_NEEDS_NO_SANDBOX);
    }
    if (fetches_code(pin)) {
        error_set(err, "%s chooses and fetches code at each start, which cannot be pinned",
                  path_base(pin->source.command.at[0]));
        return error_advise(err, "use npx or uvx, or name the interpreter and the script, as in "
                                 "`.venv/bin/python server.py`");
    }
    if (wraps_a_runner(pin)) {
        error_set(err, "npx or uvx can be frozen only as the command's first word");
        return error_advise(err, "set variables with --env");
    }
    return 0;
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
