/* reader.h: reading a skill's YAML, TOML and code, in a process with no files and no network. */
#pragma once

#include "model/limits.h"
#include "model/survey.h"
#include "model/tree.h"

/* Either file makes a folder a skill. */
bool tree_is_skill(const struct tree *tree);

/* Surveys the files of `tree`, which are below `root`. Each is checked against its entry, so what
 * is scanned is what was hashed. Odd frontmatter and code with faults are no error; a declaration
 * that cannot be understood is one, with its file and line. */
MUST_USE int reader_survey(struct arena *arena, const char *root, const struct tree *tree,
                           const struct limits *limits, struct survey *out, struct error *err);
