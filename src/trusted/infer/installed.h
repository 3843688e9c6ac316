/* installed.h: a module that is installed in a Python itself, and not in a virtual environment.
 *
 * It is looked for on the disk, since to ask that Python would run its packages' .pth files outside
 * the sandbox. */
#pragma once

#include "base/str.h"

struct installed_module {
    const char *path; /* the top-level package's folder, or the module's file; NULL if not found */
    const char *user_site; /* if `pip install --user` put it there; a sandbox would not look */
};

/* `name` has no dot. */
struct installed_module installed_find(struct arena *arena, const char *home, const char *python,
                                       const char *name);

/* The top-level module that a script imports its main function from, if the script is the stub that
 * pip writes for a package's command. Otherwise NULL. */
const char *installed_behind_stub(struct arena *arena, struct str script);

/* The folders of source that editable installs have named in the .pth files of `site`. */
struct strv installed_editables(struct arena *arena, const char *site);

/* NAME as a package or a module in `folder`, or NULL. */
const char *module_in(struct arena *arena, const char *folder, const char *name);
