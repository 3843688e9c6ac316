/* claude_skills.h: where Claude Code finds skills, and which of them a name would load. */
#pragma once

#include "trusted/state/places.h"

struct claude_places {
    const struct places *places;
    const char *project; /* where the session started */
    const char *config;  /* ~/.claude */
};

#define CLAUDE_MANAGED "/etc/claude-code"

struct claude_places claude_places_find(struct arena *arena, const struct places *places);

struct claude_skill {
    const char *name;   /* its folder's */
    const char *plugin; /* or NULL */
    const char *folder; /* as Claude Code reaches it, which may be through a link */
};

typedef VEC(struct claude_skill) claude_skill_list;

/* The file that Claude Code loads from a folder, or NULL if there is none. */
const char *claude_skill_file(struct arena *arena, const char *folder);

/* Those of the project, the user, the system and the installed plugins. */
MUST_USE int claude_skills_list(struct arena *arena, const struct claude_places *claude,
                                claude_skill_list *out, struct error *err);

/* The folders that `name` could load. It is NAME, PLUGIN:NAME or SUBFOLDER:NAME. */
MUST_USE int claude_skills_named(struct arena *arena, const struct claude_places *claude,
                                 const char *name, struct strv *out, struct error *err);

/* Whether a folder that is in none of those places could be what `name` loads. */
bool claude_skill_answers_to(struct arena *arena, const char *folder, const char *name);

/* Whether `name` is one of Claude Code's own, or a command file: neither can be pinned. */
bool claude_has_command(struct arena *arena, const struct claude_places *claude, const char *name);
