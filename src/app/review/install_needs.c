#include "app/review/install_needs.h"

#include <errno.h>

#include "app/clients/coverage.h"
#include "app/clients/references.h"
#include "app/clients/variables.h"
#include "base/file.h"
#include "base/path.h"
#include "base/units.h"
#include "base/url/url.h"
#include "trusted/monitor/observe.h"

#define ANSWER_TIMEOUT ((size_t)(10 * SECONDS))

static void need_variable(struct arena *arena, const struct subject *subject, const char *name,
                          struct strv *needs)
{
    if (!subject->machine.variable(name))
        strv_add_once(
            arena, needs,
            str_format(arena, "the variable %s, set where your client starts pinlatch", name));
}

/* An entry may give the value, or take it from variables of other names. */
static void need_from_entry(struct arena *arena, const struct subject *subject,
                            const struct entry *entry, const char *name, struct strv *needs)
{
    struct variables variables = { arena, entry, .home = subject->places->home };
    const struct variable *variable = NULL;
    struct error ignored;
    const char *file = NULL;
    if (variables_find_file(&variables, &file, &ignored) == 0 &&
        (!file || !file_exists(file) || variables_read_file(&variables, file, &ignored) == 0) &&
        variables_read_entry(&variables, &ignored) == 0)
        variable = variables_get(&variables, name);
    if (!variable || !(variable->written || variable->is_from_file)) {
        need_variable(arena, subject, name, needs);
        return;
    }
    struct str rest = str_of(variable->written);
    for (struct piece piece; piece_next(arena, entry->config->client->expansion, &rest, &piece);)
        if (piece.kind == REFERENCE_VARIABLE && !piece.fallback)
            need_variable(arena, subject, piece.name, needs);
}

static void add_variables_in(struct arena *arena, const char *word, struct strv *required)
{
    struct strv names = { 0 };
    portable_variables(arena, word, &names);
    EACH(name, names)
        if (strstr(word, str_format(arena, "${%s}", *name))) /* one with a default is not needed */
            strv_add_once(arena, required, *name);
}

static struct strv required_variables(struct arena *arena, const struct pin *pin)
{
    struct strv names = { 0 };
    add_variables_in(arena, pin->source.url ? pin->source.url : "", &names);
    EACH(header, pin->source.headers)
        add_variables_in(arena, *header, &names);
    EACH(word, pin->source.command)
        add_variables_in(arena, *word, &names);
    EACH(grant, pin->grants.of[GRANT_ENV]) {
        if (strchr(*grant, '='))
            add_variables_in(arena, *grant, &names);
        else
            strv_add_once(arena, &names, *grant);
    }
    return names;
}

static void need_variables(struct arena *arena, const struct subject *subject,
                           const struct pin *pin, const entry_list *entries, struct strv *needs)
{
    struct strv names = required_variables(arena, pin);
    EACH(name, names) {
        bool is_served = false;
        EACH(entry, *entries) {
            if (entry->disabled || !entry_serves(arena, subject->places, entry, subject))
                continue;
            is_served = true;
            need_from_entry(arena, subject, entry, *name, needs);
        }
        if (!is_served)
            need_variable(arena, subject, *name, needs);
    }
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
        pin->source.command.len && !code_is_frozen(&pin->code) ? pin->source.command.at[0] : "/";
    if (!strpbrk(program, "/$") && !path_which(arena, program, subject->machine.variable("PATH")))
        strv_add(arena, needs, str_format(arena, "the program %s, on PATH", program));
}

struct strv install_needs(struct arena *arena, const struct subject *subject, const struct pin *pin,
                          const entry_list *entries)
{
    struct strv needs = { 0 };
    need_program(arena, subject, pin, &needs);
    need_variables(arena, subject, pin, entries, &needs);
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
    struct strv names = required_variables(arena, pin);
    EACH(name, names)
        if (!launch->subject->machine.variable(*name))
            return; /* only its client's entry has it */
    EACH(header, pin->source.headers)
        if (header_is(str_of(*header), "Authorization"))
            return;
    brief.limits.start = LESSER(brief.limits.start, ANSWER_TIMEOUT);
    if (observe(arena, &brief, pin, false, &ignored, &why) == 0)
        return;
    strv_add(arena, needs,
             why.reason == ERR_LOGIN_REQUIRED
                 ? str_format(arena, "a login: run `pinlatch login %s`", pin->name)
                 : str_format(arena, "its server to answer: %s", why.text));
}
