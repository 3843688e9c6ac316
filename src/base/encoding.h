#include "base/text.h" /* FORWARDED */
