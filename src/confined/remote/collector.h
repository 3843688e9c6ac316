#include "trusted/monitor/collector.h" /* FORWARDED */
