/* GOING: use sandbox_usage */
#pragma once

#include "trusted/sandbox/child.h"

#define usage_below(ancestor) reaper_usage(&(struct reaper){ .pid = (ancestor) })
#define usage tree_usage
