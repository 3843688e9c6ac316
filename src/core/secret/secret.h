/* secret/ owns keeping credentials out of pins and logs. */
#pragma once

#include "base/json/json.h"

/* The value of a variable that a subject was given. */
struct secret {
    const char *name;
    struct str value;
};

typedef VEC(struct secret) secret_list;

/* Adds a variable unless its value is plainly harmless, as a region or a path is. */
void secrets_add(struct arena *arena, secret_list *secrets, const char *name, const char *value);

/* `text` with each secret as ${NAME}. Returns `text` itself if it has none. */
struct str secrets_mask(struct arena *arena, const secret_list *secrets, struct str text);

/* The same for every string and key in `value`, in place. */
void secrets_mask_json(struct arena *arena, const secret_list *secrets, struct json *value);

/* The first credential in `text`, or nothing: a token in a well-known form, a
 * private key, the password in a URL or a database's address, or a value after its name, as in
 * JSON, a query, a connection string, a header or a command line. */
struct str secret_find(struct str text);

/* Whether a variable, flag or member of this name, with this value, is a
 * credential. A path or a placeholder never is. */
bool secret_is_named(struct str name, struct str value);

/* The part that is a credential, or nothing: of a header's value or the like, and of the word after
 * a flag. */
struct str secret_under(struct str name, struct str value);
struct str secret_after_flag(struct str flag, struct str value);

/* Without "Bearer " or the like, which is no part of a secret. */
struct str secret_less_scheme(struct str value);

bool secret_looks_like_path(struct str value);

/* An argument as the log keeps it: short, and with credentials masked. `name` is the member or flag
 * that `text` is the value of, or empty. */
struct str excerpt_string(struct arena *arena, const secret_list *secrets, struct str name,
                          struct str text);

/* JSON text, unless it had to be cut. Empty for NULL. */
struct str excerpt_json(struct arena *arena, const secret_list *secrets, const struct json *value);
