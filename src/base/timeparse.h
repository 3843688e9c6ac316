#include "base/units.h" /* FORWARDED */
