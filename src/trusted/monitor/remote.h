/* remote.h: starting the workers that talk to a remote server. */
#pragma once

#include "core/message/remote.h"
#include "trusted/launch/subject.h"

#define PEM_MAX (16 * MIB)

/* The system's certificate authorities, as PEM. Empty if there are none. */
struct str remote_system_authorities(struct arena *arena);

/* As subject_start(), except that for a URL pinlatch-http stands in for the server's process. */
MUST_USE int server_start(const struct launch *launch, const struct start_request *request,
                          struct process *out, struct error *err);

/* Logs in to the pin's URL. `show_page` gets the page that the person must open. Reads stdin. */
MUST_USE int remote_login(const struct subject *subject, const struct pin *pin,
                          const struct login_options *options,
                          void (*show_page)(const struct url *page), struct error *err);
