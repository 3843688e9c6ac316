/* project.h: what a project is called on every machine, so that a signature can be bound to it.
 *
 * The name comes from where the checkout was cloned from, such as "github.com/acme/app". Git
 * records that, and no committed file can change it. */
#pragma once

#include "trusted/state/places.h"

/* One spelling for a repository's https, ssh and scp-like addresses, without any credentials. A
 * relative path is taken from `checkout`. */
const char *project_name_of(struct arena *arena, const char *address, const char *checkout);

/* The names that the subject's project goes by, the one to sign for first: `pinlatch.project` in
 * git's config, the remotes upstream and origin, the others, and last its own path. */
MUST_USE int project_names(struct arena *arena, const struct subject *subject, struct strv *out,
                           struct error *err);
