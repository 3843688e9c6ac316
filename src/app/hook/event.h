/* event.h: what a client tells its hook, in one form for all clients, and the answer in the form of
 * the client that asked. */
#pragma once

#include "base/json/json.h"
#include "core/client/table.h"

enum action {
    ACTION_NONE,    /* nothing that the hook judges */
    ACTION_LOAD,    /* the model asks for the skill that `text` names */
    ACTION_COMMAND, /* the user typed the command `text`, which may be a skill */
    ACTION_INLINE,  /* a line of shell in the skill or command `text` is about to run */
    ACTION_PROMPT,  /* the user wrote `text`, which may mention skills */
    ACTION_RUN,     /* `text` is a command for the shell */
    ACTION_READ,    /* `text` is a path, here and in the next two */
    ACTION_EDIT,
    ACTION_REMOVE,
    ACTION_PATCH, /* `text` is in the form of Codex's apply_patch */
    ACTION_START, /* of a session */
};

struct hook_event {
    const struct client *client; /* that sent it, which may have run another client's settings */
    const char *name;
    enum action action;
    const char *text;
    const char *cwd;          /* or NULL */
    const char *run_in;       /* where a command is run, from `cwd`; or NULL */
    const struct json *input; /* a tool's arguments */
    bool may_be_built_in;     /* a command need not come from a file */
    struct str occasion;      /* of a start: the same for each hook that is told of it */
};

/* `out->client` is the client whose hook was called. After a failure, `out` has what was read so
 * far, which is enough for event_deny(). */
MUST_USE int event_read(struct arena *arena, struct str text, struct hook_event *out,
                        struct error *err);

/* What a file that holds `text` would hold after an ACTION_EDIT. It stops growing beyond `max`. */
struct str event_edited(struct arena *arena, const struct hook_event *event, struct str text,
                        size_t max);

/* The paths that an ACTION_PATCH would write or remove, as it spells them. */
struct strv event_patched(struct arena *arena, const struct hook_event *event);

/* Both texts are escaped. `to_user` may be NULL. */
void event_deny(const struct hook_event *event, const char *to_model, const char *to_user,
                struct json_writer *out);

/* Lets the event pass with a word for the model. False, with nothing written, if the client has no
 * way to take that. */
bool event_hint(const struct hook_event *event, const char *to_model, struct json_writer *out);
