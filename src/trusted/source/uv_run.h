/* uv_run.h: the local side of `uv run`: a project, a script, and files of requirements.
 *
 * Those are pinned as any local code is, and run from their stored copies. The packages that they
 * ask for are frozen. What they ask for is read from the stored copies, in the installer's sandbox.
 */
#pragma once

#include "trusted/source/uv.h"

bool uv_run_has_local_side(const struct runner *runner);

/* When a command is first pinned */

/* Makes uv's own paths among `words` absolute, and returns the folder that the other relative paths
 * start from: that of --directory, or else `cwd`. */
const char *uv_run_anchor(struct arena *arena, const struct machine *machine, const char *cwd,
                          struct strv *words);

/* What the command runs, as far as a few lines of its manifests show. Paths are absolute. */
struct uv_code {
    struct strv manifests; /* files that say which packages it needs */
    struct strv projects;  /* folders of projects whose code it runs */
    struct strv modules;   /* the parts of those that it starts with, if a whole one will not do */
    struct strv search;    /* folders that its script can import from */
    const char *script;    /* or NULL */
    const char *project;   /* the one that uv would find, or NULL */
    const char *folder;    /* where it starts */
};

MUST_USE int uv_run_find_code(struct arena *arena, const struct subject *subject,
                              const struct source *source, struct uv_code *out, struct error *err);

/* Whether the stored code of two pins of one command may ask for different packages. */
bool uv_run_asks_otherwise(const struct subject *subject, const struct pin *before,
                           const struct pin *after);

/* When it is frozen: three steps, in this order, which do nothing for a command with no local side.
 */

struct uv_needs {
    struct strv pythons; /* requests for one, the most wanted first */
    struct strv wanted;  /* lines of requirements */
    bool is_locked;      /* lock.txt has further packages, from a lock */

    /* For the later steps. */
    const char *script, *project;
    struct strv locals, paths;
};

/* Copies the pinned manifests into the installer's folder, and sets `pythons`. */
MUST_USE int uv_run_copy(const struct freezing *f, struct uv_needs *needs, struct error *err);

/* Sets the rest, and puts each local project's metadata and programs in the tree. */
MUST_USE int uv_run_read(struct uv *uv, struct uv_needs *needs, struct error *err);

/* Notes in the installed tree which folders of local code are on Python's search path. */
MUST_USE int uv_run_finish(const struct freezing *f, const struct uv_needs *needs,
                           struct error *err);
