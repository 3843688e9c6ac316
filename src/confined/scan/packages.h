/* packages.h: the packages that a skill asks for. They go to an installer's command line, so only
 * a registry's names and versions are taken: never a flag, a URL or a path. */
#pragma once

#include "confined/scan/source.h"

/* False for a file among templates, examples and the like, whose needs are not the skill's. */
bool packages_apply(const char *path);

void packages_read_requirements(const struct scanned_file *source);
void packages_read_script(const struct scanned_file *source); /* PEP 723 */
void packages_read_package_json(const struct scanned_file *source);
