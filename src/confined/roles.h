/* confined/ holds the code that reads hostile bytes. It runs only in a worker, through a role. */
#pragma once

#include "core/message/role.h"

extern const struct role *const roles[]; /* ends with NULL */
