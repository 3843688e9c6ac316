/* hook/ owns what Claude Code may do, decided from the events that its hooks are told of. The hook
 * keeps a well-meaning agent on the path. It is no boundary against an agent that has a shell. */
#pragma once

#include "app/clients/rewrite.h"
#include "base/json/json.h"
#include "core/pin/limits.h"
#include "trusted/state/places.h"

/* Under this name the log has the denials that concern no pin. */
#define HOOK_SUBJECT "claude-code"

/* Claude Code takes any other exit status as leave to go on. */
#define HOOK_FAILED 2

/* Answers the event on stdin, and records a denial in the log. Returns 1 with the answer in `out`,
 * or 0 if the event passes in silence. The caller must exit with HOOK_FAILED on a failure; from
 * this call on, a fatal signal or the deadline does so too. */
MUST_USE int hook_answer(struct arena *arena, const struct places *places,
                         const struct limits *limits, struct json_writer *out, struct error *err);

/* install.c puts our hook into Claude Code's settings, and takes it out again. */

/* The project's file, or with NULL the user's. */
const char *hook_install_path(struct arena *arena, const struct places *places,
                              const char *project);

/* The project's file that is one person's. */
const char *hook_local_path(struct arena *arena, const char *project);

/* For rewrite(). `command` is a struct strv: the program and its words. The edit has no steps if
 * the hook was all there. */
MUST_USE int hook_add(struct rewriting *r, void *command, struct error *err);
MUST_USE int hook_add_locally(struct rewriting *r, void *command, struct error *err);
MUST_USE int hook_uninstall(struct rewriting *r, void *unused, struct error *err);
