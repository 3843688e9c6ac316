/* hellos.h: the first bytes of a TLS client, made to order. */
#pragma once

#include "unit.h"

struct str name_extension(struct str name);

/* A ClientHello with these extensions, in records of at most `fragment` bytes. */
struct str hello_with(struct str extensions, size_t fragment);

struct str joined(struct str a, struct str b);
