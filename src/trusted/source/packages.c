/* Packages for a skill's scripts. They are frozen as a server's are, and have no entry. */
#include "trusted/source/freeze.h"

int freeze_packages(struct arena *arena, const struct launch *launch, enum runtime kind,
                    bool no_sandbox, struct packages *packages, struct error *err)
{
    struct freezing f = { .arena = arena,
                          .launch = launch,
                          .is_for_skill = true,
                          .runner.registry = kind == RUNTIME_NODE ? REGISTRY_NPM : REGISTRY_PYPI };
    struct pin carrier = { .code.frozen = packages->frozen, .settings.no_sandbox = no_sandbox };
    strv_add(arena, &carrier.command, kind == RUNTIME_NODE ? "npx" : "uvx");
    EACH(text, packages->wanted) {
        struct requirement requirement = { .version = "" };
        if (requirement_name(arena, kind, *text, &requirement.name, err) < 0)
            return -1;
        bool listed = false;
        EACH(other, f.runner.requirements)
            listed |= strcmp(other->name, requirement.name) == 0;
        if (!listed)
            VEC_ADD(arena, &f.runner.requirements, requirement);
    }
    if (!f.runner.requirements.len)
        return error_set(err, "the pin has packages that nothing asks for");
    if (!packages_are_frozen(packages))
        f.requirements = packages->wanted;
    if (freezing_install(&f, &carrier, err) < 0)
        return -1;
    packages->frozen = carrier.code.frozen;
    return 0;
}
