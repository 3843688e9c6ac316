/* skill.h: a pinned skill, checked and ready to be read or run. */
#pragma once

#include "trusted/launch/verify.h"

struct open_skill {
    const struct verified *code;
    const struct pin *pin; /* under --dev, with the code as it is now */
    struct placed root;
    struct digest pin_digest;
    struct tree files;
    const char *packages[RUNTIMES]; /* in the store, or NULL */
};

/* Honours the pin and hashes the folder, its copy and its packages. A refusal is recorded. */
MUST_USE int skill_open(struct arena *arena, const struct launch *launch, struct open_skill *out,
                        struct error *err);

/* The entry for a path within the skill, or through its folder; a link is followed. Else NULL. */
const struct tree_entry *skill_find(struct arena *arena, const struct open_skill *skill,
                                    const struct places *places, const char *path);

/* The files that look like something to run. */
struct strv skill_scripts(struct arena *arena, const struct open_skill *skill);

/* The script that `entry` names, or with NULL the default one. */
MUST_USE int skill_choose_script(struct arena *arena, const struct open_skill *skill,
                                 const struct places *places, const char *entry, const char **out,
                                 struct error *err);

/* The words that start a script from the stored copy. */
MUST_USE int skill_command(struct arena *arena, const struct subject *subject,
                           const struct open_skill *skill, const char *script, struct strv *out,
                           struct error *err);

/* For a script in a Python package, the folder of the stored copy that holds the package, where
 * `python -m` would be run. Else NULL. */
const char *skill_module_folder(struct arena *arena, const struct open_skill *skill,
                                const char *script);

/* Records that a use of the skill is allowed. If that cannot be written, the use must not happen.
 */
MUST_USE int skill_record_use(const struct launch *launch, const struct open_skill *skill,
                              const char *action, const char *path, const struct strv *arguments,
                              struct error *err);
