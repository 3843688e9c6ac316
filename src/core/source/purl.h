/* purl.h: a package's URL (ECMA-427), by which scanners and bills of materials know it. */
#pragma once

#include "core/source/package.h"

/* "pkg:npm/%40example/notes@1.2.0". NULL for a Python project that was built from its repository,
 * which is not the release of that name on PyPI. */
const char *package_purl(struct arena *arena, const struct package *package);
