/* pin.h: all that one approval covers, and its file format. */
#pragma once

#include "base/json/json.h"
#include "core/pin/catalog.h"
#include "core/pin/code.h"
#include "core/pin/grants.h"
#include "core/pin/plugin.h"
#include "core/pin/skill.h"
#include "core/source/source.h"

#define DEV_SECONDS_MAX ((int64_t)7 * 24 * 60 * 60) /* for which --dev may last */

/* How strictly the gate holds a subject to its pin. All zero is the default. */
struct settings {
    bool no_sandbox;
    bool stop_on_any_change;  /* --on-change all */
    bool strip_unknown_args;  /* --unknown-args strip */
    size_t recheck;           /* milliseconds for which a listing may be reused */
    struct strv withheld;     /* item labels, sorted. These are never pinned, compared or shown. */
    struct strv bare;         /* item labels, sorted. These are shown with no prose. */
    struct strv value_rules;  /* --arg, sorted; see value_rule.h */
    struct strv allowed_args; /* --allow-arg: each TOOL.NAME, sorted */
    struct strv confirmed;    /* --confirm: patterns for tools' names, sorted */
    struct strv hidden;       /* --hide, sorted; see hidden.h */
    struct strv withheld_by_policy;   /* patterns for tools' names. Only a gateway has these. */
    struct strv waived;               /* findings, sorted */
    const struct json *waive_reasons; /* by finding, or NULL; see reason.h */
    const char *reason;               /* for the approval that made this pin, or NULL */
    int64_t dev_until; /* in seconds since 1970; until then words and bytes may change. Only in a
                          local pin. */
};

/* Sets "on_change", "unknown_args" or "recheck" from its text. */
MUST_USE int settings_set(struct settings *settings, const char *key, struct str value,
                          struct error *err);
bool settings_withhold(const struct settings *settings, enum item_kind kind, struct str name);
bool settings_confirm(const struct settings *settings, struct str tool);
bool settings_bare(const struct settings *settings, enum item_kind kind, struct str name);
bool settings_allow_argument(const struct settings *settings, struct str tool, struct str name);
void settings_write(struct json_writer *w, const char *key, const struct settings *settings);
MUST_USE int settings_read(struct arena *arena, const struct json *object, struct settings *out,
                           struct error *err);

/* Whether a tool's name is one of the `patterns`, or fits one as a file's name would in a shell. */
bool tool_is_among(const struct strv *patterns, struct str tool);

/* Refuses what is not TOOL.NAME. A tool's name may hold dots, so NAME is what follows the last. */
MUST_USE int allowed_argument_check(const char *text, struct error *err);

#define PIN_FORMAT 1

/* What was seen of a server's words, under every condition that was tried. */
struct observation {
    struct catalog catalog;
    struct str version; /* what the server says of itself: recorded, not enforced */
    const struct json
        *published; /* {"source","digest"}: a third party's, which these words matched; or NULL */
    const struct json *captures; /* the conditions; NULL if there were none */
};

/* A subject is what a pin approves. Tests for a kind name the kind that they mean, so that a new
 * kind is never taken for an old one. */
enum subject_kind { SUBJECT_SERVER, SUBJECT_SKILL, SUBJECT_PLUGIN, SUBJECT_KINDS };

struct pin {
    const char *name;
    enum subject_kind kind;
    struct source source;
    struct code code; /* none for a remote server; for a skill, one root, which is its folder */
    struct grants grants;
    struct settings settings;
    struct observation words; /* of a server */
    struct skill skill;       /* of a skill, or of a plugin's files */
    struct plugin plugin;     /* of a plugin */
};

/* "server", "skill" or "plugin". */
const char *subject_kind_name(enum subject_kind kind);

static inline bool pin_is_remote(const struct pin *pin)
{
    return pin->source.kind == SOURCE_URL;
}

/* A skill or a plugin: one folder, which is scanned, linted and approved whole. */
static inline bool pin_is_folder(const struct pin *pin)
{
    return pin->kind == SUBJECT_SKILL || pin->kind == SUBJECT_PLUGIN;
}

static inline struct code_root *pin_skill_root(const struct pin *pin)
{
    return pin->code.roots.at;
}

/* A name is also a file name, and is quoted to a model. */
MUST_USE int pin_check_name(const char *name, struct error *err);

/* A copy whose lists can be changed without changing `pin`. */
struct pin *pin_copy(struct arena *arena, const struct pin *pin);

void pin_write(struct json_writer *w, const char *key, const struct pin *pin);
struct str pin_text(struct arena *arena, const struct pin *pin);

/* An error quotes nothing of the document, which nobody may have approved. */
MUST_USE int pin_read(struct arena *arena, const struct json *document, struct pin **out,
                      struct error *err);

/* The member "source" alone. */
void pin_write_source(struct json_writer *w, const struct pin *pin);

/* Refuses what only a local server can have. */
MUST_USE int pin_check_remote(const struct pin *pin, struct error *err);

/* Whether a server started from one of these is a server started from the other. */
bool pin_same_launch(const struct pin *a, const struct pin *b);

bool pin_same_code(const struct pin *a, const struct pin *b);

/* By a grant, another URL or header, or a setting that lets more through. */
bool pin_reaches_further(const struct pin *pin, const struct pin *than);

/* As grants_loss_widens(), and also for a ${NAME} that was a placeholder until `lost` went. */
const char *pin_loss_widens(const struct pin *pin, const struct grant *lost);

/* Each NAME that it uses as ${NAME}, or as a secret. */
struct strv pin_variables(struct arena *arena, const struct pin *pin);

/* Every stored document has a "format". Refuses one that is not `known`. */
MUST_USE int format_check(const struct json *document, int known, struct error *err);

/* Refuses a member that is not `known`, which could be a restriction that its author counts on.
 * With `quote` the error names it. */
MUST_USE int format_check_members(const struct json *object, const char *what,
                                  const char *const *known, bool quote, struct error *err);
