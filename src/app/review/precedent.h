/* precedent.h: what this user has approved already, in any client, project or clone.
 *
 * A precedent for a pin has the same bytes, started in the same way, has all of its words, and
 * reaches at least as far. Grants are compared as pins spell them, so ${workspace}/docs is the same
 * grant in every project. A precedent spares the user a reading. It never puts a pin in force. */
#pragma once

#include "app/review/proposal.h"
#include "base/hashmap.h"

struct precedent {
    const char *folder;    /* in the state, to be read when it is needed; or NULL */
    const struct pin *pin; /* if there is no folder */
    size_t next;           /* of the same bytes, from 1; or 0 */
};

/* Start one as { arena }. */
struct precedents {
    struct arena *arena;
    VEC(struct precedent) all;
    struct hashmap first; /* by their bytes, from 1 */
};

/* Adds the latest approval of each subject in the state, so that no revoked grant is among them. */
void precedents_read(struct precedents *known, const struct places *places);

/* Adds a pin that has yet to be approved, which it borrows. */
void precedents_add(struct precedents *known, const struct pin *pin);

/* NULL if the proposal has none. With `inherits`, the proposal need not have the precedent's
 * answers to findings, since the caller will give it those. */
const struct pin *precedents_find(const struct precedents *known, const struct proposal *proposal,
                                  bool inherits);

/* Gives `pin` the precedent's waivers, and its bare and withheld items. */
void precedent_inherit(struct arena *arena, const struct pin *precedent, struct pin *pin);

/* Once the proposal is linted: what the precedent left in quarantine is not asked about again.
 * False, and no change, if the proposal would let out such an item, which nobody has approved. */
bool precedent_settles(const struct pin *precedent, struct proposal *proposal);
