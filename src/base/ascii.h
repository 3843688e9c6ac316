#include "base/str.h" /* FORWARDED */
