/* bare.h: a definition as its signature alone, which leaves a directive nowhere to stand. */
#pragma once

#include "core/pin/catalog.h"

/* Keeps names, types, structure, flags, and choices that are single words. What is not known to be
 * one of those is dropped. NULL for instructions, which are all prose. */
const struct json *item_bare(struct arena *arena, const struct item *item);
