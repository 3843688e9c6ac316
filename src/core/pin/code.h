/* code.h: the bytes that a pin lets run. */
#pragma once

#include "core/pin/digest.h"
#include "core/source/source.h"

/* A folder, or one file, on this machine. */
struct code_root {
    const char *path; /* portable */
    struct digest tree;
};

/* What an npx or uvx command installs. */
struct frozen {
    struct digest tree; /* not observed until it has been installed */
    const char *entry;  /* the program, relative to the tree */
    const char *python; /* the minor version that its wheels are for, or NULL */
    /* Where `tree` was installed. If this is set, `packages` has those of every platform, and any
     * other platform installs its own tree from them: see trusted/state/builds.h. */
    const char *platform;
    bool scripts; /* install scripts were allowed to run */
    /* By npm's path or PyPI's name: {"version","integrity",…}. Never an address. */
    const struct json *packages;
    struct revision revision; /* of the server's own package, if that is from a repository */
};

struct code {
    VEC(struct code_root) roots;
    struct frozen frozen;
};

static inline bool code_is_frozen(const struct code *code)
{
    return code->frozen.tree.state == DIGEST_KNOWN;
}

/* Adds a root, unless another holds it, and drops those that it holds. Keeps them sorted. */
void code_add_root(struct arena *arena, struct code *code, const char *path);

bool code_holds(const struct code *code, const char *path);

void code_write(struct json_writer *w, const char *key, const struct code *code);
MUST_USE int code_read(struct arena *arena, const struct json *object, struct code *out,
                       struct error *err);

/* The version at which `frozen` has the package that was asked for as `name`, or a
 * repository's commit. Empty if none. */
struct str frozen_version(struct arena *arena, const struct frozen *frozen,
                          enum source_kind registry, const char *name);

void frozen_write(struct json_writer *w, const char *key, const struct frozen *frozen);
MUST_USE int frozen_read(struct arena *arena, const struct json *object, struct frozen *out,
                         struct error *err);
