/* clients/ owns the programs that start servers and load skills: their configs and hooks.
 *
 * table.h: a row for each client, and for each place where it keeps servers or skills. */
#pragma once

#include "app/clients/document.h"

/* The references that a client replaces in an entry's strings. */
enum expansion {
    EXPANDS_NOTHING,
    EXPANDS_BRACES,   /* ${NAME}, ${NAME:-default} */
    EXPANDS_SHELL,    /* those, and $NAME */
    EXPANDS_EDITOR,   /* ${env:NAME}, ${input:ID}, ${file:PATH}, ${workspaceFolder}, ${userHome} */
    EXPANDS_OPENCODE, /* {env:NAME}, {file:PATH} */
};

/* A path that starts with ~ or $ is the user's, and any other is in a project. $NAME:-DEFAULT|REST
 * is below a variable's folder, and is passed over if there is neither. Lists end with NULL. */
struct client {
    const char *name; /* for --client */
    const char *title;
    const char *const *configs;
    const char *const *skills;
    const char *const *dotenvs; /* in a project: files of variables that it loads unasked */
    const char *key;            /* of the table of servers */
    enum syntax syntax;
    enum expansion expansion;
    const char *env_key;
    const char *local_type;  /* an entry's "type" for stdio */
    const char *remote_type; /* and for HTTP, if it needs one */
    const char *url_key;     /* if not "url" */
    bool command_is_list;    /* there is no "args" */
    bool clears_environment; /* all but what "env_vars" names */
    bool starts_anywhere;    /* a server's folder need not be the project */
    bool has_workspace;      /* ${workspaceFolder} */
    bool keeps_projects;     /* its user config has servers for single projects, too */
};

#define CLIENT_COUNT 9
extern const struct client clients[CLIENT_COUNT];
#define CLAUDE_CODE (&clients[0]) /* the one that has a hook */

/* An error lists the names. */
MUST_USE int client_named(const char *name, const struct client **out, struct error *err);

/* One of a row's paths, for the user or with `folder` for that project. NULL if it is of the other
 * kind, or is passed over. */
const char *client_path(struct arena *arena, const char *pattern, const char *home,
                        const char *folder);
