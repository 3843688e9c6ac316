#include "core/interop/digest_set.h" /* FORWARDED */
