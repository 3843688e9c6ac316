/* hooked.h: whether a client's settings call our hook, and whether the client would obey them. It
 * only reads. */
#pragma once

#include "app/clients/discover.h"

/* " hook CLIENT", by which our handler's command is known. */
const char *hook_words(struct arena *arena, const struct client *client);

/* One of our handlers in a file of settings. */
struct hook_handler {
    struct strv path; /* the keys that lead to it */
    const struct value *value;
    const struct value *matcher; /* or NULL */
};

/* Finds the first one for an event. */
bool hook_handler_find(struct arena *arena, const struct client *client,
                       const struct document *document, const char *event,
                       struct hook_handler *out);

/* The files in which the client looks for hooks, for a session that started in `project`. They need
 * not exist. */
struct strv hook_files(struct arena *arena, const struct places *places,
                       const struct client *client, const char *project);

/* Whether such a file, with this text, calls the hook at all. True if that cannot be told. */
bool hook_is_called(struct arena *arena, const struct client *client, struct str text);

/* Whether a text that we cannot read has the name of a setting that turns hooks off. */
bool hook_switch_is_named(struct str text);

/* Whether such a file's going from `before` to `after` would take a call of the hook away, alter a
 * call, or turn hooks off. True if that cannot be told. */
bool hook_is_weakened(struct arena *arena, const struct client *client, struct str before,
                      struct str after);

/* Why the hook does not stand between a client and a skill in the project at `root`. */
struct hook_gap {
    const char *why;   /* NULL if it does. Not escaped. */
    bool awaits_trust; /* all is in place, but the user has yet to tell the client to run it */
};

struct hook_gap hook_gap(struct arena *arena, const struct places *places,
                         const struct client *client, const char *root);

/* The hook's command line, from each file that calls it. */
struct strv hook_commands(struct arena *arena, const struct places *places,
                          const struct client *client, const char *root);

/* Why none of these commands holds a client to the folder `pins` and the state in use; or NULL. A
 * folder that is not spelt as `init` spells it counts as another. */
const char *hook_gap_in_places(const struct places *places, const struct strv *commands,
                               const char *pins);

/* A further gap for the user's own skills, or NULL. In a folder that it does not trust, Gemini CLI
 * loads only those, and runs no hook at all. */
const char *hook_gap_for_user(struct arena *arena, const struct places *places,
                              const struct client *client);

/* Whether the text is what hook_script() makes of some `pinlatch hook` command, whose words then go
 * to `command`. */
bool hook_script_is_ours(struct arena *arena, const struct client *client, struct str text,
                         struct strv *command);

/* The text of a hook in the form HOOK_IN_SCRIPT. `command` is the program and its words. */
struct str hook_script(struct arena *arena, const struct client *client,
                       const struct strv *command);
