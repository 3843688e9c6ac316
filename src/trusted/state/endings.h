/* endings.h: recognising code that git has checked out with other line endings. */
#pragma once

#include "core/pin/tree.h"

/* Approving such a copy would only make the pin wrong for everyone else. */
#define ENDINGS_ADVICE                                                                             \
    "only line endings differ, as when git's core.autocrlf is on; put `* -text` in the "           \
    ".gitattributes at the top of the checkout, delete those files, and check them out again"

/* Whether `found`, the tree at `origin`, would have the digest `pinned` if each CRLF in its text
 * files were an LF. It needs no stored copy, which a new clone lacks. */
bool only_returns_were_added(const char *origin, const struct tree *found,
                             const struct digest *pinned);
