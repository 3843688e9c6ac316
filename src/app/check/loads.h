/* loads.h: what a project's files have a client run or load, other than its servers and skills.
 * load_files.c knows those files, and loads.c compares them with the base. */
#pragma once

#include "app/check/static.h"
#include "trusted/inspect/inspector.h"

enum load_kind {
    LOAD_HOOK,   /* a command that the client starts by itself */
    LOAD_SERVER, /* one that only an agent or a command starts */
    LOAD_PLUGIN,
    LOAD_MARKETPLACE,
    LOAD_PERMISSION, /* lets the agent run code without asking */
    LOAD_PROMPT,     /* a command or an agent, as words alone */
    LOAD_KINDS
};

/* Its strings are the project's, and are not escaped. */
struct load {
    enum load_kind kind;
    size_t line;
    const char *name;
    const char *what;    /* all that decides what runs; two loads that agree in it are the same */
    const char *command; /* of a hook or a server, or NULL */
    const char *folder;  /* in which a marketplace lies, as written; or NULL */
};

typedef VEC(struct load) load_list;

enum load_form { FORM_SETTINGS, FORM_PROMPTS, FORM_SCRIPTS };

/* A file of a project, or a folder of such files. */
struct load_place {
    const char *path;
    const char *client; /* whose keys its settings have */
    enum load_form form;
    const char *ending; /* of the files that count in a folder; NULL if `path` is a file */
};

extern const struct load_places {
    const struct load_place *at;
    size_t len;
} load_places;

/* Adds to `out` what one file of that place has. A fault in the text is ERR_MALFORMED. */
MUST_USE int loads_read(struct arena *arena, struct inspector *scanner,
                        const struct load_place *place, const char *path, struct str text,
                        load_list *out, struct error *err);

/* Adds a finding for each load in `folders`. Only one that runs code and that the branch brings is
 * an error, so that no project fails for what it already has. */
MUST_USE int find_loads(struct arena *arena, const struct checkout *checkout,
                        const struct limits *limits, const struct strv *folders,
                        static_findings *out, struct error *err);
