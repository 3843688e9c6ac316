/* source/ owns where code comes from: launchers' commands, packages, repositories and recipes.
 *
 * source.h: where a subject comes from, as its pin says.
 *
 * A kind of source is two rows: one in source.c for what can be said without I/O, and one in
 * trusted/source/freeze.c if it has something to install. Each launcher that starts such a source,
 * as npx does, is a further row in source.c, with a reader: see launcher.h. */
#pragma once

#include "base/json/json.h"
#include "core/source/origin.h"

enum source_kind {
    SOURCE_LOCAL, /* files on this machine: a command's code, or a skill's folder */
    SOURCE_NPM,   /* an npx command */
    SOURCE_PYPI,  /* a uvx command */
    SOURCE_IMAGE, /* a docker run command */
    SOURCE_URL,   /* a remote server */
    SOURCE_KINDS
};

/* A package that a command asks for. */
struct requirement {
    const char *name;    /* for PyPI, with any [extras] */
    const char *version; /* a version, range or tag as it was written; "" for the newest */
    size_t word;         /* where in the command it stands */
    const char *flag;    /* what comes before it in that word, such as "--package=" */

    /* For a package in a repository, whose `name` is then git+URL, with any #PATH. */
    struct repository repository;
    const char *alias; /* the NAME[extras] of Python's "NAME @ git+URL", or NULL */
};

/* What uv can be asked for as a version of Python, such as "3.12" or ">=3.10, <3.13". */
#define PYTHON_REQUEST_BYTES DIGITS ".<>=!~,* "

/* What only Python's launchers say. Paths are as the command has them. */
struct uv_options {
    bool is_pipx;
    bool is_run;               /* it runs local code or Python itself among its packages */
    bool is_script, is_module; /* the first argument is one of those, for Python to run */
    bool has_project;          /* uv would look for one */
    const char *directory, *project;
    struct strv locals;                 /* further projects, and files of requirements */
    struct strv for_resolver, for_lock; /* flags to hand on to `uv pip compile` and `uv export` */
};

/* What an npx or uvx command asks for. All zero for any other source. */
struct runner {
    VEC(struct requirement) requirements; /* the first is the server's own package */
    const char *program;     /* the one to run; for npx, NULL means the package's own */
    const char *python;      /* uvx --python, or NULL */
    const char *interpreter; /* what runs the program in place of its #! line's, or NULL */
    const struct container *container; /* the flags of a docker run command */
    size_t first_argument;
    bool has_no_package; /* as in `uv run server.py`: no requirement is the server's own */
    struct uv_options uv;
    bool prefers_installed; /* the launcher would first look for it in the project's node_modules */
    bool may_not_fetch;     /* and would look nowhere else */
};

/* All text is portable: see portable.h. */
struct source {
    enum source_kind kind;

    /* A local server's. source_set_words() keeps `kind` and `runner` in step with `command`. */
    struct strv command;
    struct runner runner;
    const char *obstacle; /* why a launcher's command is taken as a local one, or NULL */
    size_t added;    /* how many words at the end of the command are a recipe's, for the sandbox */
    const char *cwd; /* where the command starts, or NULL */

    /* A remote server's. */
    const char *url;
    struct strv headers; /* "Name: value", sorted */

    /* A skill's: the name that its folder was given by, if that leads through a link; or NULL. */
    const char *link;

    struct origin origin; /* a skill's or a plugin's */
};

/* "npm", as a policy and --with spell it. */
const char *source_kind_name(enum source_kind kind);

/* Whether its code is packages from a registry, which are installed once and then frozen. */
bool source_has_packages(const struct source *source);

/* The repository that holds the server's own package, or NULL. */
const struct repository *source_repository(const struct source *source);

/* Refuses an npx or uvx command that cannot be frozen, and then changes nothing. Any other
 * launcher's becomes a local command with an `obstacle`, whose words alone can still be pinned. */
MUST_USE int source_set_words(struct arena *arena, struct source *source, struct strv command,
                              struct error *err);

/* For a pin that has no frozen code. A launcher that the first release did not know goes on being
 * run as a local command. */
void source_keep_local(struct source *source);

/* The command as its user wrote it, without a recipe's arguments. */
struct strv source_as_typed(struct arena *arena, const struct source *source);

/* Those arguments can turn off a server's own protections, so they go when the sandbox does. */
void source_drop_added(struct arena *arena, struct source *source);

/* The command as a shell would take it, or the URL and its headers. */
const char *source_line(struct arena *arena, const struct source *source);

/* The server's own package, under the name that a lock lists it by. NULL if there is none. */
const char *source_package(struct arena *arena, const struct source *source);

/* Both are for a server. The reader's errors quote nothing of `object`. */
void source_write(struct json_writer *w, const char *key, const struct source *source);
MUST_USE int source_read(struct arena *arena, const struct json *object, struct source *out,
                         struct error *err);

/* Sets the name and the version that `text` asks for. */
MUST_USE int requirement_parse(struct arena *arena, enum source_kind registry, const char *text,
                               struct requirement *out, struct error *err);

/* The requirement as its installer takes it. With `version`, at that one; "" is the newest. For a
 * repository, a version is a ref. */
const char *requirement_text(struct arena *arena, enum source_kind registry,
                             const struct requirement *requirement, const char *version);

/* The name by which the registry knows a package, however it was spelled. */
const char *requirement_package(struct arena *arena, enum source_kind registry, const char *name);

/* The key under which frozen code lists a package that was asked for. */
const char *requirement_lock_key(struct arena *arena, enum source_kind registry, const char *name);
