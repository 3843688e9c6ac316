/* grants.h: what a subject may reach. Whatever is not here is denied. */
#pragma once

#include "base/json/json.h"
#include "base/url/url.h"

enum grant_kind {
    GRANT_READ,     /* a portable path */
    GRANT_WRITE,    /* the same */
    GRANT_NET,      /* see struct host_rule */
    GRANT_ENV,      /* NAME, passed through, or NAME=VALUE */
    GRANT_EXEC,     /* no value */
    GRANT_SAMPLING, /* no value */
    GRANT_METHOD,   /* a method that the gateway has no row for */
    GRANT_PROJECT,  /* "read" or "write": the checkout that the subject is started in */
    GRANT_PUBLISH,  /* a port of the subject's, which the host's loopback then leads to */
    GRANT_KINDS
};

struct grant {
    enum grant_kind kind;
    const char *text; /* in the pin's one spelling; "" for a kind that takes no value */
    const char *name; /* the same without a variable's value, so that it can be shown anywhere */

    const char *value;            /* of a variable, if it is fixed and not passed through */
    const struct host_rule *host; /* of GRANT_NET */
};

typedef VEC(struct grant) grant_list;

/* Each list is sorted by text. A kind that takes no value has one element when it is granted. */
struct grants {
    grant_list of[GRANT_KINDS];
};

#define EACH_GRANT(it, grants)                                                                     \
    for (enum grant_kind kind_ = 0; kind_ < GRANT_KINDS; kind_++)                                  \
        EACH(it, (grants).of[kind_])

const char *grant_kind_name(enum grant_kind kind);
bool grant_kind_parse(struct str name, enum grant_kind *out);

/* As it is given to --revoke: "net:example.com:443", "exec". */
const char *grant_label(struct arena *arena, enum grant_kind kind, const char *value);

/* Checks the value and keeps its one spelling. A variable replaces an earlier grant of its name,
 * and a grant of the project replaces the other. */
MUST_USE int grants_add(struct arena *arena, struct grants *grants, enum grant_kind kind,
                        const char *value, struct error *err);

/* With no `value`, all of the kind. Returns whether there was anything to take back. */
bool grants_revoke(struct arena *arena, struct grants *grants, enum grant_kind kind,
                   const char *value);

/* Whether `grants` already reach all that this one grant would. */
bool grants_cover(const struct grants *grants, enum grant_kind kind, const char *value);

enum project_access { PROJECT_NONE, PROJECT_READ, PROJECT_WRITE };

enum project_access grants_project(const struct grants *grants);

/* The grant of the variable `name`, or NULL. */
const struct grant *grants_variable(const struct grants *grants, struct str name);

/* The texts of one kind. */
struct strv grants_texts(struct arena *arena, const struct grants *grants, enum grant_kind kind);

struct grants grants_copy(struct arena *arena, const struct grants *grants);

/* Whether a variable of this name can make an interpreter or the dynamic linker load other code. */
bool is_loader_variable(struct str name);

/* The NAME of NAME or NAME=VALUE. */
struct str variable_name(const char *assignment);

void grants_write(struct json_writer *w, const char *key, const struct grants *grants);
MUST_USE int grants_read(struct arena *arena, const struct json *object, struct grants *out,
                         struct error *err);
