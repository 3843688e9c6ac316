/* install_needs.h: what a pin counts on that this machine has yet to provide. */
#pragma once

#include "app/clients/discover.h"
#include "trusted/launch/process.h"

/* Each completes "It needs …". Not escaped. */
struct strv install_needs(struct arena *arena, const struct subject *subject, const struct pin *pin,
                          const entry_list *entries);

/* Only a remote server can tell whether it wants a login, so this calls it, unless its pin
 * has an Authorization header. The pin must be honoured. */
void install_need_login(struct arena *arena, const struct launch *launch, const struct pin *pin,
                        struct strv *needs);
