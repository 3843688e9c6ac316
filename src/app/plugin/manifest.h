/* manifest.h: the parts that a client would take from a plugin's stored files. The worker `config`
 * parses each file, and only its tree is walked here. */
#pragma once

#include "app/clients/plan.h"

#define MANIFEST_PARTS_MAX 4096

/* A file that declares parts. A change to a value below `root` is a change to the copy. */
struct manifest_file {
    const char *path; /* NULL for the marketplace's entry */
    struct value *root;
};

struct declared_server {
    struct value *table; /* of servers */
    struct value *value;
};

struct declared_hook {
    struct value *handler;
    const char *command; /* as its part has it */
};

struct manifest {
    const struct client *client;
    const char *name;  /* NULL if the plugin gives itself none */
    struct value *own; /* the root of plugin.json or gemini-extension.json, or NULL */
    bool uses_session; /* as in struct plugin */
    part_list parts;
    VEC(struct manifest_file) files;
    VEC(struct declared_hook) hooks;
    VEC(struct declared_server) servers; /* of two with one name, the later counts */
};

/* The client that would load `folder` as a plugin, or NULL. */
const struct client *manifest_client(struct arena *arena, const char *folder);

/* Fails if a file that declares parts cannot be read. What can be read and is not understood is a
 * PART_UNKNOWN. */
MUST_USE int manifest_read(struct arena *arena, const struct places *places, const struct pin *pin,
                           struct manifest *out, struct error *err);

/* The members of a marketplace's entry that do more than describe the plugin, or NULL. */
const struct json *manifest_entry_parts(struct arena *arena, const struct value *entry);

/* Takes a member out of a table, if it is there. */
void manifest_drop(struct value *table, struct str key);

/* `text` with `root` for each name that a client has for the plugin's folder. */
const char *manifest_with_root(struct arena *arena, struct str text, const char *root);

/* A server's declaration as a config of its own, for the code that wraps a config's entries. */
struct server_config {
    struct config config;
    struct document document;
    struct entry entry;
    struct plan plan;
};

/* servers.c. `out` must not move. */
MUST_USE int server_config_plan(struct arena *arena, const struct subject *server,
                                const struct client *client, const struct value *declared,
                                struct server_config *out, struct error *err);
