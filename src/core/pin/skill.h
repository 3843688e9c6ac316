/* skill.h: what a skill's pin holds besides its folder, which is the pin's one code root. */
#pragma once

#include "core/pin/code.h"
#include "core/pin/scan_result.h"

enum runtime { RUNTIME_PYTHON, RUNTIME_NODE, RUNTIMES };

static inline enum source_kind runtime_registry(enum runtime runtime)
{
    return runtime == RUNTIME_NODE ? SOURCE_NPM : SOURCE_PYPI;
}

/* Packages for its scripts. */
struct packages {
    struct strv wanted;   /* what they were resolved from */
    struct frozen frozen; /* it has no entry, and no digest if there are none */
};

struct skill {
    struct scan_result scan; /* with one capability use for each capability in each file */
    struct strv with;        /* --with: "pypi:NAME…" or "npm:NAME…", sorted */
    bool own_packages_off;   /* leave out those that its own files ask for */
    struct packages packages[RUNTIMES];
};

static inline bool packages_are_frozen(const struct packages *packages)
{
    return packages->frozen.tree.state == DIGEST_KNOWN;
}

/* What is to be installed, sorted. */
struct strv skill_wants(struct arena *arena, const struct skill *skill, enum runtime kind);

/* The name in a requirement. Refuses one that is a flag, a path or a URL. */
MUST_USE int requirement_name(struct arena *arena, enum runtime kind, const char *text,
                              const char **name, struct error *err);

/* "network:scripts/fetch.py", which is what --waive takes. */
const char *capability_use_id(struct arena *arena, const struct capability_use *use);

void skill_write(struct json_writer *w, const char *key, const struct skill *skill);
MUST_USE int skill_read(struct arena *arena, const struct json *object, struct skill *out,
                        struct error *err);
