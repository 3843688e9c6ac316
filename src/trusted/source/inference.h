/* GOING: use infer.h, once it declares this */
#pragma once

#include "trusted/source/infer.h"

/* pinnable.c: whether the command gets its code from where we cannot see. */
bool has_unseen_code(const struct pin *pin);
