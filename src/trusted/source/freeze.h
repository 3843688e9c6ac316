/* freeze.h: installing what an npx or uvx command asks for, once, into the store. */
#pragma once

#include "core/source/source.h"
#include "trusted/launch/process.h"

/* Resolves the pin's command and sets its frozen code. `version` is NULL for what the command
 * says, "" for the newest, or a version. */
MUST_USE int freeze_resolve(struct arena *arena, const struct launch *launch, struct pin *pin,
                            const char *version, struct error *err);

/* Refuses what would stop the pin's code from being stored or fetched, and does neither. */
MUST_USE int freeze_rehearse(struct arena *arena, const struct launch *launch,
                             const struct pin *pin, struct error *err);

/* Installs exactly the packages that the pin lists, and sets the digest of what that gave. */
MUST_USE int freeze_restore(struct arena *arena, const struct launch *launch, struct pin *pin,
                            struct error *err);

/* Asks the source for its newest release, in the form of pin_version(), and installs nothing. Sets
 * `newest` to NULL if the source has no releases. */
MUST_USE int freeze_newest(struct arena *arena, const struct launch *launch, const struct pin *pin,
                           const char **newest, struct error *err);

/* Resolves the packages that a skill wants or, if they are frozen already, installs exactly those.
 */
MUST_USE int freeze_packages(struct arena *arena, const struct launch *launch, enum runtime kind,
                             bool no_sandbox, struct packages *packages, struct error *err);

struct reading {
    struct frozen made; /* what was installed, which a build would have made otherwise */
    struct strv unread; /* the Python packages that were left out, for want of a wheel */
};

/* Stores packages for a person to read: the server's or, with a `runtime` below RUNTIMES, a
 * skill's. The installer checks each against the pin's hashes. No script or build is run, and no
 * record is kept that a launch could use. A package from a repository is stored apart, under the
 * digest of its revision. */
MUST_USE int freeze_for_reading(struct arena *arena, const struct launch *launch,
                                const struct pin *pin, enum runtime runtime,
                                struct reading *reading, struct error *err);

/* What npm.c and pypi.c are given. Each leaves the tree in the installer's "tree" folder. */
struct freezing {
    struct arena *arena;
    const struct launch *launch;
    enum source_kind registry;
    struct runner runner;
    const char *tool;         /* the user's npm or uv */
    struct strv requirements; /* empty to restore */
    /* Where in the installer's folder a package from a repository lies, or NULL. It is the first
     * of the runner's requirements. */
    const char *checkout;
    struct installer installer;
    struct frozen frozen;
    const struct pin *pin; /* NULL for a skill */
    bool is_exact;         /* the packages are those of `frozen`, and nothing is resolved */
    bool is_for_skill;     /* so it has no entry */
    bool is_for_reading;   /* nothing is built, and nothing is made ready to run */
    struct strv unread;    /* as in a `struct reading` */
    bool is_whole;         /* the store is to leave out no name of its tree */
    bool holds_back;       /* the user's settings pass over releases that are too recent */
    size_t min_age;        /* the policy's: see age.h */
    bool is_all_too_new; /* a resolution has failed, as `min_age` leaves some package no release */
};

MUST_USE int npm_freeze(struct freezing *f, struct error *err);
MUST_USE int pypi_freeze(struct freezing *f, struct error *err);

/* Stores the compiled files of the tree that was just stored, unless the store has them. */
MUST_USE int pypi_compile(struct freezing *f, struct error *err);
MUST_USE int image_freeze(struct freezing *f, struct error *err);
MUST_USE int image_newest(struct freezing *f, const char **newest, struct error *err);
MUST_USE int npm_newest(struct freezing *f, const char **newest, struct error *err);
MUST_USE int pypi_newest(struct freezing *f, const char **newest, struct error *err);

/* A pin of what is being installed, as far as that is known yet. */
struct pin freezing_as_pin(const struct freezing *f);

/* Refuses what the policy has revoked. Call it once the packages are known, and before any of them
 * is fetched. */
MUST_USE int freezing_check_revoked(const struct freezing *f, struct error *err);

/* Refuses a name in the installer's folder that leads through a link. Install scripts could leave
 * one, to have us store or rewrite some other file. */
MUST_USE int freezing_check_tree(const struct freezing *f, const char *name, struct error *err);

/* A file in the installer's folder. */
const char *freezing_path(const struct freezing *f, const char *name);
