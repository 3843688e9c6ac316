/* settings.h: how strictly the gate holds a subject to its pin. */
#pragma once

#include "core/pin/catalog.h"

/* All zero is the default. */
struct settings {
    bool no_sandbox;
    bool stop_on_any_change; /* --on-change all */
    bool strip_unknown_args; /* --unknown-args strip */
    size_t recheck;          /* milliseconds for which a listing may be reused */
    struct strv withheld;    /* item labels, sorted. These are never pinned, compared or shown. */
    struct strv bare;        /* item labels, sorted. These are shown with no prose. */
    struct strv value_rules; /* --arg, sorted; see value_rule.h */
    struct strv waived;      /* findings, sorted */
    int64_t dev_until; /* in seconds since 1970; until then words and bytes may change. Only in a
                          local pin. */
};

/* Sets "on_change", "unknown_args" or "recheck" from its text. */
MUST_USE int settings_set(struct settings *settings, const char *key, struct str value,
                          struct error *err);
bool settings_withhold(const struct settings *settings, enum item_kind kind, struct str name);
bool settings_bare(const struct settings *settings, enum item_kind kind, struct str name);
void settings_write(struct json_writer *w, const char *key, const struct settings *settings);
MUST_USE int settings_read(struct arena *arena, const struct json *object, struct settings *out,
                           struct error *err);
