/* grants.h: what a subject may reach. Whatever is not here is denied. */
#pragma once

#include "base/json/json.h"
#include "core/pin/request_rule.h"
#include "core/pin/secret_grant.h"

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
    GRANT_SECRET,   /* see struct secret_grant; it also grants its host */
    GRANT_REQUEST,  /* see struct request_rule; it grants no host, and limits one */
    GRANT_KINDS
};

struct grant {
    enum grant_kind kind;
    const char *text; /* in the pin's one spelling; "" for a kind that takes no value */
    const char *name; /* the same without a variable's value, so that it can be shown anywhere */

    const char *value;            /* of a variable, if it is fixed and not passed through */
    const struct host_rule *host; /* of GRANT_NET and GRANT_SECRET */
    const struct secret_grant *secret;
    const struct request_rule *request;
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
 * and a grant of the project replaces the other. A secret replaces the variable of its name, and
 * only grants_expose() turns it back. */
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

/* guarded_hosts.c: secrets and request rules. */

/* The first secret in this variable, or NULL. */
const struct grant *grants_secret(const struct grants *grants, struct str variable);

/* What net grants and secrets reach, as values of --net. */
struct strv grants_hosts(struct arena *arena, const struct grants *grants);

/* Each HOST:PORT that has a secret or a rule, once. */
struct strv grants_guarded_hosts(struct arena *arena, const struct grants *grants);

/* For one exact host: whether it is granted, and whether it has a rule. */
bool grants_reach_host(const struct grants *grants, const struct host_rule *host);
bool grants_limit_host(const struct grants *grants, const struct host_rule *host);

/* Whether the rules, if its host has any, allow all that `request` does. */
bool grants_admit_request(const struct grants *grants, const struct request_rule *request);

/* How `grants` are wider for lacking `lost`, a grant of an earlier pin; or NULL if they are not. */
const char *grants_loss_widens(const struct grants *grants, const struct grant *lost);

/* Replaces each secret in this variable with a grant of its host, to make way for --env. */
MUST_USE int grants_expose(struct arena *arena, struct grants *grants, struct str variable,
                           struct error *err);

void grants_write(struct json_writer *w, const char *key, const struct grants *grants);
MUST_USE int grants_read(struct arena *arena, const struct json *object, struct grants *out,
                         struct error *err);
