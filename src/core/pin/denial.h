/* denial.h: something that a subject tried and may not do, and whether granting it would give away
 * more than it seems to. The subject chose the value, so a denial is a stranger's request. */
#pragma once

#include "core/pin/grants.h"
#include "core/pin/portable.h"

struct denial {
    enum grant_kind kind; /* GRANT_READ, GRANT_WRITE, GRANT_NET, GRANT_EXEC or GRANT_REQUEST */
    const char *value;    /* an absolute path, which may not exist yet; HOST:PORT; ""; or a rule */
    size_t count;
    bool sensitive;
    const char *project; /* set by the state: the checkout that it ran in, if the path is of that */
};

typedef VEC(struct denial) denial_list;

/* The denial in `list` of the same kind and value, or NULL. */
const struct denial *denial_find(const denial_list *list, const struct denial *denial);

/* The port, if `host` is this machine's own under any of its usual names; else 0. */
uint16_t denial_local_port(const char *host);

/* Where this user's keys, browser profiles, shells' files and clients' configs usually are. */
struct strv denial_private_paths(struct arena *arena, const struct machine *machine);

/* Whether a file of this name holds a credential, wherever it lies. */
bool denial_names_a_key(const char *name);

/* Whether `path` is `file` with an ending, such as -wal or .lock. */
bool denial_is_named_after(const char *path, const char *file);

/* Whether a name in `path` is one that a writable folder does not give away. */
bool denial_passes_guard(const char *path);

/* Whether a grant of `value` would reach a credential, a whole home, a private network, or let the
 * subject write what is later run outside. It goes by the text alone, so a path must be free of
 * links: denied_is_sensitive() sees to that. */
bool denial_is_sensitive(const struct machine *machine, enum grant_kind kind, const char *value);

/* What may be wrong with a sensitive grant of this kind, in a few words. */
const char *denial_danger(enum grant_kind kind);
