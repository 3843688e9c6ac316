#include "trusted/monitor/serve.h" /* FORWARDED */
