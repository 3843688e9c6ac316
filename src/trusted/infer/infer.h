/* infer/ works out which files are a local command's code, when nobody has said.
 *
 * infer.h: the way in, and which commands can be pinned at all. */
#pragma once

#include "core/pin/pin.h"
#include "trusted/state/places.h"

/* Refuses a command that cannot be held, such as `docker run` in a sandbox. */
MUST_USE int infer_check_command(const struct pin *pin, struct error *err);

/* Whether the command gets its code from where we cannot see. */
bool has_unseen_code(const struct pin *pin);

/* Whether a program is a toolchain or a wrapper, and so is not itself the server. */
bool runs_other_code(const char *program);

/* For a local server that is held only to its words, as with `cargo run`, or that is known to run
 * more than is pinned, a sentence that says so. Otherwise NULL. */
const char *infer_remark_on_code(const struct pin *pin);

/* Whether a path starts as C:\ or C:/ does. */
bool is_on_windows_drive(const char *path);

/* The first of `words` was not found. If that is because the command was written for Windows, `err`
 * now says so. Returns -1. */
int infer_explain_absence(const char *const *words, struct error *err);

struct inferring {
    bool reach;  /* a grant may be proposed for what lies outside its code */
    bool folder; /* and so may the folder that it starts in */
};

/* Adds the script or binary that the command runs and, as far as its text shows, what it loads.
 * It errs towards less, and --code adds the rest. */
MUST_USE int infer_code(struct arena *arena, const struct subject *subject, struct inferring how,
                        struct pin *pin, struct error *err);

/* What a framework's root script loads and writes, by absolute paths that exist. */
struct application {
    const char *top;
    struct strv code, data;
};

/* False if `script` is no such script. */
bool infer_application(struct arena *arena, const char *script, struct application *out);

/* If `portable` is part of the code, pins what lies around it instead, so that it can be written.
 * Refuses a script. */
MUST_USE int infer_take_out(struct arena *arena, const struct subject *subject, struct pin *pin,
                            const char *portable, struct error *err);

/* Whether a folder is one in which all sorts of things lie, such as ~/Documents. */
bool infer_is_shared(const char *folder);

/* Refuses a folder whose contents pinlatch itself changes. */
MUST_USE int infer_check_root(const struct subject *subject, const char *path, struct error *err);
