/* interop/ owns lists of tools, digested as we and as other programs do. `man pinlatch-digest` has
 * what each profile covers. A digest set is what somebody says that a server offered: digests, with
 * the conditions under which it was listed. */
#pragma once

#include "core/pin/pin.h"

struct tool_digest {
    struct str name;
    struct digest digest;
};

struct set_digests {
    struct digest set;
    VEC(struct tool_digest) tools; /* by name */
    bool has_extras;               /* mcp-tool-set-digest/1, if any tool has other members */
    struct digest extras;
};

/* `revision` may be NULL for the newest. Sets the profile and the revision of `out`. */
MUST_USE int profile_choose(const char *name, const char *revision, struct digest *out,
                            struct error *err);

/* `tools` are the entries of a listing, whatever they are. `like` gives the profile. A listing that
 * is not `complete` has digests for its tools, and none for the set. */
struct set_digests profile_digest(struct arena *arena, const struct digest *like,
                                  const json_list *tools, bool complete);

struct digest_set {
    struct set_digests digests;
    json_list captures; /* it holds under each of these; none if they are unknown */
    bool omits_extras;  /* it does not say whether the profile has a second digest */
    bool varies;        /* it is a pin's, and some clients are offered more */
};

/* Of one manifest, an array of them, or a tools/list result or response. */
MUST_USE int digest_set_of_listing(struct arena *arena, const struct digest *like,
                                   const struct json *document, struct digest_set *out,
                                   struct error *err);

/* Of the tools that every client is offered. With `every_form`, of all that the pin approves. */
struct digest_set digest_set_of_pin(struct arena *arena, const struct digest *like,
                                    const struct pin *pin, bool every_form);

/* Reads what digest_set_write() writes, or one digest alone. */
MUST_USE int digest_set_read(struct arena *arena, const struct json *document,
                             struct digest_set *out, struct error *err);
void digest_set_write(struct json_writer *w, const struct digest_set *set);

struct digest_result {
    enum comparison status;
    const char *rule; /* of a gap, or NULL */
    const char *reason;
};

struct digest_result digest_sets_compare(struct arena *arena, const struct digest_set *a,
                                         const struct digest_set *b);

/* Digests the pin under the other's profile: that comes from whoever computed the digest. */
struct digest_result digest_set_compare_pin(struct arena *arena, const struct digest_set *other,
                                            const struct pin *pin);
