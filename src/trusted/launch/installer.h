/* installer.h: one step of npm or uv, in a sandbox with no secrets and one writable folder. */
#pragma once

#include "trusted/launch/process.h"

struct installer {
    const char *doing;  /* for progress and errors */
    const char *folder; /* a workplace: the installer's home, in whose "tree" it starts */
    struct strv argv;
    struct strv variables; /* NAME=VALUE */
    const char *python;    /* an interpreter that it needs besides its own, or NULL */
    struct egress_setup egress;
    bool runs_scripts;
    bool may_go_unconfined; /* the pin has no sandbox, so a machine with none is no obstacle */
    struct strv denied;     /* set by each run: the hosts that it asked for in vain */
};

/* Lets the installer reach the host of an index that the user has configured. Returns the URL
 * without any credentials in `clean`. */
MUST_USE int installer_allow_index(struct arena *arena, struct installer *installer, struct str url,
                                   const char **clean, struct error *err);

MUST_USE int installer_run(struct arena *arena, const struct launch *launch,
                           struct installer *installer, struct error *err);

/* The same, but an index may keep its files on other public hosts. Only for a step that runs no
 * stranger's code, so that only the index can have pointed the installer to such a host. */
MUST_USE int installer_download(struct arena *arena, const struct launch *launch,
                                struct installer *installer, struct error *err);
