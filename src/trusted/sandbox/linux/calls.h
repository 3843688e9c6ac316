/* GOING: use filter.h */
#pragma once

#include "trusted/sandbox/linux/filter.h"

#define calls_begin(otherwise) filter_begin(otherwise).rules
#define calls_enforce(rules, status) filter_enforce(&(struct filter){ rules, status })
