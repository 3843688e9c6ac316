/* skill.h: what a skill's pin holds besides its folder, which is the pin's one code root. */
#pragma once

#include "core/pin/code.h"
#include "core/pin/scan_result.h"

enum library_kind { LIBRARY_PYTHON, LIBRARY_NODE, LIBRARY_KINDS };

/* Packages for its scripts. */
struct library {
    struct strv wanted;   /* what they were resolved from */
    struct frozen frozen; /* it has no entry, and no digest if there are none */
};

struct skill {
    struct survey survey;  /* with one sighting for each capability in each file */
    struct strv with;      /* --with: "pypi:NAME…" or "npm:NAME…", sorted */
    bool own_packages_off; /* leave out those that its own files ask for */
    struct library libraries[LIBRARY_KINDS];
};

static inline bool library_is_frozen(const struct library *library)
{
    return library->frozen.tree.state == DIGEST_KNOWN;
}

/* What is to be installed, sorted. */
struct strv skill_wants(struct arena *arena, const struct skill *skill, enum library_kind kind);

/* The name in a requirement. Refuses one that is a flag, a path or a URL. */
MUST_USE int library_requirement(struct arena *arena, enum library_kind kind, const char *text,
                                 const char **name, struct error *err);

/* "network:scripts/fetch.py", which is what --waive takes. */
const char *sighting_id(struct arena *arena, const struct sighting *sighting);

void skill_write(struct json_writer *w, const char *key, const struct skill *skill);
MUST_USE int skill_read(struct arena *arena, const struct json *object, struct skill *out,
                        struct error *err);
