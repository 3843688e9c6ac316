/* inference.h: what the files behind infer_code() share. Paths are absolute. */
#pragma once

#include "trusted/infer/infer.h"
#include "trusted/inspect/inspector.h"
#include "trusted/launch/program.h"

#define MANIFEST_DEPTH 3 /* dist/cli/index.js is still its package's */

struct inference {
    struct arena *arena;
    const struct subject *subject;
    struct inferring how;
    struct pin *pin;
    struct inspector *scanner; /* reads each script's text */
    const char *script, *folder;
    const char *top; /* of the first script's project, beyond which nothing is followed */
    struct str text; /* empty for a binary */
    bool needs_cwd;  /* what is run needs the folder that it is started in */
};

/* What a script loads, and what that loads in turn. */
struct imports {
    struct strv paths;
    bool packages; /* from node_modules */
    bool above;    /* from outside the script's folder */
    bool dotenv;   /* its variables, from a file */
};

/* inference.c */

const char *inference_portable(const struct inference *n, const char *path);
bool inference_may_grant(const struct inference *n);
bool inference_may_pin(const struct inference *n, const char *path);

/* Makes `script` the one in hand. */
void inference_open(struct inference *n, const char *script);

void inference_grant_variables(const struct inference *n, const char *path);
void inference_add(const struct inference *n, const char *path);

/* The first of `names` in the script's folder or above it, among `levels` folders; or NULL. */
const char *inference_nearest(const struct inference *n, const char *const *names, size_t levels);

void inference_start_in(const struct inference *n, const char *folder);
bool command_has_word(const struct pin *pin, const char *words);

/* script.c */
MUST_USE int script_read(const struct inference *n, const char *folder, struct imports *found,
                         struct imports_reply *reply, struct error *err);
MUST_USE int script_add(struct inference *n, bool is_node, struct error *err);
bool runs_scripts(const char *name);
MUST_USE int script_add_given(struct inference *n, const char *package, const struct strv *argv,
                              struct error *err);

/* node.c */
void node_resolve_import(const struct inference *n, struct str name, struct imports *found);
const char *node_add_installed(const struct inference *n);
bool is_typescript(const char *path);
bool node_preloads(const struct pin *pin);
void node_add_settings(struct inference *n);

/* python.c */
MUST_USE int python_add_installed(struct inference *n, const struct program *program,
                                  const char *name, struct error *err);
MUST_USE int python_add_module(struct inference *n, const struct program *program,
                               const struct strv *argv, struct error *err);
void python_add_venv(const struct inference *n, const char *venv);
MUST_USE int python_add_uv_run(struct inference *n, struct error *err);
