/* venv.h: the virtual environment in which a frozen Python server runs.
 *
 * A frozen tree is a flat folder of packages, the same on every machine. Packages expect more: a
 * Python that sees them and nothing else, with their programs beside it and their data below its
 * prefix. That is a few links, which are made afresh for each launch and so need no checking. */
#pragma once

#include "trusted/launch/subject.h"

/* The entry of a server that Python itself starts. No tree has that file. */
#define VENV_PYTHON "bin/python"

/* In the tree of a `uv run`: the local folders to search for modules, one portable path a line. */
#define VENV_PATHS_FILE ".paths"

/* The one file in a tree of compiled files. */
#define VENV_COMPILED_FILE "modules"

/* Adds the words that start the server, up to its arguments. */
MUST_USE int venv_add_program(struct arena *arena, const struct subject *subject,
                              const struct checked_code *code, struct strv *argv,
                              struct error *err);

/* Makes the environment, which lasts as long as `process`, and has the plan run in it. The plan has
 * its command, its code and its PATH already. */
MUST_USE int venv_enter(struct process *process, const struct checked_code *code,
                        struct sandbox_plan *plan, struct error *err);
