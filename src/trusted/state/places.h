/* state/ owns what is kept on disk: pin files, approvals, what waits for review, copies of code,
 * and subjects' own data.
 *
 * places.h: where the pins and the state are. */
#pragma once

#include "core/pin/portable.h"

/* Absolute, and free of links as far as they exist. */
struct places {
    const char *cwd;
    const char *home;
    const char *state;
    const char *user_pins;
    const char *only_pins; /* --pins, or NULL */
};

/* One name in one folder of pins, whether or not the pin exists. */
struct subject {
    const struct places *places;
    const char *name;
    const char *pins;
    const char *pin_path;
    const char *checkout; /* the git checkout that holds its .pinlatch, or NULL */
    const char *project;  /* the same for every worktree of a repository */
    bool is_private;      /* its pin is one of a project's private pins */
    const char *state;    /* its own folder in the state */
    struct machine machine;
    const struct subject *plugin; /* the one whose pin holds this server's, or NULL */
};

typedef VEC(struct subject) subject_list;

/* `pins` and `state` are the flags, or NULL. Nothing is created. */
MUST_USE int places_find(struct arena *arena, const char *pins, const char *state,
                         struct places *out, struct error *err);

/* What a pinlatch that a client starts in the same folder, with no --pins or --state, would use. */
struct places places_without_flags(struct arena *arena, const struct places *places);

/* The account's name, or its number if it has none, as in a container. $USER counts for nothing. */
const char *places_user(struct arena *arena);
const char *places_host(struct arena *arena);

/* Makes a folder in the state, and refuses a state that is not private to this user. */
MUST_USE int places_make(const struct places *places, const char *folder, struct error *err);
MUST_USE int places_check(const struct places *places, struct error *err);

/* The nearest folder, from `start` upward, that holds `name`; or NULL. */
const char *places_upward(struct arena *arena, const char *start, const char *name);

/* A project's private pins are those of `init --local`. They are this user's alone, and lie beside
 * the user's own pins, at a path that spells the project's. All worktrees share them. */
const char *places_private_pins(struct arena *arena, const struct places *places, const char *root);

/* The reverse, which gives a folder of the main checkout. NULL if `pins` is NULL or not private. */
const char *places_private_project(struct arena *arena, const struct places *places,
                                   const char *pins);

/* A path in a worktree, as it is in the main checkout. Any other path is itself. */
const char *places_main_path(struct arena *arena, const char *path);

/* The folders in which a name is looked for: the project's, its private one, and the user's. */
struct strv places_pin_folders(struct arena *arena, const struct places *places);

/* A subject's `project`, and the same folder of pins in each other worktree of its repository. */
struct strv places_worktree_pins(struct arena *arena, const char *project);

/* What --project stands for. */
struct project {
    const char *root;   /* the checkout that holds the caller's folder, or else that folder */
    const char *git;    /* the checkout's own git folder, or NULL */
    const char *common; /* the same, or for a linked worktree the git folder that it shares */
};

/* `root` is NULL if the caller's folder holds the home. A launch may decline other roots too. */
struct project places_project(struct arena *arena, const struct places *places);

/* The subject whose pin this name finds. If there is none, the reason is ERR_NO_PIN. */
MUST_USE int subject_find(struct arena *arena, const struct places *places, const char *name,
                          struct subject *out, struct error *err);

/* One of a plugin's servers. It has its own folder in the state, and the plugin's pin file. */
struct subject subject_of_server(struct arena *arena, const struct subject *plugin,
                                 const char *name);

/* Where PLUGIN_ROOT is for a launch: a link to the approved files, which an approval moves. */
const char *subject_plugin_root(struct arena *arena, const struct subject *subject);

/* Where a new pin of this name belongs. */
MUST_USE int subject_place(struct arena *arena, const struct places *places, const char *name,
                           struct subject *out, struct error *err);

/* Every subject that a name would find from here. */
MUST_USE int subjects_list(struct arena *arena, const struct places *places, subject_list *out,
                           struct error *err);
