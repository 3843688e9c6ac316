/* rules.h: the entries of a policy's `sources` and `forbid`. docs/teams.md has their forms.
 */
#pragma once

#include "base/url/host.h"
#include "core/pin/pin.h"
#include "trusted/state/places.h"

/* policy_sources.c */

MUST_USE int source_rule_check(const char *rule, struct error *err);

/* Where all that a pin runs comes from, each written as a rule that would allow it. */
struct strv sources_of(struct arena *arena, const struct pin *pin);

bool source_rule_allows(const struct subject *subject, const char *rule, const char *source);

/* A portable path with its links resolved, or NULL if it means nothing for this subject. */
const char *rule_real_path(struct arena *arena, const struct subject *subject, const char *path);

/* False if the host is spelled so oddly that it could be any. */
bool pinned_url_host(const char *url, struct host_rule *out);

/* policy_forbid.c */

MUST_USE int forbid_rule_check(const char *rule, struct error *err);

/* What the pin has that the rule forbids, and how to do without it; or NULL. Not escaped. */
const char *forbid_rule_finds(struct arena *arena, const struct subject *subject, const char *text,
                              const struct pin *pin, bool local);
