#include "cli/install_needs.h"

#include <errno.h>

#include "base/file.h"
#include "base/path.h"
#include "base/units.h"
#include "launch/observe.h"
#include "model/url.h"

#define ANSWER_TIMEOUT ((size_t)(10 * SECONDS))

static void need_variable(struct arena *arena, const struct subject *subject, const char *name,
                          struct strv *needs)
{
    if (!subject->machine.variable(name))
        strv_add_once(
            arena, needs,
            str_format(arena, "the variable %s, set where your client starts pinlatch", name));
}

static void need_variables_in(struct arena *arena, const struct subject *subject, const char *word,
                              struct strv *needs)
{
    struct strv names = { 0 };
    portable_variables(arena, word, &names);
    EACH(name, names)
        if (strstr(word, str_format(arena, "${%s}", *name))) /* one with a default is not needed */
            need_variable(arena, subject, *name, needs);
}

static void need_paths(struct arena *arena, const struct subject *subject,
                       const struct strv *grants, struct strv *needs)
{
    EACH(grant, *grants) {
        struct error ignored;
        const char *path;
        if (strcmp(*grant, CALLER_FOLDER) != 0 &&
            portable_expand(arena, &subject->machine, *grant, &path, &ignored) == 0 &&
            !file_exists(path))
            strv_add_once(arena, needs,
                          str_format(arena, "%s, which it is granted, to exist", path));
    }
}

static void need_program(struct arena *arena, const struct subject *subject, const struct pin *pin,
                         struct strv *needs)
{
    const char *program =
        pin->command.len && !code_is_frozen(&pin->code) ? pin->command.at[0] : "/";
    if (!strpbrk(program, "/$") && !path_which(arena, program, subject->machine.variable("PATH")))
        strv_add(arena, needs, str_format(arena, "the program %s, on PATH", program));
}

struct strv install_needs(struct arena *arena, const struct subject *subject, const struct pin *pin)
{
    struct strv needs = { 0 };
    need_program(arena, subject, pin, &needs);
    need_variables_in(arena, subject, pin->url ? pin->url : "", &needs);
    EACH(header, pin->headers)
        need_variables_in(arena, subject, *header, &needs);
    EACH(word, pin->command)
        need_variables_in(arena, subject, *word, &needs);
    EACH(grant, pin->grants.of[GRANT_ENV]) {
        if (strchr(*grant, '='))
            need_variables_in(arena, subject, *grant, &needs);
        else
            need_variable(arena, subject, *grant, &needs);
    }
    need_paths(arena, subject, &pin->grants.of[GRANT_READ], &needs);
    need_paths(arena, subject, &pin->grants.of[GRANT_WRITE], &needs);
    return needs;
}

void install_need_login(struct arena *arena, const struct launch *launch, const struct pin *pin,
                        struct strv *needs)
{
    struct launch brief = *launch;
    struct observation ignored;
    struct error why;
    EACH(header, pin->headers)
        if (header_is(str_of(*header), "Authorization"))
            return;
    brief.limits.start = LESSER(brief.limits.start, ANSWER_TIMEOUT);
    if (observe(arena, &brief, pin, false, &ignored, &why) == 0)
        return;
    strv_add(arena, needs,
             why.code == ENOKEY ? str_format(arena, "a login: run `pinlatch login %s`", pin->name)
                                : str_format(arena, "its server to answer: %s", why.text));
}
