#include "trusted/evidence/events.h" /* FORWARDED */
