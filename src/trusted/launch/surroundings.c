#include "trusted/launch/surroundings.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"

#define SYSTEM_PATH "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

void environment_set(struct sandbox_plan *plan, const char *name, const char *value)
{
    struct strv *environment = &plan->environment;
    EACH(assignment, *environment) {
        if (str_is(variable_name(*assignment), name)) {
            strv_remove(environment, *assignment);
            break;
        }
    }
    strv_add(plan->arena, environment, str_format(plan->arena, "%s=%s", name, value));
}

static bool is_harmless(struct str name)
{
    return str_among(name,
                     WORDS("LANG", "LANGUAGE", "TZ", "USER", "LOGNAME", "LC_ALL", "LC_CTYPE",
                           "LC_COLLATE", "LC_MESSAGES", "LC_MONETARY", "LC_NUMERIC", "LC_TIME"));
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

int surround(const struct program *program, struct sandbox_plan *plan, struct error *err)
{
    struct arena *arena = plan->arena;
    bool confined = sandbox_confines(plan->backend);
    plan->program = program->path;
    plan->argv = strv_copy(arena, &program->argv);
    for (char **assignment = environ; *assignment; assignment++) {
        struct str name = variable_name(*assignment);
        if (confined ? is_harmless(name) : !is_loader_variable(name))
            strv_add(arena, &plan->environment, *assignment);
    }
    /* Compiled files would change a stored tree, and would be code that nobody has hashed. */
    environment_set(plan, "PYTHONDONTWRITEBYTECODE", "1");
    if (!confined)
        return 0;
    plan->cwd = plan->home;
    environment_set(plan, "HOME", plan->home);
    environment_set(plan, "TMPDIR", plan->tmp);
    environment_set(plan, "PYTHONNOUSERSITE", "1");
    /* Or each start of such a server would be put on record as an attempt on PyPI. */
    if (str_is(str_of(program_language(program->path)), "python"))
        environment_set(plan, "FASTMCP_CHECK_FOR_UPDATES", "off");
    environment_set(plan, "PATH", search_path(arena, program));
    EACH(folder, program->folders) {
        const char *real;
        if (path_resolve(arena, *folder, &real, err) < 0)
            return -1;
        if (view_add(arena, &plan->view, MOUNT_READ, real, *folder, err) < 0)
            return -1;
    }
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

int surround_with_certificates(struct sandbox_plan *plan, struct error *err)
{
    const char *const *names =
        WORDS("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE");
    for (; sandbox_confines(plan->backend) && *names; names++) {
        const char *real = getenv(*names);
        struct error ignored;
        if (!real || path_resolve(plan->arena, real, &real, &ignored) < 0 ||
            !holds_only_certificates(real))
            continue;
        const char *wanted = path_join(plan->arena, SANDBOX_OWN, *names);
        if (sandbox_show(plan, MOUNT_READ, real, wanted, err) < 0)
            return -1;
        environment_set(plan, *names, sandbox_place(plan, real, wanted));
    }
    return 0;
}

void surround_hide_private(const struct places *places, struct sandbox_plan *plan)
{
    sandbox_hide(plan, places->state, places->home);
    sandbox_hide(plan, places->home, places->home);
}
