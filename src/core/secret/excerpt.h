/* excerpt.h: arguments as the log keeps them, which is short and with credentials masked. */
#pragma once

#include "core/secret/secret.h"

/* `name` is the member or flag that `text` is the value of, or empty. */
struct str excerpt_string(struct arena *arena, const secret_list *secrets, struct str name,
                          struct str text);

/* JSON text, unless it had to be cut. Empty for NULL. */
struct str excerpt_json(struct arena *arena, const secret_list *secrets, const struct json *value);
