#include "trusted/monitor/remote.h" /* FORWARDED */
