/* serve_listen.h: the flags of `serve --listen`. */
#pragma once

#include "app/cli/cli.h"

/* `subject` is NULL for the skills. Returns as a command's `run` does. */
int serve_listen(struct invocation *in, const struct subject *subject, struct error *err);
