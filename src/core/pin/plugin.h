/* plugin.h: what a plugin's pin holds besides its files and their scan.
 *
 * A plugin is known by its content. Its one code root is PLUGIN_ROOT, which stands for the approved
 * files in the store, and `folder` only says where to look for an update. Each of its servers has
 * a whole pin inside the plugin's, and is a subject named PLUGIN.SERVER. */
#pragma once

#include "base/json/json.h"

enum part_kind {
    PART_SKILL,
    PART_COMMAND,
    PART_AGENT,
    PART_HOOK,    /* `what` is a shell command, which we start */
    PART_SERVER,  /* `what` is a digest of its declaration, which may hold a credential */
    PART_PROMPT,  /* `what` is text that a manifest has for the model */
    PART_OUTSIDE, /* the client itself runs or calls `what`, so no sandbox is around it */
    PART_UNKNOWN, /* `what` says why we cannot tell what the client does with it */
    PART_KINDS
};

/* Something that a client takes from a plugin. Its strings are the plugin's, and not escaped. */
struct part {
    enum part_kind kind;
    const char *file; /* relative to the plugin */
    const char *name;
    const char *what; /* "" if the file says it all */
};

typedef VEC(struct part) part_list;

struct pin;
typedef VEC(struct pin *) plugin_servers;

struct plugin {
    const char *folder;    /* portable; for a plugin from a repository, the name of that */
    const char *installed; /* the client's id for it, by which a moved folder is found; or NULL */

    const char *client;       /* a name in the table of clients */
    const char *name;         /* as that client knows it */
    const struct json *entry; /* the parts that its marketplace declares for it, or NULL */
    bool uses_session;        /* code near its sandboxed hooks names the session's files */
    part_list parts;
    plugin_servers servers; /* a PART_SERVER with no pin here is withheld from the client */
};

const char *part_kind_name(enum part_kind kind);

/* The first part of that kind, or NULL. */
const struct part *plugin_first(const struct plugin *plugin, enum part_kind kind);

/* The name of the pin for the server that `plugin` declares as `key`. */
const char *plugin_server_name(struct arena *arena, const char *plugin, const char *key);

/* The server's pin of that name, or NULL. */
struct pin *plugin_server(const struct plugin *plugin, const char *name);

/* Whether a client would be given the same parts from both. */
bool plugin_same_parts(const struct plugin *a, const struct plugin *b);

/* Whether the pin has no sandbox, or a part of it runs outside that. */
bool plugin_reaches_everything(const struct pin *pin);

/* By a server, or by a part that runs outside the sandbox. */
bool plugin_reaches_further(const struct plugin *plugin, const struct plugin *than);

/* The row of a pin file's kinds: the members "source", and "skill" and "plugin". */
void plugin_write_source(struct json_writer *w, const struct pin *pin);
void plugin_write(struct json_writer *w, const struct pin *pin);
MUST_USE int plugin_read_members(struct arena *arena, const struct json *document, struct pin *pin,
                                 struct error *err);
