#include "trusted/sandbox/host.h" /* GOING: use sandbox_main */
