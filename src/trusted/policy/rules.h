#include "trusted/policy/policy.h" /* FORWARDED */
