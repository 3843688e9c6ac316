/* encoding.h: base64 and percent-encoding. */
#pragma once

#include "base/str.h"

const char *base64_encode(struct arena *arena, struct str bytes);
const char *base64url_encode(struct arena *arena, struct str bytes); /* with no padding */

/* Escapes all but letters, digits and -._~ */
const char *percent_encode(struct arena *arena, struct str text);

/* A % that starts no escape is itself. The result may hold NULs. */
struct str percent_decode(struct arena *arena, struct str text);
