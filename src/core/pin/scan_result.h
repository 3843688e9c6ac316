/* scan_result.h: what a skill says of itself, and what its code was seen to do. */
#pragma once

#include "base/json/writer.h"

enum capability {
    CAPABILITY_NETWORK,
    CAPABILITY_EXEC,
    CAPABILITY_FILESYSTEM,
    CAPABILITY_ENV,
    CAPABILITY_DYNAMIC,   /* eval, computed imports, decoded payloads */
    CAPABILITY_AUTORUN,   /* what a client runs, or allows, on loading the skill */
    CAPABILITY_UNSCANNED, /* code that could not be read, which is never clean */
    CAPABILITIES
};

#define CAPABILITY_BIT(capability) (1U << (capability))

struct capability_use {
    enum capability capability;
    const char *file;   /* relative to the skill */
    size_t line;        /* from 1 */
    const char *what;   /* a few words, such as the call or the variable's name; not escaped */
    bool is_incidental; /* to running a program, so that declaring `exec` covers it */
};

/* Every string here is the skill's own, and is valid UTF-8. */
struct scan_result {
    const char *name, *description; /* "" if it has none */
    const char *entry;              /* as declared, or NULL */
    bool declares;
    unsigned declared; /* CAPABILITY_BITs */
    struct strv egress;
    VEC(struct capability_use) observed; /* by file, then line */

    /* What it asks for in requirements.txt, PEP 723 blocks and package.json, each as its installer
     * takes it: "pypdf>=4", "docx@^9". Sorted. */
    struct strv python_packages, node_packages;
};

const char *capability_name(enum capability capability);
bool capability_parse(struct str name, enum capability *out);

/* As CAPABILITY_BITs. */
unsigned scan_result_observed(const struct scan_result *scan);

/* What it does beyond its declaration, `env` aside. Nothing, if it declares nothing. */
unsigned scan_result_undeclared(const struct scan_result *scan);

void capabilities_write(struct json_writer *w, const char *key, unsigned capabilities);

/* An object with "name", "description", "entry", "declared" (null if it declares nothing),
 * "egress", "observed", "python_packages" and "node_packages". A pin holds one, so the form is
 * stable. */
void scan_result_write(struct json_writer *w, const char *key, const struct scan_result *scan);
MUST_USE int scan_result_read(struct arena *arena, const struct json *object,
                              struct scan_result *out, struct error *err);
