#include "trusted/launch/surroundings.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"

#define SYSTEM_PATH "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

void environment_set(struct arena *arena, struct strv *environment, const char *name,
                     const char *value)
{
    EACH(assignment, *environment) {
        if (str_is(variable_name(*assignment), name)) {
            strv_remove(environment, *assignment);
            break;
        }
    }
    strv_add(arena, environment, str_format(arena, "%s=%s", name, value));
}

static bool is_harmless(struct str name)
{
    return str_among(name,
                     WORDS("LANG", "LANGUAGE", "TZ", "USER", "LOGNAME", "LC_ALL", "LC_CTYPE",
                           "LC_COLLATE", "LC_MESSAGES", "LC_MONETARY", "LC_NUMERIC", "LC_TIME"));
}

static int show(struct arena *arena, struct sandbox_plan *plan, const char *path, struct error *err)
{
    const char *real;
    if (path_resolve(arena, path, &real, err) < 0)
        return -1;
    return view_add(arena, &plan->view, MOUNT_READ, real, path, err);
}

static const char *search_path(struct arena *arena, const struct program *program)
{
    struct buf path = { .arena = arena };
    EACH(folder, program->search)
        if (!strstr(":" SYSTEM_PATH ":", str_format(arena, ":%s:", *folder)))
            buf_printf(&path, "%s:", *folder);
    buf_puts(&path, SYSTEM_PATH);
    return buf_str(&path).ptr;
}

int surround(struct arena *arena, const struct program *program, const char *home, const char *tmp,
             struct sandbox_plan *plan, struct error *err)
{
    struct strv *environment = &plan->environment;
    plan->program = program->path;
    plan->argv = strv_copy(arena, &program->argv);
    for (char **assignment = environ; *assignment; assignment++) {
        struct str name = variable_name(*assignment);
        if (plan->mode == SANDBOX_NONE ? !is_loader_variable(name) : is_harmless(name))
            strv_add(arena, environment, *assignment);
    }
    /* Compiled files would change a stored tree, and would be code that nobody has hashed. */
    environment_set(arena, environment, "PYTHONDONTWRITEBYTECODE", "1");
    if (plan->mode == SANDBOX_NONE)
        return 0;
    plan->home = plan->cwd = home;
    environment_set(arena, environment, "HOME", home);
    environment_set(arena, environment, "TMPDIR", tmp);
    environment_set(arena, environment, "PYTHONNOUSERSITE", "1");
    /* Or each start of such a server would be put on record as an attempt on PyPI. */
    if (str_is(str_of(program_language(program->path)), "python"))
        environment_set(arena, environment, "FASTMCP_CHECK_FOR_UPDATES", "off");
    environment_set(arena, environment, "PATH", search_path(arena, program));
    EACH(folder, program->folders)
        if (show(arena, plan, *folder, err) < 0)
            return -1;
    return 0;
}

/* Whoever sets the variable must not get just any file shown by it. */
static bool holds_only_certificates(const char *path)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str text;
    struct error ignored;
    return file_read(&scratch, path, 16 * MIB, &text, &ignored) == 0 &&
           str_find(text, STR("-----BEGIN CERTIFICATE-----")) &&
           !str_find(text, STR("PRIVATE KEY"));
}

int surround_with_certificates(struct arena *arena, struct sandbox_plan *plan, struct error *err)
{
    const char *const *names =
        WORDS("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE");
    for (; plan->mode != SANDBOX_NONE && *names; names++) {
        const char *real = getenv(*names);
        struct error ignored;
        if (!real || path_resolve(arena, real, &real, &ignored) < 0 ||
            !holds_only_certificates(real))
            continue;
        const char *inside =
            plan->mode == SANDBOX_NAMESPACES ? str_format(arena, INSIDE "/%s", *names) : real;
        if (view_add(arena, &plan->view, MOUNT_READ, real, inside, err) < 0)
            return -1;
        environment_set(arena, &plan->environment, *names, inside);
    }
    return 0;
}

void surround_hide_private(struct arena *arena, const struct places *places,
                           struct sandbox_plan *plan)
{
    bool home_is_replaced =
        plan->mode == SANDBOX_NAMESPACES && strcmp(plan->home, places->home) == 0;
    if (view_is_system(places->state) &&
        !(home_is_replaced && path_below(places->state, places->home)))
        view_hide(arena, &plan->view, places->state, true);
    if (view_is_system(places->home) && !home_is_replaced)
        view_hide(arena, &plan->view, places->home, true);
}
