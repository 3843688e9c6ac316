/* grants.h: what a subject may reach. Whatever is not here is denied. */
#pragma once

#include "base/json/writer.h"

enum grant_kind {
    GRANT_READ,     /* a portable path */
    GRANT_WRITE,    /* the same */
    GRANT_NET,      /* see host.h */
    GRANT_ENV,      /* NAME, passed through, or NAME=VALUE */
    GRANT_EXEC,     /* no value */
    GRANT_SAMPLING, /* no value */
    GRANT_METHOD,   /* a method that the gateway has no row for */
    GRANT_KINDS
};

/* Each list is sorted. A kind that takes no value holds one empty string when granted. */
struct grants {
    struct strv of[GRANT_KINDS];
};

const char *grant_kind_name(enum grant_kind kind);
bool grant_kind_parse(struct str name, enum grant_kind *out);

/* As it is given to --revoke: "net:example.com:443", "exec". */
const char *grant_label(struct arena *arena, enum grant_kind kind, const char *value);

/* Checks the value and keeps its one spelling. A variable replaces an earlier grant of its name. */
MUST_USE int grants_add(struct arena *arena, struct grants *grants, enum grant_kind kind,
                        const char *value, struct error *err);

/* With no `value`, all of the kind. Returns whether there was anything to take back. */
bool grants_revoke(struct arena *arena, struct grants *grants, enum grant_kind kind,
                   const char *value);

/* Whether `grants` already reach all that this one grant would. */
bool grants_cover(const struct grants *grants, enum grant_kind kind, const char *value);

struct grants grants_copy(struct arena *arena, const struct grants *grants);

/* Whether a variable of this name can make an interpreter or the dynamic linker load other code. */
bool is_loader_variable(struct str name);

/* The NAME of NAME or NAME=VALUE. */
struct str variable_name(const char *assignment);

void grants_write(struct json_writer *w, const char *key, const struct grants *grants);
MUST_USE int grants_read(struct arena *arena, const struct json *object, struct grants *out,
                         struct error *err);
