/* static.h: `check --static`, which judges a checkout by its files and starts no subject. */
#pragma once

#include "app/cli/cli.h"
#include "app/clients/discover.h"
#include "trusted/policy/branch.h"
#include "trusted/state/accept.h"

enum static_rule {
    RULE_INVALID_PIN,
    RULE_BEYOND_POLICY,
    RULE_BAD_SIGNATURE,
    RULE_CHANGED_CODE,
    RULE_NEW_PIN,
    RULE_WIDENED,
    RULE_CHANGED_PIN,
    RULE_REMOVED_PIN,
    RULE_UNPINNED_SKILL,
    RULE_UNWRAPPED_SERVER,
    RULE_MISSING_PIN,
    RULE_UNREADABLE_CONFIG,
    RULE_WEAKENED_HOOK,
    RULE_STEERED_GATE,
};

/* Only an error fails the check. */
enum static_level { LEVEL_ERROR, LEVEL_WARNING, LEVEL_NOTE, LEVELS };

struct static_finding {
    enum static_rule rule;
    enum static_level level;
    const char *name, *path;
    size_t line;         /* 0 if it is about the whole file */
    const char *message; /* not escaped */
};

struct static_check {
    struct arena *arena;
    const struct invocation *in;
    const char *root;
    struct branch branch;
    struct policy policy;
    struct strv skills;      /* the folders that pins name, with no links in them */
    struct strv base_skills; /* the same, for the base's version of pins that have changed */
    VEC(struct static_finding) findings;
};

/* Returns a status. */
MUST_USE int check_static(struct invocation *in, struct error *err);

/* check_pins.c */
MUST_USE int static_check_pin(struct static_check *c, const struct subject *subject,
                              struct error *err);
MUST_USE int static_check_removed(struct static_check *c, struct error *err);

/* check_clients.c. The first gives the root, and each folder below it that has pins or a client's
 * files. Call the second once all pins are checked. */
struct strv static_project_folders(const struct static_check *c);
MUST_USE int static_check_clients(struct static_check *c, const char *folder, struct error *err);

/* What git ignores is one person's own, and reaches nobody else. */
bool static_is_shared(const struct static_check *c, const char *path);

/* As an error, or as a warning if the base has it too. */
void static_add(struct static_check *c, bool is_old, struct static_finding finding);

/* check_settings.c */
MUST_USE int static_check_settings(struct static_check *c, const char *folder, struct error *err);
void static_check_dotenvs(struct static_check *c, const struct config *config);
