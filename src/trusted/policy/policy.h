/* policy/ owns what a team decides for its members: the policy, signatures on pins, and what git
 * says of a checkout.
 *
 * policy.h: what no pin may exceed. There are two files: /etc/pinlatch/policy.json, and the user's
 * policy.json beside their pins folder. A pin has to satisfy both, so the user's can only narrow.
 */
#pragma once

#include "core/finding/finding.h"
#include "core/pin/pin.h"
#include "core/source/recipe.h"
#include "trusted/policy/revoked.h"
#include "trusted/state/places.h"

#define SYSTEM_POLICY "/etc/pinlatch/policy.json"

struct signer {
    const char *name;     /* for people */
    const char *key;      /* "TYPE BASE64" */
    struct strv projects; /* patterns */
};

struct evidence_rules {
    size_t keep;       /* the least time for which a run is kept, in milliseconds; or 0 */
    bool export_first; /* no run is pruned until it has been exported */
};

/* A list that is left out sets no limit. An empty list allows nothing. */
struct policy_file {
    const char *path;
    struct str text; /* empty if there is no such file */
    bool has_hosts, has_shapes, has_sources, has_signers;
    struct lint_allowlist examples;
    const char *judge;      /* a command for the shell, or NULL */
    size_t quarantine_from; /* the score from which a note quarantines, or 0 */
    struct strv sources;
    struct strv forbidden;
    struct strv withheld, confirmed; /* each TOOL or SERVER/TOOL, as patterns */
    VEC(struct signer) signers;
    recipe_list recipes; /* these only propose, and set no limit */
    struct evidence_rules evidence;
    revocation_list revoked;
    size_t min_age;
};

enum { POLICY_SYSTEM, POLICY_USER, POLICY_FILES };

struct policy {
    struct policy_file files[POLICY_FILES];
    struct lint_allowlist examples; /* what both allow */
    struct evidence_rules evidence; /* the stricter of both */
    size_t min_age;                 /* the longer of both, in milliseconds; or 0 */
    const struct places *places;    /* NULL unless policy_read() read it */
};

const char *policy_user_path(struct arena *arena, const struct places *places);

/* A file that is absent sets nothing. A file that cannot be read or understood is an error. */
MUST_USE int policy_read(struct arena *arena, const struct places *places, struct policy *out,
                         struct error *err);

/* The same, from these two files. */
MUST_USE int policy_read_files(struct arena *arena, const char *system_path, const char *user_path,
                               struct policy *out, struct error *err);

/* The same, from one. An error names the line of a mistake. What `out` points to is shared with
 * later reads of the same bytes, and lasts as long as the process. */
MUST_USE int policy_file_read(const char *path, struct policy_file *out, struct error *err);

/* "sha256:HEX" of the file's bytes, as sha256sum gives it. NULL if there is no such file. */
const char *policy_digest(struct arena *arena, const struct policy_file *file);

/* What the policy and `options` together ask of the linter. The caller adds the subject and its
 * neighbours. */
struct lint_context policy_lint_context(struct arena *arena, const struct policy *policy,
                                        const struct lint_options *options);

/* The path of a file that has this very rule, such as "exec"; or NULL. */
const char *policy_forbids(const struct policy *policy, const char *rule);

/* Adds the patterns for the names of those tools of `server` that are withheld, and that need a
 * yes. */
void policy_add_tools(struct arena *arena, const struct policy *policy, const char *server,
                      struct strv *withheld, struct strv *confirmed);

/* The path of a file by which only signed pins may be used, or NULL. */
const char *policy_wants_signatures(const struct policy *policy);

/* The keys that may sign for `project`: some file lists each, and no file leaves it out. */
struct strv policy_keys(struct arena *arena, const struct policy *policy, const char *project);

/* The name of the key's owner, or NULL if the key may not sign for `project`. */
const char *policy_signer(const struct policy *policy, const char *key, const char *project);

bool policy_has_signers(const struct policy *policy);

/* rules.c */

/* Checks an entry of `forbid`. */
MUST_USE int forbid_rule_check(const char *text, struct error *err);

/* What `plain-secret` takes for a credential. It goes by the name alone, since a pin must get the
 * same verdict on every machine. */
bool policy_names_credential(struct str variable);

/* Refuses a pin whose source is not allowed, or that has a forbidden grant or setting. */
MUST_USE int policy_check_rules(const struct policy *policy, const struct subject *subject,
                                const struct pin *pin, bool local, struct error *err);

/* The same, and first one that is revoked. Signatures are not checked here. */
MUST_USE int policy_check(const struct policy *policy, const struct subject *subject,
                          const struct pin *pin, bool local, struct error *err);

/* sources.c */

/* Checks an entry of `sources`. */
MUST_USE int source_rule_check(const char *text, struct error *err);

/* Refuses a pin with a source that none of the file's `sources` allows. */
MUST_USE int sources_check(const struct policy_file *file, const struct subject *subject,
                           const struct pin *pin, struct error *err);

/* Where all that a pin runs comes from, each written as a rule that would allow it. */
struct strv policy_sources_of(struct arena *arena, const struct pin *pin);

/* A portable path with its links resolved, or NULL if it means nothing for this subject. */
const char *policy_real_path(struct arena *arena, const struct subject *subject, const char *path);

/* By the parser that the transport uses, so that both mean the same host. False if the host is
 * spelled so oddly that it could be any. */
bool policy_url_host(struct arena *arena, const char *url, struct host_rule *out);
