/* runner.h: what an `npx` or `uvx` command line asks for. */
#pragma once

#include "base/error.h"
#include "base/str.h"

enum registry { REGISTRY_NONE, REGISTRY_NPM, REGISTRY_PYPI };

struct requirement {
    const char *name;    /* for PyPI, with any [extras] */
    const char *version; /* a version, range or tag as it was written; "" for the newest */
    size_t word;         /* where in the command it stands */
    const char *flag;    /* what comes before it in that word, such as "--package=" */
};

struct runner {
    enum registry registry;
    VEC(struct requirement) requirements; /* the first is the server's own package */
    const char *program; /* the one to run; for npx, NULL means the package's own */
    const char *python;  /* uvx --python, or NULL */
    size_t first_argument;
};

/* Any other command gives REGISTRY_NONE. Only packages from a registry can be frozen. */
MUST_USE int runner_parse(struct arena *arena, const struct strv *command, struct runner *out,
                          struct error *err);

/* The requirement as its installer takes it. With `version`, at that one; "" is the newest. */
const char *requirement_text(struct arena *arena, enum registry registry,
                             const struct requirement *requirement, const char *version);

/* The name under which a lock lists it. */
const char *requirement_package(struct arena *arena, enum registry registry, const char *name);
