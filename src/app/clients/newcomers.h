/* newcomers.h: the servers that clients start unguarded, and that `init` has not come across.
 *
 * A server that `init` could not wrap, or that the user left out, is no newcomer. Naming it at the
 * start of every session would teach the user to skip the notice. */
#pragma once

#include "app/clients/discover.h"

entry_list newcomers_find(struct arena *arena, const struct places *places);

/* Notes that `init` has come across the unguarded servers of these names, or with none all. Forgets
 * those that are guarded, so that one is named again if its client writes the old entry back. */
void newcomers_meet(const struct places *places, const struct strv *names);
