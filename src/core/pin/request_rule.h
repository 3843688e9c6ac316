/* request_rule.h: the value of a --request grant, and the paths that it is compared with. */
#pragma once

#include "base/url/url.h"

/* As the value of --request: the rules that the package's recipe has under `read_only`. */
#define REQUEST_READ_ONLY "read-only"

#define REQUEST_METHOD_MAX 24

struct request_rule {
    const char *method; /* or "*" */
    struct host_rule host;
    const char *path; /* as request_path() spells it; `*` is part of a segment, `**` any segments */
};

/* Reads METHOD HOST[:PORT]/PATH. */
MUST_USE int request_rule_parse(struct arena *arena, const char *text, struct request_rule *out,
                                struct error *err);

/* The one spelling, which always has the port. */
const char *request_rule_text(struct arena *arena, const struct request_rule *rule);

/* Whether `wide` admits every request that `narrow` does. A request is a rule with no `*`. */
bool request_rule_covers(const struct request_rule *wide, const struct request_rule *narrow);

/* The one spelling of a request's path, in which a `*` is escaped. Fails for a path that a server
 * could take for another: one with a dot segment, a backslash or a control, however escaped. */
MUST_USE int request_path(struct arena *arena, struct str path, const char **out,
                          struct error *err);

/* Reads the host of a secret or a rule, which is one name or address and one port. */
MUST_USE int exact_host_parse(struct str text, struct host_rule *out, struct error *err);

/* Whether two such hosts are one service. This machine's has several names. */
bool exact_hosts_same(const struct host_rule *a, const struct host_rule *b);
