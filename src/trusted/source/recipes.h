#include "trusted/source/infer.h" /* FORWARDED */
