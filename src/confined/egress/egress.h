#include "trusted/monitor/egress.h" /* FORWARDED */
