#include "trusted/state/store.h" /* FORWARDED */
