/* covers.h: read-only mounts that we add once bubblewrap has made its own. bubblewrap reads its
 * whole table of mounts again after each, which takes several times as long as the mount. */
#pragma once

#include "trusted/sandbox/view.h"

/* Whether the kernel has the calls that this takes, which came with Linux 5.12. */
bool covers_are_possible(void);

/* In the sandbox whose /proc is open as `proc`, and before its program starts, makes the view's
 * `more_covers`, and shows each of the machine's `folders` on an empty one of the same path. */
MUST_USE int covers_mount(int proc, const struct view *view, const struct strv *folders,
                          struct error *err);
