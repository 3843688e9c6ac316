/* sandbox.h: starting a program that the kernel holds to a plan. docs/sandbox.md has what each
 * mode enforces. */
#pragma once

#include "trusted/sandbox/linux/reaper.h"
#include "trusted/sandbox/view.h"

enum sandbox_mode {
    SANDBOX_NAMESPACES, /* bubblewrap, with seccomp and Landlock inside */
    SANDBOX_LANDLOCK,   /* those two alone, so every path stays where it is */
    SANDBOX_NONE,
};

const char *sandbox_mode_name(enum sandbox_mode mode);

struct sandbox_plan {
    enum sandbox_mode mode;
    const char *program, *cwd;
    struct strv argv, environment;
    struct view view;
    bool may_fork;
    size_t memory; /* see struct exec_policy */

    /* Among namespaces. */
    const char *home;         /* where the home appears */
    const char *private_home; /* what is mounted there, or NULL for one that is thrown away */
    const char *resolver;

    /* With Landlock alone: the TCP ports of an installer, which runs no stranger's code. */
    struct strv installer_ports;
};

struct sandbox {
    struct reaper reaper;
    int control;
    int network, proc; /* its network namespace and its /proc; -1 without namespaces */
    int tmp;           /* likewise its /tmp, which this keeps after it has ended */
};

#define SANDBOX_CLOSED                                                                             \
    {                                                                                              \
        .reaper = REAPER_NONE, .control = -1, .network = -1, .proc = -1, .tmp = -1                 \
    }

/* Among namespaces the program is held until sandbox_release(), so that its network can be set up.
 * What Landlock alone cannot enforce is refused with ERR_CANNOT_ENFORCE.
 * If bubblewrap gives up, the reason is ERR_SANDBOX_SETUP and its words are on `stdio[2]`. */
MUST_USE int sandbox_start(struct sandbox *sandbox, struct sandbox_plan *plan, const int stdio[3],
                           struct error *err);
MUST_USE int sandbox_release(struct sandbox *sandbox, struct error *err);

void sandbox_terminate(struct sandbox *sandbox); /* SIGTERM */
void sandbox_close(struct sandbox *sandbox);     /* kills what is left */

/* Tries an empty sandbox. An error says what is in the way. */
MUST_USE int sandbox_probe_namespaces(struct error *err);
