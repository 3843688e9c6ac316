/* config.h: the messages of the worker that parses clients' files. Each request has one reply. */
#pragma once

#include "base/json/tree.h"
#include "core/client/table.h"
#include "core/message/msg.h"

#define CONFIG_DEPTH_MAX 256 /* whoever walks a tree recurses */
#define CONFIG_VALUES_MAX 1000000

struct config_text {
    enum syntax syntax;
    struct str text;
};

struct config_node {
    enum value_type type;
    size_t depth, line;
    struct str key, text; /* decoded; only a string has `text` */

    /* Offsets in the config, in rising order: of the key, the key's last part, the value, and the
     * value's end. All are 0 for a table that is merely implied. */
    size_t start, last_key, raw, end;
};

struct config_tree {
    const char *fault;             /* why the text is not of its syntax, or NULL */
    VEC(struct config_node) nodes; /* the root first, and each container before what it holds */
};

/* Refuses nodes that are no tree, exceed the bounds above, or point outside `text`. The values
 * borrow from `text`, and not from `tree`. */
MUST_USE int config_tree_build(struct arena *arena, struct str text, const struct config_tree *tree,
                               struct value **root, struct error *err);

/* What a handler in Claude Code's settings is known by, in its command. */
#define HOOK_WORDS " hook claude-code"

struct settings_text {
    struct str text;
};

struct hook_settings {
    const char *fault; /* "is damaged: …", and then all else is zero; or NULL */
    VEC(struct hash)
    calls; /* of our handlers, with event and matcher; empty if there is no digest */
    bool meets[HOOK_NEEDS];
    enum { HOOKS_UNSET, HOOKS_ON, HOOKS_OFF } hooks; /* by disableAllHooks */
    bool only_managed;                               /* by allowManagedHooksOnly */
};

struct plugin_text {
    struct str text;
};

struct plugin_manifest {
    bool is_json;
    const char *name;   /* or NULL */
    struct strv skills; /* folders, from the plugin's root */
};

extern const struct shape config_text_shape, config_tree_shape, settings_text_shape,
    hook_settings_shape, plugin_text_shape, plugin_manifest_shape;
