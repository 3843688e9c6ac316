/* remote.h: starting an http process for a remote server. */
#pragma once

#include "confined/remote/authorize.h"
#include "trusted/launch/process.h"

/* Its bridge stands in `out` as a local server would. As for process_start(). */
MUST_USE int remote_start(const struct launch *launch, const struct pin *pin, struct process *out,
                          struct error *err);

/* Logs in to the pin's URL. `show` gets the page that the person has to open. Reads our stdin. */
MUST_USE int remote_login(const struct subject *subject, const struct pin *pin,
                          const struct login_options *options,
                          void (*show)(const void *context, const struct url *page),
                          const void *context, struct error *err);
