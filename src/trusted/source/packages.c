/* Packages for a skill's scripts. They are frozen as a server's are, and have no entry. */
#include "trusted/source/freeze.h"

int freeze_library(struct arena *arena, const struct launch *launch, enum library_kind kind,
                   bool no_sandbox, struct library *library, struct error *err)
{
    struct freezing f = { .arena = arena,
                          .launch = launch,
                          .is_library = true,
                          .runner.registry = kind == LIBRARY_NODE ? REGISTRY_NPM : REGISTRY_PYPI };
    struct pin carrier = { .code.frozen = library->frozen, .settings.no_sandbox = no_sandbox };
    strv_add(arena, &carrier.command, kind == LIBRARY_NODE ? "npx" : "uvx");
    EACH(text, library->wanted) {
        struct requirement requirement = { .version = "" };
        if (library_requirement(arena, kind, *text, &requirement.name, err) < 0)
            return -1;
        bool listed = false;
        EACH(other, f.runner.requirements)
            listed |= strcmp(other->name, requirement.name) == 0;
        if (!listed)
            VEC_ADD(arena, &f.runner.requirements, requirement);
    }
    if (!f.runner.requirements.len)
        return error_set(err, "the pin has packages that nothing asks for");
    if (!library_is_frozen(library))
        f.requirements = library->wanted;
    if (freezing_install(&f, &carrier, err) < 0)
        return -1;
    library->frozen = carrier.code.frozen;
    return 0;
}
