/* secret.h: keeping credentials out of pins and logs. */
#pragma once

#include "json/json.h"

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

/* Whether a variable, flag or member of this name, with this value, is a credential. */
bool secret_is_named(struct str name, struct str value);

/* The first credential in `text`: a token in a well-known form, a URL's password, or the value in
 * a NAME=VALUE that secret_is_named(). Empty if there is none. */
struct str secret_find(struct str text);
