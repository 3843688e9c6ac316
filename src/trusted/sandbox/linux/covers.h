/* covers.h: a view's `more_covers`. bubblewrap would need a descriptor for each, and reads its
 * whole table of mounts again after each. */
#pragma once

#include "trusted/sandbox/view.h"

/* Makes them in the sandbox whose /proc is open as `proc`, before its program starts. */
MUST_USE int covers_mount(int proc, const struct view *view, struct error *err);
