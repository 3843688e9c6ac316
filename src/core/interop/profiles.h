/* profiles.h: a list of tools, digested as we and as other programs do. docs/digests.md has what
 * each profile covers. */
#pragma once

#include "core/pin/digest.h"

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

/* agentavow.c */
struct digest agentavow_tool(const struct json *tool);
struct digest agentavow_set(const struct set_digests *digests);
