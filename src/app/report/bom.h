/* bom.h: a bill of materials, as CycloneDX 1.6 has it in JSON. */
#pragma once

#include "app/check/holdings.h"
#include "core/source/package.h"

/* Each subject is a component that depends on all of its packages. With a `kind` other than
 * PACKAGE_KINDS, packages of the other kinds are left out. */
void bom_write(struct json_writer *w, const struct holdings *holdings, enum package_kind kind);
