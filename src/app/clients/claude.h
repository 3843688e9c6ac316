/* claude.h: where Claude Code finds skills, which skill a name would load, and whether its settings
 * call our hook. */
#pragma once

#include "core/message/config.h"
#include "trusted/state/places.h"

struct claude_places {
    const struct places *places;
    const char *project; /* where the session started */
    const char *config;  /* ~/.claude */
};

struct claude_places claude_places_find(struct arena *arena, const struct places *places);

struct claude_skill {
    const char *name;   /* its folder's */
    const char *plugin; /* or NULL */
    const char *folder; /* as Claude Code reaches it, which may be through a link */
};

typedef VEC(struct claude_skill) claude_skill_list;

/* The file that Claude Code loads from a folder, or NULL if there is none. */
const char *claude_skill_file(struct arena *arena, const char *folder);

/* The skills of the project, the user, the system and the installed plugins. */
MUST_USE int claude_skills_list(struct arena *arena, const struct claude_places *claude,
                                claude_skill_list *out, struct error *err);

/* The folders that `name` could load. It is NAME, PLUGIN:NAME or SUBFOLDER:NAME. */
MUST_USE int claude_skills_named(struct arena *arena, const struct claude_places *claude,
                                 const char *name, struct strv *out, struct error *err);

/* The name that the skill in a folder gives itself, which clients also know it by; or "". */
const char *skill_own_name(struct arena *arena, const char *folder);

/* Whether a folder that claude_skills_list() does not know could be what `name` loads. */
bool claude_skill_answers_to(struct arena *arena, const char *folder, const char *name);

/* Whether `name` is one of Claude Code's own, or a command file: neither can be pinned. */
bool claude_has_command(struct arena *arena, const struct claude_places *claude, const char *name);

/* The files that may hold hooks, the weakest first. They need not exist. */
struct strv claude_settings_files(struct arena *arena, const struct claude_places *claude);

/* Whether a file of this text calls the hook at all. True if the worker cannot tell. */
bool settings_call_hook(struct arena *arena, struct str text);

/* Whether a file's going from `before` to `after` would take a call of the hook away, alter a call,
 * or turn hooks off. True if the worker cannot tell. */
bool settings_weaken_hook(struct arena *arena, struct str before, struct str after);

/* claude_rules.c. Refuses an entry that Claude Code's lists of denied and allowed servers might
 * judge differently once it was wrapped. */
struct entry;
MUST_USE int claude_check_lists(struct arena *arena, const struct places *places,
                                const struct entry *entry, struct error *err);

/* Why the hook does not stand between Claude Code and a skill here, or NULL if it does. */
const char *claude_hook_gap(struct arena *arena, const struct claude_places *claude);
